"""Analyses are plain functions, computed on demand and cached until a pass outdates them."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any, TypeAlias, TypeVar

from ...ir.model.function import MachineFunction
from ..options import Options

T = TypeVar("T")
Analysis: TypeAlias = Callable[["Analyses"], T]

_IMMUTABLE: set[Analysis[Any]] = set()


def immutable(analysis: Analysis[T]) -> Analysis[T]:
    """Mark an analysis that no pass can outdate."""
    _IMMUTABLE.add(analysis)
    return analysis


class Analyses:
    """The results for one function."""

    def __init__(
        self, function: MachineFunction, options: Options | None = None, original: Analyses | None = None
    ) -> None:
        """`original` is of a function that this one is a fresh clone of, and that nobody changes."""
        self._original = original
        self.function = function
        self.options = options or Options()
        self._results: dict[Analysis[Any], Any] = {}

    def get(self, analysis: Analysis[T]) -> T:
        if analysis not in self._results:
            self._results[analysis] = analysis(self)
        result: T = self._results[analysis]
        return result

    def frozen(self) -> Analyses:
        """For asking later, in the middle of a pass, about the function as it is now."""
        return self._original or Analyses(self.function.clone(), self.options)

    def invalidate(self, preserved: Collection[Analysis[Any]] = ()) -> None:
        self._original = None
        self._results = {
            a: result for a, result in self._results.items() if a in preserved or a in _IMMUTABLE
        }
