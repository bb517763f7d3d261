"""The way from each block to one end of its trace. The ways form a forest, which grows on demand."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from ....ir.graphs import post_order
from ....ir.model.function import Block
from ..schedule import Usage

M = TypeVar("M")


@dataclass(slots=True, eq=False, repr=False)
class Leg(Generic[M]):
    block: Block
    onward: Leg[M] | None
    end: Block
    usage: Usage
    """Of the way from here. Its instruction count is what makes one way shorter than another."""
    measured: M | None = None
    feeders: list[Leg[M]] = field(default_factory=list)
    """The legs that go on through this one."""

    def way(self) -> Iterator[Leg[M]]:
        leg: Leg[M] | None = self
        while leg:
            yield leg
            leg = leg.onward


class Routes(dict[Block, Leg[M]]):
    """In one direction. Asking for a block finds its way."""

    def __init__(
        self,
        neighbours: Callable[[Block], Iterable[Block]],
        length: Callable[[Leg[M]], int],
        usage: Callable[[Block, Leg[M] | None], Usage],
    ) -> None:
        """A block goes on by the neighbour of least `length`, and then has this `usage`."""
        self._neighbours, self._length, self._usage = neighbours, length, usage

    def __missing__(self, root: Block) -> Leg[M]:
        for block in post_order(root, lambda b: (n for n in self._neighbours(b) if n not in self)):
            # A neighbour is still without a way only in a cycle that is no natural loop.
            known = filter(None, map(self.get, self._neighbours(block)))
            onward = min(known, key=self._length, default=None)
            leg = self[block] = Leg(
                block, onward, onward.end if onward else block, self._usage(block, onward)
            )
            if onward:
                onward.feeders.append(leg)
        return self[root]

    def forget(self, block: Block) -> None:
        """With every way that leads through it."""
        work = [self[block]] if block in self else []
        while work:
            leg = work.pop()
            if self.get(leg.block) is leg:
                del self[leg.block]
                work += leg.feeders
