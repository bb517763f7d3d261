"""Numbers for which a path is taken. It may miss some that exist, but never claims any that do not work."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import chain, combinations, islice, product
from typing import NamedTuple

from .terms import CONSTANT, UNDEFINED, Symbolic
from .walk import Budget

_MOST_TRIES, _MOST_CHANGED, _NEARBY = 400, 3, 8
_EDGES = (0, 1, -1, 1 << 31, (1 << 31) - 1, 1 << 63, (1 << 63) - 1)
# Flags that an uninterpreted instruction sets, the usual ones first.
_OUTCOMES = (0, 2, 4, 6, 8, 1, 3, 10, 16, 20, 24, 9)


class _Demand(NamedTuple):
    terms: tuple[Symbolic, ...]
    holds: Callable[..., object]


_Demands = dict[Symbolic, tuple[_Demand, ...]]
"""Those that each number bears on, the latest first."""


def _function(term: Symbolic) -> Callable[..., int] | None:
    """None for a term that may be any number. An estimate that can give any is not worth inverting."""
    estimate = term.operator.estimate
    if estimate and (estimate.narrows or not term.varies):
        return estimate.compute
    return term.operator.evaluate


def _inner(term: Symbolic) -> Iterator[Symbolic]:
    """The term, and all that it is worked out from, the nearest first."""
    seen, queue = {term}, [term]
    for inner in queue:
        yield inner
        for arg in inner.args if _function(inner) else ():
            # A load from the constant pool leaves its memory undefined, and does not need it.
            if arg not in seen and not (arg is UNDEFINED and inner.operator.estimate):
                seen.add(arg)
                queue.append(arg)


def _is_free(term: Symbolic) -> bool:
    return not (term.operator is CONSTANT or _function(term))


def _evaluate(term: Symbolic, numbers: dict[Symbolic, int], known: dict[Symbolic, int]) -> int:
    """`known` goes before `numbers`, and gains what is worked out."""
    work = [] if term in known else [term]
    while work:
        top = work[-1]
        if not (function := _function(top)):
            known[top] = top.number if top.operator is CONSTANT else numbers.get(top, 0)
        elif missing := [arg for arg in top.args if arg not in known]:
            work += missing
            continue
        else:
            known[top] = function(*(known[arg] for arg in top.args))
        work.pop()
    return known[term]


class Example:
    """A number for each input, and for each result of an uninterpreted instruction. Immutable."""

    def __init__(self, budget: Budget, numbers: dict[Symbolic, int], demands: _Demands) -> None:
        self._budget, self._numbers, self._demands = budget, numbers, demands

    def with_outcome(self, subject: Symbolic, outcomes: int, any_undefined: bool) -> Example | None:
        """`any_undefined` lets an undefined value be whatever number suits."""
        free = self._free(subject)
        # What is worked out from constants alone has one value, and we do not know which.
        if not all(leaf.varies or (any_undefined and leaf is UNDEFINED) for leaf in free):
            return None
        return self._with(_Demand((subject,), lambda value: 0 <= value < 32 and outcomes >> value & 1), free)

    def with_unequal(self, first: Symbolic, second: Symbolic) -> Example | None:
        """In their low 32 bits if they can vary, since the width of a register is not known."""
        width = 1 << (32 if first.varies or second.varies else 64)
        return self._with(_Demand((first, second), lambda a, b: (a - b) % width), self._free(first, second))

    def _free(self, *terms: Symbolic) -> list[Symbolic]:
        inner = dict.fromkeys(found for term in terms for found in _inner(term))
        self._budget.steps -= len(inner)
        return list(filter(_is_free, inner))

    def _with(self, demand: _Demand, free: list[Symbolic]) -> Example | None:
        demands = self._demands | {leaf: (demand, *self._demands.get(leaf, ())) for leaf in free}
        for changes in islice(self._changes(free[:_MOST_CHANGED], demands), _MOST_TRIES):
            known = changes.copy()
            touched = chain([demand], (other for leaf in changes for other in demands[leaf][1:]))
            works = all(d.holds(*(_evaluate(t, self._numbers, known) for t in d.terms)) for d in touched)
            self._budget.steps -= len(known)
            if works:
                return Example(self._budget, self._numbers | changes, demands)
        return None

    def _changes(self, free: list[Symbolic], demands: _Demands) -> Iterator[dict[Symbolic, int]]:
        yield {}
        candidates = {}
        for leaf in free:
            candidates[leaf] = self._candidates(leaf, demands[leaf])
            yield from ({leaf: number} for number in candidates[leaf])
        for first, second in combinations(free, 2):
            for a, b in product(candidates[first][:_NEARBY], candidates[second][:_NEARBY]):
                yield {first: a, second: b}

    def _candidates(self, leaf: Symbolic, demands: tuple[_Demand, ...]) -> list[int]:
        """Around the numbers that it is compared with."""
        near: list[int] = []
        shifted: list[int] = []
        for demand in demands[:4]:
            inner = [found for term in demand.terms for found in islice(_inner(term), _NEARBY)]
            known: dict[Symbolic, int] = {}
            own = [t.number for t in inner if t.operator is CONSTANT]
            own += (_evaluate(t, self._numbers, known) for t in inner[1:4] if t is not leaf)
            self._budget.steps -= len(known) + _NEARBY
            near += (*own, *(-n for n in own), *(a - b for a in own[:4] for b in own[:4]))
            if demand is demands[0] and any(t.operator.estimate for t in inner):
                current = self._numbers.get(leaf, 0)
                shifted += (current ^ 1 << bit for bit in range(32))
                shifted += (n << bit for n in own[:1] for bit in range(32))
                shifted += (n >> bit for n in own[:1] for bit in range(1, 4))
        found = (*(n + step for n in near for step in (0, 1, -1)), *_OUTCOMES, *_EDGES, *shifted)
        return list(dict.fromkeys(number % (1 << 64) for number in found))
