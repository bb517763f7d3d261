"""Single-entry single-exit regions and their nesting.

Each branch has the smallest region that starts with its block, if there is one, and so has each loop. Two
regions in a row do not make a third. A region holds its entry but not its exit.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from ...ir.graphs import immediate_dominators, post_order
from ...ir.model.function import Block
from . import Analyses
from .dominators import dominators, reverse_post_order


@dataclass(eq=False, repr=False)
class Region:
    entry: Block
    exit: Block | None
    """Where every edge out of it leads. None where it lasts until the function ends."""
    own_blocks: list[Block] = field(default_factory=list)
    """Those that are in no inner region, in reverse post-order."""
    children: list[Region] = field(default_factory=list)
    parent: Region | None = None

    def __repr__(self) -> str:
        return f"<Region {self.entry} to {self.exit or 'the end'}>"

    def blocks(self) -> Iterator[Block]:
        """Its own, and then those of inner regions."""
        work = [self]
        while work:
            region = work.pop()
            yield from region.own_blocks
            work += region.children


@dataclass(frozen=True)
class RegionTree:
    innermost_first: list[Region]
    """Of two in a row, the later comes first. The last is the whole function."""
    region_of: dict[Block, Region]
    """The innermost region of each reachable block."""


@dataclass(slots=True)
class _Node:
    """A block, or the largest region so far that starts with it, as one node of the graph."""

    ways_out: list[Block]
    """One for each edge."""
    ways_in: int
    region: Region | None = None


def regions(analyses: Analyses) -> RegionTree:
    """Each region that is found shrinks to a node, so its blocks are not walked again."""
    order, tree = analyses.get(reverse_post_order), analyses.get(dominators)
    if not order:
        return RegionTree([], {})
    ways_in = Counter(succ for block in order for succ in block.succs)
    nodes = {block: _Node(block.succs, ways_in[block]) for block in order}
    place = {block: index for index, block in enumerate(order)}
    after = _post_dominators(order)
    found: list[Region] = []

    def members(entry: Block, exit_: Block | None) -> list[Block] | None:
        """None if one can be reached without the entry, which no later exit would mend."""
        inside, seen = [entry], {entry, exit_}
        for block in inside:
            for succ in nodes[block].ways_out:
                if succ not in seen:
                    if not tree.dominates(entry, succ):
                        return None
                    seen.add(succ)
                    inside.append(succ)
        return inside

    def shrink(inside: list[Block], exit_: Block | None, edges: Counter[Block]) -> None:
        entry = inside[0]
        region, ways_in = Region(entry, exit_), nodes[entry].ways_in - edges[entry]
        for block in sorted(inside, key=place.__getitem__):
            if inner := nodes.pop(block).region:
                inner.parent = region
                region.children.append(inner)
            else:
                region.own_blocks.append(block)
        nodes[entry] = _Node([exit_] * edges[exit_] if exit_ else [], ways_in, region)
        found.append(region)

    for entry in reversed(order):
        later = [pred for pred in entry.preds if place.get(pred, -1) >= place[entry]]
        back_edges = sum(tree.dominates(entry, pred) for pred in later) if later else 0
        forks, exit_ = len(set(nodes[entry].ways_out)) > 1, after.get(entry)
        while (forks or back_edges) and (inside := members(entry, exit_)):
            edges = Counter([succ for block in inside for succ in nodes[block].ways_out])
            is_closed = all(edges[block] == nodes[block].ways_in for block in inside[1:])
            if is_closed and (exit_ is None or exit_ in nodes) and (forks or edges[entry] == back_edges):
                shrink(inside, exit_, edges)
                forks, back_edges = False, back_edges - edges[entry]
            if exit_ is None:
                break
            exit_ = after.get(exit_)
    if not (found and found[-1].entry is order[0] and found[-1].exit is None):
        shrink([block for block in order if block in nodes], None, Counter())
    return RegionTree(found, {block: region for region in found for block in region.own_blocks})


def _post_dominators(order: list[Block]) -> dict[Block | None, Block | None]:
    """None stands for the function's end. A block that never gets there has no entry."""
    reached, ends = set(order), [block for block in order if not block.succs]

    def before(block: Block | None) -> list[Block]:
        return [pred for pred in block.preds if pred in reached] if block else ends

    backwards = post_order(None, before)[::-1]
    return immediate_dominators(backwards, lambda block: (block.succs or [None]) if block else ())
