"""Natural loops and their nesting."""

from __future__ import annotations

from dataclasses import dataclass

from ...ir.model.function import Block
from . import Analyses
from .dominators import dominators, reverse_post_order


@dataclass(eq=False)
class Loop:
    header: Block
    parent: Loop | None = None

    def contains(self, inner: Loop | None) -> bool:
        while inner and inner is not self:
            inner = inner.parent
        return inner is self


@dataclass(frozen=True)
class LoopForest:
    innermost_first: list[Loop]
    loop_of: dict[Block, Loop]
    """The innermost loop of each block that is in one."""

    def blocks(self, loop: Loop) -> list[Block]:
        return [block for block, inner in self.loop_of.items() if loop.contains(inner)]


def loops(analyses: Analyses) -> LoopForest:
    tree = analyses.get(dominators)
    found: list[Loop] = []
    loop_of: dict[Block, Loop] = {}
    for header in reversed(analyses.get(reverse_post_order)):
        work = [pred for pred in header.preds if tree.dominates(header, pred)]
        if not work:
            continue
        loop = loop_of[header] = Loop(header)
        found.append(loop)
        while work:
            block = work.pop()
            outer = loop_of.get(block)
            while outer and outer.parent:
                outer = outer.parent
            if outer is None and block in tree.children:
                loop_of[block] = loop
                work += block.preds
            elif outer and outer is not loop:
                outer.parent = loop
                work += outer.header.preds
    return LoopForest(found, loop_of)
