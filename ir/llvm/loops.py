"""The loops of a function of LLVM IR, found as LLVM's GenericCycleInfo finds them.

An edge to a block that a depth-first walk still has open closes a loop. The loop holds the blocks that
reach that edge and that the walk found below its header. So a loop with two entries is found too, and the
code that merely leads to it is no part of it.
"""

from __future__ import annotations

from typing import NamedTuple

from .blocks import IRDefinition


class IRLoop(NamedTuple):
    header: str
    blocks: frozenset[str]
    latches: frozenset[str]


class IRLoops:
    def __init__(self, definition: IRDefinition) -> None:
        named = definition.block_named
        self._successors = {name: [s for s in b.successors if s in named] for name, b in named.items()}
        self._first: dict[str, int] = {}
        self._last: dict[str, int] = {}
        """A block's descendants in the depth-first walk have the numbers from `_first` to `_last`."""
        latches = self._walk()
        self.loops = sorted(
            (self._loop(header, ends, definition) for header, ends in latches.items()),
            key=lambda loop: len(loop.blocks),
        )
        """Inner loops come before the loops around them."""
        self._around = {label: loop for loop in reversed(self.loops) for label in loop.blocks}
        self._latches = {latch for loop in self.loops for latch in loop.latches}

    def _walk(self) -> dict[str, set[str]]:
        """Returns each header's latches."""
        latches: dict[str, set[str]] = {}
        stack = [(name, iter(self._successors[name])) for name in list(self._successors)[:1]]
        self._first = {name: 0 for name, _ in stack}
        while stack:
            name, successors = stack[-1]
            if (successor := next(successors, None)) is None:
                self._last[stack.pop()[0]] = len(self._first) - 1
            elif successor not in self._first:
                self._first[successor] = len(self._first)
                stack.append((successor, iter(self._successors[successor])))
            elif successor not in self._last:
                latches.setdefault(successor, set()).add(name)
        return latches

    def _loop(self, header: str, latches: set[str], definition: IRDefinition) -> IRLoop:
        blocks, pending = {header}, list(latches)
        while pending:
            name = pending.pop()
            if name not in blocks and self._first[header] < self._first.get(name, -1) <= self._last[header]:
                blocks.add(name)
                pending += definition.predecessors[name]
        return IRLoop(header, frozenset(blocks), frozenset(latches))

    def around(self, label: str) -> IRLoop | None:
        """The innermost loop that holds the block."""
        return self._around.get(label)

    def is_innermost(self, loop: IRLoop) -> bool:
        return all(self._around[label] is loop for label in loop.blocks)

    def leaves(self, label: str, loop: IRLoop) -> bool:
        return not loop.blocks.issuperset(self._successors[label])

    def is_test(self, label: str) -> bool:
        """Whether the block ends in its loop's own test: a latch's, or the header's if no latch exits."""
        if not (loop := self.around(label)) or not self.leaves(label, loop):
            return False
        is_rotated = any(self.leaves(latch, loop) for latch in loop.latches)
        return label in self._latches or (label == loop.header and not is_rotated)

    def entered_from(self, label: str) -> IRLoop | None:
        """The loop that one side of the block leads into, at once or through a preheader."""
        sides = self._successors[label]
        reached = {
            *sides,
            *(s for side in sides if len(self._successors[side]) == 1 for s in self._successors[side]),
        }
        return next(
            (loop for loop in self.loops if loop.header in reached and label not in loop.blocks), None
        )
