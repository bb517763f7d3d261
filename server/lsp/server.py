"""Puts the server together."""

import gc
import logging
import sys
from concurrent.futures import Future
from typing import Any

from lsprotocol import types

from ...passes.options import Options
from ..workers.scheduler import Scheduler
from . import actions, commands, completion, diagnostics, navigation, regression, tokens, verdicts
from .core import Server
from .settings import section_of
from .transport import serve_stdio

# Each has register(server).
_HANDLERS = (verdicts, actions, diagnostics, commands, regression, navigation, completion, tokens)


def create(command_line: Options, scheduler: Scheduler) -> Server:
    server = Server(command_line, scheduler, diagnostics.analyse)

    @server.feature(types.INITIALIZE)
    def _initialize(params: types.InitializeParams) -> None:
        server.configure(section_of(params.initialization_options) or {})
        # Neovim hides a link's address, but wraps lines as if it were there.
        server.shows_links = not (params.client_info and params.client_info.name == "Neovim")

    @server.feature(types.WORKSPACE_DID_CHANGE_CONFIGURATION)
    def _configure(params: types.DidChangeConfigurationParams) -> None:
        if (section := section_of(params.settings)) is not None:
            server.configure(section)
        elif server.can("workspace.configuration"):
            asked = types.ConfigurationParams([types.ConfigurationItem(section="mirls")])
            server.workspace_configuration(asked).add_done_callback(_take_answer)

    @server.feature(types.TEXT_DOCUMENT_DID_SAVE)
    def _saved(_: types.DidSaveTextDocumentParams) -> None:
        for source in server.sources.values():
            source.saved()

    def _take_answer(answer: Future[Any]) -> None:
        if not (answer.cancelled() or answer.exception()):
            if (section := section_of(next(iter(answer.result() or ()), None))) is not None:
                server.configure(section)

    for module in _HANDLERS:
        module.register(server)
    return server


def serve(command_line: Options, scheduler: Scheduler) -> int:
    logging.basicConfig(level=logging.ERROR)
    # Python switches threads this often, which bounds how long a message waits for the reading thread.
    sys.setswitchinterval(0.001)
    server = create(command_line, scheduler)
    gc.freeze()
    gc.enable()
    return serve_stdio(server)
