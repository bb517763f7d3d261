"""`ppc-early-ret`: a branch to a block that only returns becomes a return itself."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from itertools import dropwhile
from typing import NamedTuple

from ....ir.model.function import Block, MachineFunction
from ....ir.model.instr import CFI, DEBUG, LABEL, PSEUDO_PROBE, MachineInstr
from ....ir.model.operand import Kind
from ....ir.target import mcid
from ...decisions import Attempt, Outcome, Reason
from ...framework.base import Context, Statistic
from ...transforms.ifcvt.mend import mend_operands
from ..planned import PlannedPass, Planner, shapeless, weighed
from .branches import PowerPCBranchHooks

_RETURNS = ("BLR", "BLR8")
_CONDITIONAL_RETURNS = {"BCC": "BCCLR", "BC": "BCLR", "BCn": "BCLRn"}
_PLAIN_RETURNS = Statistic("ppc-early-ret", "Number of early returns")


class _Shortcut(NamedTuple):
    """The plan for one branch."""

    head: Block
    branch: MachineInstr
    target: Block


def _work_in(block: Block) -> list[MachineInstr]:
    """The block's code, without debug instructions and without the labels and CFI at its start."""
    code = dropwhile(lambda mi: mi.has(LABEL | CFI | DEBUG | PSEUDO_PROBE), block.instrs)
    return [mi for mi in code if not mi.is_debug]


def _only_returns(block: Block) -> bool:
    return [mi.opcode in _RETURNS for mi in _work_in(block)] == [True]


def _shortcuts(heads: Iterable[Block], target: Block) -> list[_Shortcut]:
    return [
        _Shortcut(head, mi, target)
        for head in dict.fromkeys(heads)
        for mi in head.terminators()
        if mi.opcode in ("B", *_CONDITIONAL_RETURNS) and mi.block_ids() == [target.id]
    ]


def _why_no_shortcut(head: Block, branch: MachineInstr, target: Block) -> Reason | None:
    if _only_returns(target):
        return None if branch.opcode in _CONDITIONAL_RETURNS else Reason("branch-counts", branch)
    *work, last = _work_in(target) or [branch]
    if last.opcode in _RETURNS:
        return Reason("target-does-more", work[0], target=target, work=work)
    if other := next((succ for succ in head.succs if _only_returns(succ)), None):
        return Reason("return-on-other-way", other, target=target)
    return Reason("target-does-not-return", target)


class _Shortener(Planner[_Shortcut]):
    statistic = Statistic("ppc-early-ret", "Number of early conditional returns")

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.hooks = context.hooks(PowerPCBranchHooks)

    def run(self) -> None:
        for target in filter(_only_returns, list(self.function)):
            for plan in _shortcuts(target.preds, target):
                if plan.branch.opcode == "B":
                    self.apply(plan)
                    self.note(Reason("jump-returns", plan.branch, target=target), plan.head)
                    self.context.statistics[_PLAIN_RETURNS] += 1
                else:
                    self.take(plan.head, plan.branch)
        for head in self.function:
            for branch in head.conditional_branches():
                attempt, missed = self.examine(head, branch)
                if missed:
                    attempt.reasons.append(Reason("return-made-too-late", missed.target))
                self.decide(head, branch, attempt)

    def examine(self, head: Block, branch: MachineInstr) -> tuple[Attempt, _Shortcut | None]:
        target = self.function.blocks[branch.block_ids()[0]]
        reason = _why_no_shortcut(head, branch, target)
        if reason is None:
            return weighed("return", [target], False, ()), _Shortcut(head, branch, target)
        if reason.code in ("branch-counts", "target-does-more"):
            return weighed("return", [target], True, [reason]), None
        return shapeless(reason)

    def apply(self, plan: _Shortcut) -> Reason:
        head, branch, target = plan
        (blr,) = _work_in(target)
        tested = [op for op in branch.operands if op.kind is not Kind.BLOCK and not op.is_implicit]
        copy = self.hooks.rebuild(blr, _CONDITIONAL_RETURNS.get(branch.opcode, blr.opcode), tested)
        head.instrs[head.instrs.index(branch)] = replace(copy, line=branch.line)
        if not self._still_reaches(head, target):
            _cut(head, target)
        if len(target.preds) < 2 and not target.has_address_taken and not _shortcuts(target.preds, target):
            self._retire(target, blr)
        tests = self.hooks.condition_of(branch)
        condition = tests and self.hooks.spell(tests)
        return Reason("becomes-return", branch, target=target, opcode=copy.opcode, condition=condition)

    def write_back(self, function: MachineFunction) -> None:
        if self.for_edit:
            mend_operands(function)

    def _falls_into(self, block: Block, target: Block) -> bool:
        return block.next is target and self.hooks.can_fall_through(block)

    def _still_reaches(self, head: Block, target: Block) -> bool:
        """LLVM forgets jump tables here, and would lose a block that one of them needs."""
        listed = any(target.id in table for table in self.function.jump_tables.values())
        return self._falls_into(head, target) or any(
            listed or target.has_address_taken
            if mi.has(mcid.INDIRECT_BRANCH)
            else target.id in mi.block_ids()
            for mi in head.terminators()
        )

    def _retire(self, target: Block, blr: MachineInstr) -> None:
        """For a return block that no branch needs any more. A block that falls into it gets the return."""
        if (above := target.prev) and self._falls_into(above, target):
            above.instrs.append(blr)
            _cut(above, target)
        if target.prev and not target.preds:
            self.function.erase(target)


def _cut(block: Block, succ: Block) -> None:
    block.remove_successor(succ)
    block.normalize_probabilities()


class EarlyReturns(PlannedPass):
    name = debug_type = "ppc-early-ret"
    title = "PowerPC Early-Return Creation"
    planner = _Shortener

    def outcomes(self, before: MachineFunction, context: Context) -> dict[int, Outcome]:
        """Block placement comes between `if-converter` and this pass, and may turn any branch round."""
        outcomes = super().outcomes(before, context)
        for head in before if context.earlier else ():
            for branch in head.conditional_branches() if any(map(_only_returns, head.succs)) else ():
                if branch.line is not None:
                    outcomes[branch.line] = outcomes[branch.line]._replace(
                        caveats=(Reason("layout-may-change"),)
                    )
        return outcomes
