"""The server's state: open files, settings, and the analysis that follows each change."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol, lsp_method

from ... import __version__
from ...ir import limits
from ...ir.steps import Steps
from ...ir.text.document import Document, Position
from ...passes.options import Options
from ..errors import USER_ERRORS
from ..workers.scheduler import Scheduler
from ..workspace.snapshot import Snapshot
from . import collector
from .files import OpenFile
from .settings import Settings, read_settings, section_of

_TYPING_DELAY = 0.1


class _Protocol(LanguageServerProtocol):
    """Keeps the text out of pygls's own store, which rebuilds all of it on every keystroke."""

    _server: Server

    def _send_data(self, data: Any) -> Any:
        if getattr(data, "id", None) is not None:
            self._server.scheduler.notice_message()
        return super()._send_data(data)

    def handle_message(self, message: Any) -> None:
        self._server.scheduler.notice_message()
        super().handle_message(message)

    @lsp_method(types.TEXT_DOCUMENT_DID_OPEN)
    def lsp_text_document__did_open(self, params: types.DidOpenTextDocumentParams) -> None:
        self._server.open(params.text_document)

    @lsp_method(types.TEXT_DOCUMENT_DID_CHANGE)
    def lsp_text_document__did_change(self, params: types.DidChangeTextDocumentParams) -> None:
        self._server.change(params)

    @lsp_method(types.TEXT_DOCUMENT_DID_CLOSE)
    def lsp_text_document__did_close(self, params: types.DidCloseTextDocumentParams) -> None:
        self._server.close(params.text_document.uri)


def refusal(message: str, code: int = types.LSPErrorCodes.RequestFailed) -> JsonRpcException:
    return JsonRpcException(message, code)


class Server(LanguageServer):
    def __init__(self, command_line: Options, job: Callable[[Server, OpenFile], Steps[None]]) -> None:
        """`job` is the background work that follows each change of a file."""
        super().__init__("mirls", __version__, protocol_cls=_Protocol)
        self.command_line = command_line
        self._job = job
        self.settings = Settings()
        self.files: dict[str, OpenFile] = {}
        self.scheduler = Scheduler()
        self.client_pulls = False
        self.shows_links = True

    @property
    def options(self) -> Options:
        return self.command_line | self.settings.options

    def report_server_error(self, error: Exception, source: Any) -> None:
        """A failed request has its answer already, and needs no pop-up."""

    def open(self, item: types.TextDocumentItem) -> None:
        if len(item.text) > limits.FILE_BYTES:
            message = f"mirls: {limits.FILE_TOO_LARGE}"
            self.window_show_message(types.ShowMessageParams(types.MessageType.Error, message))
            return
        collector.expect_growth()
        snapshot = Snapshot(Document.parse(item.text), self.options)
        encoding = self.server_capabilities.position_encoding or "utf-16"
        file = self.files[item.uri] = OpenFile(
            item.uri, item.version, snapshot, getattr(encoding, "value", encoding)
        )
        self.analyze(file)

    def change(self, params: types.DidChangeTextDocumentParams) -> None:
        if file := self.files.get(params.text_document.uri):
            collector.expect_garbage()
            file.change(params.text_document.version, params.content_changes)
            self.analyze(file, _TYPING_DELAY)

    def close(self, uri: str) -> None:
        self.scheduler.cancel(uri)
        if self.files.pop(uri, None):
            collector.expect_garbage()
            self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))

    def configure(self, raw: object) -> None:
        """Bad settings are reported, and the old ones stay."""
        if (section := section_of(raw)) is None:
            return
        try:
            self.settings = read_settings(section)
        except USER_ERRORS as error:
            self.window_show_message(
                types.ShowMessageParams(types.MessageType.Error, f"mirls settings: {error}")
            )
        else:
            self.reconfigure(*self.files.values())

    def reconfigure(self, *files: OpenFile) -> None:
        for file in files:
            collector.expect_garbage()
            file.configure(self.options)
            self.analyze(file)
        can = self.client_capabilities.workspace if files else None
        if can and can.inlay_hint and can.inlay_hint.refresh_support:
            self.workspace_inlay_hint_refresh(None)
        if can and can.diagnostics and can.diagnostics.refresh_support and self.client_pulls:
            self.workspace_diagnostic_refresh(None)
        if can and can.code_lens and can.code_lens.refresh_support:
            self.workspace_code_lens_refresh(None)

    def file(self, uri: str) -> OpenFile | None:
        """None also for a file in some other language, about which the server keeps silent."""
        file = self.files.get(uri)
        return file if file and file.document.is_mir else None

    def locate(self, uri: str, position: types.Position) -> tuple[OpenFile, Position] | None:
        if (file := self.file(uri)) is None:
            return None
        file.cursor = position.line
        return file, file.positions.read(position)

    def analyze(self, file: OpenFile, delay: float = 0) -> None:
        self.scheduler.start(file.uri, self._job(self, file), delay)
