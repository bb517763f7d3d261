"""Which blocks come to share one copy of their ending, and whose copy stays. Nothing here edits."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import combinations, takewhile
from typing import NamedTuple

from ....ir.model.function import Block
from ....ir.target import mcid
from .tails import common_tail, counts, last_but_one

_MANY = 6


class Tail(NamedTuple):
    block: Block
    start: int

    @property
    def is_whole(self) -> bool:
        return not self.start


class Setting(NamedTuple):
    """What the blocks that are compared have in common."""

    join: Block | None
    """They all lead there, and their branches to it are off. None if they all leave the function."""
    minimum: int
    for_size: Callable[[Block], bool]

    @property
    def falling(self) -> Block | None:
        """The one block that needs no jump to the join."""
        return self.join.prev if self.join else None


class Pair(NamedTuple):
    a: Tail
    b: Tail
    length: int

    def each_way(self) -> tuple[tuple[Tail, Tail], ...]:
        return (self.a, self.b), (self.b, self.a)

    def saving(self, setting: Setting) -> int:
        """In instructions. Where both would jump to the join, that jump is shared too."""
        blocks = self.a.block, self.b.block
        stops = any(block is setting.falling or block.instrs[-1].has(mcid.BARRIER) for block in blocks)
        return self.length + (setting.join is not None and not stops)


class Sharing(NamedTuple):
    tails: Sequence[Tail]
    keeper: Tail
    splits: bool
    """Whether the keeper's tail has to become a block of its own."""


def _saves_enough(pair: Pair, setting: Setting) -> bool:
    return pair.saving(setting) >= setting.minimum


def _reuses_the_jump(pair: Pair, setting: Setting) -> bool:
    """One falls into the join, so the other's jump there need only lead a little higher up."""
    for falling, jumping in pair.each_way():
        if falling.block is setting.falling:
            ending = takewhile(lambda mi: mi.is_terminator, reversed(jumping.block.instrs))
            return pair.length > len(list(ending))
    return False


def _falls_into_the_other(pair: Pair, setting: Setting) -> bool:
    return any(upper.block.next is lower.block and lower.is_whole for upper, lower in pair.each_way())


def _are_twin_dead_ends(pair: Pair, setting: Setting) -> bool:
    """Such as two calls of `abort`."""
    leaves = mcid.RETURN | mcid.INDIRECT_BRANCH
    return all(t.is_whole and not t.block.succs and not t.block.instrs[-1].has(leaves) for t in pair[:2])


def _saves_space(pair: Pair, setting: Setting) -> bool:
    """Where size counts, two instructions pay for a jump, as long as no block has to be split."""
    if pair.saving(setting) < 2 or not (pair.a.is_whole or pair.b.is_whole):
        return False
    return setting.for_size(pair.a.block) and setting.for_size(pair.b.block)


_GROUNDS = (_saves_enough, _reuses_the_jump, _falls_into_the_other, _are_twin_dead_ends, _saves_space)
"""Any one makes a pair worth merging."""


def _follower(tails: Sequence[Tail], falling: Tail | None) -> Tail | None:
    """Of just two, one that the other can fall into."""
    ways = (tails, tails[::-1]) if len(tails) == 2 else ()
    return next(
        (lower for upper, lower in ways if upper.block.next is lower.block and _is_target(lower)), None
    )


def _whole_falling(tails: Sequence[Tail], falling: Tail | None) -> Tail | None:
    return falling if falling and _is_target(falling) else None


def _any_whole(tails: Sequence[Tail], falling: Tail | None) -> Tail | None:
    """Unless that would cost the falling block a jump."""
    return None if falling and falling.start else next(filter(_is_target, reversed(tails)), None)


_READY_KEEPERS = (_follower, _whole_falling, _any_whole)
"""Ways to find a copy that is a block of its own already, the best first."""


def _is_target(tail: Tail) -> bool:
    """Whether other blocks can jump to it as it stands. None can to the entry, or to a landing pad."""
    return tail.is_whole and tail.block.prev is not None and not tail.block.is_eh_pad


def _work_before(tail: Tail) -> int:
    """Roughly, in cycles."""
    memory = mcid.MAY_LOAD | mcid.MAY_STORE
    instrs = filter(counts, tail.block.instrs[: tail.start])
    return sum(10 if mi.is_call else 2 if mi.has(memory) else 1 for mi in instrs)


def _pairs(blocks: Sequence[Block], setting: Setting) -> Iterable[tuple[Block, Block]]:
    """Of many blocks, without the hopeless pairs that share one instruction at most, such as a return."""
    if len(blocks) < _MANY or setting.minimum < 3:
        return combinations(blocks, 2)
    numbers: dict[Hashable, int] = {None: 0}
    keys = (None if block is setting.falling else last_but_one(block) for block in blocks)
    kinds = [numbers.setdefault(key, len(numbers)) for key in keys]
    pairs = combinations(zip(blocks, kinds, strict=True), 2)
    return [(a, b) for (a, ours), (b, theirs) in pairs if ours == theirs or not (ours and theirs)]


def best_sharing(blocks: Sequence[Block], setting: Setting) -> Sharing | None:
    """The longest tail that is worth merging: that of the first block to have it, with all its partners."""
    best: list[Pair] = []
    falls = setting.falling
    for a, b in _pairs(blocks, setting):
        length, (start_a, start_b) = common_tail(a, b)
        # Most pairs share just a return. Too short a tail can pay only in a whole block, or a falling one.
        is_hopeless = length + 1 < setting.minimum and start_a and start_b and falls not in (a, b)
        if length and not is_hopeless and (not best or length >= best[0].length):
            pair = Pair(Tail(a, start_a), Tail(b, start_b), length)
            if any(ground(pair, setting) for ground in _GROUNDS):
                if best and length > best[0].length:
                    best.clear()
                best.append(pair)
    if not best:
        return None
    tails = [best[0].a, *(pair.b for pair in best if pair.a == best[0].a)]
    falling = next((tail for tail in tails if tail.block is falls), None)
    for find in _READY_KEEPERS:
        if keeper := find(tails, falling):
            return Sharing(tails, keeper, splits=False)
    # The keeper is spared a jump, which counts for most on the shortest path.
    return Sharing(tails, falling or min(reversed(tails), key=_work_before), splits=True)
