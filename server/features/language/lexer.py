"""The tokens of one line of MIR. Any text has them, however broken."""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

IR_NAME = r'(?:[-\w.$]+|"[^"]*")'
# llc prints block names unquoted, whatever they hold.
_NUMBERED = r'[0-9]+(?:\.[^\s,(){}\[\]<>:;"=]*)?'


class T(Enum):
    """The kinds of token, each with its pattern. The first that matches wins."""

    PUNCTUATION = r"[,()=]|::?|!\{"
    PHYSICAL = r"\$(?![0-9])[-\w]*"  # a dump numbers the operands of inline assembly $0, $1
    NUMBER = r"0[xX][0-9a-fA-FHKLMR]*|-?[0-9]+(?:\.[0-9]*(?:[eE][-+]?[0-9]+)?)?"
    COMMENT = r";.*|#.*|/\*.*?(?:\*/|$)"
    LABEL = rf"bb\.{_NUMBERED}"
    WORD = r"[A-Za-z_][-\w.$]*"
    BLOCK = rf"%bb\.{_NUMBERED}"
    STACK = rf"%stack\.{_NUMBERED}"
    FIXED_STACK = rf"%fixed-stack\.{_NUMBERED}"
    CONSTANT = r"%const\.[0-9]+"
    JUMP_TABLE = r"%jump-table\.[0-9]+"
    IR_LOCAL = rf"%ir(?:-block)?\.{IR_NAME}"
    UNFINISHED = r"%(?:bb|stack|fixed-stack|const|jump-table|ir|ir-block)\.(?:<badref>|[-\w.$]*)"
    SUBREGISTER = r"(?:%subreg)?\.\w*"
    VIRTUAL = r"%[-\w$]+"
    GLOBAL = rf"@{IR_NAME}"
    SYMBOL = rf"&{IR_NAME}|<mcsymbol [^>]*>?"
    METADATA = r"![-\w.]+"
    STRING = r'"[^"]*"?'
    QUOTED_IR = r"`[^`]*`?"
    DUMPED_MASK = r"<regmask[^>]*>?"
    OTHER = r"\S"


class Token(NamedTuple):
    kind: T
    start: int
    end: int
    text: str


_KINDS = list(T)
_TOKEN = re.compile(r"\s*(?:" + "|".join(f"({kind.value})" for kind in _KINDS) + ")")
# What dumps put before a statement: a diff's sign, and a slot index.
_MARGIN = re.compile(r"[ +]?(?:[0-9]+B\b)?")


def lex(line: str) -> Iterator[Token]:
    margin = _MARGIN.match(line)
    for match in _TOKEN.finditer(line.rstrip(), margin.end() if margin else 0):
        group = match.lastindex or 0
        yield Token(_KINDS[group - 1], match.start(group), match.end(), match[group])


def integer(text: str) -> int | None:
    try:
        return int(text, 16 if text[:2] in ("0x", "0X") else 10)
    except ValueError:
        return None
