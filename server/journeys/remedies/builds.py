"""Remedies across several builds of one file."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..model import Function, SourceCondition, Trial


def across_builds(tried: Mapping[str, Sequence[Function]]) -> dict[str, list[Function]]:
    """Each remedy learns in which builds it works, and of two edits or two flags the wider one comes first.

    A build counts for a remedy if that was tried and offered there for every copy that has the same problem.
    """
    works: dict[object, dict[str, bool]] = defaultdict(dict)
    problems: dict[object, list[tuple[str, SourceCondition]]] = defaultdict(list)
    for build, functions in tried.items():
        for condition in (condition for function in functions for condition in function.conditions):
            problems[_problem(condition)].append((build, condition))
    for problem, cases in problems.items():
        for change in {_change(trial) for _, condition in cases for trial in condition.remedies}:
            for build, condition in cases:
                is_offered = change in map(_change, condition.remedies)
                works[problem, change][build] = works[problem, change].get(build, True) and is_offered

    def ranked(condition: SourceCondition) -> SourceCondition:
        def results(trial: Trial) -> dict[str, bool]:
            return works[_problem(condition), _change(trial)]

        def order(trial: Trial) -> tuple[bool, bool, int]:
            return not trial.edits, bool(trial.assumes), -sum(results(trial).values())

        trials = (_told(trial, results(trial)) for trial in sorted(condition.remedies, key=order))
        return replace(condition, remedies=tuple(trials))

    return {
        build: [replace(f, conditions=tuple(map(ranked, f.conditions))) for f in functions]
        for build, functions in tried.items()
    }


def _told(trial: Trial, results: Mapping[str, bool]) -> Trial:
    good, bad = ([build for build in results if results[build] is is_good] for is_good in (True, False))
    sentence = f"It works in all {len(good)} builds that need it. " * (len(good) > 1)
    if bad:
        sentence = (
            f"It works with {'; '.join(good) or 'no build throughout'}, and not with {'; '.join(bad)}. "
        )
    return replace(trial, builds=tuple(good), side_effects=sentence + trial.side_effects)


def _problem(condition: SourceCondition) -> object:
    return condition.chain[0], condition.form.jumps


def _change(trial: Trial) -> object:
    return trial.flags, trial.edits
