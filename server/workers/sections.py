"""Work on a file's sections, shared among the cores."""

from __future__ import annotations

import copyreg
import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

from ...ir.text.document import Document
from ...ir.text.section import Section
from ...passes.options import Options
from ..workspace.snapshot import Snapshot

T = TypeVar("T")
# Each process starts with an empty cache of parsed lines, so one is only worth starting for this many.
_LINES_A_PROCESS = 4000
_job: tuple[Snapshot, Callable[[Section], Any], _Backlog]
"""In a process of the pool: the snapshot, the work to do on its sections, and those that are left."""


class _Backlog:
    """Indices of sections, for whichever process is free, since their sizes say little about the work."""

    def __init__(self, indices: Sequence[int]) -> None:
        import multiprocessing

        self._indices, self._taken = indices, multiprocessing.Value("q", 0)

    def __iter__(self) -> Iterator[int]:
        while True:
            with self._taken.get_lock():
                place, self._taken.value = self._taken.value, self._taken.value + 1
            if place >= len(self._indices):
                return
            yield self._indices[place]


def _reopen(text: str, given: Options) -> Snapshot:
    return Snapshot(Document.parse(text), given)


# A forked worker inherits the snapshot. One that is spawned gets its text.
copyreg.pickle(Snapshot, lambda snapshot: (_reopen, (snapshot.document.text, snapshot.given)))


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_sections(snapshot: Snapshot, sections: Sequence[Section], work: Callable[[Section], T]) -> list[T]:
    """`work` and its results must pickle. The first section's error is the one that is raised."""
    lines = sum(section.line_count for section in sections if section.is_function)
    count = min(cores(), len(sections), lines // _LINES_A_PROCESS)
    if count < 2 or snapshot.is_sequential:
        return list(map(work, sections))
    from .pool import process_pool  # slow to import, and most files are small

    places = {section: index for index, section in enumerate(snapshot.document.sections)}
    # Forked workers inherit the index of the module, which each would otherwise build.
    snapshot.inputs(max(sections, key=_load))
    backlog = _Backlog([places[section] for section in sorted(sections, key=_load, reverse=True)])
    with process_pool(count - 1, partial(_take, snapshot, work, backlog)) as pool:
        running = [pool.submit(_attempt_job) for _ in range(count - 1)]
        results = _attempt(snapshot, work, backlog)
        for future in running:
            results |= future.result()
    return [_unwrapped(results[places[section]]) for section in sections]


def _load(section: Section) -> int:
    return section.line_count * section.is_function


def _take(snapshot: Snapshot, work: Callable[[Section], Any], backlog: _Backlog) -> None:
    global _job
    _job = snapshot, work, backlog


def _attempt_job() -> dict[int, Any]:
    return _attempt(*_job)


def _attempt(snapshot: Snapshot, work: Callable[[Section], T], backlog: _Backlog) -> dict[int, T | Exception]:
    """Skips the sections that come after an error in the file, since only the first error is reported."""
    results: dict[int, T | Exception] = {}
    end = len(snapshot.document.sections)
    for index in backlog:
        try:
            if index < end:
                results[index] = work(snapshot.document.sections[index])
        except Exception as error:
            results[index], end = error, index
    return results


def _unwrapped(result: T | Exception) -> T:
    if isinstance(result, Exception):
        raise result
    return result
