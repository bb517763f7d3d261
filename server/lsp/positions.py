"""Columns in the client's encoding, to and from code points."""

from itertools import accumulate, takewhile

from lsprotocol import types

from ...ir.text.document import Document, Position
from ..workspace.ranges import Range, TextEdit

_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class Positions:
    def __init__(self, document: Document, encoding: str) -> None:
        self.document = document
        self._codec, self._unit = _CODECS[encoding]

    def units(self, text: str) -> int:
        return len(text) if text.isascii() else len(text.encode(self._codec, "surrogatepass")) // self._unit

    def read(self, position: types.Position) -> Position:
        """A column inside a character means the start of that character."""
        text, column = self.document.line(position.line), position.character
        if not text.isascii():
            widths = accumulate(map(self.units, text))
            column = sum(1 for _ in takewhile(lambda end: end <= position.character, widths))
        return Position(position.line, min(column, len(text)))

    def position(self, position: Position) -> types.Position:
        line, column = position
        return types.Position(line, column and self.units(self.document.line(line)[:column]))

    def range(self, range_: Range) -> types.Range:
        return types.Range(self.position(range_.start), self.position(range_.end))

    def edit(self, edit: TextEdit) -> types.TextEdit:
        return types.TextEdit(self.range(edit.range), edit.text)
