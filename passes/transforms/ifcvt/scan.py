"""What stands in the way of predicating a run of instructions, and what predicating them costs.

The run becomes a table with one row for each instruction. A row says what that instruction needs, does
and forbids, whatever its neighbours are. Every answer is a query on the table, and only one of them
relates two rows: no instruction can be given the predicate after another has overwritten it. The rules
are those of IfConverter::ScanInstructions.

A decision needs only the first obstacle, and most blocks have an early one. So the table ends at the
first row that forbids predication, until an explanation asks for all obstacles.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from ....ir.model.function import Block
from ....ir.model.instr import DEBUG, MachineInstr
from ....ir.target import mcid
from ...decisions import BlockCost, Reason
from ...hooks.target import PredicationHooks

_UNCOPYABLE = mcid.NOT_DUPLICABLE | mcid.CONVERGENT


class _ScanRow(NamedTuple):
    instr: MachineInstr
    needs_predicate: bool = False
    writes_predicate: bool = False
    obstacle: Reason | None = None


def _obstacles(table: Sequence[_ScanRow]) -> list[tuple[int, Reason]]:
    """Each with the index of the row that cannot be predicated, in order."""
    involved = [
        (index, row) for index, row in enumerate(table) if row.needs_predicate or row.writes_predicate
    ]
    clobbers = [
        (index, _clobbered(earlier.instr, later.instr))
        for (_, earlier), (index, later) in pairwise(involved)
        if earlier.writes_predicate and later.needs_predicate
    ]
    own = [(index, row.obstacle) for index, row in enumerate(table) if row.obstacle]
    return sorted(clobbers + own, key=lambda found: found[0])


def _clobbered(writer: MachineInstr, reader: MachineInstr) -> Reason:
    effect = "clobber-call" if writer.is_call else "clobber-write"
    return Reason("predicate-clobbered", writer, reader=reader, effect=effect)


class Scan:
    def __init__(
        self,
        hooks: PredicationHooks,
        instrs: Sequence[MachineInstr],
        analyzable: bool,
        was_predicated: bool = False,
        in_diamond: bool = False,
    ) -> None:
        """`instrs` must be a copy that nobody changes, since some of them are read later.

        `analyzable` says that the block's branches can be rebuilt, and `was_predicated` that an earlier
        conversion gave the block its predicates.
        """
        self._hooks, self._analyzable = hooks, analyzable
        self._was_predicated, self._in_diamond = was_predicated, in_diamond
        self._unread = (mi for mi in instrs if not mi.properties & DEBUG)
        self._table: list[_ScanRow] = []
        for row in map(self._row, self._unread):
            self._table.append(row)
            if row.obstacle:
                break

        obstacles = _obstacles(self._table)
        decisive = self._table[: obstacles[0][0] + 1] if obstacles else self._table
        self.blocked = bool(obstacles)
        self.counted = [row.instr for row in decisive if row.needs_predicate]
        """The instructions to predicate, up to the first obstacle."""
        self.writer = next((row.instr for row in decisive if row.writes_predicate), None)
        """The first instruction that overwrites the predicate."""
        self.uncopyable = next(
            (r.instr for r in reversed(decisive) if r.instr.properties & _UNCOPYABLE), None
        )

    def _row(self, mi: MachineInstr) -> _ScanRow:
        if mi.properties & mcid.BRANCH:
            if self._in_diamond:
                return _ScanRow(mi, obstacle=Reason("arm-branches-differ", mi))
            if self._analyzable and mi.is_conditional_branch:
                return _ScanRow(mi)
        needs_predicate = not self._hooks.is_predicated(mi)
        if not (needs_predicate or self._was_predicated):
            return _ScanRow(mi, obstacle=Reason("already-predicated", mi))
        if rule := self._hooks.why_unpredicable(mi):
            return _ScanRow(mi, needs_predicate, obstacle=Reason("not-predicable", mi, rule=rule))
        return _ScanRow(mi, needs_predicate, self._hooks.clobbers_predicate(mi, skip_dead=True))

    @cached_property
    def blockers(self) -> list[Reason]:
        """All obstacles, in the order of the code."""
        if not self.blocked:
            return []
        return [reason for _, reason in _obstacles([*self._table, *map(self._row, self._unread)])]

    def cost(self, block: Block, size: int, jumps: Sequence[MachineInstr] = ()) -> BlockCost:
        """Each of `size` instructions costs a cycle, and the counted ones add their latency beyond that."""
        latencies = [self._hooks.latency(mi) for mi in self.counted]
        cycles = [max(latency.cycles, 1) for latency in latencies]
        return BlockCost(
            block,
            size + sum(cycles) - len(cycles),
            sum(map(self._hooks.predication_cost, self.counted)),
            (*zip(self.counted, cycles, strict=True), *((jump, 1) for jump in jumps)),
            all(latency.exact for latency in latencies),
        )
