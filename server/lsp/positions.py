"""Columns in the client's encoding, to and from code points."""

from typing import Protocol

from lsprotocol import types
from pygls.workspace import PositionCodec

from ...ir.text.document import Position
from ..ranges import Range, TextEdit


class Lines(Protocol):
    def line(self, number: int, /) -> str: ...


class Positions:
    """pygls's codec counts one character at a time, so it gets only the lines that are not ASCII."""

    def __init__(self, document: Lines, codec: PositionCodec) -> None:
        self.document, self._codec = document, codec

    def units(self, text: str) -> int:
        return len(text) if text.isascii() else self._codec.client_num_units(text)

    def read(self, position: types.Position) -> Position:
        text = self.document.line(position.line)
        # Given a column past the end, the codec would stop before the last character.
        column = min(position.character, self.units(text))
        if not text.isascii():
            column = self._codec.position_from_client_units([text], types.Position(0, column)).character
        return Position(position.line, column)

    def column(self, position: Position) -> int:
        return position.column and self.units(self.document.line(position.line)[: position.column])

    def position(self, position: Position) -> types.Position:
        return types.Position(position.line, self.column(position))

    def range(self, range_: Range) -> types.Range:
        return types.Range(self.position(range_.start), self.position(range_.end))

    def edit(self, edit: TextEdit) -> types.TextEdit:
        return types.TextEdit(self.range(edit.range), edit.text)
