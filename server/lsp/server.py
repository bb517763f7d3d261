"""Puts the server together."""

import logging

from lsprotocol import types

from ...passes.options import Options
from . import commands, completion, navigation, tokens, verdicts
from .core import Server

# Each has register(server).
_HANDLERS = (verdicts, commands, navigation, completion, tokens)


def create(command_line: Options) -> Server:
    server = Server(command_line)

    @server.feature(types.INITIALIZE)
    def _initialize(params: types.InitializeParams) -> None:
        server.configure(params.initialization_options)

    @server.feature(types.WORKSPACE_DID_CHANGE_CONFIGURATION)
    def _configure(params: types.DidChangeConfigurationParams) -> None:
        server.configure(params.settings)

    for module in _HANDLERS:
        module.register(server)
    return server


def serve(command_line: Options) -> int:
    logging.basicConfig(level=logging.ERROR)
    create(command_line).start_io()
    return 0
