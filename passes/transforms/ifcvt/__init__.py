"""`if-converter`: replaces branches with predicated instructions, after register allocation."""

from collections.abc import Sequence

from ....ir.model.function import Block, MachineFunction
from ...decisions import Reason
from ...framework.base import Context, IfConversionPass
from ...hooks.target import PredicationHooks
from ...options import FOR_EDIT, flag, integer
from .. import folding
from ..folding import fold_branches
from ..folding.frequencies import Frequencies
from .kinds import DEBUG_TYPE, DISABLE
from .mend import mend_edges, mend_operands
from .queue import LIMIT, Rounds, skipped_by
from .single import best_candidate, convert_branch

FN_START = integer("ifcvt-fn-start", -1, "first function to convert, counted from 0")
FN_STOP = integer("ifcvt-fn-stop", -1, "last function to convert")
BRANCH_FOLD = flag("ifcvt-branch-fold", "fold branches after converting", default=True)


class IfConverter(IfConversionPass):
    name = "if-converter"
    title = "If Converter"
    debug_type = DEBUG_TYPE
    options = (FN_START, FN_STOP, LIMIT, *dict.fromkeys(DISABLE.values()), BRANCH_FOLD, *folding.OPTIONS)
    counting_options = (FN_START, FN_STOP, LIMIT)

    def run(self, function: MachineFunction, context: Context) -> bool:
        hooks, record, options = context.hooks(PredicationHooks), context.record, context.options
        optnone = Reason("function-skipped", cause="optnone") if function.ir.has("optnone") else None
        record.not_run = hooks.why_not_run(self.name) or optnone
        if record.not_run:
            return False

        index = context.positions[self.name]
        context.positions[self.name] += 1
        context.trace(DEBUG_TYPE, f"Ifcvt: function ({index}) '{function.name}'")
        frequencies = Frequencies(context.analyses.frozen())
        folded = not function.is_ssa and fold_branches(context, frequencies, tail_merge=True)
        record.step(Reason("first-folding"), function)
        if index < options[FN_START] or -1 != options[FN_STOP] < index:
            bound = FN_START if index < options[FN_START] else FN_STOP
            record.not_run = skipped_by(bound, context)
            return folded

        function.renumber()
        converted = Rounds(context).run()
        if converted and options[BRANCH_FOLD]:
            fold_branches(context, frequencies, tail_merge=False)
            record.step(Reason("last-folding"), function)
        if options[FOR_EDIT]:
            mend_operands(function)
            mend_edges(function)
        return folded or converted

    def might_convert(self, head: Block, context: Context) -> bool:
        return best_candidate(Rounds(context), head, force=False) is not None

    def convert_only(self, lines: Sequence[int], context: Context, force: bool) -> bool:
        converter = Rounds(context)
        return not converter.hooks.why_not_run(self.name) and all(
            convert_branch(converter, line, force) for line in lines
        )
