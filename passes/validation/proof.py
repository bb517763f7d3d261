"""Follows every path, from one matching point to the next, until what is known there no longer changes.

Any choice of matching points is sound. A poor one only forgets too much, and so shows a mismatch that no
path from the entry has.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from heapq import heappop, heappush
from itertools import count

from .program import Step, locations
from .relation import ValueRelation, abstract, join, unmatched
from .terms import UNDEFINED, Symbolic
from .walk import Mismatch, PathSplit, Side, Trail, Walk

_MOST_MEETINGS = 64
_MOST_RELATIONS = 6
# Past so many forks in a row, or walks from one point, the proof stops looking for a matching point.
_DEEPEST, _WIDEST = 200, 1500


@dataclass(eq=False)
class _Point:
    before: Step
    after: Step
    relation: ValueRelation
    unmatched: int
    trail: Trail
    """The choices of the path that changed the relation last. The search for a witness follows them."""
    is_queued: bool = False


def _computed(values: tuple[Symbolic, ...]) -> set[Symbolic]:
    """The terms that went into these values."""
    found, work = set(), [term for term in values if term.args]
    while work:
        if (term := work.pop()) not in found:
            found.add(term)
            work += term.args
    return found


class Proof:
    def __init__(self, start: Walk, physical: range, patience: int) -> None:
        """`patience` is how many forks a matching point is put off for, while one function is ahead."""
        self.was_hasty = False
        self._patience = patience
        self._start, self._terms = start, start.terms
        self._physical = (1 << physical.stop) - 1
        self._points: dict[tuple[Step, Step], list[_Point]] = {}
        self._queue: list[tuple[int, int, _Point]] = []
        self._serial = count()
        self._live: dict[Step, list[int]] = {}

    def mismatches(self) -> Iterator[Mismatch]:
        """The places where the proof fails. If there are none, the functions are equivalent."""
        yield from self._explore(self._start, 0)
        while self._queue:
            point = heappop(self._queue)[2]
            point.is_queued = False
            yield from self._explore(self._resume(point), point.unmatched)

    def _locations(self, step: Step) -> list[int]:
        if step not in self._live:
            self._live[step] = list(locations(step.live))
        return self._live[step]

    def _resume(self, point: _Point) -> Walk:
        ours, theirs, facts = point.relation
        before = Side(point.before, dict(zip(self._locations(point.before), ours, strict=True)))
        after = Side(point.after, dict(zip(self._locations(point.after), theirs, strict=True)))
        walk = Walk(before, after, facts.copy(), self._start.rules, self._start.budget)
        walk.trail = point.trail
        walk.ahead, walk.held = _computed(theirs), cache(partial(_computed, ours))
        return walk

    def _explore(self, first: Walk, tolerated: int) -> Iterator[Mismatch]:
        walks = [first]
        for walked in count():
            if not walks:
                return
            walk = walks.pop()
            stop = walk.advance()
            if walk.forks > _DEEPEST or walked > _WIDEST << self._patience // 4:
                yield Mismatch(walk, is_adrift=True)
                return
            if isinstance(stop, PathSplit):
                walks += stop.walks.values()
            elif isinstance(stop, Mismatch):
                if not self._is_impossible(walk):
                    yield stop
            else:
                ours, theirs = self._values(walk.before), self._values(walk.after)
                is_even = not walk.risked and self._unmatched(walk.after.step, ours, theirs) <= tolerated
                if (
                    walk.rules.prover
                    and (walk.risked or set(ours) != set(theirs))
                    and self._is_impossible(walk)
                ):
                    continue
                if not is_even and walk.forks < self._patience and walk.meetings < _MOST_MEETINGS:
                    walks.append(walk)
                elif walk.risked:
                    yield Mismatch(walk, load=walk.risk())
                else:
                    self.was_hasty |= not is_even
                    self._arrive(walk, abstract(ours, theirs, walk.facts, self._terms))

    def _is_impossible(self, walk: Walk) -> bool:
        prover = walk.rules.prover
        return bool(prover and not prover.can_hold(walk.facts))

    def _values(self, side: Side) -> tuple[Symbolic, ...]:
        store = side.store
        return tuple([store.get(location, UNDEFINED) for location in self._locations(side.step)])

    def _unmatched(self, after: Step, ours: tuple[Symbolic, ...], theirs: tuple[Symbolic, ...]) -> int:
        return unmatched(ours, theirs, (after.live & self._physical).bit_count())

    def _arrive(self, walk: Walk, relation: ValueRelation) -> None:
        """Relations are kept apart where joining them would lose which values are equal."""
        before, after = walk.before.step, walk.after.step
        points = self._points.setdefault((before, after), [])
        own = self._unmatched(after, relation.before, relation.after)
        for point in points:
            joined = relation if relation == point.relation else join(point.relation, relation, self._terms)
            if joined == point.relation:
                return
            alone = self._unmatched(after, joined.before, joined.after)
            if alone <= max(own, point.unmatched) or (len(points) == _MOST_RELATIONS and point is points[-1]):
                point.relation, point.unmatched, point.trail = joined, alone, walk.trail
                break
        else:
            points.append(point := _Point(before, after, relation, own, walk.trail))
        if not point.is_queued:
            point.is_queued = True
            heappush(self._queue, (before.place, next(self._serial), point))
