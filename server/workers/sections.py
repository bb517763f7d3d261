"""Work on a file's sections, shared among the cores."""

from __future__ import annotations

import copyreg
import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from ...ir.text.document import Document
from ...ir.text.section import Section
from ...passes.options import Options
from ..workspace.snapshot import Snapshot

T = TypeVar("T")
# Each process starts with an empty cache of parsed lines, so one is only worth starting for this many.
_LINES_A_PROCESS = 4000
_job: tuple[Snapshot, Callable[[Section], Any]]
"""In a process of the pool: the snapshot, and the work to do on its sections."""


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
    own, *others = ([places[section] for section in share] for share in _shares(sections, count))
    # Forked workers inherit the index of the module, which each would otherwise build.
    snapshot.inputs(max(sections, key=_load))
    with process_pool(len(others), partial(_take, snapshot, work)) as pool:
        running = [pool.submit(_attempt_job, share) for share in others]
        results = _attempt(snapshot, work, own)
        for future in running:
            results |= future.result()
    return [_unwrapped(results[places[section]]) for section in sections]


def _load(section: Section) -> int:
    return section.line_count * section.is_function


def _shares(sections: Sequence[Section], count: int) -> list[list[Section]]:
    shares: list[list[Section]] = [[] for _ in range(count)]
    loads = [0] * count
    for section in sorted(sections, key=_load, reverse=True):
        lightest = loads.index(min(loads))
        shares[lightest].append(section)
        loads[lightest] += _load(section)
    return shares


def _take(snapshot: Snapshot, work: Callable[[Section], Any]) -> None:
    global _job
    _job = snapshot, work


def _attempt_job(share: list[int]) -> dict[int, Any]:
    return _attempt(*_job, share)


def _attempt(snapshot: Snapshot, work: Callable[[Section], T], share: list[int]) -> dict[int, T | Exception]:
    results: dict[int, T | Exception] = {}
    for index in sorted(share):
        try:
            results[index] = work(snapshot.document.sections[index])
        except Exception as error:
            return results | {index: error}
    return results


def _unwrapped(result: T | Exception) -> T:
    if isinstance(result, Exception):
        raise result
    return result
