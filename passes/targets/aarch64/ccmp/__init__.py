"""`aarch64-ccmp`: makes one branch of the two in `a && b` or `a || b`, with a conditional compare."""

from .....ir.model.function import MachineFunction
from ....analyses import Analyses
from ....decisions import Outcome, Reason
from ....framework.base import Context
from ....options import flag
from ...planned import PlannedPass
from .chain import tuned_test
from .chainer import LIMIT, STRESS, Chainer

ENABLE = flag("aarch64-enable-ccmp", "have aarch64-ccmp in AArch64's pipeline", default=True)


class ConditionalCompares(PlannedPass):
    name = debug_type = "aarch64-ccmp"
    title = "AArch64 Conditional Compares"
    options = (ENABLE, LIMIT, STRESS)
    follows_traces = True
    planner, switch = Chainer, ENABLE

    def outcomes(self, before: MachineFunction, context: Context) -> dict[int, Outcome]:
        """MIR does not say where it was written, and a pass before early-ifcvt rewrites some tests."""
        outcomes, analyses = super().outcomes(before, context), Analyses(before)
        branches = ((b, mi.line) for b in before for mi in b.conditional_branches() if mi.line is not None)
        for head, line in branches if before.is_compiled else ():
            if (outcome := outcomes[line]).attempt and outcome.attempt.shape:
                blocks = head, before.blocks[outcome.attempt.arms[0].id]
                if tuned := next(filter(None, (tuned_test(block, analyses) for block in blocks)), None):
                    outcomes[line] = outcome._replace(caveats=(Reason("maybe-tuned", tuned),))
        return outcomes
