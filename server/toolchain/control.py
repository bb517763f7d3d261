"""Progress and cancellation for work that blocks."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple


class Cancelled(Exception):
    pass


class Progress(NamedTuple):
    message: str
    done: int
    total: int


@dataclass(frozen=True)
class Control:
    """Lets a caller watch and cancel long work. Both functions are called from several threads."""

    progress: Callable[[Progress], None] = lambda _: None
    is_cancelled: Callable[[], bool] = lambda: False
    stopping: threading.Event = field(default_factory=threading.Event)

    def check(self) -> None:
        if self.stopping.is_set() or self.is_cancelled():
            raise Cancelled

    def branch(self) -> Control:
        """One that can be stopped without stopping this one."""
        return Control(self.progress, lambda: self.stopping.is_set() or self.is_cancelled())
