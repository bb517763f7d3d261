"""An open source file: traced as it opens and whenever an input changes, with the client kept informed.

The inputs are the file, its headers and what decides its flags. They lie anywhere, and change by checkouts
and generators as well as by saves. Clients watch only their workspace, if anything, so the server polls them.
"""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

from lsprotocol import types
from pygls.uris import to_fs_path

from ...errors import InputError
from ...features.llc_answers import explained, for_editor
from ...features.source.jobs import Broken, Forms
from ...features.source.text import LineMap, SourceText
from ...features.source.tracing import Copy, Tracing
from ...features.source.worker import SourceWorker
from ...journeys.model import SourceCondition
from ...printable import printable
from ...ranges import Range
from ...toolchain import control
from ...toolchain.build import Build
from ...toolchain.choice import is_header, is_source
from ..positions import Positions
from ..progress import ProgressReport
from ..session import Session

T = TypeVar("T")
_TRACED = "$/mirls/traced"
_POLL_SECONDS = 1.0


def source_path(item: types.TextDocumentItem) -> Path | None:
    """None for a document that is to be read as MIR. Dumps are often saved as `.ll`."""
    name = to_fs_path(item.uri) if item.uri.startswith("file:") else None
    if not name or not (is_source(name) or is_header(name)):
        return None
    return None if name.endswith(".ll") and item.language_id == "mir" else Path(name)


class OpenSource:
    def __init__(
        self, session: Session, worker: SourceWorker, item: types.TextDocumentItem, path: Path
    ) -> None:
        self.session, self.worker, self.path = session, worker, path
        self.uri, self.version, self.text = item.uri, item.version, SourceText(item.text)
        self.cursor = 0
        self.failure = ""
        self.is_pulled = False
        self._is_stopped = self._is_closed = False
        self._settings = session.settings.source
        self._uses_cargo, self._chosen = False, ""
        self._map: LineMap | None = None
        self._failed_text = self.text
        self._begin()
        self._polling = asyncio.create_task(self._poll())

    @property
    def positions(self) -> Positions:
        return Positions(self.text, self.session.workspace.position_codec)

    def line_map(self, forms: Forms) -> LineMap:
        if not (self._map and self._map.current is self.text and self._map.saved.text is forms.text):
            is_known = self._map and self._map.saved.text is forms.text
            self._map = LineMap(
                self._map.saved if self._map and is_known else SourceText(forms.text), self.text
            )
        return self._map

    def change(self, version: int, changes: Sequence[types.TextDocumentContentChangeEvent]) -> None:
        for change in changes:
            if isinstance(change, types.TextDocumentContentChangePartial):
                start, end = sorted(map(self.positions.read, (change.range.start, change.range.end)))
                self.text, self.cursor = self.text.edit(start, end, change.text), start.line
            else:
                self.text = SourceText(change.text)
        self.version = version

    def saved(self) -> None:
        """Called when any file is saved. That may fix a failed compile through a file that is not watched."""
        if not self._follow_changes() and (self.failure or self._is_stopped):
            self._restart(build=self.tracing.build if self._uses_cargo else None)

    async def _poll(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            # Hundreds of headers on a slow disk must not hold up requests.
            if await asyncio.to_thread(self.tracing.changed_file):
                self._follow_changes()

    def _follow_changes(self) -> bool:
        """Traces the file again if an input has changed, and returns whether one had."""
        if path := self.tracing.changed_file():
            # Cargo runs build scripts, so it is asked again only when its own files change.
            build = self.tracing.build if self._uses_cargo else None
            is_build = build and path in (build.folder / name for name in build.inputs)
            self._restart(path.name, None if is_build else build)
        return path is not None

    def reconfigure(self) -> None:
        if self._settings != self.session.settings.source:
            self._settings, self._uses_cargo = self.session.settings.source, False
            self._restart("a setting")

    def close(self) -> None:
        self._is_closed = True
        self._polling.cancel()
        self.tracing.stop()
        self.session.text_document_publish_diagnostics(types.PublishDiagnosticsParams(self.uri, []))

    def trace(self, cargo: bool = False) -> None:
        """Traces the file again at the user's request.

        Once Cargo has been allowed for a file, it stays so.
        """
        self._uses_cargo |= cargo
        self._restart("the build" if self._uses_cargo else "")

    def choose_build(self, name: str) -> None:
        self._chosen = name
        self._restart("the build")

    def _restart(self, changed: str = "", build: Build | None = None) -> None:
        """Starts a new trace. `changed` names the file or setting that outdated the earlier results."""
        had_diagnostics = bool(self.failure or self.tracing.broken)
        self.tracing.stop()
        self._begin(changed, build)
        if had_diagnostics:
            self.publish()

    def _begin(self, changed: str = "", build: Build | None = None) -> None:
        self.failure, self._is_stopped = "", False
        progress = ProgressReport(self.session, f"Tracing {printable(self.path.name)}", self._stop)
        listen = _listener(progress)
        self.tracing = Tracing(
            self.worker, self.path, self._settings, listen, self._uses_cargo, build, self._chosen
        )
        self._running = self.tracing.start(self._run(self.tracing, progress, changed))

    def _stop(self) -> None:
        """The user cancelled the progress. Results so far stay, and a hover still traces its own function."""
        self._is_stopped = True
        self.tracing.stop()
        self._announce("stopped")

    async def _run(self, tracing: Tracing, progress: ProgressReport, changed: str) -> None:
        with closing(progress):
            self._announce("tracing", changed)
            progress.report(message="Compiling")
            try:
                forms = await tracing.formed()
                self._announce("tracing")
                self.session.refresh_hints()
                await tracing.follow_first((self.line_map(forms).to_saved(self.cursor) or self.cursor) + 1)
                await tracing.judge_comments(with_remedies=False)
                self.publish()
                async with self.worker.idle_turn:
                    await tracing.follow_all()
                    if any(broken.condition for broken in tracing.broken):
                        await tracing.judge_comments(with_remedies=True)
            except InputError as error:
                self.failure = printable(explained(error))
                with suppress(OSError):
                    self._failed_text = SourceText(self.path.read_text("utf-8-sig", "surrogateescape"))
            self._announce("failed" if self.failure else "traced")
            self.session.refresh_hints()
        self.publish()

    def _announce(self, state: str, changed: str = "") -> None:
        forms = self.tracing.forms
        if self.failure:
            lines = [f"{self.path.name} is not traced{' in full' * bool(forms)}: {self.failure}"]
        elif forms:
            trace = forms.trace
            lines = [f"{trace.compiler} {trace.level} · {trace.triple}", *map(for_editor, trace.notes)]
        else:
            lines = ["Tracing was stopped" if self._is_stopped else "Compiling"]
        message = "\n".join(map(printable, lines))
        fields = {"uri": self.uri, "state": state, "forms": forms is not None, "message": message}
        self.session.protocol.notify(_TRACED, fields | {"changed": printable(changed) or None})

    def _to_end(self, line: int, column: int = 0) -> types.Range:
        return self.positions.range(Range.on_line(line, column, len(self.text.line(line).rstrip())))

    def _failure(self) -> types.Diagnostic:
        """The diagnostic for a failed compile, on its first error or the `#include` that leads there."""
        severities, error = types.DiagnosticSeverity, self.tracing.error
        # A comment that cannot be checked does not hold.
        severity = severities.Error if "mirls:" in self.text.text else severities.Information
        found = types.Diagnostic(
            self._to_end(0), f"Not traced: {self.failure}", severity, "not-traced", source="mirls"
        )
        if error is None:
            return found
        saved, is_here = error.line_in(self.path), error.file.resolve() == self.path.resolve()
        if saved is not None:
            line = LineMap(self._failed_text, self.text).to_current(saved)
            line = min(saved, max(len(self.text.lines) - 1, 0)) if line is None else line
            before = self.text.line(line).encode(errors="replace")[: error.column * is_here]
            found.range = self._to_end(line, len(before.decode(errors="ignore")))
        where = "" if is_here else f"{error.file.name}:{error.line + 1}: "
        found.message = printable(f"Not traced: {where}{error.text}")
        if not is_here:
            start = types.Position(error.line, 0)
            at = types.Location(error.file.resolve().as_uri(), types.Range(start, start))
            found.related_information = [types.DiagnosticRelatedInformation(at, printable(error.text))]
        return found

    def _related(self, forms: Forms, broken: Broken) -> Iterator[types.DiagnosticRelatedInformation]:
        """The steps of a finding's path.

        A step in another file covers its whole line, whose text is not at hand.
        """
        for step in broken.steps:
            if step.file != self.path.resolve():
                start, end = types.Position(step.line - 1, 0), types.Position(step.line, 0)
                place = types.Location(step.file.as_uri(), types.Range(start, end))
            elif (line := self.line_map(forms).to_current(step.line - 1)) is not None:
                place = types.Location(self.uri, self._to_end(line, step.column - 1))
            else:
                continue
            yield types.DiagnosticRelatedInformation(place, printable(step.message))

    def diagnostics(self) -> list[types.Diagnostic]:
        found, severities = [self._failure()] if self.failure else [], types.DiagnosticSeverity
        if forms := self.tracing.forms:
            found += [
                types.Diagnostic(
                    self._to_end(line, broken.column),
                    printable(for_editor(broken.message)),
                    severities.Error if broken.is_error else severities.Warning,
                    broken.code,
                    source="mirls",
                    related_information=list(self._related(forms, broken)) or None,
                )
                for broken in self.tracing.broken
                if (line := self.line_map(forms).to_current(broken.line)) is not None
            ]
        return found

    def publish(self) -> None:
        if self.is_pulled:
            self.session.refresh_diagnostics()
        else:
            params = types.PublishDiagnosticsParams(self.uri, self.diagnostics(), self.version)
            self.session.text_document_publish_diagnostics(params)

    async def pull(self) -> types.RelatedFullDocumentDiagnosticReport:
        if not self.is_pulled:
            self.is_pulled = True
            self.session.text_document_publish_diagnostics(types.PublishDiagnosticsParams(self.uri, []))
        while not self._running.done():
            await asyncio.wait([self._running])
        return types.RelatedFullDocumentDiagnosticReport(self.diagnostics())

    async def ask(self, question: Callable[[Tracing, Forms], Awaitable[T]]) -> T:
        """Runs a request on the current tracing. If a save replaces that meanwhile, it runs again."""
        while not self._is_closed:
            self._follow_changes()
            tracing = self.tracing
            try:
                return await question(tracing, await tracing.formed())
            except asyncio.CancelledError:
                if (task := asyncio.current_task()) and task.cancelling():
                    raise
                if tracing is self.tracing:
                    break
        raise InputError("tracing was stopped")

    def try_remedies(self, tracing: Tracing, copy: Copy) -> asyncio.Task[SourceCondition]:
        if running := tracing.trial(copy):
            return running
        progress = ProgressReport(
            self.session, f"Trying remedies for line {copy.condition.line}", lambda: task.cancel()
        )
        task: asyncio.Task[SourceCondition] = tracing.try_remedies(copy, _listener(progress))
        task.add_done_callback(lambda _: progress.close())
        return task


def _listener(progress: ProgressReport) -> Callable[[control.Progress], None]:
    """Reports progress as text. Stages overlap and count their own steps, so there is no percentage."""
    return lambda step: progress.report(
        message=f"{step.message} ({step.done}/{step.total})" if step.total > 1 else step.message
    )
