"""What is remembered about lines by their text, so that functions and edits can share it."""

from collections.abc import Callable
from typing import Any, TypeVar

_C = TypeVar("_C", bound=dict[Any, Any] | list[Any])
_clearers: list[Callable[[], None]] = []


def forgettable(cache: _C) -> _C:
    _clearers.append(cache.clear)
    return cache


def forget() -> None:
    """After a file is closed. Results never depend on it."""
    for clear in _clearers:
        clear()
