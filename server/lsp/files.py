"""The files that the client has open."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from lsprotocol import types
from pygls.workspace import PositionCodec

from ...ir.problem import Problem
from ...ir.text.document import Document
from ...ir.text.section import Section
from ...passes.options import Options
from ..features.diagnostics import Diagnostic, diagnostic_of
from ..features.survey import Survey
from ..ranges import TextEdit
from ..workspace.snapshot import Snapshot
from .abilities import Abilities
from .positions import Positions

if TYPE_CHECKING:
    from ...ir.llvm.verifier import Verifier
    from ..journeys.model import Function


@dataclass
class OpenFile:
    uri: str
    version: int
    snapshot: Snapshot
    codec: PositionCodec
    options: Options = field(default_factory=Options)
    """Chosen for this file alone, over the settings."""
    analysis: asyncio.Task[None] | None = None
    surveys: dict[Section, Survey] = field(default_factory=dict)
    """Complete once the analysis is done, but for the sections that have nothing to show."""
    surroundings: object = None
    """What the surveys were made under."""
    journeys: asyncio.Task[list[Function]] | None = None
    """Through a file of dumps, once they have been asked for."""
    miscompiles: dict[int, Diagnostic] = field(default_factory=dict)
    """The miscompiles that cross-checks found in this text under these options, by the function's line."""

    @property
    def document(self) -> Document:
        return self.snapshot.document

    @property
    def positions(self) -> Positions:
        return Positions(self.document, self.codec)

    def configure(self, settings: Options) -> None:
        self.miscompiles = {}
        self.snapshot = Snapshot(self.document, settings | self.options, self.snapshot)

    def surveyed(self) -> list[Survey]:
        return [self.surveys[section] for section in self.document.sections if section in self.surveys]

    def close(self) -> None:
        self.forget_journeys()
        if self.analysis:
            self.analysis.cancel()

    def forget_journeys(self) -> None:
        if self.journeys:
            self.journeys.cancel()
        self.journeys = None

    def change(self, version: int, changes: Sequence[types.TextDocumentContentChangeEvent]) -> None:
        self.forget_journeys()
        document, self.miscompiles = self.document, {}
        for change in changes:
            if isinstance(change, types.TextDocumentContentChangePartial):
                positions = Positions(document, self.codec)
                start, end = sorted(map(positions.read, (change.range.start, change.range.end)))
                document = document.edit(start, end, change.text)
            else:
                document = document.replaced(change.text)
        self.version, self.snapshot = version, Snapshot(document, self.snapshot.given, self.snapshot)

    def workspace_edit(
        self, edits: Sequence[TextEdit], client: types.ClientCapabilities
    ) -> types.WorkspaceEdit:
        return Abilities(client).edit(self.uri, self.version, list(map(self.positions.edit, edits)))


@dataclass
class OpenIR(OpenFile):
    """A `.ll` file."""

    problems: list[Problem] = field(default_factory=list)
    second_opinion: asyncio.Task[None] | None = None
    """The run of opt's verifier."""
    has_other_server: bool = False

    @cached_property
    def verifier(self) -> Verifier:
        from ...ir.llvm.verifier import Verifier

        return Verifier()

    def surveyed(self) -> list[Survey]:
        return [Survey(0, list(map(diagnostic_of, self.problems)))]

    def close(self) -> None:
        super().close()
        if self.second_opinion:
            self.second_opinion.cancel()

    def change(self, version: int, changes: Sequence[types.TextDocumentContentChangeEvent]) -> None:
        self.close()
        self.problems = []
        super().change(version, changes)
