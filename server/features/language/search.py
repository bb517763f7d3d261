"""Finds the mentions of a symbol, reading only the lines that could hold one."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ....ir.text.document import Document, Position
from ....ir.text.section import Section
from ...ranges import Range, TextEdit
from .mentions import mentions_on
from .symbols import Mention, Role, Space, Symbol

_FILE_WIDE = (Space.GLOBAL, Space.METADATA, Space.IR_TYPE, Space.ATTRIBUTES)
_NUMBERED = (Space.METADATA, Space.ATTRIBUTES)


class Place(NamedTuple):
    section: Section
    row: int
    line: int
    mention: Mention

    @property
    def symbol(self) -> Symbol:
        return self.mention.symbol

    @property
    def role(self) -> Role:
        return self.mention.role

    @property
    def range(self) -> Range:
        return Range.on_line(self.line, self.mention.start, self.mention.end)

    def renamed(self, name: str) -> TextEdit:
        return TextEdit(Range.on_line(self.line, self.mention.name_start, self.mention.end), name)


def places_in(document: Document, section: Section, rows: Iterable[int]) -> Iterator[Place]:
    start = document.start_of(section)
    return (Place(section, row, start + row, m) for row in rows for m in mentions_on(section, row))


def place_at(document: Document, position: Position) -> Place | None:
    """The name under the cursor, or else the one that ends there."""
    section = document.section_at(position.line)
    if section is None:
        return None
    places = places_in(document, section, [position.line - document.start_of(section)])
    touched = [place for place in places if place.mention.start <= position.column <= place.mention.end]
    return touched[-1] if touched else None


def find(document: Document, symbol: Symbol, section: Section, rows: range | None = None) -> list[Place]:
    """In one section."""
    lines, name = section.lines, symbol.name
    if symbol.space in (*_FILE_WIDE, Space.IR_LOCAL):
        before = f"{symbol.space.value}0*" if symbol.space in _NUMBERED else r"(?<!\w)0*"
    else:
        before = rf"""(?:{re.escape(symbol.space.value.removeprefix("%") or "%")}|id *: +['"]?)0*"""
    likely = re.compile(rf"{before}{re.escape(name)}(?!\w)").search
    # Escapes can spell a name in other ways.
    candidates = [
        row
        for row, line in (enumerate(lines) if rows is None else zip(rows, lines[rows.start :], strict=False))
        if (name in line and likely(line)) or "\\" in line
    ]
    return [place for place in places_in(document, section, candidates) if place.symbol == symbol]


def find_in_ir_function(document: Document, symbol: Symbol) -> list[Place]:
    module = document.module_section
    function = document.module.definition(symbol.owner)
    return find(document, symbol, module, function.rows) if module and function else []


def find_all(document: Document, symbol: Symbol, home: Section) -> list[Place]:
    """Wherever the name means the same as in `home`, in the order of the file."""
    if symbol.space in (Space.IR_TYPE, Space.ATTRIBUTES):
        return find(document, symbol, home)
    if symbol.space in _FILE_WIDE and not home.is_dump:
        return [place for section in document.sections for place in find(document, symbol, section)]
    if symbol.space is not Space.IR_LOCAL or home.is_dump:
        return find(document, symbol, home)
    found = set(find_in_ir_function(document, symbol))
    for section in document.sections:
        if section.is_function and section.name == symbol.owner:
            found.update(find(document, symbol, section))
        else:
            rows = [row for row, line in enumerate(section.lines) if "blockaddress" in line]
            found.update(place for place in places_in(document, section, rows) if place.symbol == symbol)
    return sorted(found, key=lambda place: place.range)
