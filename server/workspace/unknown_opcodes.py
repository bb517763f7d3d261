"""An opcode that the tables lack costs only the verdicts that it bears on.

The passes run with such an instruction as one that nothing can move or predicate. A verdict stands if
it would be the same whatever the instruction really is.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace

from ...ir.model.function import Block, MachineFunction
from ...ir.model.instr import MachineInstr
from ...ir.target import mcid
from ...passes.decisions import Attempt, Outcome, Reason, Stage, Verdict
from ...passes.framework.findings import code_size


def _unknown_in(bundle: MachineInstr) -> MachineInstr | None:
    return next((mi for mi in (bundle, *bundle.bundled) if mi.desc.number < 0), None)


def _reached(starts: Iterable[Block], step: Callable[[Block], list[Block]]) -> dict[Block, Block]:
    """Each block with a start that it is reached from."""
    found = {block: block for block in starts}
    work = list(found)
    for block in work:
        for other in step(block):
            if other not in found:
                found[other] = found[block]
                work.append(other)
    return found


class UnknownOpcodes:
    def __init__(self, written: MachineFunction, duplication_limit: int) -> None:
        self.function = written.clone()
        """The copy that the passes run on."""
        self._duplication_limit = duplication_limit
        self._by_line: dict[int | None, MachineInstr] = {}
        self._held: dict[Block, MachineInstr] = {}
        self._endings: dict[Block, MachineInstr] = {}
        """The blocks that may end otherwise than it seems, for an opcode or for a verdict in doubt."""
        for block in self.function:
            self._make_opaque(block)
        self._opaque_ends = {block.id: unknown for block, unknown in self._endings.items()}
        """An arm with such an ending looks like an exit, which it may not be."""
        self._blocks = {mi.line: b for b in self.function for mi in b.instrs for mi in (mi, *mi.bundled)}
        self._doubted: dict[int, MachineInstr] = {}

    def _make_opaque(self, block: Block) -> None:
        at_end = True
        for index, bundle in reversed(list(enumerate(block.instrs))):
            if unknown := _unknown_in(bundle):
                self._by_line[bundle.line] = self._held[block] = unknown
                flags = mcid.UNMODELED_SIDE_EFFECTS | (self._as_ending(unknown, block) if at_end else 0)
                if flags & mcid.TERMINATOR:
                    self._endings[block] = unknown
                opaque = replace(unknown, desc=replace(unknown.desc, flags=flags), properties=flags)
                first, *members = (opaque if mi is unknown else mi for mi in (bundle, *bundle.bundled))
                block.instrs[index] = first.with_bundled(members) if members else first
            at_end &= block.instrs[index].is_terminator or bundle.is_debug

    @staticmethod
    def _as_ending(unknown: MachineInstr, block: Block) -> int:
        if not unknown.names_a_block:
            return 0 if block.succs or block.terminators() else mcid.TERMINATOR | mcid.BARRIER
        is_conditional = len(block.succs) > 1 and not any(mi.is_conditional_branch for mi in block.instrs)
        return mcid.TERMINATOR | mcid.BRANCH | (0 if is_conditional else mcid.BARRIER)

    def review(self, outcomes: dict[int, Outcome]) -> dict[int, Outcome]:
        """Makes the verdicts that depend on an unknown instruction `unknown`. It runs after each pass."""
        above = _reached(self._held, lambda block: block.preds)
        below = _reached(self._held, lambda block: block.succs)
        lines_of: dict[Block, list[int]] = {}
        for line in outcomes:
            lines_of.setdefault(self._blocks[line], []).append(line)
        work = list(lines_of)
        while work:
            head = work.pop()
            for line in lines_of.get(head, ()):
                outcome = outcomes[line]
                if line in self._doubted or not outcome.decision:
                    continue
                is_branch = any(mi.line == line for mi in head.conditional_branches())
                # A branch's trace runs through the function, and a select is weighed within its loop.
                timed = (
                    (above.get(head) or below.get(head)) if is_branch else head in above and below.get(head)
                )
                culprit = self._in_the_way(outcome) or (
                    self._in_the_shape(head, outcome) if is_branch else None
                )
                if culprit := culprit or (self._held[timed] if timed and self._is_timed(outcome) else None):
                    self._doubted[line] = culprit
                    self._endings.setdefault(head, culprit)
                    work += head.preds
        return {line: self._revised(line, outcome) for line, outcome in outcomes.items()}

    def _is_timed(self, outcome: Outcome) -> bool:
        """Before register allocation, profit rests on the latencies of code far from the branch."""
        attempt = outcome.attempt
        if not (self.function.has_virtual_registers and attempt and attempt.stage >= Stage.PROFIT):
            return False
        return attempt.cost is None or attempt.cost.unit == "cycles"

    def _blamed(self, reason: Reason) -> MachineInstr | None:
        return self._by_line.get(reason.at.line) if isinstance(reason.at, MachineInstr) else None

    def _in_the_way(self, outcome: Outcome) -> MachineInstr | None:
        """Of a shape against which nothing else speaks."""
        for attempt in outcome.decision.attempts if outcome.decision else ():
            blamed = list(map(self._blamed, attempt.reasons))
            if blamed and all(blamed) and not self._needs_a_long_copy(attempt):
                return blamed[0]
        return None

    def _needs_a_long_copy(self, attempt: Attempt) -> bool:
        arms = (self.function.blocks.get(arm.id) for arm in attempt.arms)
        return any(arm and len(arm.preds) > 1 and code_size(arm) > self._duplication_limit for arm in arms)

    def _in_the_shape(self, head: Block, outcome: Outcome) -> MachineInstr | None:
        assert outcome.attempt
        if head in self._endings or outcome.attempt.stage is Stage.HEAD:
            return self._endings.get(head)
        for arm in outcome.attempt.arms:
            if arm.id in self._opaque_ends:
                return self._opaque_ends[arm.id]
        arms = [succ for succ in head.succs if any(arm.id == succ.id for arm in outcome.attempt.arms)]
        for succ in head.succs:
            could_be_arm = len(succ.preds) == 1
            if outcome.verdict is Verdict.CONVERTED and succ not in arms:
                # A diamond would have come before the shape that was converted.
                could_be_arm &= any(set(arm.succs) == set(succ.succs) for arm in arms)
                if could_be_arm and succ in self._held:
                    return self._held[succ]
            if could_be_arm and succ in self._endings:
                return self._endings[succ]
        return None

    def _revised(self, line: int, outcome: Outcome) -> Outcome:
        """What stands says nothing of the unknown instructions."""
        if line not in self._doubted and outcome.verdict is Verdict.KEPT and outcome.decision:
            attempts = [
                replace(attempt, reasons=reasons)
                for attempt in outcome.decision.attempts
                if (reasons := [reason for reason in attempt.reasons if not self._blamed(reason)])
                and not any(arm.id in self._opaque_ends for arm in attempt.arms)
            ]
            if attempts:
                return outcome._replace(decision=outcome.decision._replace(attempts=attempts))
            self._doubted[line] = next(filter(None, map(self._blamed, outcome.reasons)))
        if line in self._doubted:
            return Outcome(Verdict.UNKNOWN, cause=Reason("unknown-opcode", self._doubted[line]))
        return outcome
