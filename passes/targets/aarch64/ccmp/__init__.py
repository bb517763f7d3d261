"""`aarch64-ccmp`: makes one branch of the two in `a && b` or `a || b`, with a conditional compare."""

from __future__ import annotations

from functools import cached_property

from .....ir.model.function import Block, MachineFunction
from .....ir.model.instr import MachineInstr
from .....ir.model.ssa import Values, incoming, phis
from ....analyses import Analyses
from ....analyses.loops import loops
from ....analyses.registers import users, values
from ....decisions import Attempt, Outcome, Reason
from ....edit.apply import apply_in_ssa
from ....framework.base import Context, Statistic
from ....options import flag, integer
from ....transforms.early_ifcvt.order import heads_in_order, restore_predecessor_order
from ....transforms.early_ifcvt.region import body
from ...planned import PlannedPass, Planner, shapeless, weighed
from ..branches import code_name
from ..selects import AArch64SelectHooks
from .chain import Chain, find_links, plan_chain
from .cost import Scales
from .plan import conditional_opcode, plan_for

ENABLE = flag("aarch64-enable-ccmp", "have aarch64-ccmp in AArch64's pipeline", default=True)
LIMIT = integer("aarch64-ccmp-limit", 30, "most instructions that aarch64-ccmp speculates for a test")
STRESS = flag("aarch64-stress-ccmp", "make aarch64-ccmp convert whatever is legal")


class _Chainer(Planner[Chain]):
    statistic = Statistic("aarch64-ccmp", "Number of ccmp instructions created")

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.hooks = context.hooks(AArch64SelectHooks)

    # Most functions have no chain, and then need none of these.
    @cached_property
    def values(self) -> Values:
        return self.context.analyses.get(values)

    @cached_property
    def read(self) -> set[str]:
        readers = self.context.analyses.get(users)
        return {reg for reg, instrs in readers.items() if not all(mi.is_debug for mi in instrs)}

    @cached_property
    def scales(self) -> Scales:
        return Scales(self.hooks, self.values, self.context.analyses.get(loops))

    def run(self) -> None:
        restore_predecessor_order(self.context.analyses)
        self.walk()

    def walk(self) -> None:
        """From the top, so that a head goes on to take in a third test and a fourth."""
        for head in heads_in_order(self.context.analyses, top_down=True):
            while head.id in self.function.blocks and self.visit(head):
                pass

    def examine(self, head: Block, branch: MachineInstr) -> tuple[Attempt, Chain | None]:
        links = find_links(head)
        if isinstance(links, Reason):
            return shapeless(links)
        chain = plan_chain(links, self.hooks, self.read)
        if not isinstance(chain, Chain):
            return weighed("chain", [links.second], True, chain), None
        attempt = weighed("chain", [links.second], False, ())
        size, limit = sum(not mi.is_debug for mi in body(links.second)), self.options[LIMIT]
        if self.options[STRESS]:
            return attempt, chain
        if size > limit:
            attempt.reasons.append(Reason("second-test-too-long", links.second, size=size, limit=limit))
        else:
            objection, attempt.cost = self.scales.weigh(chain)
            attempt.reasons += [objection] if objection else []
        return attempt, chain

    def apply(self, plan: Chain) -> Reason:
        self.scales.forget(plan)
        facts = {
            "opcode": conditional_opcode(plan.compare),
            "condition": code_name(plan.proceeds_on),
            "branch": plan.links.second.terminators()[0],
        }
        apply_in_ssa(plan_for(plan, self.hooks, self.values), self.hooks, self.values)
        return Reason("becomes-ccmp", plan.compare, **facts, **plan.links._asdict())

    def make_safe(self, plan: Chain) -> bool:
        """LLVM takes two parts of one register for the same input of a PHI."""
        head, second, shared = plan.links
        return all(
            len({phi.operands[incoming(phi, pred) or 0].subreg for pred in (head, second)}) == 1
            for phi in phis(shared)
        )

    def write_back(self, function: MachineFunction) -> None:
        if self.context.record.conversions:
            self.values.write_back(function)


class ConditionalCompares(PlannedPass):
    name = debug_type = "aarch64-ccmp"
    title = "AArch64 Conditional Compares"
    options = (ENABLE, LIMIT, STRESS)
    planner, switch = _Chainer, ENABLE

    def outcomes(self, before: MachineFunction, context: Context) -> dict[int, Outcome]:
        outcomes = super().outcomes(before, context)
        timed = [
            line
            for line, o in outcomes.items()
            if o.attempt and o.attempt.cost and o.attempt.cost.unit == "cycles"
        ]
        otherwise = _chained_in_reverse(before, context) if timed else set()
        for line in timed:
            if (line in otherwise) != bool(outcomes[line].conversion):
                caveat = Reason("order-restored" if before.is_compiled else "order-of-layout")
                outcomes[line] = outcomes[line]._replace(caveats=(caveat,))
        return outcomes


def _chained_in_reverse(function: MachineFunction, context: Context) -> set[int | None]:
    """The branches that would go if each tie between traces went to the other predecessor."""
    copy = function.clone()
    trial = Context(copy, context.options, Analyses(copy, context.options))
    restore_predecessor_order(trial.analyses)
    for block in copy:
        block.preds.reverse()
    _Chainer(trial).walk()
    return {conversion.line for conversion in trial.record.conversions}
