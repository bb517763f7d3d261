"""A worker's copies of the open files. It is sent only the sections that it lacks."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from ...ir import caches
from ...ir.text.document import Document, make_section
from ...passes.options import Options
from ..workspace.snapshot import Snapshot
from . import garbage
from .abridged import Gap
from .worker import WorkerProcess

T = TypeVar("T")
# A worker keeps the analyses of functions with this many lines in all, and redoes the others on demand.
_KEPT_LINES = 6000
_snapshots: dict[str, Snapshot] = {}


def job_for(
    uri: str, document: Document, given: Options, job: Callable[[Snapshot], T], worker: WorkerProcess
) -> Callable[[], T]:
    """Wraps a job so that it first brings the worker's copy of the file up to date, and then runs on that."""
    old = worker.held.get(uri)
    worker.held[uri] = document
    if old is document:
        return partial(_on_copy, uri, None, given, job)
    places = {section: place for place, section in enumerate(old.sections)} if old else {}
    parts = [s if isinstance(s, Gap) else places.get(s, s.text) for s in document.sections]
    return partial(_on_copy, uri, parts, given, job)


def _on_copy(
    uri: str, parts: list[int | str | Gap] | None, given: Options, job: Callable[[Snapshot], T]
) -> T:
    """Each part is a new section's text, a gap, or the index of an unchanged section in the last copy."""
    snapshot = _snapshots.get(uri)
    if parts is not None:
        old, kept = snapshot.document.sections if snapshot else (), set(parts if snapshot else ())
        replaced = (section for place, section in enumerate(old) if place not in kept)
        known = (old[part] if isinstance(part, int) else part for part in parts)
        sections = [make_section(s, next(replaced, None)) if isinstance(s, str) else s for s in known]
        snapshot = Snapshot(Document(sections), given, snapshot)
    assert snapshot
    if snapshot.given != given:
        snapshot = Snapshot(snapshot.document, given, snapshot)
    _snapshots[uri] = snapshot
    try:
        return job(snapshot)
    finally:
        snapshot.trim(_KEPT_LINES)


def forget(uri: str, worker: WorkerProcess) -> Callable[[], None]:
    worker.held.pop(uri, None)
    return partial(_forget, uri)


def _forget(uri: str) -> None:
    if _snapshots.pop(uri, None):
        caches.forget()
        garbage.collect_all()
