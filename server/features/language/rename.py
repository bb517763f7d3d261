"""Renaming. A name that llc would refuse, or that would change what the file means, is refused here."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress

from ....ir.llvm.blocks import IRDefinition
from ....ir.llvm.names import name_of
from ....ir.llvm.types import result_type
from ....ir.syntax.drafts import T, draft_of
from ....ir.target.backend import Backend, backend_for
from ....ir.text.document import Document, Position
from ....ir.text.section import Section
from ...configuration.config import triple_of
from ...errors import USER_ERRORS, InputError
from ...ranges import Range, TextEdit
from ...workspace.snapshot import Snapshot
from .checks import Checks, printed_registers
from .flow import backend_of
from .mentions import key_at, unquoted
from .search import Place, find_all, find_in_ir_function, place_at, places_in
from .symbols import Role, Space, Symbol, is_number

# These need no quotes in IR, MIR or YAML.
_IR_NAME = re.compile(r"[A-Za-z_.$][-\w.$]*", re.ASCII)
_REGISTER_NAME = re.compile(r"[A-Za-z_][-\w$]*", re.ASCII)
# With a sub-register index, `%stack.sub0` would no longer be read as a register.
_RESERVED = ("bb", "stack", "fixed-stack", "const", "jump-table", "subreg", "ir", "ir-block")
_MOST_DIGITS = 9
_PREFIXES = {Space.BLOCK: r"%?bb\.", Space.IR_LOCAL: r"%ir\.|%ir-block\.|%", Space.IR_TYPE: "%"}
_OF_IR = (Space.GLOBAL, Space.IR_LOCAL, Space.IR_TYPE)
_IN_DUMP = "This is one of llc's dumps, which it cannot read back."
_ITEM = re.compile(r"\s*- ")


class RenameError(InputError):
    """Why a rename is refused."""


def prepare_rename(snapshot: Snapshot, position: Position) -> Range | None:
    """The name to edit. Raises RenameError where there is one that cannot change."""
    if (place := place_at(snapshot.document, position)) is None:
        return None
    _check_renamable(snapshot.document, place)
    return place.range


def rename(snapshot: Snapshot, position: Position, text: str) -> list[TextEdit]:
    """The new name may come with its prefix, as `%bb.7`, or without. Raises RenameError."""
    document = snapshot.document
    if (place := place_at(document, position)) is None:
        raise RenameError("There is nothing to rename here.")
    if place.section.is_dump:
        raise RenameError(_IN_DUMP)
    space = place.symbol.space
    name = re.sub(f"^(?:{_PREFIXES.get(space, re.escape(space.value))})", "", text.strip())
    if space in (Space.BLOCK, Space.STACK) and not is_number(name):
        place, name = _ir_name_of(document, place, name)
    _check_renamable(document, place)
    old = place.symbol
    new = old._replace(name=name_of(name) if is_number(name) else name)
    if new == old:
        return []
    _check_name(new)
    if clashes := find_all(document, new, place.section):
        raise RenameError(f"{new.spelled(document.is_ir)} is already in use, on line {clashes[0].line + 1}.")
    places = find_all(document, old, place.section)
    if space is Space.VIRTUAL and not new.is_numbered:
        edits = _name_register(document, places, new.name)
    else:
        edits = [p.renamed(new.name) for p in places]
    return sorted([*edits, *_in_checks(snapshot, place.section, places, new.name)])


def _in_checks(snapshot: Snapshot, home: Section, places: list[Place], name: str) -> Iterable[TextEdit]:
    """llc numbers blocks and stack objects anew, so their numbers leave its output as it is."""
    document, old = snapshot.document, places[0].symbol
    function = home if home.is_function else next(document.functions(), None)
    checks = Checks(document, backend_of(snapshot.function(function)) if function else _ir_backend(snapshot))
    match old.space:
        case Space.GLOBAL:
            return checks.of_global(old.name, name, places)
        case Space.IR_LOCAL:
            return checks.of_ir_local(old, name)
        case Space.IR_TYPE:
            return checks.of_type(old.name, name)
        case Space.VIRTUAL:
            literal = checks.of_registers(home, printed_registers(document, home, old.name, name))
            return [*literal, *checks.of_register_patterns(home, old.name, name)]
    return ()


def _ir_backend(snapshot: Snapshot) -> Backend | None:
    """The back end of a `.ll` file that tests llc, whose checks hold that target's mnemonics."""
    with suppress(*USER_ERRORS):
        if snapshot.document.run_lines and (
            triple := triple_of(snapshot.options, snapshot.document.module.triple)
        ):
            return backend_for(triple)
    return None


def _may_lose_number(document: Document, symbol: Symbol) -> bool:
    """Whether a numbered value can be given a name without changing any other value's number.

    Since LLVM 19, numbers may have gaps. But values and blocks that are numbered implicitly would shift, and
    so would the numbers that opt prints and that the checks expect.
    """
    function = document.module.definition(symbol.owner) if document.is_ir else None
    if not function or Checks(document, None).are_about(function.name):
        return False
    is_entry_labelled = symbol.name != function.entry_number or f"\n{symbol.name}:" in function.text
    return (
        is_entry_labelled
        and not (symbol.name in function.parameters and _counts_on_parameters(function))
        and all(block.name for block in function.blocks)
        and all(i.result or result_type(i.operation) == "void" for i in function.instructions())
    )


def _counts_on_parameters(function: IRDefinition) -> bool:
    """Whether a number depends on the count of parameters: one is unnamed, or the entry's number is used."""
    return not all(function.parameters) or function.entry_number in function.local_names


def _is_vector_variant(module: Section, name: str) -> bool:
    """Whether the name is like `vec` in `"vector-function-abi-variant"="_ZGV_LLVM_N4v_sin(vec)"`."""
    return any("vector-function-abi-variant" in line and f"({name})" in line for line in module.lines)


def _check_renamable(document: Document, place: Place) -> None:
    symbol, module = place.symbol, document.module_section
    if place.section.is_dump:
        raise RenameError(_IN_DUMP)
    if symbol.space is Space.PHYSICAL:
        raise RenameError(f"{symbol} is a physical register: the target names it.")
    if symbol.space is Space.CONSTANT:
        raise RenameError(
            f"llc takes the number of {symbol} for its place in 'constants', so it has to stay."
        )
    if symbol.space in (Space.METADATA, Space.ATTRIBUTES):
        raise RenameError("Metadata nodes and attribute groups cannot be renamed.")
    if symbol.space in _OF_IR and symbol.is_numbered and not _may_lose_number(document, symbol):
        raise RenameError(
            f"{symbol.spelled(document.is_ir)} is numbered by its place in the IR. "
            "Naming it would shift those after it."
        )
    if symbol.space is Space.GLOBAL and symbol.name.startswith("llvm."):
        raise RenameError(f"LLVM knows {symbol} by its name.")
    if symbol.space is Space.GLOBAL and module and _is_vector_variant(module, symbol.name):
        raise RenameError(f"A 'vector-function-abi-variant' attribute names {symbol} in its text.")
    if symbol.space is Space.IR_LOCAL:
        if not (module and find_in_ir_function(document, symbol)):
            raise RenameError(f"The file has no IR that defines {symbol}.")
        if symbol.name in module.module.type_names:
            raise RenameError(f"%{symbol.name} is also the name of a type in the IR.")
    elif symbol.space is Space.IR_TYPE:
        if any(symbol.name in f.values or symbol.name in f.parameters for f in document.module.definitions()):
            raise RenameError(f"%{symbol.name} is also the name of a value in the IR.")
    elif symbol.space is not Space.VIRTUAL:
        roles = [p.role for p in find_all(document, symbol, place.section)]
        if Role.DEFINITION not in roles and Role.DECLARATION not in roles:
            raise RenameError(f"{symbol} is not defined in this file.")
        if roles.count(Role.DEFINITION) > 1:
            raise RenameError(f"{symbol} is defined twice, so it is not clear which one each use means.")


def _check_name(new: Symbol) -> None:
    name = new.name
    if new.space in _OF_IR:
        if not _IR_NAME.fullmatch(name):
            raise RenameError(f"'{name}' is no plain IR name: use a letter, then letters, digits and _ . $ -")
        if new.space is Space.GLOBAL and name.startswith("llvm."):
            raise RenameError("Names that start with 'llvm.' are reserved.")
    elif new.is_numbered:
        if len(name) > _MOST_DIGITS:
            raise RenameError(f"{name} is too large: use at most {_MOST_DIGITS} digits.")
    elif new.space is not Space.VIRTUAL:
        raise RenameError(f"'{name}' is no number, and only a number can follow '{new.space.value}'.")
    elif name in _RESERVED:
        raise RenameError(f"'%{name}' starts another kind of operand.")
    elif not _REGISTER_NAME.fullmatch(name):
        raise RenameError(
            f"'{name}' is no register name: use a number, or a letter, then letters, digits and _"
        )


def _ir_name_of(document: Document, place: Place, name: str) -> tuple[Place, str]:
    """A block or stack object has no name of its own, only that of its IR block or alloca."""
    symbol, section = place.symbol, place.section
    for defining in (p for p in find_all(document, symbol, section) if p.role is Role.DEFINITION):
        rows = _entry_rows(defining) if symbol.space is Space.STACK else [defining.row]
        for named in places_in(document, section, rows):
            if named.symbol.space is Space.IR_LOCAL and not named.symbol.is_numbered:
                return named, name.removeprefix(f"{symbol.name}.")
    source = "IR block" if symbol.space is Space.BLOCK else "alloca"
    raise RenameError(
        f"{symbol} can only take a number: a name comes from a named {source}, and it has none."
    )


def _entry_rows(place: Place) -> list[int]:
    """The rows of the item of a YAML list that a mention is in, less comments. Empty in a `[...]` list."""
    lines, span = place.section.lines, place.section.header.spans[key_at(place.section, place.row)]
    starts = [row for row in span if _ITEM.match(lines[row])]
    start = max((row for row in starts if row <= place.row), default=span.stop)
    stop = min((row for row in starts if row > place.row), default=span.stop)
    return [row for row in range(start, stop) if unquoted(lines[row]).strip()]


def _name_register(document: Document, places: list[Place], name: str) -> list[TextEdit]:
    """YAML keys know registers only by number, so the entry in `registers:` gives way to a `:class`."""
    section, symbol = places[0].section, places[0].symbol
    in_body = [p for p in places if p.row in section.body_rows]
    for p in places:
        if p.row not in section.body_rows and p.role is not Role.DECLARATION:
            key = key_at(section, p.row)
            raise RenameError(
                f"'{key}' refers to {symbol} on line {p.line + 1}, and llc takes only a number there."
            )
    edits = [p.renamed(name) for p in in_body]
    for entry in (p for p in places if p.role is Role.DECLARATION):
        records, rows = section.header.records("registers"), _entry_rows(entry)
        record = next((r for r in records if name_of(str(r.get("id"))) == symbol.name), {})
        extra = any(value for key, value in record.items() if key not in ("id", "class"))
        if extra or not (rows and in_body and isinstance(record.get("class"), str)):
            raise RenameError(
                f"{symbol} needs its entry in 'registers' (line {entry.line + 1}), which takes only a number."
            )
        edits += (_without_code(document, entry.line - entry.row + row) for row in rows)
        ends = {p: _end_of_register(p) for p in in_body}
        if not any(_has_class(p, end) for p, end in ends.items()):
            first = next((p for p in in_body if p.role is Role.DEFINITION), in_body[0])
            text = f"{name}{section.lines[first.row][first.mention.end : ends[first]]}:{record['class']}"
            edit = TextEdit(Range.on_line(first.line, first.mention.name_start, ends[first]), text)
            edits[in_body.index(first)] = edit
    return edits


def _end_of_register(place: Place) -> int:
    """With its sub-register index."""
    after = draft_of(place.section.lines[place.row]).token_at(place.mention.end)
    return after.end if after and after.kind is T.SUBREGISTER else place.mention.end


def _has_class(place: Place, end: int) -> bool:
    after = [token for token in draft_of(place.section.lines[place.row]).tokens if token.start >= end]
    return bool(after) and after[0].text == ":"


def _without_code(document: Document, line: int) -> TextEdit:
    """Delete a line of YAML, but for its comment."""
    text = document.line(line)
    if comment := re.search(r"(?<!\S)#", text):
        return TextEdit(Range.on_line(line, len(text) - len(text.lstrip()), comment.start()), "")
    return TextEdit(Range(Position(line, 0), Position(line + 1, 0)), "")
