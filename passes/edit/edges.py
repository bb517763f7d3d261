"""A block's outgoing edges as a value, so that a plan can say what they will be."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ...ir.model import probability
from ...ir.model.function import Block


class Edge(NamedTuple):
    target: Block
    probability: int | None = None
    source: Block | None = None
    """Where it exists already. Such an edge keeps its place among the target's predecessors."""


class Edges(tuple[Edge, ...]):
    """In the order of a successor list. Where a target is repeated, the methods mean its first edge."""

    __slots__ = ()

    @classmethod
    def of(cls, block: Block) -> Edges:
        return cls([Edge(succ, value, block) for succ, value in zip(block.succs, block.probs, strict=True)])

    def _place(self, target: Block | None) -> int | None:
        for index, edge in enumerate(self):
            if edge.target is target:
                return index
        return None

    def lead_to(self, target: Block | None) -> bool:
        return self._place(target) is not None

    def probability(self, target: Block) -> int:
        """Zero where there is no such edge."""
        place = self._place(target)
        return 0 if place is None else probability.resolve([edge.probability for edge in self])[place]

    def plus(self, target: Block, value: int | None = None) -> Edges:
        """With a new edge at the end."""
        return Edges((*self, Edge(target, value)))

    def without(self, target: Block) -> Edges:
        place = self._place(target)
        return self if place is None else Edges(self[:place] + self[place + 1 :])

    def with_probability(self, target: Block | None, value: int) -> Edges:
        """Unchanged where there is no such edge."""
        place = self._place(target)
        if place is None:
            return self
        edge = self[place]
        return Edges((*self[:place], Edge(edge.target, value, edge.source), *self[place + 1 :]))

    def gaining(self, target: Block, value: int) -> Edges:
        """With so much more probability on the edge to `target`, which is added if need be."""
        if self.lead_to(target):
            return self.with_probability(target, probability.add(self.probability(target), value))
        return self.plus(target, value)

    def normalized(self) -> Edges:
        old = [edge.probability for edge in self]
        if None not in old and sum(filter(None, old)) == probability.ONE:
            return self
        values = probability.normalize(old)
        return Edges([Edge(edge.target, new, edge.source) for edge, new in zip(self, values, strict=True)])

    def through(self, block: Block, onward: Iterable[tuple[Block, int]] | None = None) -> Edges:
        """The edge to `block` gives way to the block's own, or to `onward`, which share its probability."""
        entering, edges = self.probability(block), self.without(block)
        if onward is None:
            onward = zip(block.succs, probability.resolve(block.probs), strict=True)
        for target, share in onward:
            edges = edges.gaining(target, probability.multiply(share, entering))
        return edges

    def install(self, block: Block) -> None:
        """Make them the block's."""
        leaving = block.succs[:]
        for target, _, source in self:
            if source is block:
                leaving.remove(target)
            else:
                target.preds.append(block)
        for succ in leaving:
            succ.preds.remove(block)
        block.succs, block.probs = [edge.target for edge in self], [edge.probability for edge in self]


def flow(head: Block, inlined: Iterable[Block]) -> Edges:
    """The head's edges once it does the work of these blocks, each given after those that lead to it."""
    edges = Edges.of(head).normalized()
    for block in inlined:
        edges = edges.through(block).normalized()
    return edges
