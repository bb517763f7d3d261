"""Depths: each instruction issues when the last of its inputs arrives."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from ....ir.model.instr import PHI, MachineInstr
from ....ir.model.ssa import incoming
from .dependences import Dependences, RegisterAccess
from .routes import Leg, Routes


@dataclass(slots=True, eq=False, repr=False)
class Issue:
    """When an instruction can issue."""

    instr: MachineInstr
    depth: int
    waits_for: Issue | None
    """The last real instruction on the longest chain that leads to it."""

    @property
    def real(self) -> Issue | None:
        return self.waits_for if self.instr.is_transient else self


Upward: TypeAlias = Leg[list[Issue]]
_Writers: TypeAlias = dict[int, tuple[Issue, int]]
"""The instruction and the operand whose result each register unit holds."""


class Depths:
    def __init__(self, dependences: Dependences, routes: Routes[list[Issue]]) -> None:
        self._dependences, self._routes, self._values = dependences, routes, dependences.ssa
        self.latest: dict[str, Issue] = {}
        """Of each virtual register's definition, on whichever trace it was measured last."""

    def seen_from(self, leg: Upward, reg: str) -> Issue | None:
        """The issue of a register's definition, if that lies on the leg's trace."""
        definition = self._values.definitions.get(reg)
        home = self._routes.get(self._values.block_of(definition)) if definition else None
        if home and home.measured is not None and home.end is leg.end and home.usage[0] <= leg.usage[0]:
            return self.latest.get(reg)
        return None

    def measure(self, stretch: Sequence[tuple[Upward, Sequence[MachineInstr]]]) -> None:
        """Consecutive legs from the top down. Physical registers are followed only within the stretch."""
        writers: _Writers = {}
        for leg, instrs in stretch:
            leg.measured = []
            for mi in instrs:
                access, issue = self._dependences[mi], Issue(mi, 0, None)
                for source, delay in self._inputs(leg, mi, access, writers):
                    if source.depth + delay > issue.depth:
                        issue.depth, issue.waits_for = source.depth + delay, source.real
                leg.measured.append(issue)
                self._publish(issue, access, writers)

    def _inputs(
        self, leg: Upward, mi: MachineInstr, access: RegisterAccess, writers: _Writers
    ) -> Iterator[tuple[Issue, int]]:
        for operand, reg in self._phi_input(mi, leg.onward) or access.reads:
            if source := self.seen_from(leg, reg):
                yield source, self._dependences.delay(reg, mi, operand)
        for operand, units in access.unit_reads:
            if writer := next(filter(None, map(writers.get, units)), None):
                source, written = writer
                yield source, self._dependences.schedule.delay(source.instr, written, mi, operand)

    def _publish(self, issue: Issue, access: RegisterAccess, writers: _Writers) -> None:
        for reg in access.defines:
            self.latest[reg] = issue
        for unit in access.units_ended:
            writers.pop(unit, None)
        for operand, units, is_live in access.unit_writes:
            if is_live:
                writers.update(dict.fromkeys(units, (issue, operand)))

    def _phi_input(self, mi: MachineInstr, pred: Upward | None) -> list[tuple[int, str]] | None:
        operand = incoming(mi, pred.block) if pred and mi.properties & PHI else None
        return [(operand, self._dependences.follow(mi, operand))] if operand else None
