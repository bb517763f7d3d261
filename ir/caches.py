"""What is remembered about lines by their text, so that functions and edits can share it."""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar


class _Cached(Protocol):
    def cache_clear(self) -> None: ...


_F = TypeVar("_F", bound=_Cached)
_C = TypeVar("_C", bound=dict[Any, Any] | list[Any])
_clearers: list[Callable[[], None]] = []


def forgettable(cache: _C) -> _C:
    _clearers.append(cache.clear)
    return cache


def forgetful(function: _F) -> _F:
    """For one that `lru_cache` has wrapped."""
    _clearers.append(function.cache_clear)
    return function


def forget() -> None:
    """After a file is closed. Results never depend on it."""
    for clear in _clearers:
        clear()
