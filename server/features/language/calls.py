"""The call hierarchy: who calls a function, and whom it calls."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ....ir.text.document import Document, Position
from ....ir.text.section import Section
from ....passes.analyses.call_graph import call_sites
from ...ranges import Range
from ...workspace.snapshot import Snapshot
from .outline import range_of
from .search import find, place_at, places_in
from .symbols import Space, Symbol


class CallNode(NamedTuple):
    name: str
    banner: str
    """A dump holds each function many times. Calls stay among those that were printed at the same point."""
    range: Range
    selection: Range
    has_body: bool


class Call(NamedTuple):
    function: CallNode
    """The other end."""
    sites: list[Range]
    """In the caller."""


def _defined(document: Document, section: Section) -> CallNode:
    start, everything = document.start_of(section), range(len(section.lines))
    title = section.header.spans.get("name", everything)[:1]
    named = [p.range for p in find(document, Symbol(Space.GLOBAL, section.name), section, title)]
    selection = named[0] if named else range_of(section, start, title)
    return CallNode(section.name, section.banner, range_of(section, start, everything), selection, True)


def _section_of(document: Document, name: str, banner: str, line: int) -> Section | None:
    """A pass may run twice, so of two dumps with its banner, the nearer counts."""
    found = (section for section in document.functions() if section.name == name and section.banner == banner)
    return min(found, key=lambda section: abs(document.start_of(section) - line), default=None)


def _named(document: Document, name: str, banner: str, mention: Range) -> CallNode | None:
    """The machine function, else its IR, else just the mention. None for a variable."""
    if section := _section_of(document, name, banner, mention.start.line):
        return _defined(document, section)
    module = document.module_section
    for head in document.module.globals if module and name in document.module.global_names else ():
        if module and head.name == name:
            if not head.keyword:
                return None
            rows = range(head.row, head.row + 1)
            mention = next(
                (p.range for p in find(document, Symbol(Space.GLOBAL, name), module, rows)), mention
            )
    return CallNode(name, banner, mention, mention, False)


def function_at(snapshot: Snapshot, position: Position) -> CallNode | None:
    """The one that the cursor names, or else the one that it is in."""
    document = snapshot.document
    if document.is_ir:
        return None
    place, section = place_at(document, position), document.section_at(position.line)
    if place and place.symbol.space is Space.GLOBAL:
        return _named(document, place.symbol.name, place.section.banner, place.range)
    return _defined(document, section) if section and section.is_function and section.name else None


def _calls(snapshot: Snapshot, section: Section) -> dict[str, list[Range]]:
    found: dict[str, list[Range]] = {}
    for mi, callee in snapshot.function(section).analyses.get(call_sites):
        if callee and mi.line is not None:
            places = places_in(snapshot.document, section, [mi.line])
            for place in [p for p in places if p.symbol == Symbol(Space.GLOBAL, callee)][:1]:
                found.setdefault(callee, []).append(place.range)
    return found


def outgoing(snapshot: Snapshot, name: str, banner: str, line: int) -> Iterator[Call]:
    """`line` is where the function was when it was found."""
    document = snapshot.document
    if section := _section_of(document, name, banner, line):
        for callee, sites in _calls(snapshot, section).items():
            if function := _named(document, callee, banner, sites[0]):
                yield Call(function, sites)


def incoming(snapshot: Snapshot, name: str, banner: str) -> Iterator[Call | None]:
    """Only the functions that mention the name are read. None stands for one that makes no such call."""
    document, symbol = snapshot.document, Symbol(Space.GLOBAL, name)
    for section in document.functions():
        if section.banner == banner and find(document, symbol, section, section.body_rows):
            sites = _calls(snapshot, section).get(name)
            yield Call(_defined(document, section), sites) if sites else None
