"""A function's assembly for reading: without the debug directives that tracing needed."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection

from ...explain.assembly import unpadded
from ...journeys.model import Function

_BOOKKEEPING = re.compile(r"\s*(\.(loc|file|cfi_\w+|cv_\w+)\b|(#|@|//|;)\s*(DEBUG_\w+|kill):)")
_TEMPORARY = re.compile(r"[.$]?L?(?:tmp|func_begin|func_end)\d+\b")


def listing(function: Function, files: Collection[str]) -> list[tuple[str, int | None]]:
    """Each line, with that of its condition in one of these files, from 0."""
    origins = {
        row: place.line - 1
        for condition in function.conditions
        # Inlined code belongs to its call, unless it is written here too.
        for place in [place for place in condition.chain if place.file in files and place.line][:1]
        for row in condition.rows
    }
    uses = Counter(_TEMPORARY.findall(function.assembly))
    return [
        (unpadded(line), origins.get(row))
        for row, line in enumerate(function.assembly.split("\n"))
        if line.strip() and not _BOOKKEEPING.match(line) and uses[line.strip().removesuffix(":")] != 1
    ]
