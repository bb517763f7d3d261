"""Bounds the work on one function. It counts steps and not seconds, so each machine gives the same result."""

from __future__ import annotations

MOST_STEPS = 10_000_000


class TooComplex(Exception):
    """The analysis is incomplete, so nothing may be concluded from it."""

    def __init__(self, function: str) -> None:
        super().__init__(f"following memory through '{function}' takes more than {MOST_STEPS:,} steps")


class StepBudget:
    def __init__(self, function: str) -> None:
        self._function, self.left = function, MOST_STEPS

    def spend(self, steps: int) -> None:
        self.left -= steps
        if self.left < 0:
            raise TooComplex(self._function)
