"""The names in embedded LLVM IR."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from ....ir.text.section import Section
from .layout import per_section
from .lexer import IR_NAME
from .symbols import Mention, Role, Space, Symbol, is_number, name_of

# The comment that lists a block's predecessors counts as code, so that a rename keeps it true.
_TOKEN = re.compile(rf"; preds =|;.*|([%@$]){IR_NAME}|![0-9]+|({IR_NAME}):|{IR_NAME}|[()]")
_GLOBAL = re.compile(rf"\s*(?:(define|declare)\b[^@]*@({IR_NAME})|@({IR_NAME})\s*=)")
_TOP_LEVEL = re.compile(rf"\s*(?:(?:define|declare|attributes)\b|[@!$]{IR_NAME}\s*=|%{IR_NAME}\s*=\s*type\b)")
_TYPE = re.compile(rf"\s*%({IR_NAME})\s*=\s*type\b")
_ASSIGNED = re.compile(r"\s*=")
_BLOCK_ADDRESS = re.compile(rf"blockaddress\s*\(\s*@({IR_NAME})\s*,\s*$")
_PARAMETER_TOKEN = re.compile(rf"%{IR_NAME}|{IR_NAME}|;.*|\S")


class Global(NamedTuple):
    name: str
    row: int
    keyword: str
    """`define`, `declare`, or empty for a variable."""


@per_section
def globals_of(module: Section) -> list[Global]:
    rows = enumerate(module.lines)
    matches = ((row, _GLOBAL.match(line)) for row, line in rows if "@" in line)
    return [Global(name_of(m[2] or m[3]), row, m[1] or "") for row, m in matches if m]


@per_section
def _extents(module: Section) -> dict[int, range]:
    """Filled on demand."""
    return {}


def rows_of(module: Section, function: Global) -> range:
    """From `define` to the closing brace."""
    known, lines, start = _extents(module), module.lines, function.row
    if start not in known:
        stop = next((row for row in range(start + 1, len(lines)) if _TOP_LEVEL.match(lines[row])), len(lines))
        closing = (row + 1 for row in reversed(range(start, stop)) if _closes(lines[row]))
        known[start] = range(start, next(closing, stop))
    return known[start]


def _closes(line: str) -> bool:
    return line.partition(";")[0].rstrip().endswith("}")


def function_named(module: Section, name: str) -> Global | None:
    return next((g for g in globals_of(module) if g.name == name and g.keyword == "define"), None)


def function_at(module: Section, row: int) -> Global | None:
    found = globals_of(module)
    index = bisect_right(found, row, key=lambda g: g.row) - 1
    inside = index >= 0 and found[index].keyword == "define" and row in rows_of(module, found[index])
    return found[index] if inside else None


def defines_type(module: Section, name: str) -> bool:
    matches = (_TYPE.match(line) for line in module.lines if "type" in line)
    return any(match and name_of(match[1]) == name for match in matches)


def parameters(module: Section, function: Global) -> list[str]:
    """Their names; empty for one that has none."""
    rows = rows_of(module, function)
    text = "".join(module.lines[rows.start : rows.stop])
    start = _GLOBAL.match(text)
    names: list[str] = []
    depth, words = 0, list[str]()
    for match in _PARAMETER_TOKEN.finditer(text, start.end() if start else 0):
        word = match[0]
        depth += (word in "([{<") - (word in ")]}>")
        if depth == 0 or (depth == 1 and word == ","):
            if words[1:] and words[-1] != "...":
                names.append(name_of(words[-1][1:]) if words[2:] and words[-1][0] == "%" else "")
            words = []
        if depth == 0:
            break
        if word[0] != ";":
            words.append(word)
    return names


def entry_number(module: Section, function: Global) -> str:
    """The number of an entry block without a label: the first that the parameters leave."""
    return str(sum(not name or is_number(name) for name in parameters(module, function)))


def block_address_owner(line: str, column: int) -> str | None:
    """`blockaddress(@f, %block)` names a block of `f`, wherever it stands."""
    match = _BLOCK_ADDRESS.search(line, 0, column) if "blockaddress" in line else None
    return name_of(match[1]) if match else None


def ir_mentions(line: str, owner: str | None) -> Iterator[Mention]:
    """`owner` is the function that the line is in. A comdat counts as the global of its name."""
    depth, head = 0, _GLOBAL.match(line)
    for match in _TOKEN.finditer(line):
        text, (start, end) = match[0], match.span()
        depth += (text == "(") - (text == ")")
        role = Role.DEFINITION if _ASSIGNED.match(line, end) else Role.USE
        if match[1] == "%":
            if function := block_address_owner(line, start) or owner:
                yield Mention(
                    Symbol(Space.IR_LOCAL, name_of(text[1:]), function), start, start + 1, end, role
                )
        elif match[1]:
            is_head = head and start + 1 == head.start(2 if head[1] else 3)
            role = Role.DECLARATION if is_head else Role.USE
            yield Mention(Symbol(Space.GLOBAL, name_of(text[1:])), start, start + 1, end, role)
        elif text[0] == "!":
            yield Mention(Symbol(Space.METADATA, name_of(text[1:])), start, start + 1, end, role)
        elif match[2] and owner and not depth:
            yield Mention(
                Symbol(Space.IR_LOCAL, name_of(match[2]), owner), start, start, end - 1, Role.DEFINITION
            )
