"""Small changes to the text of LLVM IR."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from .names import NAME, name_of, spelled

_LOCAL = re.compile(rf'%({NAME})|"[^"\n]*"|;.*')


class Splice(NamedTuple):
    start: int
    end: int
    text: str


def spliced(text: str, splices: Iterable[Splice]) -> str:
    """The text with the splices applied. They must not overlap."""
    parts, done = list[str](), 0
    for start, end, new in sorted(splices):
        parts += text[done:start], new
        done = end
    return "".join([*parts, text[done:]])


def local(name: str) -> str:
    """A value or block as an operand: `%x` or `%"a b"`."""
    return f"%{spelled(name)}"


def renamed(text: str, names: Mapping[str, str]) -> str:
    """Gives values new names, except in strings and comments."""

    def mention(found: re.Match[str]) -> str:
        return local(names[name]) if found[1] and (name := name_of(found[1])) in names else found[0]

    return _LOCAL.sub(mention, text) if names else text
