"""The dominator tree."""

from dataclasses import dataclass

from ...ir.graphs import immediate_dominators, post_order, subtree_ranges
from ...ir.model.function import Block
from . import Analyses


def reverse_post_order(analyses: Analyses) -> list[Block]:
    """The reachable blocks."""
    entry = analyses.function.first
    return post_order(entry, lambda block: block.succs)[::-1] if entry else []


@dataclass(frozen=True)
class DominatorTree:
    parent: dict[Block, Block]
    children: dict[Block, list[Block]]
    _subtree: dict[Block, range]

    def dominates(self, upper: Block, lower: Block) -> bool:
        """A block dominates itself. An unreachable one neither dominates nor is dominated."""
        return (
            upper in self._subtree
            and lower in self._subtree
            and self._subtree[lower][-1] in self._subtree[upper]
        )


def dominators(analyses: Analyses) -> DominatorTree:
    order = analyses.get(reverse_post_order)
    parent = immediate_dominators(order, lambda block: block.preds)
    children: dict[Block, list[Block]] = {block: [] for block in order}
    for block, upper in parent.items():
        children[upper].append(block)
    return DominatorTree(parent, children, subtree_ranges(order[0], children) if order else {})
