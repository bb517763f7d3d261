"""Whether a loop would run faster with branches for its CMOVs.

The loop's body is read once into a table: for each instruction, its latency and the rows that produce its
operands. A *timing* evaluates that table for two iterations, so that a chain which one iteration hands
to the next shows as growth. There are two timings, which differ in one rule. As the loop stands, every
instruction waits for its slowest operand. With branches, the CPU predicts the condition, so a CMOV's
place is taken by a wait for one of its two values.

The formulas and thresholds are those of X86CmovConverterPass::checkForProfitableCmovCandidates.
"""

from __future__ import annotations

import math
from collections.abc import Container, Sequence
from typing import Any, NamedTuple

from .....ir.model.function import Block
from .....ir.model.instr import MachineInstr
from .....ir.model.operand import DEF
from ....analyses.schedule import Schedule
from ....decisions import Reason
from .groups import Group, Users

_PLAIN_LOADS = ("MOV32rm", "MOV64rm")
_VALUE_OPERANDS, _FLAGS_OPERAND = (1, 2), 4


class _LoopRow(NamedTuple):
    latency: int
    producers: dict[int, MachineInstr]
    """What defines each operand. A definition later in the loop supplies the previous iteration's value."""


def _table(blocks: Sequence[Block], schedule: Schedule) -> dict[MachineInstr, _LoopRow]:
    """In the order of the blocks. A physical register is followed within its block only."""
    code = [[mi for mi in block.instrs if not mi.is_debug] for block in blocks]
    instrs = (mi for block in code for mi in block)
    virtual = {op.reg: mi for mi in instrs for op in mi.operands if op.flags & DEF and op.is_virtual}
    table = {}
    for block in code:
        physical: dict[str, MachineInstr] = {}
        for mi in block:
            reads = ((index, op.reg) for index, op in enumerate(mi.operands) if not op.flags & DEF)
            producers = {i: found for i, reg in reads if (found := virtual.get(reg) or physical.get(reg))}
            table[mi] = _LoopRow(schedule.latency(mi), producers)
            physical.update((op.reg, mi) for op in mi.operands if op.flags & DEF and not op.is_virtual)
    return table


class _Timing:
    """The cycle at which each result is ready, if the CMOVs in `predicted` are branches."""

    def __init__(self, table: dict[MachineInstr, _LoopRow], predicted: Container[MachineInstr] = ()) -> None:
        self._table, self._ready = table, dict.fromkeys(table, 0)
        self.chains = self._iteration(predicted), self._iteration(predicted)
        """The longest chain of latencies by the end of the first iteration, and of the second."""

    def _iteration(self, predicted: Container[MachineInstr]) -> int:
        ready = self._ready
        for mi, (latency, producers) in self._table.items():
            slowest = max(map(ready.__getitem__, producers.values()), default=0)
            ready[mi] = latency + (self.chosen_value(mi) if mi in predicted else slowest)
        return max(ready.values())

    def operand(self, mi: MachineInstr, index: int) -> int:
        producer = self._table[mi].producers.get(index)
        return self._ready[producer] if producer else 0

    def chosen_value(self, cmov: MachineInstr) -> int:
        """The expected wait for the value that a CMOV picks, if that is the slower three times in four."""
        fast, slow = sorted(self.operand(cmov, index) for index in _VALUE_OPERANDS)
        return math.ceil((3 * slow + fast) / 4)


class LoopEstimate:
    def __init__(self, blocks: Sequence[Block], groups: Sequence[Group], schedule: Schedule) -> None:
        table = _table(blocks, schedule)
        self._penalty = schedule.model.mispredict_penalty
        self._now = _Timing(table)
        branching = _Timing(table, {cmov for group in groups for cmov in group.cmovs}).chains
        self._gains = [now - then for now, then in zip(self._now.chains, branching, strict=True)]
        gain = self._gains[1]
        self._figures = {
            "chains": Reason("cmov-chains", now=self._now.chains[1], branching=branching[1], gain=gain),
            "gain": gain,
            "precision": "cmov-exact" if schedule.exact else "cmov-approximate",
        }

    def objection(self, threshold: int) -> Reason | None:
        """Why none of the loop's CMOVs should become a branch."""
        (first_chain, chain), (first_gain, gain) = self._now.chains, self._gains
        growth, is_steady = chain - first_chain, gain == first_gain
        length = first_chain if is_steady else chain
        keeps_up = is_steady or (gain > first_gain and 2 * (gain - first_gain) >= growth)
        demands = (
            (gain >= threshold, "cmov-gain-too-small", {"threshold": threshold}),
            (keeps_up, "cmov-gain-not-growing", {"first_gain": first_gain, "growth": growth}),
            (8 * gain >= length, "cmov-gain-small-share", {"length": length}),
        )
        return next((Reason(code, **facts, **self._figures) for met, code, facts in demands if not met), None)

    def objection_to(self, group: Group, users: Users) -> Reason | None:
        """Why this group should stay, in a loop that would gain from branches."""
        for cmov in group.cmovs:
            readers, waits = users.get(cmov.operands[0].reg, ()), self._waits(cmov)
            if len(readers) == 1 and readers[0].opcode in _PLAIN_LOADS:
                return Reason("cmov-feeds-load", readers[0], cmov=cmov)
            if waits["lag"] < waits["lead"]:
                return Reason("cmov-condition-early", cmov, **waits, **self._figures)
        return None

    def motive(self, cmov: MachineInstr) -> Reason:
        """Why a CMOV that met no objection becomes a branch."""
        return Reason("cmov-slows-loop", cmov, **self._waits(cmov), **self._figures)

    def _waits(self, cmov: MachineInstr) -> dict[str, Any]:
        """`lag` is how much later than the value the condition comes, and `lead` the lag that pays."""
        condition, value = self._now.operand(cmov, _FLAGS_OPERAND), self._now.chosen_value(cmov)
        return {
            "waits": Reason("cmov-waits", condition=condition, value=value),
            "lag": condition - value,
            "penalty": self._penalty,
            "lead": math.ceil(self._penalty / 4),
        }
