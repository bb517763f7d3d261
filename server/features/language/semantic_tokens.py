"""Semantic tokens for bodies, the names in YAML keys, and a `.ll` file. The rest is left to the editor."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from ....ir.caches import forgetful
from ....ir.llvm.tokens import tokens_in
from ....ir.syntax.drafts import T, Token, draft_of, pattern_of
from ....ir.target.backend import Backend
from ....ir.target.conditions import PREDICATES, condition_index
from ....ir.target.instrs import InstrDesc
from ....ir.text.section import Section
from ...workspace.snapshot import Snapshot
from .flow import backend_of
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
    **dict.fromkeys([T.STACK, T.CONSTANT, T.JUMP_TABLE], "property"),
    **dict.fromkeys([T.GLOBAL, T.SYMBOL], "function"),
    **dict.fromkeys([T.STRING, T.OPEN_STRING, T.QUOTED_IR], "string"),
    **dict.fromkeys([T.OPCODE, T.LIST], "keyword"),
    **dict.fromkeys([T.FLAG, T.REGISTER_FLAG, T.ATTACHMENT], "modifier"),
    **dict.fromkeys([T.SUBREGISTER, T.CLASS], "type"),
    **dict.fromkeys([T.COMMENT, T.INLINE_COMMENT], "comment"),
    T.IR_LOCAL: "parameter",
    T.METADATA: "decorator",
    T.NUMBER: "number",
}
_OF_SPACE = {
    Space.BLOCK: "label",
    Space.VIRTUAL: "variable",
    Space.PHYSICAL: "variable",
    Space.GLOBAL: "function",
    Space.IR_LOCAL: "parameter",
    Space.METADATA: "decorator",
}
_OF_IR = {
    **{kind: kind for kind in ("keyword", "label", "type", "number", "string")},
    "local": "variable",
    "global": "function",
    "metadata": "decorator",
    "field": "property",
    "constant": "enumMember",
    "attribute": "modifier",
}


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
    if document.is_ir:
        lines = enumerate(document.sections[0].lines[first : last + 1], first) if document.sections else ()
        yield from ((row, tokens) for row, line in lines if (tokens := _in_ir(line)))
    for section in (section for section in document.sections_in(first, last) if section.is_function):
        start, backend = document.start_of(section), backend_of(snapshot.function(section))
        for row in range(max(first - start, 0), min(last - start + 1, len(section.lines))):
            in_body = row in section.body_rows
            if tokens := _in_body(section.lines[row], backend) if in_body else _in_key(section, row):
                yield start + row, tokens


@forgetful
@lru_cache(maxsize=65_536)
def _in_ir(line: str) -> tuple[SemanticToken, ...]:
    """The tokens of a line of IR. Comments are left to the editor, which colours FileCheck's directives."""
    return tuple(
        SemanticToken(start, end, _OF_IR[kind]) for start, end, kind in tokens_in(line) if kind in _OF_IR
    )


def _in_key(section: Section, row: int) -> tuple[SemanticToken, ...]:
    from .mentions import mentions_on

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


@forgetful
@lru_cache(maxsize=16_384)
def _in_body(line: str, backend: Backend | None) -> tuple[SemanticToken, ...]:
    pattern = pattern_of(line)
    opcodes = (instr.opcode for instr in draft_of(pattern).instrs)
    descs = [backend.instr(line[o.start : o.end]) if backend and o else None for o in opcodes]
    return _coloured(pattern, backend, *descs)


@forgetful
@lru_cache(maxsize=16_384)
def _coloured(pattern: str, backend: Backend | None, *descs: InstrDesc | None) -> tuple[SemanticToken, ...]:
    draft = draft_of(pattern)
    defined, conditions = {draft.label}, set[Token]()
    for instr, desc in zip(draft.instrs, descs, strict=True):
        defined.update(token for token, _, is_def in instr.registers() if is_def)
        if backend and desc and (index := condition_index(backend, desc)) is not None:
            codes = (token for i, slot in instr.numbered(desc) if i == index for token in slot.tokens)
            conditions.update(token for token in codes if token.kind is T.NUMBER)
    if "pred" in pattern:
        pairs = zip(draft.tokens, draft.tokens[2:], strict=False)
        conditions.update(token for name, token in pairs if name.text in PREDICATES and token.kind is T.WORD)
    result = []
    for token in draft.tokens:
        if type_ := "enumMember" if token in conditions else _OF_TOKEN.get(token.kind):
            modifiers = DEFINITION * (token in defined) | PHYSICAL * (token.kind is T.PHYSICAL)
            result.append(SemanticToken(token.start, token.end, type_, modifiers))
    return tuple(result)
