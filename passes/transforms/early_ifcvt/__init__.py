"""`early-ifcvt`: runs both arms and picks their results with selects, before register allocation."""

from collections.abc import Sequence
from dataclasses import replace

from ....ir.model.function import MachineFunction
from ...analyses import Analyses
from ...decisions import Outcome, Reason, Verdict
from ...framework.base import Context, IfConversionPass
from ...hooks.selects import SelectHooks, switched_off
from ...options import flag
from .converter import DEBUG_TYPE, LIMIT, STRESS, Speculator

DISABLE = flag("disable-early-ifcvt", "leave early-ifcvt out of the pipeline")


class EarlyIfConverter(IfConversionPass):
    name = "early-ifcvt"
    title = "Early If-Conversion"
    debug_type = DEBUG_TYPE
    follows_traces = True
    options = (LIMIT, STRESS, DISABLE)

    def _why_not_run(self, context: Context) -> Reason | None:
        hooks = context.hooks(SelectHooks)
        if context.function.ir.has("optnone"):
            return Reason("function-skipped", cause="optnone")
        return switched_off(DISABLE, False) if context.options[DISABLE] else hooks.why_no_early_ifcvt()

    def run(self, function: MachineFunction, context: Context) -> bool:
        context.record.not_run = self._why_not_run(context)
        return not context.record.not_run and Speculator(context).run()

    def outcomes(self, before: MachineFunction, context: Context) -> dict[int, Outcome]:
        """Where an option keeps the pass off, each outcome goes on to say what the pass would decide."""
        off = context.record.not_run
        if off is None or off.code != "target-disabled":
            return super().outcomes(before, context)
        copy = before.clone()
        trial = Context(copy, context.options, Analyses(copy, context.options))
        Speculator(trial).run()
        return {line: _kept_by(off, outcome) for line, outcome in super().outcomes(before, trial).items()}

    def convert_only(self, lines: Sequence[int], context: Context, force: bool) -> bool:
        if self._why_not_run(context):
            return False
        converter = Speculator(context)
        converted = all(converter.convert_branch(line, force) for line in lines)
        converter.values.write_back(context.function)
        return converted


def _kept_by(off: Reason, otherwise: Outcome) -> Outcome:
    cause = Reason(off.code, **{**off.facts, "otherwise": f"otherwise-{otherwise.verdict}"})
    if not (otherwise.decision and otherwise.attempt):
        return Outcome(Verdict.KEPT, cause=cause)
    attempt = replace(otherwise.attempt, reasons=[cause, *otherwise.attempt.reasons])
    return Outcome(Verdict.KEPT, otherwise.decision._replace(attempts=[attempt], changes_before=0))
