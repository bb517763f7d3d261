"""Places in a document."""

from __future__ import annotations

from typing import NamedTuple

from ..ir.text.document import Document, Position


class Range(NamedTuple):
    start: Position
    end: Position

    @classmethod
    def on_line(cls, line: int, start: int, end: int) -> Range:
        return cls(Position(line, start), Position(line, end))


class TextEdit(NamedTuple):
    range: Range
    text: str


class Hover(NamedTuple):
    markdown: str
    range: Range


def statement_range(document: Document, line: int) -> Range:
    """A line without its indentation and comment."""
    text, section = document.line(line).rstrip(), document.section_at(line)
    parsed = section and section.parsed(line - document.start_of(section))
    code = text.removesuffix(parsed.comment) if parsed else text
    return Range.on_line(line, len(text) - len(text.lstrip()), len(code))
