"""The analysis that follows each change, and its diagnostics, pushed or pulled."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from functools import partial

from lsprotocol import types

from ...ir.problem import Severity
from ...ir.steps import Steps
from ...ir.text.section import Section
from ..errors import USER_ERRORS
from ..explain.wording.text import printable
from ..features.diagnostics import Diagnostic, hints, problems
from ..workspace.ranges import statement_range
from .core import Server
from .files import OpenFile
from .progress import Progress

_log = logging.getLogger(__name__)
_SEVERITIES = {
    Severity.ERROR: types.DiagnosticSeverity.Error,
    Severity.WARNING: types.DiagnosticSeverity.Warning,
    Severity.HINT: types.DiagnosticSeverity.Hint,
}
_LARGE_FILE = 5000
_PROGRESS_INTERVAL = 0.5


def _to_lsp(diagnostic: Diagnostic, file: OpenFile) -> types.Diagnostic:
    positions = file.positions
    related = [
        types.DiagnosticRelatedInformation(types.Location(file.uri, positions.range(at)), message)
        for at, message in diagnostic.related
    ]
    return types.Diagnostic(
        range=positions.range(diagnostic.range),
        message=diagnostic.message,
        severity=_SEVERITIES[diagnostic.severity],
        code=diagnostic.code,
        source="mirls",
        related_information=related or None,
    )


def _find_verdicts(file: OpenFile, section: Section) -> Steps[None]:
    # A failure comes again, and is reported, with the section's diagnostics.
    with suppress(Exception):
        if not (analysis := file.snapshot.function(section)).inputs.in_other_dump:
            yield from analysis.find_verdicts()
    yield


def _find_diagnostics(server: Server, file: OpenFile, section: Section) -> Steps[None]:
    snapshot = file.snapshot
    try:
        if section.is_function and not (analysis := snapshot.function(section)).inputs.in_other_dump:
            yield from analysis.find_verdicts()
            yield from analysis.find_problems(snapshot.document.module)
        found = problems(snapshot, section)
        for hint in hints(snapshot, section, server.settings.hints):
            found.append(hint)
            yield
    except Exception as error:
        at = statement_range(snapshot.document, snapshot.document.start_of(section))
        if isinstance(error, USER_ERRORS):
            found = [Diagnostic(at, Severity.WARNING, "not-analysed", printable(str(error)))]
        else:
            _log.exception("analysing a function failed")
            message = f"mirls failed on this function: {error!r}"
            found = [Diagnostic(at, Severity.WARNING, "internal-error", message)]
    file.diagnostics[section] = [_to_lsp(diagnostic, file) for diagnostic in sorted(found)]
    yield


def analysis_steps(server: Server, file: OpenFile) -> Steps[None]:
    """Any change replaces this job, so what it publishes is never stale."""
    document = file.document
    file.diagnostics = {}
    sections = document.sections if document.is_mir else ()
    functions = [section for section in sections if section.is_function]
    if not file.snapshot.is_sequential:
        functions.sort(key=lambda section: -section.line_count)
    # Diagnostics go out together. A hover may want any verdict, and waits longest in a long function.
    stages = [
        (functions, partial(_find_verdicts, file)),
        (sections, partial(_find_diagnostics, server, file)),
    ]
    total, done = sum(section.line_count for queue, _ in stages for section in queue), 0
    due = time.monotonic() + _PROGRESS_INTERVAL
    with closing(Progress(server, "Analysing MIR")) as progress:
        for queue, work in stages:
            for section in _cursor_first(file, queue):
                yield from work(section)
                done += section.line_count
                if document.line_count > _LARGE_FILE and time.monotonic() > due:
                    due = time.monotonic() + _PROGRESS_INTERVAL
                    progress.report(100 * done // total)
    file.snapshot.instruments.report()
    if not server.client_pulls:
        params = types.PublishDiagnosticsParams(file.uri, _collected(file), file.version)
        server.text_document_publish_diagnostics(params)


def _cursor_first(file: OpenFile, sections: Sequence[Section]) -> Iterator[Section]:
    waiting, rest = set(sections), iter(sections)
    while waiting:
        section = file.document.section_at(file.cursor)
        if section is None or section not in waiting:
            section = next(section for section in rest if section in waiting)
        waiting.remove(section)
        yield section


def _collected(file: OpenFile) -> list[types.Diagnostic]:
    return [found for section in file.document.sections for found in file.diagnostics.get(section, ())]


def register(server: Server) -> None:
    options = types.DiagnosticOptions(
        inter_file_dependencies=False, workspace_diagnostics=False, identifier="mirls"
    )

    @server.feature(types.TEXT_DOCUMENT_DIAGNOSTIC, options)
    async def _pull(params: types.DocumentDiagnosticParams) -> types.RelatedFullDocumentDiagnosticReport:
        """A client that pulls would show pushed diagnostics twice, so pushing ends with its first request."""
        if source := server.sources.get(params.text_document.uri):
            return await source.pull()
        if not server.client_pulls:
            server.client_pulls = True
            for uri in server.files:
                server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))
        await server.scheduler.finished(params.text_document.uri)
        file = server.file(params.text_document.uri)
        return types.RelatedFullDocumentDiagnosticReport(_collected(file) if file else [])
