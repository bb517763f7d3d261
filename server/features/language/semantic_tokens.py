"""Semantic tokens for bodies, and for the names in YAML keys. The IR and YAML are left to the editor."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from ....ir.model.operand import REGISTER_FLAGS
from ....ir.target.backend import Backend
from ....ir.text.section import Section
from ...workspace.snapshot import Snapshot
from .conditions import PREDICATES, condition_index
from .flow import backend_of
from .lexer import T
from .lines import ATTACHMENTS, LISTS, shape_of
from .mentions import mentions_on
from .symbols import Role, Space

# LSP's standard names, which every theme colours.
TYPES = tuple(
    """keyword modifier label variable parameter property function type enumMember decorator number string
    comment""".split()
)
MODIFIERS = ("definition", "defaultLibrary")
DEFINITION, PHYSICAL = 1, 2

_OF_TOKEN = {
    **dict.fromkeys([T.LABEL, T.BLOCK], "label"),
    **dict.fromkeys([T.VIRTUAL, T.PHYSICAL], "variable"),
    **dict.fromkeys([T.STACK, T.FIXED_STACK, T.CONSTANT, T.JUMP_TABLE], "property"),
    **dict.fromkeys([T.GLOBAL, T.SYMBOL], "function"),
    **dict.fromkeys([T.STRING, T.QUOTED_IR], "string"),
    T.IR_LOCAL: "parameter",
    T.SUBREGISTER: "type",
    T.METADATA: "decorator",
    T.NUMBER: "number",
    T.COMMENT: "comment",
}
_OF_SPACE = {
    Space.BLOCK: "label",
    Space.VIRTUAL: "variable",
    Space.PHYSICAL: "variable",
    Space.GLOBAL: "function",
    Space.IR_LOCAL: "parameter",
    Space.METADATA: "decorator",
}
_OF_WORD = {**dict.fromkeys([*REGISTER_FLAGS, *ATTACHMENTS], "modifier"), **dict.fromkeys(LISTS, "keyword")}


class SemanticToken(NamedTuple):
    start: int
    end: int
    type: str
    modifiers: int = 0


def tokens_by_line(
    snapshot: Snapshot, first: int, last: int
) -> Iterator[tuple[int, tuple[SemanticToken, ...]]]:
    """The lines from `first` to `last` that have any."""
    document = snapshot.document
    for section in (section for section in document.sections_in(first, last) if section.is_function):
        start, backend = document.start_of(section), backend_of(snapshot.function(section))
        for row in range(max(first - start, 0), min(last - start + 1, len(section.lines))):
            in_body = row in section.body_rows
            if tokens := _in_body(section.lines[row], backend) if in_body else _in_key(section, row):
                yield start + row, tokens


def _in_key(section: Section, row: int) -> tuple[SemanticToken, ...]:
    return tuple(
        SemanticToken(
            m.start,
            m.end,
            _OF_SPACE.get(m.symbol.space, "property"),
            DEFINITION * (m.role in (Role.DEFINITION, Role.DECLARATION))
            | PHYSICAL * (m.symbol.space is Space.PHYSICAL),
        )
        for m in mentions_on(section, row)
    )


@lru_cache(maxsize=16_384)
def _in_body(line: str, backend: Backend | None) -> tuple[SemanticToken, ...]:
    shape = shape_of(line)
    types: dict[int, str] = {}
    defined = {shape.label.start} if shape.label else set()
    for instr in shape.instrs:
        defined.update(token.start for token, _, is_def in instr.registers() if is_def)
        types.update((flag.start, "modifier") for flag in instr.flags)
        if instr.opcode:
            types[instr.opcode.start] = "keyword"
        if backend and (desc := backend.instr(instr.name)):
            if (index := condition_index(backend, desc)) is not None:
                codes = (token for i, slot in instr.numbered(desc) if i == index for token in slot.tokens)
                types.update((token.start, "enumMember") for token in codes if token.kind is T.NUMBER)
    result, earlier, previous = [], "", ""
    for kind, start, end, text in shape.tokens:
        type_ = types.get(start) or _OF_TOKEN.get(kind)
        if type_ is None and kind is T.WORD:
            is_class = previous == ":" and earlier[:1] in ("%", ".")
            type_ = "type" if is_class else "enumMember" if earlier in PREDICATES else _OF_WORD.get(text)
        if type_:
            modifiers = DEFINITION * (start in defined) | PHYSICAL * (kind is T.PHYSICAL)
            result.append(SemanticToken(start, end, type_, modifiers))
        earlier, previous = previous, text
    return tuple(result)
