"""Puts the server together."""

import gc
import logging

from lsprotocol import types

from ...passes.options import Options
from . import commands, completion, diagnostics, navigation, tokens, verdicts
from .core import Server

# Each has register(server).
_HANDLERS = (verdicts, diagnostics, commands, navigation, completion, tokens)


def create(command_line: Options) -> Server:
    server = Server(command_line)

    @server.feature(types.INITIALIZE)
    def _initialize(params: types.InitializeParams) -> None:
        server.configure(params.initialization_options)
        # Neovim hides a link's address, but wraps lines as if it were there.
        server.shows_links = not (params.client_info and params.client_info.name == "Neovim")

    @server.feature(types.WORKSPACE_DID_CHANGE_CONFIGURATION)
    def _configure(params: types.DidChangeConfigurationParams) -> None:
        server.configure(params.settings)

    for module in _HANDLERS:
        module.register(server)
    return server


def serve(command_line: Options) -> int:
    logging.basicConfig(level=logging.ERROR)
    # Dropped analyses are cyclic garbage. This keeps it small, and most collections short.
    gc.set_threshold(30_000, 3, 5)
    create(command_line).start_io()
    return 0
