"""The names on one line, be it of a body, a YAML key or the IR module."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence

from ....ir.llvm.names import block_address_owner, name_of, names_in
from ....ir.llvm.statements import is_local_at
from ....ir.model.operand import NOREG
from ....ir.syntax.blocks import number_of, suffix_of
from ....ir.syntax.drafts import T, Token, draft_of, operand_tokens
from ....ir.text.section import Section
from .symbols import Mention, Role, Space, Symbol

_NUMBERED = (T.LABEL, T.BLOCK, T.STACK, T.CONSTANT, T.JUMP_TABLE)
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
        function = section.module.definition_at(row)
        return list(_in_ir(line, function.name if function else "", section.module.type_names))
    if row in section.body_rows:
        return list(_in_body(line, section.name))
    if key := key_at(section, row):
        return sorted(_in_key(key, line, section.name), key=lambda mention: mention.start)
    if not (section.banner and row < section.body_rows.start):
        return []
    # A dump starts with its jump tables and the registers of its arguments.
    found = _in_tokens(draft_of(line).tokens, line, section.name)
    return [m._replace(role=Role.DEFINITION) if m.symbol.space is Space.JUMP_TABLE else m for m in found]


def _in_ir(line: str, function: str = "", types: Collection[str] = ()) -> Iterator[Mention]:
    """A comdat counts as the global of its name."""
    for sigil, name, start, name_start, end, defines, owner in names_in(line):
        role = Role.DEFINITION if defines else Role.USE
        if sigil in "@$":
            symbol, role = (
                Symbol(Space.GLOBAL, name),
                Role.DECLARATION if defines and sigil == "@" else Role.USE,
            )
        elif sigil != "%":
            symbol = Symbol(Space(sigil), name)
        elif name in types and not owner and not (function and is_local_at(line, start)):
            symbol = Symbol(Space.IR_TYPE, name)
        elif owner or function:
            symbol = Symbol(Space.IR_LOCAL, name, owner or function)
        else:
            continue
        yield Mention(symbol, start, name_start, end, role)


def _in_body(line: str, function: str) -> Iterator[Mention]:
    draft = draft_of(line)
    written = {token.start for instr in draft.instrs for token, _, is_def in instr.registers() if is_def}
    # The text of inline assembly is spelled like an external symbol.
    tokens = [t for t in draft.tokens if t.kind is not T.SYMBOL] if "INLINEASM" in line else draft.tokens
    for mention in _in_tokens(tokens, line, function):
        defines = mention.start in written or (draft.label and mention.start == draft.label.start)
        yield mention._replace(role=Role.DEFINITION) if defines else mention


def _in_tokens(tokens: Sequence[Token], line: str, function: str) -> Iterator[Mention]:
    for token in tokens:
        kind, start, end, text = token
        if kind in _PREFIXED:
            if text not in ("$", NOREG):
                yield Mention(Symbol(_PREFIXED[kind], name_of(text[1:])), start, start + 1, end)
        elif kind in _NUMBERED:
            prefix, digits = text.split(".", 2)[:2]
            at = start + len(prefix) + 1
            space = Space.BLOCK if kind is T.LABEL else Space(f"{prefix}.")
            yield Mention(Symbol(space, number_of(token)), start, at, at + len(digits))
            if suffix := suffix_of(token):
                at, role = end - len(suffix), Role.USE if kind is T.LABEL else Role.SUFFIX
                yield Mention(Symbol(Space.IR_LOCAL, suffix, function), at, at, end, role)
        elif kind is T.IR_LOCAL:
            owner, name = block_address_owner(line, start) or function, text.partition(".")[2]
            yield Mention(Symbol(Space.IR_LOCAL, name_of(name), owner), start, end - len(name), end)
        elif kind is T.SYMBOL and text[0] == "&":
            yield Mention(Symbol(Space.GLOBAL, name_of(text[1:])), start, start + 1, end)
        elif kind is T.METADATA and text[1:].isdecimal():
            yield Mention(Symbol(Space.METADATA, name_of(text[1:])), start, start + 1, end)
        elif kind is T.QUOTED_IR:
            yield from _in_ir(" " * start + text)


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
        yield from _in_ir(code)
    else:
        yield from _in_tokens(operand_tokens(code), code, function)


def _scalar(text: str) -> str:
    return text[1:-1].replace("''", "'") if text[0] in "'\"" else text
