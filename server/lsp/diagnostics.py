"""The analysis that follows each change, and its diagnostics, pushed or pulled."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial

from lsprotocol import types

from ...ir.problem import Severity
from ...ir.text.section import Section
from ..errors import InputError
from ..explain.report import Json
from ..features import survey
from ..features.diagnostics import Diagnostic, Hints
from ..workspace.snapshot import Snapshot
from . import llvm_ir
from .core import Server
from .files import OpenFile, OpenIR
from .progress import ProgressReport
from .protocol import tolerant_converter
from .wire import Plain, gathered, range_json

_SEVERITIES = {Severity.ERROR: 1, Severity.WARNING: 2, Severity.HINT: 4}
_LARGE_FILE = 5000
_PROGRESS_INTERVAL = 0.5
# A job is small enough for a hover to wait behind, and large enough to be worth its trip.
_LINES_A_JOB = 500


def _json(diagnostic: Diagnostic, file: OpenFile) -> Json:
    positions = file.positions
    related = [
        {"location": {"uri": file.uri, "range": range_json(positions, at)}, "message": message}
        for at, message in diagnostic.related
    ]
    return {
        "range": range_json(positions, diagnostic.range),
        "message": diagnostic.message,
        "severity": _SEVERITIES[diagnostic.severity],
        "code": diagnostic.code,
        "source": "mirls",
        **({"relatedInformation": related} if related else {}),
    }


async def analyse(server: Server, file: OpenFile, delay: float) -> None:
    """Any change cancels this, so what it publishes is never stale."""
    await asyncio.sleep(delay)
    if isinstance(file, OpenIR):
        await llvm_ir.verify(server, file, partial(publish_again, server, file))
    else:
        await _survey(server, file)
    if not server.client_pulls:
        await _push(server, file)


async def _push(server: Server, file: OpenFile) -> None:
    params = {"uri": file.uri, "version": file.version, "diagnostics": await _collected(server, file)}
    server.protocol.notify_plainly(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS, params)


async def publish_again(server: Server, file: OpenFile) -> None:
    if server.client_pulls:
        server.refresh_diagnostics()
    else:
        await _push(server, file)


async def _survey(server: Server, file: OpenFile) -> None:
    snapshot, level = file.snapshot, server.settings.hints
    document, surroundings = snapshot.document, (survey.surroundings(snapshot), level)
    known = file.surveys if surroundings == file.surroundings else {}
    starts = dict(zip(document.sections, document.starts, strict=True)) if document.is_mir else {}
    file.surroundings = surroundings
    file.surveys = {
        s: moved for s, start in starts.items() if s in known and (moved := known[s].moved(start))
    }
    unknown = [section for section in starts if section not in file.surveys]
    idle = await gathered(survey.is_idle(document, section) for section in unknown)
    missing = [section for section, is_idle in zip(unknown, idle, strict=True) if not is_idle]
    total, done = sum(section.line_count for section in missing), 0
    due = time.monotonic() + _PROGRESS_INTERVAL
    with closing(ProgressReport(server, "Analysing MIR")) as progress:
        for batch in _batches(missing):
            done += sum(section.line_count for section in batch)
            found = await _surveys(server, file.uri, snapshot, batch, level, done == total)
            file.surveys.update(zip(batch, found, strict=True))
            if document.line_count > _LARGE_FILE and time.monotonic() > due:
                due = time.monotonic() + _PROGRESS_INTERVAL
                progress.report(100 * done // total)


def _batches(sections: list[Section]) -> Iterator[list[Section]]:
    batch, lines = list[Section](), 0
    for section in sections:
        batch.append(section)
        if (lines := lines + section.line_count) >= _LINES_A_JOB:
            yield batch
            batch, lines = [], 0
    yield from [batch] * bool(batch)


async def _surveys(
    server: Server, uri: str, snapshot: Snapshot, batch: list[Section], level: Hints, is_last: bool
) -> list[survey.Survey]:
    """A section that kills or hangs its worker does not take its neighbours' results along."""
    try:
        job = partial(survey.surveys, [*map(snapshot.document.start_of, batch)], level, is_last)
        return await server.scheduler.survey(uri, snapshot, batch, job)
    except InputError as error:
        if len(batch) == 1:
            return [survey.failed(snapshot, section, "not-analysed", str(error)) for section in batch]
        singly = [await _surveys(server, uri, snapshot, [section], level, False) for section in batch]
        return [found for (found,) in singly]


async def _collected(server: Server, file: OpenFile) -> list[Json]:
    traced = source.diagnostics() if (source := server.sources.get(file.uri)) else []
    own = await gathered(_json(d, file) for found in file.surveyed() for d in found.diagnostics)
    own += (_json(diagnostic, file) for diagnostic in file.miscompiles.values())
    return own + [tolerant_converter().unstructure(diagnostic) for diagnostic in traced]


def register(server: Server) -> None:
    options = types.DiagnosticOptions(
        inter_file_dependencies=False, workspace_diagnostics=False, identifier="mirls"
    )

    @server.feature(types.TEXT_DOCUMENT_DIAGNOSTIC, options)
    async def _pull(params: types.DocumentDiagnosticParams) -> object:
        """A client that pulls would show pushed diagnostics twice, so pushing ends with its first request."""
        uri = params.text_document.uri
        if uri not in server.files and (source := server.sources.get(uri)):
            return await source.pull()
        if not server.client_pulls:
            server.client_pulls = True
            for other in server.files:
                server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(other, []))
        file = await server.analysed(uri)
        return Plain({"kind": "full", "items": await _collected(server, file) if file else []})
