"""Runs compiles side by side. They are processes already, so threads are enough."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from ...toolchain.children import kill_on_termination
from ...toolchain.control import Control, Progress
from ...workers.sections import cores

T = TypeVar("T")
R = TypeVar("R")
_MOST_AT_ONCE = 8


def width() -> int:
    return min(cores(), _MOST_AT_ONCE)


def each(
    work: Callable[[T, Control], R], items: Sequence[T], control: Control, doing: str = ""
) -> Iterator[R]:
    """In order. An error, or leaving the loop early, ends the compiles that still run."""
    kill_on_termination()
    own = control.branch()
    with ThreadPoolExecutor(width()) as pool:
        try:
            futures = [pool.submit(work, item, own) for item in items][::-1]
            for done in range(len(items)):
                if doing:
                    control.progress(Progress(doing, done, len(items)))
                yield futures.pop().result()
        finally:
            own.stopping.set()
            pool.shutdown(cancel_futures=True)


def in_turn(work: Callable[[T, Control], R], items: Sequence[T], control: Control, doing: str) -> Iterator[R]:
    """As `each`, for work that threads would not speed up or cannot share."""
    for done, item in enumerate(items):
        control.check()
        control.progress(Progress(doing, done, len(items)))
        yield work(item, control)


def together(first: Callable[[Control], T], second: Callable[[Control], R], control: Control) -> tuple[T, R]:
    """The first one's error comes first."""
    works: list[Callable[[Control], Any]] = [first, second]
    one, other = each(lambda work, control: work(control), works, control)
    return one, other
