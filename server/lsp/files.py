"""The files that the client has open."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from lsprotocol import types
from pygls.workspace import PositionCodec

from ...ir.text.document import Document
from ...ir.text.section import Section
from ...passes.options import Options
from ..workspace.ranges import TextEdit
from ..workspace.snapshot import Snapshot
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

    @property
    def document(self) -> Document:
        return self.snapshot.document

    @property
    def positions(self) -> Positions:
        return Positions(self.document, self.codec)

    def configure(self, settings: Options) -> None:
        self.snapshot = Snapshot(self.document, settings | self.options, self.snapshot)

    def change(self, version: int, changes: Sequence[types.TextDocumentContentChangeEvent]) -> None:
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
        """Tied to this version where the client can tell, so that it refuses a stale edit."""
        converted = list(map(self.positions.edit, edits))
        can = client.workspace and client.workspace.workspace_edit
        if not (can and (can.document_changes or can.resource_operations)):
            return types.WorkspaceEdit(changes={self.uri: converted})
        identifier = types.OptionalVersionedTextDocumentIdentifier(uri=self.uri, version=self.version)
        return types.WorkspaceEdit(document_changes=[types.TextDocumentEdit(identifier, converted)])
