"""The dominator tree."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import TypeVar

from ...ir.model.function import Block
from . import Analyses

N = TypeVar("N")


def post_order(root: N, children: Callable[[N], Iterable[N]]) -> list[N]:
    """Depth first, without recursion, so that depth is no limit."""
    order, seen = [], {root}
    stack = [(root, iter(children(root)))]
    while stack:
        for child in stack[-1][1]:
            if child not in seen:
                seen.add(child)
                stack.append((child, iter(children(child))))
                break
        else:
            order.append(stack.pop()[0])
    return order


def strong_components(
    root: N, succs: Callable[[N], Iterable[N]], preds: Callable[[N], Iterable[N]]
) -> Iterator[set[N]]:
    """By Kosaraju's two passes. Each comes before those that it leads to."""
    order = post_order(root, succs)
    left = set(order)
    for node in reversed(order):
        if node in left:
            component = set(post_order(node, lambda n: left.intersection(preds(n))))
            left.difference_update(component)
            yield component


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


def immediate_dominators(order: Sequence[N], preds: Callable[[N], Iterable[N]]) -> dict[N, N]:
    """By Cooper, Harvey and Kennedy's iteration. `order` is a reverse post-order, whose root gets none."""
    place = {node: index for index, node in enumerate(order)}
    above = {0: 0}

    def meet(a: int, b: int) -> int:
        while a != b:
            a, b = (above[a], b) if a > b else (a, above[b])
        return a

    changed = True
    while changed:
        changed = False
        for index, node in enumerate(order[1:], 1):
            # From the deepest up, a long chain of predecessors is climbed only once.
            known = (place[pred] for pred in preds(node) if place.get(pred) in above)
            nearest = reduce(meet, sorted(known, reverse=True))
            changed |= above.get(index) != nearest
            above[index] = nearest
    return {node: order[above[index]] for index, node in enumerate(order) if index}


def dominators(analyses: Analyses) -> DominatorTree:
    order = analyses.get(reverse_post_order)
    parent = immediate_dominators(order, lambda block: block.preds)
    children: dict[Block, list[Block]] = {block: [] for block in order}
    for block, upper in parent.items():
        children[upper].append(block)
    subtree: dict[Block, range] = {}
    for index, block in enumerate(post_order(order[0], children.__getitem__) if order else ()):
        subtree[block] = range(subtree[children[block][0]].start if children[block] else index, index + 1)
    return DominatorTree(parent, children, subtree)
