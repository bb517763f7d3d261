"""Algorithms on control-flow graphs, whatever their nodes are."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from typing import TypeVar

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


def immediate_dominators(order: Sequence[N], preds: Callable[[N], Iterable[N]]) -> dict[N, N]:
    """By Cooper, Harvey and Kennedy's iteration. `order` is a reverse post-order, whose root gets none."""
    place = {node: index for index, node in enumerate(order)}
    above = {0: 0}

    def meet(a: int, b: int) -> int:
        while a != b:
            a, b = (above[a], b) if a > b else (a, above[b])
        return a

    sources = [[place[pred] for pred in preds(node) if pred in place] for node in order]
    # From the deepest up, a long chain of predecessors is climbed only once.
    for each in sources:
        each.sort(reverse=True)
    changed = True
    while changed:
        changed = False
        for index, each in enumerate(sources[1:], 1):
            nearest = each[0] if len(each) == 1 else reduce(meet, filter(above.__contains__, each))
            changed |= above.get(index) != nearest
            above[index] = nearest
    return {node: order[above[index]] for index, node in enumerate(order) if index}


def subtree_ranges(root: N, children: Mapping[N, Sequence[N]]) -> dict[N, range]:
    """The post-order numbers of each node's subtree. A node's own is the last of them."""
    subtree: dict[N, range] = {}
    for index, node in enumerate(post_order(root, children.__getitem__)):
        subtree[node] = range(subtree[children[node][0]].start if children[node] else index, index + 1)
    return subtree
