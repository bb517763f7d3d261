"""The names on one line, be it of a body, a YAML key or the IR module."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ....ir.model.operand import NOREG
from ....ir.text.section import Section
from . import ir_names
from .lexer import T, Token, lex
from .lines import shape_of
from .symbols import Mention, Role, Space, Symbol, name_of

_NUMBERED = {
    T.LABEL: Space.BLOCK,
    T.BLOCK: Space.BLOCK,
    T.STACK: Space.STACK,
    T.FIXED_STACK: Space.FIXED_STACK,
    T.CONSTANT: Space.CONSTANT,
    T.JUMP_TABLE: Space.JUMP_TABLE,
}
_PREFIXED = {T.VIRTUAL: Space.VIRTUAL, T.PHYSICAL: Space.PHYSICAL, T.GLOBAL: Space.GLOBAL}
# The keys whose entries have an `id`.
ID_KEYS = {
    "registers": Space.VIRTUAL,
    "stack": Space.STACK,
    "fixedStack": Space.FIXED_STACK,
    "constants": Space.CONSTANT,
    "jumpTable": Space.JUMP_TABLE,
}
_IR_KEYS = ("constants", "machineMetadataNodes")
# The fields that hold a bare name.
_NAME_FIELDS = {
    "name": ("name", Space.GLOBAL, Role.DEFINITION),
    "stack": ("name", Space.IR_LOCAL, Role.USE),
    "calledGlobals": ("callee", Space.GLOBAL, Role.USE),
}
_QUOTED = r"""'(?:[^']|'')*'|"(?:[^"\\]|\\.)*\""""
_YAML_NOISE = re.compile(rf"{_QUOTED}|(?<!\S)#.*|'")
_ID = re.compile(r"(?<![-\w])id *: +([0-9]+)\b")
_PARTS = re.compile(r"(\D+)([0-9]+)\.?(.*)")


def key_at(section: Section, row: int) -> str:
    return next((key for key, rows in section.header.spans.items() if row in rows), "")


def unquoted(line: str) -> str:
    """A line of YAML with blanks for its comment and its quotation marks."""

    def blank(match: re.Match[str]) -> str:
        text = match[0]
        return f" {text[1:-1]} " if len(text) > 1 and text[0] != "#" else " " * len(text)

    return _YAML_NOISE.sub(blank, line)


def mentions_on(section: Section, row: int) -> list[Mention]:
    line = section.lines[row].rstrip("\r\n")
    if section.is_module:
        function = ir_names.function_at(section, row)
        return list(ir_names.ir_mentions(line, function.name if function else None))
    if row in section.body_rows:
        return list(_in_body(line, section.name))
    if key := key_at(section, row):
        return sorted(_in_key(key, line, section.name), key=lambda mention: mention.start)
    if not (section.banner and row < section.body_rows.start):
        return []
    # A dump starts with its jump tables and the registers of its arguments.
    found = _in_tokens(shape_of(line).tokens, line, section.name)
    return [m._replace(role=Role.DEFINITION) if m.symbol.space is Space.JUMP_TABLE else m for m in found]


def _in_body(line: str, function: str) -> Iterator[Mention]:
    shape = shape_of(line)
    written = {token.start for instr in shape.instrs for token, _, is_def in instr.registers() if is_def}
    # The text of inline assembly is spelled like an external symbol.
    tokens = [t for t in shape.tokens if t.kind is not T.SYMBOL] if "INLINEASM" in line else shape.tokens
    for mention in _in_tokens(tokens, line, function):
        defines = mention.start in written or (shape.label and mention.start == shape.label.start)
        yield mention._replace(role=Role.DEFINITION) if defines else mention


def _in_tokens(tokens: Sequence[Token], line: str, function: str) -> Iterator[Mention]:
    for kind, start, end, text in tokens:
        if kind in _PREFIXED:
            if text not in ("$", NOREG):
                yield Mention(Symbol(_PREFIXED[kind], name_of(text[1:])), start, start + 1, end)
        elif kind in _NUMBERED and (parts := _PARTS.match(text)):
            symbol = Symbol(_NUMBERED[kind], name_of(parts[2]))
            yield Mention(symbol, start, start + parts.start(2), start + parts.end(2))
            if parts[3]:
                at, role = start + parts.start(3), Role.USE if kind is T.LABEL else Role.SUFFIX
                yield Mention(Symbol(Space.IR_LOCAL, parts[3], function), at, at, end, role)
        elif kind is T.IR_LOCAL:
            owner, name = ir_names.block_address_owner(line, start) or function, text.partition(".")[2]
            yield Mention(Symbol(Space.IR_LOCAL, name_of(name), owner), start, end - len(name), end)
        elif kind is T.SYMBOL and text[0] == "&":
            yield Mention(Symbol(Space.GLOBAL, name_of(text[1:])), start, start + 1, end)
        elif kind is T.METADATA and text[1:].isdecimal():
            yield Mention(Symbol(Space.METADATA, name_of(text[1:])), start, start + 1, end)
        elif kind is T.QUOTED_IR:
            yield from ir_names.ir_mentions(" " * start + text, None)


def _in_key(key: str, line: str, function: str) -> Iterator[Mention]:
    code = unquoted(line)
    if key in _NAME_FIELDS:
        field, space, role = _NAME_FIELDS[key]
        plain = r"[^\s#](?:\S| +[^\s#])*" if key == "name" else r"[^\s,}#]+"
        for match in re.finditer(rf"(?<![-\w]){field} *: +({_QUOTED}|{plain})", line):
            if code[match.start()] != " " and (name := function if key == "name" else _scalar(match[1])):
                symbol = Symbol(space, name, function if space is Space.IR_LOCAL else "")
                yield Mention(symbol, match.start(1), *match.span(1), role)
                code = code[: match.start(1)] + " " * len(match[1]) + code[match.end(1) :]
    if key in ID_KEYS:
        role = Role.DECLARATION if key == "registers" else Role.DEFINITION
        for match in _ID.finditer(code):
            yield Mention(Symbol(ID_KEYS[key], name_of(match[1])), match.start(1), *match.span(1), role)
    if key in _IR_KEYS:
        yield from ir_names.ir_mentions(code, None)
    else:
        yield from _in_tokens(list(lex(code)), code, function)


def _scalar(text: str) -> str:
    return text[1:-1].replace("''", "'") if text[0] in "'\"" else text
