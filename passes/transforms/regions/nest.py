"""The regions that are made of conditions alone."""

from collections.abc import Mapping
from itertools import islice
from typing import NamedTuple

from ....ir.graphs import post_order
from ....ir.model.function import Block
from ...analyses.regions import Region

MOST_BRANCHES = 16
_MOST_BLOCKS = 4 * MOST_BRANCHES


class Nest(NamedTuple):
    """It holds for any clone of the function."""

    blocks: tuple[int, ...]
    """Their ids, each after those that it leads to."""
    lines: frozenset[int]
    """Of its branches."""


def nest_of(region: Region, edited: Mapping[int, Block] | None = None) -> Nest | None:
    """None unless it starts with a branch of its own. None too with very many, a loop, or a switch.

    `edited` blocks have the same edges, and their branches count instead.
    """
    if len(region.entry.succs) < 2 or region.own_blocks[:1] != [region.entry]:
        return None
    inside = set(islice(region.blocks(), _MOST_BLOCKS + 1))
    if len(inside) > _MOST_BLOCKS:
        return None
    lines: list[int] = []
    done: dict[Block, None] = {}
    for block in post_order(region.entry, lambda block: (s for s in block.succs if s in inside)):
        code = edited[block.id] if edited else block
        branches = [mi.line for mi in code.conditional_branches() if mi.line is not None]
        if len(block.succs) > len(branches) + 1 or any(s in inside and s not in done for s in block.succs):
            return None
        lines += branches
        done[block] = None
    return Nest(tuple(block.id for block in done), frozenset(lines)) if len(lines) <= MOST_BRANCHES else None
