"""How often each block runs, with the roundings of LLVM's block frequency analysis.

A unit of mass enters each loop, innermost first, and is split along the edges. What comes back to the
header gives the trip count. The loop then stands in its parent as one node, whose edges are its exits.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction

from ...ir.graphs import strong_components
from ...ir.model import probability
from ...ir.model.function import Block
from . import Analyses
from .dominators import reverse_post_order
from .loops import Loop, loops

_FULL = (1 << 64) - 1
_ENDLESS_TRIPS = Fraction(4096)
_HOTTEST = 1 << 54


def edge_probabilities(analyses: Analyses) -> dict[Block, list[tuple[Block, int]]]:
    return {b: list(zip(b.succs, probability.resolve(b.probs), strict=True)) for b in analyses.function}


@dataclass(eq=False)
class _Region:
    """A loop or the function. Nodes are places in reverse post-order, an inner loop's its header's."""

    headers: list[int]
    nodes: list[int]
    inner: dict[int, _Region] = field(default_factory=dict)
    mass: Counter[int] = field(default_factory=Counter)
    exits: list[tuple[int, int]] = field(default_factory=list)
    trips: Fraction = Fraction(1)


def _rounded(value: Fraction) -> Fraction:
    """To the 64 significant bits of LLVM's ScaledNumber. The last of them can show in a probability."""
    top, bottom = value.as_integer_ratio()
    shift = 64 - (top.bit_length() - bottom.bit_length())
    top, bottom = top << max(shift, 0), bottom << max(-shift, 0)
    if top >= bottom << 64:
        shift, bottom = shift - 1, bottom * 2
    digits = (2 * top + bottom) // (2 * bottom)
    return Fraction(digits << max(-shift, 0), 1 << max(shift, 0))


def _share(mass: int) -> Fraction:
    return Fraction(mass + 1, _FULL + 1)


def _split(mass: int, edges: Iterable[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """Share mass by weight. Each share is cut from what is left, so none is lost."""
    weights: Counter[int] = Counter()
    for target, weight in edges:
        weights[target] += max(weight, 1)
    if (excess := weights.total().bit_length() - 32) > 0:
        for target, weight in weights.items():
            weights[target] = max((weight >> excess + 1) + (weight >> excess & 1), 1)
    left = weights.total()
    for target in sorted(weights):
        share = probability.scale(probability.ratio(weights[target], left), mass)
        left -= weights[target]
        mass -= share
        yield target, share


class _Solver:
    def __init__(self, edges: list[list[tuple[int, int]]]) -> None:
        self.edges = edges
        self.stands_for: dict[int, int] = {}

    def resolve(self, node: int) -> int:
        while node in self.stands_for:
            node = self.stands_for[node]
        return node

    def out_edges(self, region: _Region, node: int) -> list[tuple[int, int]]:
        edges = region.inner[node].exits if node in region.inner else self.edges[node]
        return [(self.resolve(target), weight) for target, weight in edges]

    def solve(self, region: _Region) -> None:
        if len(region.headers) == 1:
            for cycle in self.irreducible_cycles(region):
                self.solve(cycle)
                head = cycle.headers[0]
                region.nodes = [node for node in region.nodes if self.resolve(node) == node]
                region.inner = {n: r for n, r in region.inner.items() if n not in cycle.inner} | {head: cycle}
        members = set(region.nodes)
        returned: Counter[int] = Counter()
        region.mass.update(dict(_split(_FULL, ((header, 1) for header in region.headers))))
        for node in [*region.headers, *(n for n in region.nodes if n not in region.headers)]:
            for target, share in _split(region.mass[node], self.out_edges(region, node)):
                if target in region.headers:
                    returned[target] += share
                elif target in members:
                    region.mass[target] += share
                else:
                    region.exits.append((target, share))
        if len(region.headers) > 1:
            # A cycle with several entries is entered as it is re-entered.
            for header, share in _split(_FULL, (+returned).items()):
                region.mass[header] = share
        leaving = _FULL - returned.total()
        region.trips = _rounded(1 / _share(leaving)) if leaving > 0 else _ENDLESS_TRIPS
        self.stands_for |= {node: region.headers[0] for node in region.nodes if node != region.headers[0]}

    def irreducible_cycles(self, region: _Region) -> Iterator[_Region]:
        members = set(region.nodes) - set(region.headers)
        succs = {n: [t for t, _ in self.out_edges(region, n) if t in members] for n in region.nodes}
        if all(target > node for node, targets in succs.items() for target in targets):
            return
        preds: dict[int, list[int]] = {node: [] for node in region.nodes}
        for node, targets in succs.items():
            for target in targets:
                preds[target].append(node)
        for cycle in _cycles(region.headers[0], succs, preds):
            entries = {node for node in cycle if not cycle.issuperset(preds[node])}
            # The target of a backward edge inside the cycle counts as an entry too.
            entries |= {n for n in cycle if any(pred >= n and pred not in entries for pred in preds[n])}
            yield _Region(
                sorted(entries), sorted(cycle), {n: r for n, r in region.inner.items() if n in cycle}
            )


def _cycles(root: int, succs: Mapping[int, list[int]], preds: Mapping[int, list[int]]) -> Iterator[set[int]]:
    components = strong_components(root, succs.__getitem__, preds.__getitem__)
    return (component for component in components if len(component) > 1)


def block_frequencies(analyses: Analyses) -> dict[int, int]:
    """By block id, scaled so that the hottest block has 2^54. Unreachable blocks are left out."""
    order = analyses.get(reverse_post_order)
    if not order:
        return {}
    forest = analyses.get(loops)
    place = {block: index for index, block in enumerate(order)}
    probabilities = analyses.get(edge_probabilities)
    solver = _Solver([[(place[succ], p) for succ, p in probabilities[block]] for block in order])

    regions: dict[Loop | None, _Region] = {
        loop: _Region([place[loop.header]], []) for loop in forest.innermost_first
    }
    top = regions[None] = _Region([0], [])
    for index, block in enumerate(order):
        loop = forest.loop_of.get(block)
        regions[loop].nodes.append(index)
        if loop and loop.header is block:
            regions[loop.parent].nodes.append(index)
            regions[loop.parent].inner[index] = regions[loop]
    for region in regions.values():
        solver.solve(region)

    frequency: dict[int, Fraction] = {}
    work = [(top, top.trips)]
    while work:
        region, scale = work.pop()
        for node in region.nodes:
            inner = region.inner.get(node)
            runs = _rounded(scale * inner.trips) if inner else scale
            value = _rounded(runs * _share(region.mass[node]))
            if inner:
                work.append((inner, value))
            else:
                frequency[node] = value
    factor = _rounded(_HOTTEST / max(frequency.values()))
    return {order[node].id: max(int(_rounded(value * factor)), 1) for node, value in frequency.items()}
