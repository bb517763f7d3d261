"""Links a function's reads of memory to the writes that they may see.

A read sees each write that overlaps it and can run before it. No write hides an earlier one. *Time* is an
order of the instructions in which those of one loop are simultaneous, so one comparison tells what can run
first, and the writes to one cell form a chain that a read joins at a single point.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import pairwise

from ....ir.graphs import strong_components
from ....ir.llvm.blocks import IRDefinition, IRInstruction
from .budget import StepBudget
from .graph import DependenceGraph
from .regions import Cell, RegionTable


def times_in(definition: IRDefinition) -> dict[IRInstruction, int]:
    """The time of each instruction that can be reached from the entry."""
    blocks, times = definition.block_named, dict[IRInstruction, int]()
    components = strong_components(
        definition.blocks[0].name, lambda name: blocks[name].successors, definition.predecessors.__getitem__
    )
    for names in components:
        start, first = len(times), min(names)
        is_loop = len(names) > 1 or first in blocks[first].successors
        for instruction in (instruction for name in names for instruction in blocks[name].instructions):
            times[instruction] = start if is_loop else len(times)
    # `longjmp` may go back to any point.
    return dict.fromkeys(times, 0) if "setjmp(" in definition.text else times


class MemoryAccesses:
    def __init__(self, graph: DependenceGraph, budget: StepBudget) -> None:
        self._graph, self._budget = graph, budget
        self.reads, self.writes = RegionTable[dict[int, int]](), RegionTable[dict[int, int]]()
        """For each cell, a node for each time."""

    def read(self, cell: Cell, time: int, on_entry: Iterable[int]) -> int:
        self._budget.spend(1)
        known = self.reads[cell.region].setdefault(cell, {})
        if time not in known:
            known[time] = self._graph.add(None, on_entry)
        return known[time]

    def write(self, cell: Cell, time: int, source: int) -> None:
        self._budget.spend(1)
        known = self.writes[cell.region].setdefault(cell, {})
        if time not in known:
            known[time] = self._graph.add()
        self._graph.link(known[time], [source])

    def link(self) -> None:
        """Links each read to the writes that it may see. Call it once, after all accesses are recorded."""
        for region, writes in self.writes.items():
            reads = list(self.reads.entries_for(region))
            for cell, versions in writes.items():
                times = sorted(versions)
                for earlier, later in pairwise(times):
                    self._graph.link(versions[later], [versions[earlier]])
                met = [nodes for other, nodes in reads if cell.meets(other)]
                # Comparing two cells costs far less than adding an edge, so it counts for less.
                self._budget.spend(len(reads) // 8 + sum(map(len, met)))
                for time, node in (read for nodes in met for read in nodes.items()):
                    if count := bisect_right(times, time):
                        self._graph.link(node, [versions[times[count - 1]]])

    def all_writes(self) -> Iterator[tuple[Cell, int]]:
        """Each written cell, with each node that is written to it."""
        for known in self.writes.values():
            for cell, versions in known.items():
                chain = set(versions.values())
                yield from ((cell, s) for node in chain for s in self._graph.sources[node] if s not in chain)

    def last_writes(self) -> Iterator[tuple[Cell, int]]:
        """Each written cell, with the node of what it holds in the end."""
        for known in self.writes.values():
            yield from ((cell, versions[max(versions)]) for cell, versions in known.items())

    def readers(self, places: Iterable[Cell]) -> list[int]:
        """All reads that overlap these bytes."""
        return [
            node
            for cell in places
            for other, nodes in self.reads.entries_for(cell.region)
            if cell.meets(other)
            for node in nodes.values()
        ]

    def contents(self, places: Iterable[Cell], time: int | None) -> list[int]:
        """The reads of just these bytes at that time, or else all that overlap them."""
        found: list[int] = []
        for cell in places:
            exact = self.reads.get(cell.region, {}).get(cell, {})
            found += [exact[time]] if time in exact else self.readers([cell])
        return found
