"""Lets the compiles of one look at a project share work, such as the bitcode of the files that are linked."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")


class Memo:
    """It never notices a change to a file, so it must not outlive the command or the trace that made it."""

    def __init__(self) -> None:
        self.started = time.time_ns()
        self._values: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        """Threads that ask at once wait for one of them to make it."""
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._values:
                self._values[key] = make()
        value: T = self._values[key]
        return value
