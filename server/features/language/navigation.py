"""Definitions, references and highlights."""

from __future__ import annotations

import re
from typing import NamedTuple

from ....ir.syntax.drafts import draft_of
from ....ir.text.document import Document, Position
from ...ranges import Range
from ...workspace.snapshot import Snapshot
from .flow import REGISTER, Flow, backend_of
from .search import Place, find, find_all, find_in_ir_function, place_at, places_in
from .symbols import Role, Space

_DEFINING = (Role.DEFINITION, Role.DECLARATION)


class Highlight(NamedTuple):
    range: Range
    writes: bool


def _subject(document: Document, position: Position) -> Place | None:
    """All of `%bb.1.then` stands for the machine block."""
    place = place_at(document, position)
    if place and place.role is Role.SUFFIX:
        return place_at(document, Position(position.line, place.mention.start - 1))
    return place


def definition(snapshot: Snapshot, position: Position) -> list[Range]:
    document = snapshot.document
    if (place := _subject(document, position)) is None:
        return []
    match place.symbol.space:
        case Space.PHYSICAL:
            return _reaching(snapshot, place)
        case Space.IR_LOCAL:
            return _ir_definition(document, place)
        case Space.GLOBAL:
            return _global_definition(document, place)
        case Space.METADATA | Space.ATTRIBUTES | Space.IR_TYPE:
            found = defining_places(document, place)
        case _:
            found = find(document, place.symbol, place.section)
    ranges = ([p.range for p in found if p.role is role] for role in _DEFINING)
    return next(filter(None, ranges), [])


def defining_places(document: Document, place: Place) -> list[Place]:
    """Where a name of the whole file is defined: in the place's own section, or in the IR module."""
    homes = dict.fromkeys(filter(None, [place.section, document.module_section]))
    head = re.compile(rf"{re.escape(str(place.symbol))}\s*=")
    found: list[Place] = []
    for home in homes:
        if place.symbol.space is Space.GLOBAL:
            rows = (
                [g.row for g in home.module.globals if g.name == place.symbol.name] if home.is_module else []
            )
        elif place.symbol.space is Space.IR_TYPE:
            rows = [row for row, line in enumerate(home.lines) if "type" in line]
        else:
            rows = [row for row, line in enumerate(home.lines) if head.search(line)]
        found += places_in(document, home, rows)
    return [p for p in found if p.symbol == place.symbol and p.role in _DEFINING]


def _global_definition(document: Document, place: Place) -> list[Range]:
    """The machine function, else the IR. From either of them, the other."""
    name, module, found = place.symbol.name, document.module_section, []
    if section := document.first_named.get(name):
        found += find(document, place.symbol, section, section.header.spans.get("name", range(0)))
    if module:
        found += places_in(document, module, (g.row for g in module.module.globals if g.name == name))
    found = [p for p in found if p.symbol == place.symbol and p.role in _DEFINING]
    return [p.range for p in [p for p in found if p != place] or found][:1]


def _ir_definition(document: Document, place: Place) -> list[Range]:
    symbol, module = place.symbol, document.module_section
    function = document.module.definition(symbol.owner)
    if not (module and function):
        return []
    found = find_in_ir_function(document, symbol)
    if defining := [p.range for p in found if p.role is Role.DEFINITION]:
        return defining
    if symbol.name in function.parameters:
        return [p.range for p in found[:1]]
    # An entry block, or a parameter, that the text gives no name.
    if symbol.is_numbered and len(symbol.name) < 9:
        if int(symbol.name) <= int(function.entry_number):
            return [p.range for p in places_in(document, module, [function.row]) if p.role in _DEFINING][:1]
    return []


def _reaching(snapshot: Snapshot, place: Place) -> list[Range]:
    if place.role is Role.DEFINITION:
        return [place.range]
    instrs = draft_of(place.section.lines[place.row]).instrs
    slots = (slot for i in instrs for token, slot, _ in i.registers() if token.start == place.mention.start)
    flow = Flow(snapshot.function(place.section), str(place.symbol))
    found = flow.definitions(place.row, internal=any(slot.has("internal") for slot in slots))
    return [Range.on_line(place.line - place.row + row, token.start, token.end) for row, token in found]


def _places(snapshot: Snapshot, place: Place) -> list[Place]:
    """A physical register is also mentioned by those that overlap it."""
    document, section, reg = snapshot.document, place.section, str(place.symbol)
    if place.symbol.space is not Space.PHYSICAL:
        return find_all(document, place.symbol, section)
    backend = backend_of(snapshot.function(section))
    related = {reg, *(backend.registers.aliases(reg) if backend else ())}
    rows = (row for row, line in enumerate(section.lines) if not related.isdisjoint(REGISTER.findall(line)))
    return [p for p in places_in(document, section, rows) if str(p.symbol) in related]


def references(snapshot: Snapshot, position: Position, with_definitions: bool = True) -> list[Range]:
    place = _subject(snapshot.document, position)
    found = _places(snapshot, place) if place else []
    return [p.range for p in found if with_definitions or p.role not in _DEFINING]


def highlights(snapshot: Snapshot, position: Position) -> list[Highlight]:
    """Editors ask at every move of the cursor, so this keeps to the section that it is in."""
    document = snapshot.document
    if (place := _subject(document, position)) is None:
        return []
    if place.symbol.space is Space.PHYSICAL:
        found = _places(snapshot, place)
    elif place.section.is_module and (function := place.section.module.definition_at(place.row)):
        found = find(document, place.symbol, place.section, function.rows)
    else:
        found = find(document, place.symbol, place.section)
    return [Highlight(p.range, p.role in _DEFINING) for p in found]
