"""Numbers for which a path is taken. It may miss some that exist, but never claims any that do not work."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import combinations, islice, product
from typing import NamedTuple

from .terms import CONSTANT, Term, leaves

_MOST_TRIES = 600
_EDGES = (0, 1, -1, 1 << 31, (1 << 31) - 1, 1 << 63, (1 << 63) - 1)
# Flags that an uninterpreted instruction sets, the usual ones first.
_OUTCOMES = (0, 2, 4, 6, 8, 1, 3, 10, 16, 20, 24, 9)


class _Demand(NamedTuple):
    terms: tuple[Term, ...]
    holds: Callable[..., object]


def _evaluate(term: Term, numbers: dict[Term, int], known: dict[Term, int]) -> int:
    work = [term]
    while work:
        top = work[-1]
        if not top.operator.evaluate:
            known[top] = top.number if top.operator is CONSTANT else numbers.get(top, 0)
        elif missing := [arg for arg in top.args if arg not in known]:
            work += missing
            continue
        else:
            known[top] = top.operator.evaluate(*(known[arg] for arg in top.args))
        work.pop()
    return known[term]


def _constants(term: Term, depth: int = 3) -> Iterator[int]:
    if term.operator is CONSTANT:
        yield term.number
    elif term.operator.evaluate and depth:
        for arg in term.args:
            yield from _constants(arg, depth - 1)


class Example:
    """A number for each input, and for each result of an uninterpreted instruction. Immutable."""

    def __init__(
        self, numbers: dict[Term, int] | None = None, demands: dict[Term, tuple[_Demand, ...]] | None = None
    ) -> None:
        self._numbers, self._demands = numbers or {}, demands or {}

    def with_outcome(self, subject: Term, outcomes: int) -> Example | None:
        # What is worked out from constants alone has one value, and we do not know which.
        if not all(leaf.varies for leaf in leaves(subject)):
            return None
        return self._with(_Demand((subject,), lambda value: 0 <= value < 32 and outcomes >> value & 1))

    def with_unequal(self, first: Term, second: Term) -> Example | None:
        """In their low 32 bits if they can vary, since the width of a register is not known."""
        width = 1 << (32 if first.varies or second.varies else 64)
        return self._with(_Demand((first, second), lambda a, b: (a - b) % width))

    def _with(self, demand: _Demand) -> Example | None:
        free = list(dict.fromkeys(leaf for term in demand.terms for leaf in leaves(term)))
        demands = self._demands | {leaf: (demand, *self._demands.get(leaf, ())) for leaf in free}
        for changes in islice(self._changes(free, demands), _MOST_TRIES):
            numbers = self._numbers | changes
            known: dict[Term, int] = {}
            touched = (demand, *(other for leaf in changes for other in demands[leaf][1:]))
            if all(d.holds(*(_evaluate(term, numbers, known) for term in d.terms)) for d in touched):
                return Example(numbers, demands)
        return None

    def _changes(
        self, free: list[Term], demands: dict[Term, tuple[_Demand, ...]]
    ) -> Iterator[dict[Term, int]]:
        yield {}
        candidates = {leaf: self._candidates(leaf, demands[leaf]) for leaf in free}
        for size in (1, 2):
            for chosen in combinations(free, size):
                for numbers in product(*(candidates[leaf] for leaf in chosen)):
                    yield dict(zip(chosen, numbers, strict=True))

    def _candidates(self, leaf: Term, demands: tuple[_Demand, ...]) -> list[int]:
        """Around the numbers that it is compared with."""
        near: list[int] = []
        for demand in demands[:8]:
            own = [number for term in demand.terms for number in _constants(term)]
            own += (
                self._numbers.get(other, 0) for t in demand.terms for other in leaves(t) if other is not leaf
            )
            near += (*own, *(-n for n in own), *(a - b for a in own[:4] for b in own[:4]))
        found = (*(n + step for n in near for step in (0, 1, -1)), *_OUTCOMES, *_EDGES)
        return list(dict.fromkeys(number % (1 << 64) for number in found))
