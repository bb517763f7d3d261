"""A function as opt printed it, for showing beside the text that it came from."""

from __future__ import annotations

import re
from difflib import SequenceMatcher

from .blocks import IRDefinition
from .names import NAME
from .operations import split_instruction

_DEBUG_INFO = re.compile(r'("[^"\n]*")|^[ \t]*#dbg_.*\n|,? !(?:dbg|DIAssignID) !\d+', re.MULTILINE)
# What opt changes merely by printing a function: numbers, implicit alignments and spacing.
_INCIDENTAL = re.compile(r"(?<=[%#!])\d+\b|^\d+(?=:)|,\s*align \d+|\s+")
_DEFINED = re.compile(rf"%(?!\d){NAME}(?=\s*=)|(?!\d){NAME}:|define\b")


def without_debug_info(text: str) -> str:
    return _DEBUG_INFO.sub(r"\1", text)


def _key(line: str) -> str:
    """What identifies a line across a run of opt: the name that it defines, or else its code."""
    code = split_instruction(line)[0]
    return defined[0] if (defined := _DEFINED.match(code)) else _INCIDENTAL.sub("", code)


def origins_of(printed: str, source: IRDefinition) -> tuple[int | None, ...]:
    """For each line of `printed`, the row of the source's line that it seems to stem from."""
    old, new = (
        [(key, row) for row, key in enumerate(map(_key, text.split("\n"))) if key]
        for text in (source.text, printed)
    )
    origins: list[int | None] = [None] * printed.count("\n")
    matcher = SequenceMatcher(None, [key for key, _ in old], [key for key, _ in new])
    for first, place, count in matcher.get_matching_blocks():
        for (_, row), (_, shown) in zip(old[first : first + count], new[place : place + count], strict=True):
            origins[shown] = source.row + row
    # Lines that define the same name correspond, even if a pass has moved one out of order.
    named = {key: row for key, row in old if _DEFINED.fullmatch(key) or re.fullmatch(f"%{NAME}", key)}
    for key, shown in new:
        if key in named:
            origins[shown] = source.row + named[key]
    return tuple(origins)
