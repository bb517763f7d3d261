"""One function's run of `aarch64-ccmp`."""

from __future__ import annotations

from functools import cached_property

from .....ir.model.function import Block, MachineFunction
from .....ir.model.instr import MachineInstr
from .....ir.model.ssa import Values, incoming, phis
from ....analyses.loops import loops
from ....analyses.registers import values
from ....decisions import Attempt, Reason, Row, Stage
from ....edit.apply import apply_in_ssa
from ....framework.base import Context, Statistic
from ....options import flag, integer
from ....transforms.early_ifcvt.order import heads_in_order, restore_predecessor_order
from ....transforms.early_ifcvt.region import body
from ...planned import Planner, shapeless, weighed
from ..selects import AArch64SelectHooks
from .chain import Chain, find_links, plan_chain, registers_read
from .cost import Scales
from .plan import conditional_opcode, plan_for

LIMIT = integer("aarch64-ccmp-limit", 30, "most instructions that aarch64-ccmp speculates for a test")
STRESS = flag("aarch64-stress-ccmp", "make aarch64-ccmp convert whatever is legal")


class Chainer(Planner[Chain]):
    statistic = Statistic("aarch64-ccmp", "Number of ccmp instructions created")

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.hooks = context.hooks(AArch64SelectHooks)
        self.first_tests: dict[Block, MachineInstr] = {}
        """The branch before each block that holds a second test."""
        self.chained: dict[Block, list[MachineInstr]] = {}
        """The branches that each head has lost."""

    # Most functions have no chain, and then need neither of these.
    @cached_property
    def values(self) -> Values:
        return self.context.analyses.get(values)

    @cached_property
    def scales(self) -> Scales:
        return Scales(self.hooks, self.values, self.context.analyses.get(loops))

    def run(self) -> None:
        """From the top, so that a head goes on to take in a third test and a fourth."""
        restore_predecessor_order(self.context.analyses)
        for head in heads_in_order(self.context.analyses, top_down=True):
            while head.id in self.function.blocks and self.visit(head):
                pass

    def examine(self, head: Block, branch: MachineInstr) -> tuple[Attempt, Chain | None]:
        links = find_links(head)
        if isinstance(links, Reason):
            return self._without_links(head, links), None
        self.first_tests[links.second] = branch
        chain = plan_chain(links, self.hooks, self.context.analyses.get(registers_read))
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

    def _without_links(self, head: Block, reason: Reason) -> Attempt:
        """For a branch that starts no chain. A chain's second test gets a reason about that chain."""
        if reason.code == "no-second-test" and (chained := self.chained.get(head)):
            facts = {"row": Row(chained[0].line or 0), "count": len(chained) + 1, **reason.facts}
            return Attempt(None, (), Stage.LEGALITY, [Reason("chain-ends", **facts)])
        if reason.code == "no-second-test" and (first := self.first_tests.get(head)):
            reason = Reason("second-of-pair", row=Row(first.line or 0), **reason.facts)
        return shapeless(reason)[0]

    def apply(self, plan: Chain) -> Reason:
        self.scales.forget(plan)
        self.chained.setdefault(plan.links.head, []).append(plan.links.head.terminators()[0])
        facts = {
            "opcode": conditional_opcode(plan.compare),
            "condition": plan.proceeds_on.name,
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
