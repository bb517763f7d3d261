"""Whether a loop would run faster with branches for its CMOVs, as X86CmovConversion estimates it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from .....ir.model.function import Block
from .....ir.model.instr import MachineInstr
from .....ir.model.operand import DEF
from ....analyses.schedule import Schedule
from ....decisions import Reason
from .groups import Group, Users

_PLAIN_LOADS = ("MOV32rm", "MOV64rm")
_FLAGS_OPERAND = 4


class _Ready(NamedTuple):
    """The cycle at which a result is ready: as the loop stands, and with branches for its CMOVs."""

    now: int = 0
    branching: int = 0

    @property
    def gain(self) -> int:
        return self.now - self.branching


def _predicted(first: int, second: int) -> int:
    """The wait for one of two values, if the slower is chosen three times in four."""
    return math.ceil((3 * max(first, second) + min(first, second)) / 4)


class LoopEstimate:
    """The longest chain of latencies over two iterations, so that chains from one to the next show."""

    def __init__(self, blocks: Sequence[Block], groups: Sequence[Group], schedule: Schedule) -> None:
        self._schedule = schedule
        self._candidates = {cmov for group in groups for cmov in group.cmovs}
        self._ready: dict[MachineInstr | None, _Ready] = {None: _Ready()}
        self._writers: dict[str, MachineInstr] = {}
        self._inputs: dict[tuple[MachineInstr, int], MachineInstr] = {}
        self.first, self.second = self._iterate(blocks), self._iterate(blocks)

    def _iterate(self, blocks: Sequence[Block]) -> _Ready:
        longest = _Ready()
        for block in blocks:
            physical: dict[str, MachineInstr] = {}
            for mi in block.instrs:
                if not mi.is_debug:
                    self._ready[mi] = ready = self._step(mi, physical)
                    longest = _Ready(*map(max, longest, ready))
        return longest

    def _step(self, mi: MachineInstr, physical: dict[str, MachineInstr]) -> _Ready:
        now = branching = 0
        for index, op in enumerate(mi.operands):
            if not op.flags & DEF and (writer := self._writers.get(op.reg) or physical.get(op.reg)):
                self._inputs[mi, index] = writer
                now, branching = map(max, (now, branching), self._ready[writer])
        if mi in self._candidates:
            branching = _predicted(self._input(mi, 1).branching, self._input(mi, 2).branching)
        for op in mi.operands:
            if op.flags & DEF:
                (self._writers if op.is_virtual else physical)[op.reg] = mi
        latency = self._schedule.latency(mi)
        return _Ready(now + latency, branching + latency)

    def _input(self, mi: MachineInstr, index: int) -> _Ready:
        return self._ready[self._inputs.get((mi, index))]

    def _figures(self) -> dict[str, object]:
        second, precision = self.second, "cmov-exact" if self._schedule.exact else "cmov-approximate"
        chains = Reason("cmov-chains", now=second.now, branching=second.branching, gain=second.gain)
        return {"chains": chains, "gain": second.gain, "precision": precision}

    def objection(self, threshold: int) -> Reason | None:
        """To converting any of the loop's CMOVs."""
        first, second, figures = self.first, self.second, self._figures()
        if second.gain < threshold:
            return Reason("cmov-gain-too-small", threshold=threshold, **figures)
        growth, more = second.now - first.now, second.gain - first.gain
        if more < 0 or (more and 2 * more < growth):
            return Reason("cmov-gain-not-growing", first_gain=first.gain, growth=growth, **figures)
        judged = second if more else first
        if 8 * judged.gain < judged.now:
            return Reason("cmov-gain-small-share", length=judged.now, **figures)
        return None

    def _waits(self, cmov: MachineInstr) -> dict[str, Any]:
        condition = self._input(cmov, _FLAGS_OPERAND).now
        value = _predicted(self._input(cmov, 1).now, self._input(cmov, 2).now)
        penalty = self._schedule.model.mispredict_penalty
        waits = Reason("cmov-waits", condition=condition, value=value)
        return {"waits": waits, "lag": condition - value, "penalty": penalty, "lead": math.ceil(penalty / 4)}

    def objection_to(self, group: Group, users: Users) -> Reason | None:
        for cmov in group.cmovs:
            readers, waits = users.get(cmov.operands[0].reg, ()), self._waits(cmov)
            if len(readers) == 1 and readers[0].opcode in _PLAIN_LOADS:
                return Reason("cmov-feeds-load", readers[0], cmov=cmov)
            if waits["lag"] < waits["lead"]:
                return Reason("cmov-condition-early", cmov, **waits, **self._figures())
        return None

    def motive(self, cmov: MachineInstr) -> Reason:
        return Reason("cmov-slows-loop", cmov, **self._waits(cmov), **self._figures())
