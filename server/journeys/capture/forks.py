"""Shares Python's own work among the cores, where the process can be forked.

A fork inherits the compiles and all that was read from them, so only results are pickled. It is safe only
while no other thread runs, since a lock that one holds would never be released in the fork. So the command
line forks on Linux, and a server's workers, which listen in a thread, share work among threads instead.
"""

from __future__ import annotations

import gc
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import wait
from functools import partial
from typing import Any, TypeVar

from ...toolchain.control import Control, Progress
from .parallel import each, width

T = TypeVar("T")
R = TypeVar("R")
_POLL_SECONDS = 0.1
_LINES_WORTH_A_FORK = 1500
_job: Callable[[int], Any]
"""In a fork: the work on an item, by its index."""


def each_forked(
    work: Callable[[T, Control], R],
    items: Sequence[T],
    size: Callable[[T], int],
    control: Control,
    doing: str,
    otherwise: Callable[[Callable[[T, Control], R], Sequence[T], Control, str], Iterator[R]] = each,
) -> Iterator[R]:
    """As `each`, but whatever `work` changes may be lost. `size` is in lines of IR. Results must pickle."""
    count, sizes = min(width(), len(items)), list(map(size, items))
    if (
        count < 2
        or sum(sizes) < _LINES_WORTH_A_FORK
        or sys.platform != "linux"
        or threading.active_count() > 1
    ):
        yield from otherwise(work, items, control, doing)
        return
    from ...workers.pool import process_pool  # slow to import, and most files are small

    # Items start in order, so that the first results come soon. But a long one must not start last.
    long = sum(sizes) / count / 4
    order = sorted(range(len(items)), key=lambda index: -sizes[index] * (sizes[index] > long))
    prepare = partial(_take, lambda index: work(items[index], Control()))
    with process_pool(count, prepare, method="fork") as pool:
        futures = {index: pool.submit(_run, index) for index in order}
        for index in range(len(items)):
            control.progress(Progress(doing, index, len(items)))
            while wait([futures[index]], _POLL_SECONDS).not_done:
                control.check()
            yield futures.pop(index).result()


def _take(job: Callable[[int], Any]) -> None:
    global _job
    _job = job
    # The collector would walk what was inherited, and so copy its pages.
    gc.freeze()


def _run(index: int) -> Any:
    return _job(index)
