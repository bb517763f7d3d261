"""The files that the client has open."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field

from lsprotocol import types
from pygls.workspace import PositionCodec

from ...ir.text.document import Document
from ...ir.text.section import Section
from ...passes.options import Options
from ..trace.model import Function
from ..workspace.ranges import TextEdit
from ..workspace.snapshot import Snapshot
from .abilities import Abilities
from .positions import Positions


@dataclass
class OpenFile:
    uri: str
    version: int
    snapshot: Snapshot
    codec: PositionCodec
    cursor: int = 0
    """The line that was last edited or asked about."""
    options: Options = field(default_factory=Options)
    """Chosen for this file alone, over the settings."""
    diagnostics: dict[Section, list[types.Diagnostic]] = field(default_factory=dict)
    """Complete once the file's analysis has finished."""
    journeys: asyncio.Task[list[Function]] | None = None
    """Through a file of dumps, once they have been asked for."""

    @property
    def document(self) -> Document:
        return self.snapshot.document

    @property
    def positions(self) -> Positions:
        return Positions(self.document, self.codec)

    def configure(self, settings: Options) -> None:
        self.snapshot = Snapshot(self.document, settings | self.options, self.snapshot)

    def forget_journeys(self) -> None:
        if self.journeys:
            self.journeys.cancel()
        self.journeys = None

    def change(self, version: int, changes: Sequence[types.TextDocumentContentChangeEvent]) -> None:
        self.forget_journeys()
        document = self.document
        for change in changes:
            if isinstance(change, types.TextDocumentContentChangePartial):
                positions = Positions(document, self.codec)
                start, end = sorted(map(positions.read, (change.range.start, change.range.end)))
                document, self.cursor = document.edit(start, end, change.text), start.line
            else:
                document = document.replaced(change.text)
        self.version, self.snapshot = version, Snapshot(document, self.snapshot.given, self.snapshot)

    def workspace_edit(
        self, edits: Sequence[TextEdit], client: types.ClientCapabilities
    ) -> types.WorkspaceEdit:
        return Abilities(client).edit(self.uri, self.version, list(map(self.positions.edit, edits)))
