"""One function's run of `early-ifcvt`."""

from __future__ import annotations

from ....ir.model.function import Block
from ....ir.model.instr import MachineInstr
from ...analyses.loops import loops
from ...analyses.registers import values
from ...decisions import Attempt, Change, Checkpoint, Conversion, Decision, Reason, Stage
from ...edit.apply import apply_in_ssa
from ...framework.base import Context, Statistic
from ...hooks.selects import SelectHooks
from ...options import flag, integer
from .cost import SelectCosts
from .order import heads_in_order, restore_predecessor_order
from .plan import choose, plan_for
from .region import SelectExaminer, SSARegion, body

DEBUG_TYPE = "early-ifcvt"
LIMIT = integer("early-ifcvt-limit", 30, "most instructions in an arm that early-ifcvt speculates")
STRESS = flag("stress-early-ifcvt", "make early-ifcvt convert whatever is legal")
_VERY_LONG_BLOCK = 500


class Speculator:
    def __init__(self, context: Context) -> None:
        self.context, self.record, self.function = context, context.record, context.function
        self.hooks = context.hooks(SelectHooks)
        self.stress = context.options[STRESS]
        self.values, forest = context.analyses.get(values), context.analyses.get(loops)
        limit = None if self.stress else max(context.options[LIMIT], 0)
        self.examiner = SelectExaminer(self.hooks, self.values, forest, limit)
        self.costs = SelectCosts(self.hooks, self.values, forest)
        self.weighed: dict[MachineInstr, tuple[int, Attempt]] = {}
        """Each branch that did not pay, with the size that its block had then."""

    def run(self) -> bool:
        restore_predecessor_order(self.context.analyses)
        changed = False
        for head in heads_in_order(self.context.analyses):
            while self.function.blocks.get(head.id) and self._try(head):
                changed = True
        self.values.write_back(self.function)
        return changed

    def convert_branch(self, line: int, force: bool) -> bool:
        """Converts the branch on one line. The caller then calls `values.write_back`."""
        heads = (b for b in self.function if any(mi.line == line for mi in b.conditional_branches()))
        if (head := next(heads, None)) is None:
            return False
        if force:
            # The limit on an arm's size is a matter of profit.
            self.examiner.limit = None
        attempt, region = self.examiner.examine(head)
        if region is None or not (force or self._pays(region, attempt)):
            return False
        # LLVM drops the sub-register index of a PHI's input, and leaves kill flags that no longer hold.
        if any(op.subreg for merge in region.merges for op in merge.phi.operands):
            return False
        own = {op.reg for arm in region.arms for mi in body(arm) for op in mi.operands if op.is_def}
        read = {op.reg for arm in region.arms for mi in body(arm) for op in mi.operands if op.is_virtual}
        for reg in read - own:
            self.values.clear_kills(reg)
        self._convert(region, self._decide(head, attempt))
        return True

    def _decide(self, head: Block, attempt: Attempt) -> Decision:
        decision = Decision(head, [attempt], len(self.record.changes))
        for mi in head.conditional_branches():
            self.record.decisions[mi.line] = decision
        return decision

    def _try(self, head: Block) -> bool:
        if len(head.succs) != 2 and not head.conditional_branches():
            return False
        if self._is_settled(head):
            return False
        attempt, region = self.examiner.examine(head)
        decision = self._decide(head, attempt)
        if region:
            self.context.statistics[Statistic(DEBUG_TYPE, f"Number of {attempt.shape}s")] += 1
        if region and self._pays(region, attempt):
            self._convert(region, decision)
            return True
        if region:
            self.weighed[head.instrs[-1]] = len(head.instrs), attempt
        self.context.trace(DEBUG_TYPE, f"{head}: kept: {attempt.reasons[0].code}")
        return False

    def _is_settled(self, head: Block) -> bool:
        """LLVM weighs a branch again whenever its block is joined to the one before, which is quadratic.

        In a very long block mirls waits until that has grown by a quarter, and calls the cost an estimate.
        """
        size, attempt = self.weighed.get(head.instrs[-1], (0, None)) if head.instrs else (0, None)
        if not (attempt and _VERY_LONG_BLOCK <= len(head.instrs) < 1.25 * size):
            return False
        attempt.cost = attempt.cost and attempt.cost._replace(estimated=True)
        return True

    def _pays(self, region: SSARegion, attempt: Attempt) -> bool:
        attempt.stage = Stage.PROFIT
        if self.stress:
            return True
        (objection, attempt.cost), figures = self.costs.weigh(region)
        if figures:
            listed = " ".join(f"{name}={cycles}" for name, cycles in figures.items())
            self.context.trace(DEBUG_TYPE, f"{region.head}: weighed: {listed}")
        attempt.reasons += [objection] if objection else []
        return objection is None

    def _convert(self, region: SSARegion, decision: Decision) -> None:
        head, attempt, traces = region.head, decision.attempts[0], self.costs.traces
        attempt.stage = Stage.APPLY
        choices = [choose(region, merge, self.hooks, self.values) for merge in region.merges]
        plan = plan_for(region, choices, self.hooks)
        traces.invalidate_for_joining(head, region.tail, region.arms, region.tail in plan.retired)
        apply_in_ssa(plan, self.hooks, self.values)
        fates = [choice.fate for choice in choices]
        account = Reason("becomes-selects", arms=list(attempt.arms), selects=fates)
        conversion = Conversion(region.condition.line, decision, 1, account=account)

        what = Reason("converted", conversion=conversion)
        self.record.conversions.append(conversion)
        self.record.changes.append(Change(what, (head,)))
        if self.record.keep_steps:
            self.record.steps.append(Checkpoint(what, self.function.clone()))
            self.values.write_back(self.record.steps[-1].function)
        self.context.statistics[Statistic(DEBUG_TYPE, f"Number of {attempt.shape}s converted")] += 1
        self.context.trace(DEBUG_TYPE, f"{head}: converted a {attempt.shape}")
