"""A `.ll` file that is traced through llc as well as edited."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from lsprotocol import types

from ...features.source.worker import SourceWorker
from ..session import Session
from .file import OpenSource


class TracedIR(OpenSource):
    """Its diagnostics go out with the verifier's, since a file has only one list of them."""

    def __init__(
        self,
        session: Session,
        worker: SourceWorker,
        item: types.TextDocumentItem,
        path: Path,
        on_change: Callable[[], None],
    ) -> None:
        self._on_change = on_change
        super().__init__(session, worker, item, path)

    def diagnostics(self) -> list[types.Diagnostic]:
        """Without the notice that llc failed, unless a `mirls:` comment then goes unchecked."""
        found = super().diagnostics()
        return [d for d in found if d.severity is not types.DiagnosticSeverity.Information]

    def publish(self) -> None:
        self._on_change()
