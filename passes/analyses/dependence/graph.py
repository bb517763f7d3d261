"""A graph of dependences. A node is a number, and an edge says that one is computed from another."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator

from ....ir.llvm.blocks import IRInstruction

Site = IRInstruction | int | None
"""What a node stands for: an instruction of the IR, or the index of a machine instruction."""
Reached = dict[int, int | None]
"""For each node, the one before it on a shortest path."""


class DependenceGraph:
    def __init__(self) -> None:
        self.sites: list[Site] = []
        self.sources: list[list[int]] = []
        self._users: list[list[int]] = []

    def add(self, site: Site = None, sources: Iterable[int] = ()) -> int:
        node = len(self.sites)
        self.sites.append(site)
        self.sources.append([])
        self._users.append([])
        self.link(node, sources)
        return node

    def link(self, node: int, sources: Iterable[int]) -> None:
        for source in sources:
            self.sources[node].append(source)
            self._users[source].append(node)

    def reach(self, seeds: Iterable[int]) -> Reached:
        reached: Reached = dict.fromkeys(seeds)
        pending = deque(reached)
        while pending:
            node = pending.popleft()
            for user in self._users[node]:
                if user not in reached:
                    reached[user] = node
                    pending.append(user)
        return reached

    def behind(self, nodes: Iterable[int]) -> set[int]:
        """The nodes, and all that they depend on."""
        found = set(nodes)
        pending = list(found)
        while pending:
            fresh = [source for source in self.sources[pending.pop()] if source not in found]
            found.update(fresh)
            pending += fresh
        return found

    def masks(self, seeds: Iterable[int]) -> list[int]:
        """For each node, a bit for each of the seeds that reaches it."""
        masks = [0] * len(self.sites)
        for bit, seed in enumerate(seeds):
            masks[seed] |= 1 << bit
        # Most edges lead to a later node, so sweeps in that order need few rounds.
        is_stale = list(map(bool, masks))
        while any(is_stale):
            for node, users in enumerate(self._users):
                if is_stale[node]:
                    is_stale[node], mask = False, masks[node]
                    for user in users:
                        if mask & ~masks[user]:
                            masks[user] |= mask
                            is_stale[user] = True
        return masks

    def path(self, reached: Reached, node: int) -> list[int]:
        """From a seed to the node."""
        path = [node]
        while (before := reached[path[-1]]) is not None:
            path.append(before)
        return path[::-1]


def bits(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest
