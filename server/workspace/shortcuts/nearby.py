"""What a change to a few blocks does, found from a run on an excerpt around them.

An excerpt is trusted on two conditions. Unchanged, it gives the findings of the whole function. And the
change leaves its outer rings as they were, so that nothing beyond them can have noticed. Where either
fails it grows, until the whole function is the cheaper run.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import NamedTuple

from ....ir.model.function import Block
from ....passes.framework.findings import Finding
from ..analysis import FunctionAnalysis
from .cutout import Graph

# The passes before register allocation weigh latencies along a trace through the whole function.
_LOCAL_PASSES = {"if-converter"}
_RADII = (2, 3, 5, 8, 13, 21)
LARGEST_SHARE = 0.4
"""Of the function's blocks. An excerpt is run twice, so beyond this it saves nothing."""
LONG_RUN = 100
"""In blocks."""


def _essence(finding: Finding | None) -> Hashable:
    """The verdict, shape, saving and reason codes. A distant edge may change the rest of a finding."""
    if finding is None:
        return None
    cost, attempt = finding.cost, finding.attempt
    return (
        finding.verdict,
        attempt and attempt.shape,
        cost and cost.saving,
        *(r.code for r in finding.reasons),
    )


class Excerpt(NamedTuple):
    graph: Graph
    distances: dict[int, int]
    radius: int
    unchanged: FunctionAnalysis

    def branches(self, nearest: int, farthest: int) -> list[int]:
        """The lines of the conditional branches in the blocks at these distances from the changed ones."""
        blocks = self.graph.function.blocks
        near = (blocks[id_] for id_, distance in self.distances.items() if nearest <= distance <= farthest)
        return [mi.line or 0 for block in near for mi in block.conditional_branches()]

    @property
    def inner(self) -> list[int]:
        return self.branches(0, self.radius - 2)

    @property
    def outer(self) -> list[int]:
        return self.branches(self.radius - 1, self.radius)

    def with_blocks(self, blocks: Mapping[int, Block]) -> FunctionAnalysis:
        return self.unchanged.of_function(self.graph.cut(self.distances, self.radius, blocks))


class Nearby:
    """The excerpts of one function."""

    def __init__(self, analysis: FunctionAnalysis) -> None:
        self._analysis, self.graph = analysis, Graph(analysis.function)
        names = {pass_.name for pass_ in analysis.pipeline.passes}
        # With a profile, what is merged depends on how often each block runs.
        is_local = bool(names) and names <= _LOCAL_PASSES and analysis.inputs.ir.entry_count is None
        self._applies = is_local and not analysis.reading.problems
        self._recent: dict[Hashable, Excerpt | None] = {}
        self.long_runs = 0
        """Made so far, on excerpts or on the whole function."""

    def count_run(self, blocks: int) -> None:
        self.long_runs += blocks > LONG_RUN

    def for_change(
        self, blocks: Iterable[Block], more: Iterable[int], exact: bool = False
    ) -> Iterator[Excerpt]:
        """Excerpts around these edited blocks, those that they might merge with, and the ids in `more`."""
        core = set(more)
        for block in blocks:
            twins = set(self.graph.twins(block)) - {block.id}
            # Folding moves exits to the function's end, where their neighbours decide whether they merge.
            if twins and not block.succs:
                return
            core |= {block.id, *twins}
        yield from self.excerpts(frozenset(core), exact)

    def excerpts(self, core: frozenset[int], exact: bool = False) -> Iterator[Excerpt]:
        """Those whose findings match the whole function's, smallest first. Unless `exact`, by `_essence`."""
        for radius in _RADII[exact:] if self._applies else ():
            if (key := (core, radius, exact)) not in self._recent:
                distances = self.graph.around(core, radius, all_edges=exact)
                if len(distances) > LARGEST_SHARE * len(self.graph.function.blocks):
                    return
                # The what-ifs of one branch ask for the same ones.
                if len(self._recent) > 2 * len(_RADII):
                    self._recent.clear()
                self._recent[key] = self._faithful(distances, radius, exact)
            if excerpt := self._recent[key]:
                yield excerpt

    def _faithful(self, distances: dict[int, int], radius: int, exact: bool) -> Excerpt | None:
        whole = self._analysis
        self.count_run(len(distances))
        part = whole.of_function(self.graph.cut(distances, radius), hasty=not exact)
        excerpt = Excerpt(self.graph, distances, radius, part)
        if part.run.result is None:
            return None
        for line in excerpt.inner:
            ours, theirs = part.branch_at(line), whole.branch_at(line)
            if ours != theirs and (exact or _essence(ours) != _essence(theirs)):
                return None
        ring = excerpt.branches(radius - 1, radius - 1)
        return excerpt if all(part.verdict_at(line) is whole.verdict_at(line) for line in ring) else None
