"""`hexagon-early-if`: always runs short arms, with their stores predicated, before register allocation."""

from __future__ import annotations

from .....ir.model.function import Block, MachineFunction
from .....ir.model.instr import MachineInstr
from .....ir.model.ssa import phis
from ....analyses.dominators import dominators
from ....analyses.loops import loops
from ....analyses.registers import values
from ....decisions import Attempt, Outcome, Reason, Verdict
from ....edit.apply import apply_in_ssa
from ....framework.base import Context, Statistic
from ....options import flag
from ....transforms.early_ifcvt.order import heads_in_order
from ...planned import PlannedPass, Planner, shapeless, weighed
from ..predication import HexagonPredicationHooks
from . import cost
from .fork import Fork, find_fork, is_predicable_store, llvm_crash, obstacles
from .plan import plan_for

ENABLE = flag("hexagon-eif", "have hexagon-early-if in Hexagon's pipeline", default=True)


class _Flattener(Planner[Fork]):
    statistic = Statistic("hexagon-eif", "Number of branches flattened")

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.hooks, analyses = context.hooks(HexagonPredicationHooks), context.analyses
        # Flattening changes neither dominance nor loops among the blocks that it leaves.
        self.tree, self.loops = analyses.get(dominators), analyses.get(loops)
        self.values = analyses.get(values)
        self.merged = {op.reg for block in self.function for phi in phis(block) for op in phi.operands[1:]}

    def run(self) -> None:
        """Inner loops come first, and in each loop the blocks that others dominate."""
        rank = {loop: place for place, loop in enumerate((*self.loops.innermost_first, None))}
        heads = heads_in_order(self.context.analyses)
        for head in sorted(heads, key=lambda head: rank[self.loops.loop_of.get(head)]):
            if head.id in self.function.blocks:
                self.visit(head)

    def examine(self, head: Block, branch: MachineInstr) -> tuple[Attempt, Fork | None]:
        fork = find_fork(head, self.hooks, self.tree, self.loops)
        if isinstance(fork, Reason):
            return shapeless(fork)
        reasons = list(obstacles(fork, self.hooks, self.values, self.merged))
        if crash := llvm_crash(fork, self.values, next(iter(reasons), None)):
            reasons = [crash]
        if reasons:
            return weighed(fork.shape, fork.arms, True, reasons), None
        size = cost.size_of(fork, self.hooks, self.values, self.options)
        reasons += cost.objections_to_place(fork, self.tree, self.loops, self.options)
        reasons += cost.objections_to_code(fork, size, self.values, self.options)
        attempt = weighed(fork.shape, fork.arms, False, reasons)
        if not reasons or reasons[0].code == "too-much-to-flatten":
            attempt.cost = size
        return attempt, fork

    def make_safe(self, plan: Fork) -> bool:
        """LLVM speculates writes to physical registers, and leaves kill flags that no longer hold."""
        operands = [op for arm in plan.arms for mi in arm.instrs for op in mi.operands]
        written = {op.reg for op in operands if op.is_def}
        live = (live.reg for way in plan.ways for live in (way.arm or way.end).live_ins)
        if any(self.hooks.registers.overlap(reg, other) for reg in live for other in written):
            return False
        for reg in {op.reg for op in (*operands, *plan.true.condition.operands) if op.is_virtual} - written:
            self.values.clear_kills(reg)
        return True

    def apply(self, plan: Fork) -> Reason:
        parts = [
            Reason("hexagon-stores", stores=stores, condition=self.hooks.spell(way.condition))
            for way in plan.ways
            if way.arm and (stores := [mi for mi in way.arm.instrs if is_predicable_store(mi, self.hooks)])
        ]
        if plan.joins and (merges := phis(plan.onward.end)):
            parts.append(Reason("hexagon-muxes", phis=merges))
        apply_in_ssa(plan_for(plan, self.hooks, self.values), self.hooks, self.values)
        code = "hexagon-flattened" if plan.joins else "hexagon-bypassed"
        return Reason(code, arms=list(plan.arms), end=plan.onward.end, parts=parts)

    def write_back(self, function: MachineFunction) -> None:
        self.values.write_back(function)


class HexagonEarlyIf(PlannedPass):
    name = "hexagon-early-if"
    title = "Hexagon early if conversion"
    debug_type = "hexagon-eif"
    options = (ENABLE, cost.LIMIT, cost.BY_ODDS, cost.KEEP_EXITS)
    planner, switch = _Flattener, ENABLE

    def outcomes(self, before: MachineFunction, context: Context) -> dict[int, Outcome]:
        """A branch whose one arm was flattened may still be there."""
        outcomes = super().outcomes(before, context)
        for conversion in () if context.record.crash() else context.record.conversions:
            if conversion.line in outcomes:
                outcomes[conversion.line] = Outcome(Verdict.CONVERTED, conversion.decision, conversion)
        return outcomes
