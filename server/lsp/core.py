"""The server's state: open files, settings, and the analysis that follows each change."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine, Generator, Mapping
from functools import partial
from typing import Any, TypeVar

from lsprotocol import types
from pygls.protocol import lsp_method

from ... import __version__
from ...ir import caches, limits
from ...ir.text.document import Document, Position
from ...ir.text.ir_document import read_ll
from ...passes.options import Options
from ..errors import InputError
from ..features.llc_answers import explained
from ..features.source.worker import SourceWorker
from ..workers.scheduler import Scheduler
from ..workspace.snapshot import Snapshot
from .files import OpenFile, OpenIR
from .protocol import StrictProtocol, tolerant_converter
from .session import Session, refusal
from .settings import read_settings
from .source.file import OpenSource, source_path
from .source.traced_ir import TracedIR

T = TypeVar("T")
_TYPING_DELAY = 0.1
# Editors ask about the visible lines as they open a file, and those come first.
_OPENING_DELAY = 0.02
_IR_LANGUAGES = ("llvm", "llvm-ir", "llvmir")
Job = Callable[["Server", OpenFile, float], Coroutine[Any, Any, None]]


class _Protocol(StrictProtocol):
    """Keeps the text out of pygls's own store, which rebuilds all of it on every keystroke."""

    def __init__(self, server: Server, converter: Any) -> None:
        super().__init__(server, converter)
        self.server = server

    @lsp_method(types.INITIALIZE)
    def lsp_initialize(self, params: types.InitializeParams) -> Generator[Any, Any, types.InitializeResult]:
        result = yield from super().lsp_initialize(params)
        # Diagnostics also change with the options. A client that cannot be told so gets them pushed.
        can = self.server.can
        if can("text_document.diagnostic") and not can("workspace.diagnostics.refresh_support"):
            result.capabilities.diagnostic_provider = None
        return result

    @lsp_method(types.TEXT_DOCUMENT_DID_OPEN)
    def lsp_text_document__did_open(self, params: types.DidOpenTextDocumentParams) -> None:
        self.server.open(params.text_document)

    @lsp_method(types.TEXT_DOCUMENT_DID_CHANGE)
    def lsp_text_document__did_change(self, params: types.DidChangeTextDocumentParams) -> None:
        self.server.change(params)

    @lsp_method(types.TEXT_DOCUMENT_DID_CLOSE)
    def lsp_text_document__did_close(self, params: types.DidCloseTextDocumentParams) -> None:
        self.server.close(params.text_document.uri)


class Server(Session):
    protocol: _Protocol

    def __init__(self, command_line: Options, scheduler: Scheduler, job: Job) -> None:
        """`job` is the background work that follows each change of a file."""
        super().__init__("mirls", __version__, protocol_cls=_Protocol, converter_factory=tolerant_converter)
        self.command_line = command_line
        self._job = job
        self.files: dict[str, OpenFile] = {}
        self.sources: dict[str, OpenSource] = {}
        self.scheduler, self.worker = scheduler, SourceWorker(scheduler)
        self.client_pulls = False
        self.shows_links = True

    @property
    def options(self) -> Options:
        return self.command_line | self.settings.options

    @property
    def traces_ir_unasked(self) -> bool:
        """Whether a `.ll` file may be traced without `mirls.trace`. Our own clients say no, and send that."""
        experimental = self.client_capabilities.experimental
        return not (isinstance(experimental, dict) and experimental.get("mirlsTracesOnRequest"))

    def report_server_error(self, error: Exception, source: Any) -> None:
        """A failed request has its answer already, and needs no pop-up."""

    def open(self, item: types.TextDocumentItem) -> None:
        if len(item.text) > limits.FILE_BYTES:
            self.tell(f"mirls: {limits.FILE_TOO_LARGE}")
            return
        for old in filter(None, [self.sources.pop(item.uri, None), self.files.pop(item.uri, None)]):
            old.close()
        is_ir = item.language_id in _IR_LANGUAGES or (item.uri.endswith(".ll") and item.language_id != "mir")
        if not is_ir and (path := source_path(item)):
            self.sources[item.uri] = OpenSource(self, self.worker, item, path)
            return
        document = read_ll(item.text) if is_ir else Document.parse(item.text)
        file = self.files[item.uri] = (OpenIR if document.is_ir else OpenFile)(
            item.uri, item.version, Snapshot(document, self.options), self.workspace.position_codec
        )
        self.analyze(file, _OPENING_DELAY)
        if self.traces_ir_unasked and "; mirls:" in item.text:
            self.traced(item.uri)

    def traced(self, uri: str) -> OpenSource | None:
        """The traced file at this URI. A `.ll` file starts being traced here, since most are only edited."""
        if uri not in self.sources and (file := self.ir(uri)):
            item = types.TextDocumentItem(uri, "llvm", file.version, file.document.text)
            if path := source_path(item):
                self.sources[uri] = TracedIR(self, self.worker, item, path, partial(self.reanalyze, uri))
        return self.sources.get(uri)

    def stop_tracing(self, uri: str) -> None:
        """Stops tracing a `.ll` file, which stays open for editing."""
        if self.ir(uri) and (source := self.sources.pop(uri, None)):
            source.close()
            self.reanalyze(uri)
            self.refresh_hints()

    def reanalyze(self, uri: str) -> None:
        if file := self.files.get(uri):
            self.analyze(file)
            if self.client_pulls:
                self.refresh_diagnostics()

    def change(self, params: types.DidChangeTextDocumentParams) -> None:
        if file := self.files.get(params.text_document.uri):
            file.change(params.text_document.version, params.content_changes)
            self.analyze(file, 0 if file.document.is_ir else _TYPING_DELAY)
        if source := self.sources.get(params.text_document.uri):
            source.change(params.text_document.version, params.content_changes)

    def close(self, uri: str) -> None:
        if source := self.sources.pop(uri, None):
            source.close()
        if file := self.files.pop(uri, None):
            file.close()
            self.scheduler.forget(uri)
            caches.forget()
            self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))

    def configure(self, section: Mapping[str, object]) -> None:
        complaints: list[str] = []
        self.settings = read_settings(section, self.settings, complaints.append)
        if complaints:
            self.tell(f"mirls settings: {'; '.join(complaints).rstrip('.')}. The other settings apply.")
        self.reconfigure(*self.files.values())
        for source in self.sources.values():
            source.reconfigure()
        if self.sources:
            self.refresh_hints()

    def reconfigure(self, *files: OpenFile) -> None:
        for file in files:
            file.configure(self.options)
            self.analyze(file)
        if files:
            self.refresh()

    def refresh(self) -> None:
        """Tells the client that the same text now has other results."""
        self.refresh_hints()
        if self.client_pulls:
            self.refresh_diagnostics()
        if self.can("workspace.code_lens.refresh_support"):
            self.workspace_code_lens_refresh(None)

    def file(self, uri: str) -> OpenFile | None:
        """The open MIR file. None also for other text, such as rustc's `.mir`, which gets no answers."""
        file = self.files.get(uri)
        is_ours = self.edits(file) if isinstance(file, OpenIR) else file and file.document.is_mir
        return file if is_ours else None

    def edits(self, file: OpenIR) -> bool:
        """Whether mirls gives this file's errors, navigation and completion, and not another server."""
        chosen = self.settings.values["ir.edit"]
        return not file.has_other_server if chosen is None else bool(chosen)

    def ir(self, uri: str) -> OpenIR | None:
        """The open `.ll` file, even if editing it is left to another server."""
        file = self.files.get(uri)
        return file if isinstance(file, OpenIR) else None

    def locate(self, uri: str, position: types.Position) -> tuple[OpenFile, Position] | None:
        if (file := self.file(uri)) is None:
            return None
        return file, file.positions.read(position)

    def analyze(self, file: OpenFile, delay: float = 0) -> None:
        if file.analysis:
            file.analysis.cancel()
        file.analysis = asyncio.ensure_future(self._job(self, file, delay))

    async def analysed(self, uri: str) -> OpenFile | None:
        """Waits until the latest text of the file has been analysed, and returns the file."""
        while (file := self.file(uri) or self.ir(uri)) and file.analysis and not file.analysis.done():
            await asyncio.wait([file.analysis])
        return file

    async def ask(self, file: OpenFile, first: int, last: int, job: Callable[[Snapshot], T]) -> T:
        """Runs a request's job about these lines in a worker. The job gets the file as it is now."""
        try:
            return await self.scheduler.ask(file.uri, file.snapshot, first, last, job)
        except InputError as error:
            raise refusal(explained(error)) from None
