"""Looks for a path from the entry to a mismatch that the proof suspects, forgetting nothing on the way."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Hashable, Iterator
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

from .execution import ExactValues
from .program import Program, Step
from .walk import Mismatch, PathSplit, Trail, Walk

_FORK_COST, _QUESTION_COST = 10, 400
_PATIENCE = 2


class _Candidate(NamedTuple):
    cost: int
    serial: int
    walk: Walk
    is_checked: bool
    """Whether its conditions are known not to conflict."""
    seen: Trail
    visits: Counter[Step]
    """How often the trail passes each step, counted up to `seen`."""


def _since(trail: Trail, seen: Trail = None) -> Iterator[tuple[Step, Hashable]]:
    """The choices made after `seen`, the latest first."""
    while trail is not seen and trail:
        trail, step, choice = trail
        yield step, choice


def _distances(program: Program, goal: Step) -> dict[Step, int]:
    distances, queue = {goal: 0}, deque([goal])
    while queue:
        step = queue.popleft()
        for earlier in program.predecessors[step]:
            if earlier not in distances:
                distances[earlier] = distances[step] + 1
                queue.append(earlier)
    return distances


def _is_feasible(walk: Walk, execution: ExactValues) -> bool:
    walk.budget.steps -= _QUESTION_COST
    conditions = [
        execution.solver.is_among(execution.of(subject).value, left) for subject, left in walk.facts.items()
    ]
    return execution.solver.can_hold(conditions)


def search(start: Walk, program: Program, suspect: Mismatch, execution: ExactValues) -> Iterator[Mismatch]:
    """Takes the way that the proof took to the suspect, and leaves it as seldom as the conditions allow."""
    advice: dict[Step, list[Hashable]] = {}
    for step, choice in reversed(list(_since(suspect.walk.trail))):
        advice.setdefault(step, []).append(choice)
    distances, far = _distances(program, suspect.walk.before.step), len(program.steps)
    serial, tried = count(0, -1), Counter[tuple[Step, Hashable, int]]()
    candidates = [_Candidate(0, next(serial), start, True, None, Counter())]
    while candidates and start.budget.steps > 0:
        cost, _, walk, is_checked, seen, visits = heappop(candidates)
        if not (is_checked or _is_feasible(walk, execution)):
            continue
        while not isinstance(stop := walk.advance(), PathSplit | Mismatch):
            pass
        if isinstance(stop, Mismatch):
            if not stop.is_adrift or stop.walk.never_ends():
                yield stop
            continue
        walk.budget.steps -= _FORK_COST + len(visits) // 32
        visits = visits.copy()
        visits.update(step for step, _ in _since(walk.trail, seen))
        advised, visit = advice.get(stop.step, []), visits[stop.step]
        ways = []
        for choice, other in stop.walks.items():
            is_advised = choice in advised[min(visit, len(advised) - 1) :][:1]
            # A choice loses priority each time it is tried, so that the search leaves a loop in the end.
            wear = tried[stop.step, choice, min(visit, 2)] // _PATIENCE
            ways.append(((wear, not is_advised, distances.get(other.before.step, far)), choice))
        ways.sort(key=lambda way: way[0])
        # If the favourite cannot be taken, the other way can. Only a detour is left to check later.
        if stop.subject and len(ways) > 1 and not _is_feasible(stop.walks[ways[0][1]], execution):
            del ways[0]
        for rank, ((_, strays, distance), choice) in enumerate(ways):
            tried[stop.step, choice, min(visit, 2)] += not rank
            # Going round once more is a detour too, unless there is no choice. So is going past the suspect.
            extra = bool(rank) + (len(ways) > 1 and visit > len(advised) + 1) + (strays and distance == far)
            is_checked = not (rank and stop.subject)
            candidate = _Candidate(
                cost + extra, next(serial), stop.walks[choice], is_checked, walk.trail, visits
            )
            heappush(candidates, candidate)
