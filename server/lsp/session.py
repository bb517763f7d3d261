"""What every part of the server needs of the client: its capabilities, its settings, and messages to it."""

from __future__ import annotations

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from .abilities import Abilities
from .settings import Settings


def refusal(message: str, code: int = types.LSPErrorCodes.RequestFailed) -> JsonRpcException:
    return JsonRpcException(message, code)


class Session(LanguageServer):
    settings = Settings()

    @property
    def can(self) -> Abilities:
        return Abilities(self.client_capabilities)

    def tell(self, message: str, kind: types.MessageType = types.MessageType.Error) -> None:
        self.window_show_message(types.ShowMessageParams(kind, message))

    def refresh_hints(self) -> None:
        if self.can("workspace.inlay_hint.refresh_support"):
            self.workspace_inlay_hint_refresh(None)

    def refresh_diagnostics(self) -> None:
        if self.can("workspace.diagnostics.refresh_support"):
            self.workspace_diagnostic_refresh(None)
