"""SimplifyCFG's limits, and the search for the least value of one that removes a branch."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from typing import TypeVar

from ..model import Margin

K = TypeVar("K", bound=Hashable)

TOTAL_COST = "-two-entry-phi-node-folding-threshold"
"""Of all that foldTwoEntryPHINode runs ahead."""
SINGLE_COST = "-phi-node-folding-threshold"
"""Of the one instruction that speculativelyExecuteBB runs ahead, and of its selects."""
DEPTH = "-max-speculation-depth"
_DEFAULTS = {TOTAL_COST: 4, SINGLE_COST: 2, DEPTH: 10}
NO_LIMIT = 4096
UNLIMITED = dict.fromkeys(_DEFAULTS, NO_LIMIT)


def limits_in(options: Iterable[str]) -> dict[str, int]:
    """Each limit's value under these options of LLVM."""
    given = (f"-{option.lstrip('-')}".partition("=") for option in options)
    return _DEFAULTS | {
        name: int(value) for name, _, value in given if name in _DEFAULTS and value.isdecimal()
    }


def least_values(
    option: str,
    limit: int,
    removed_at: Callable[[int, Collection[K]], Collection[K]],
    enough: Mapping[K, int],
    guesses: Mapping[K, int] = {},
) -> dict[K, Margin]:
    """For branches that stay at `limit` and go at their value in `enough`.

    One run tells about every branch, so each narrows the range of all that are in doubt. The search ends
    with two neighbouring values, of which one was seen to keep the branch and the other to remove it.
    """
    ranges = {key: (limit, high) for key, high in enough.items()}

    def next_value(key: K) -> int:
        low, high = ranges[key]
        guess = guesses.get(key, 0)
        # Most costs are just above the limit, so the steps start small.
        step = low + min(max(low - limit, 1), (high - low) // 2)
        return next(value for value in (guess, guess - 1, step) if low < value < high)

    while open_ := [key for key, (low, high) in ranges.items() if high - low > 1]:
        value = min(map(next_value, open_))
        asked = [key for key in open_ if ranges[key][0] < value < ranges[key][1]]
        gone = removed_at(value, asked)
        for key in asked:
            ranges[key] = (ranges[key][0], value) if key in gone else (value, ranges[key][1])
    return {key: Margin(option, limit, high) for key, (_, high) in ranges.items()}
