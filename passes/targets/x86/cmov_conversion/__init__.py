"""`x86-cmov-conversion`: turns CMOVs back into branches, where it expects those to be faster."""

from collections.abc import Sequence

from .....ir.model.function import MachineFunction
from ....decisions import Reason
from ....framework.base import Context, IfConversionPass
from ....hooks.selects import switched_off
from ....options import flag
from ..selects import X86SelectHooks
from .converter import DEBUG_TYPE, FORCE_ALL, FORCE_LOADS, THRESHOLD, CmovExpander
from .groups import is_cmov

ENABLE = flag("x86-cmov-converter", "run x86-cmov-conversion", default=True)
NO_SELECT_OPTIMIZE = flag(
    "disable-select-optimize", "leave out the IR pass that replaces x86-cmov-conversion", default=True
)


class CmovConversion(IfConversionPass):
    name = "x86-cmov-conversion"
    title = "X86 cmov Conversion"
    debug_type = DEBUG_TYPE
    removes_branches, makes_branches = False, True
    options = (ENABLE, THRESHOLD, FORCE_LOADS, FORCE_ALL, NO_SELECT_OPTIMIZE)

    def subjects(self, function: MachineFunction) -> list[int]:
        return [mi.line for block in function for mi in block.instrs if mi.line is not None and is_cmov(mi)]

    def _why_not_run(self, context: Context) -> Reason | None:
        context.hooks(X86SelectHooks)
        if context.function.ir.has("optnone"):
            return Reason("function-skipped", cause="optnone")
        return next(
            (switched_off(o, True) for o in (ENABLE, NO_SELECT_OPTIMIZE) if not context.options[o]), None
        )

    def run(self, function: MachineFunction, context: Context) -> bool:
        context.record.not_run = self._why_not_run(context)
        if context.record.not_run or not any(is_cmov(mi) for block in function for mi in block.instrs):
            return False
        return CmovExpander(context).run()

    def convert_only(self, lines: Sequence[int], context: Context, force: bool) -> bool:
        """A CMOV takes the rest of its group along."""
        if self._why_not_run(context):
            return False
        if not force:
            copy = context.analyses.frozen()
            trial = Context(copy.function, context.options, copy)
            self.run(trial.function, trial)
            if not {conversion.line for conversion in trial.record.conversions}.issuperset(lines):
                return False
        return all(map(CmovExpander(context).convert_at, lines))
