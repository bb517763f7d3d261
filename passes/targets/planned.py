"""What the targets' own passes share: each plans for one branch at a time, and applies what pays."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Generic, TypeVar

from ...ir.model.function import Block, MachineFunction
from ...ir.model.instr import MachineInstr
from ..decisions import Attempt, Change, Checkpoint, Conversion, Decision, Reason, Stage
from ..framework.base import Context, IfConversionPass, Statistic
from ..hooks.selects import switched_off
from ..options import FOR_EDIT, Option

P = TypeVar("P")


class Planner(ABC, Generic[P]):
    """One function's run of such a pass. It keeps the record."""

    statistic: ClassVar[Statistic]

    def __init__(self, context: Context) -> None:
        self.context, self.function, self.options = context, context.function, context.options
        self.for_edit = context.options[FOR_EDIT]

    @abstractmethod
    def run(self) -> None:
        """Call `visit` on the heads, in LLVM's order."""

    @abstractmethod
    def examine(self, head: Block, branch: MachineInstr) -> tuple[Attempt, P | None]:
        """Changes nothing. Gives a plan if converting is legal; any reasons then say why it does not pay."""

    @abstractmethod
    def apply(self, plan: P) -> Reason:
        """Carries out the plan, and returns the account of the change."""

    def make_safe(self, plan: P) -> bool:
        """For the editor's actions: mends what LLVM's pass would get wrong, or returns False to refuse."""
        return True

    def write_back(self, function: MachineFunction) -> None:
        """Writes deferred changes, such as narrowed register classes, into the function or a clone."""
        return

    def visit(self, head: Block) -> bool:
        """Convert the block's conditional branch, if it has one and that pays."""
        return any(self.take(head, branch) for branch in head.conditional_branches())

    def take(self, head: Block, branch: MachineInstr) -> bool:
        attempt, plan = self.examine(head, branch)
        decision = self.decide(head, branch, attempt)
        if plan is None or attempt.reasons or (self.for_edit and not self.make_safe(plan)):
            return False
        self._convert(plan, branch, decision)
        return True

    def take_line(self, line: int, force: bool) -> bool:
        for head, branch in ((b, mi) for b in self.function for mi in b.conditional_branches()):
            if branch.line == line:
                attempt, plan = self.examine(head, branch)
                if plan is None or (attempt.reasons and not force) or not self.make_safe(plan):
                    return False
                self._convert(plan, branch, self.decide(head, branch, attempt))
                return True
        return False

    def decide(self, head: Block, branch: MachineInstr, attempt: Attempt) -> Decision:
        record = self.context.record
        decision = record.decisions[branch.line] = Decision(head, [attempt], len(record.changes))
        verdict = f"kept: {attempt.reasons[0].code}" if attempt.reasons else f"converts a {attempt.shape}"
        self.context.trace(self.statistic.debug_type, f"{head}: {verdict}")
        return decision

    def note_unreached(self) -> None:
        for head in self.function:
            for branch in head.conditional_branches():
                if branch.line not in self.context.record.decisions:
                    self.decide(head, branch, shapeless(Reason("never-reached", head))[0])

    def note(self, what: Reason, block: Block) -> None:
        """Records a change. Call it after each one."""
        record = self.context.record
        record.changes.append(Change(what, (block,)))
        if record.keep_steps:
            record.steps.append(Checkpoint(what, self.function.clone()))
            self.write_back(record.steps[-1].function)

    def _convert(self, plan: P, branch: MachineInstr, decision: Decision) -> None:
        decision.attempts[0].stage = Stage.APPLY
        conversion = Conversion(branch.line, decision, 1, account=self.apply(plan))
        self.context.record.conversions.append(conversion)
        self.note(Reason("converted", conversion=conversion), decision.head)
        self.context.statistics[self.statistic] += 1


def shapeless(reason: Reason) -> tuple[Attempt, None]:
    return Attempt(None, (), Stage.SHAPE, [reason]), None


def weighed(shape: str, arms: Iterable[Block], illegal: bool, reasons: Iterable[Reason]) -> Attempt:
    return Attempt(shape, tuple(arms), Stage.LEGALITY if illegal else Stage.PROFIT, list(reasons))


class PlannedPass(IfConversionPass):
    planner: ClassVar[type[Planner[Any]]]
    switch: ClassVar[Option[bool] | None] = None
    """The option that has the pass in llc's pipeline."""

    def why_not_run(self, context: Context) -> Reason | None:
        if context.function.ir.has("optnone"):
            return Reason("function-skipped", cause="optnone")
        return switched_off(self.switch, True) if self.switch and not context.options[self.switch] else None

    def run(self, function: MachineFunction, context: Context) -> bool:
        planner, changes = self.planner(context), len(context.record.changes)
        context.record.not_run = self.why_not_run(context)
        if not context.record.not_run:
            planner.run()
            planner.write_back(function)
            planner.note_unreached()
        return len(context.record.changes) > changes

    def convert_only(self, lines: Sequence[int], context: Context, force: bool) -> bool:
        if self.why_not_run(context):
            return False
        planner = self.planner(context)
        planner.for_edit = True
        converted = all(planner.take_line(line, force) for line in lines)
        planner.write_back(context.function)
        return converted
