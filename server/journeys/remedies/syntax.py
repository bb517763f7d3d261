"""Just enough of C and Rust to find a condition on one line. What is misread fails to compile."""

from __future__ import annotations

import re
from typing import NamedTuple

_NOT_CODE = re.compile(r'"(?:\\.|[^"\\])*"?|\'(?:\\.|[^\'\\])\'|/\*.*?(?:\*/|$)|//.*')
_IF = re.compile(r"\bif\s*\(")
# What ends the operand of `?` on its left.
_BOUNDARY = re.compile(r"(?:[,;{}?]|(?<!:):|(?<![=!<>])=|<<=|>>=|\b(?:return|co_return|co_yield|throw))$")


class SourceSpan(NamedTuple):
    start: int
    end: int

    def of(self, line: str) -> str:
        return line[self.start : self.end]


class Ternary(NamedTuple):
    condition: SourceSpan
    then: SourceSpan | None
    otherwise: SourceSpan | None
    """None where it goes on in the next line."""


def code_of(line: str) -> str:
    """With comments blanked and strings filled in, so that every column stays."""
    return _NOT_CODE.sub(lambda match: (" " if match[0][0] == "/" else "_") * len(match[0]), line)


def trimmed(code: str, start: int, end: int) -> SourceSpan:
    text = code[start:end]
    return SourceSpan(start + len(text) - len(text.lstrip()), start + len(text.rstrip()))


def closing(code: str, opening: int) -> int | None:
    depth = 0
    for index in range(opening, len(code)):
        depth += (code[index] in "([{") - (code[index] in ")]}")
        if depth == 0:
            return index
    return None


def first_outside(code: str, start: int, stops: str) -> int | None:
    """The first of these characters, or unmatched closing bracket, that no later bracket encloses."""
    depth = 0
    for index in range(start, len(code)):
        is_scope = "::" in (code[index : index + 2], code[index - 1 : index + 1])
        if depth == 0 and (code[index] in stops or code[index] in ")]}") and not is_scope:
            return index
        depth += (code[index] in "([{") - (code[index] in ")]}")
    return None


def if_around(code: str, column: int) -> SourceSpan | None:
    """What stands between the parentheses."""
    for match in reversed(list(_IF.finditer(code))):
        end = closing(code, match.end() - 1)
        if end is not None and match.start() <= column <= end:
            return SourceSpan(match.end(), end)
    return None


def ternary_around(code: str, column: int) -> Ternary | None:
    for mark in (index for index in range(column, len(code)) if code[index] == "?"):
        start = _operand_start(code, mark)
        if start is None or start > column:
            continue
        colon = first_outside(code, mark + 1, ":?;")
        if colon is None or code[colon] != ":":
            return Ternary(trimmed(code, start, mark), None, None)
        # GNU's `a ?: b` gives the condition's own value.
        if not code[mark + 1 : colon].strip():
            return None
        end = first_outside(code, colon + 1, ",;:")
        otherwise = None if end is None else trimmed(code, colon + 1, end)
        return Ternary(trimmed(code, start, mark), trimmed(code, mark + 1, colon), otherwise)
    return None


def _operand_start(code: str, end: int) -> int | None:
    depth = 0
    for index in range(end, 0, -1):
        character = code[index - 1]
        if depth == 0 and (character in "([" or _BOUNDARY.search(code, 0, index)):
            if code[index - 1 : index + 1] not in ("::", "==", "=>"):
                return index
        depth += (character in ")]") - (character in "([")
    return None
