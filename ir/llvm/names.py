"""How IR spells names, and where a line mentions them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

NAME = r'(?:[-\w.$]++|"[^"\n]*")'
"""A pattern for what follows the sigil."""
GLOBAL_HEAD = rf'[ \t]*+(?:(define|declare)\b(?:[^@;"]++|"[^"\n]*")*+@({NAME})|@({NAME})(?=\s*=))'
"""A pattern for the start of a function, with its keyword and name, or of a variable, with its name."""
GLOBAL_NAME = re.compile(rf"@({NAME})")
"""Finds each mention of a global, as it is spelled after the `@`."""

_ESCAPE = re.compile(rb"\\([0-9A-Fa-f]{2}|\\)")
_PLAIN = re.compile(r"[-A-Za-z_.$][-\w.$]*|\d+", re.ASCII)
_HEAD = re.compile(GLOBAL_HEAD)
# The comment that lists a block's predecessors counts as code, so that a rename keeps it true.
_TOKEN = re.compile(rf"; preds =|;.*|([%@$]){NAME}|([!#])[0-9]+|({NAME}):|{NAME}|[()]")
_REFERENCE = re.compile(rf';.*|"[^"\n]*"|([%@]{NAME}|[!#][0-9]+|(?<=comdat\()\${NAME})')
_ASSIGNED = re.compile(r"\s*=")
_BLOCK_ADDRESS = re.compile(rf"blockaddress\s*\(\s*@({NAME})\s*,\s*$")
_CODE = re.compile(r'(?:[^;"]++|"[^"]*"?)*+')


class Name(NamedTuple):
    """One mention of a name in a line."""

    sigil: str
    """`%` (a label too), `@`, `$`, `!` or `#`."""
    name: str
    start: int
    name_start: int
    end: int
    defines: bool
    """It is assigned to, a label, or the name in a `define` or `declare`."""
    owner: str = ""
    """The function of a block in a `blockaddress`."""


def unescape(name: str) -> str:
    if "\\" not in name:
        return name
    raw = name.encode(errors="surrogateescape")
    raw = _ESCAPE.sub(lambda m: b"\\" if m[1] == b"\\" else bytes([int(m[1], 16)]), raw)
    return raw.decode(errors="surrogateescape")


def name_of(spelling: str) -> str:
    """What follows a sigil, without its quotes and escapes, or a number's leading zeros."""
    if spelling[:1] == '"':
        return unescape(spelling.strip('"'))
    return (spelling.lstrip("0") or "0") if spelling[:1] == "0" and spelling.isdecimal() else spelling


def spelled(name: str) -> str:
    """The name as LLVM IR writes it: with quotes and escapes, where it needs them."""
    if _PLAIN.fullmatch(name):
        return name
    raw = name.encode(errors="surrogateescape")
    return '"' + "".join(chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:02X}" for b in raw) + '"'


def split_comment(line: str) -> tuple[str, str]:
    """The code, and what follows its `;`."""
    if '"' not in line:
        code, _, comment = line.partition(";")
        return code, comment
    end = match.end() if (match := _CODE.match(line)) else 0
    return line[:end], line[end + 1 :]


def references(text: str) -> list[str]:
    """The values, types, globals, comdats, attribute groups and numbered metadata, each with its sigil."""
    return [word[0] + name_of(word[1:]) for word in _REFERENCE.findall(text) if word]


def block_address_owner(line: str, column: int) -> str | None:
    """`blockaddress(@f, %block)` names a block of `f`, wherever it stands."""
    match = _BLOCK_ADDRESS.search(line, 0, column) if "blockaddress" in line else None
    return name_of(match[1]) if match else None


def names_in(line: str) -> Iterator[Name]:
    """Any line has them, however broken."""
    depth, head, has_owners = 0, _HEAD.match(line), "blockaddress" in line
    for match in _TOKEN.finditer(line):
        text, (start, end) = match[0], match.span()
        depth += (text == "(") - (text == ")")
        if sigil := match[1] or match[2]:
            defines = bool(_ASSIGNED.match(line, end) or (head and end == head.end()))
            owner = block_address_owner(line, start) if has_owners and sigil == "%" else None
            yield Name(sigil, name_of(text[1:]), start, start + 1, end, defines, owner or "")
        elif match[3] and not depth:
            yield Name("%", name_of(match[3]), start, start, end - 1, True)
