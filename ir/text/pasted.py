"""MIR that was copied together with its surroundings: a log's timestamps, a diff's signs, an indentation."""

import re
from collections.abc import Sequence

from ..problem import Problem

CODE = "pasted"

_LANDMARK = re.compile(r"--- \|\s*$|\bbody: +\|\s*$|# Machine code for function ")
_FIRST_BLOCK = re.compile(r"\bbb\.\d+(?:\.\S+)?(?: \(.*\))?:\s*$")
_INDENTED_MARKER = re.compile(r"[ \t]+(?:---(?: \|)?|\.\.\.)\s*$")
_STAMP = r"(?:[^\t\r\n]*\t)*\[?(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d[.,\d]*(?:Z|[-+][\d:]+)?\]? ?"
_PREFIXES = {
    re.compile(_STAMP): "a log's timestamps",
    re.compile(r"\+"): "a diff's '+'",
    re.compile(r"-"): "a diff's '-'",
    re.compile(r"(?:> ?)+"): "a quotation's '>'",
    re.compile(r" *\d+(?: \| ?|[:\t ])"): "line numbers",
    re.compile(r"(?:\x1b\[[\d;]*m)+"): "a terminal's colour codes",
}
_FAR_ENOUGH = 1000
_NO_BREAK = "\xa0"


def _prefix(lines: Sequence[str]) -> tuple[int, re.Pattern[str], str] | None:
    """A row that shows what stands before the text, the pattern of that, and its name."""
    for row, line in enumerate(lines):
        if "|" not in line and "Machine code" not in line:
            continue
        if not (landmark := _LANDMARK.search(line, 0, _FAR_ENOUGH)):
            continue
        before = line[: landmark.start()].lstrip("\ufeff")
        if before.strip()[:1] in ("#", ";") or not before:
            continue
        if before[0] in " +" and any(other.startswith("@@ -") for other in lines):
            return row, re.compile("[ +]"), "a diff's signs"
        if before.isspace():
            # YAML lets the keys be indented, but not the markers.
            if "body" not in landmark[0] or any(map(_INDENTED_MARKER.match, lines)):
                return row, re.compile(rf"[ \t]{{1,{len(before)}}}"), "an indentation"
            continue
        known = ((row, pattern, name) for pattern, name in _PREFIXES.items() if pattern.match(before))
        return next(known, (row, re.compile(re.escape(before)), f"'{before.strip()}'"))
    return None


def paste_problem(lines: Sequence[str], has_keys: bool) -> Problem | None:
    """Why lines that plainly hold MIR cannot be read as that."""
    if found := _prefix(lines):
        row, pattern, name = found
        width = match.end() if (match := pattern.match(lines[row])) else 0
        return Problem(row, 0, width, CODE, f"the lines start with {name}, which must be removed")
    for row, line in enumerate(lines):
        column = line.find(_NO_BREAK, 0, _FAR_ENOUGH)
        landmark = _LANDMARK.search(line[:_FAR_ENOUGH].replace(_NO_BREAK, " ")) if column >= 0 else None
        if landmark and landmark.start() == 0:
            message = "the text has no-break spaces (U+00A0), as from a web page; llc needs plain ones"
            return Problem(row, column, column + 1, CODE, message)
    for row, line in enumerate(() if has_keys else lines):
        if (
            "bb." in line
            and line.lstrip()[0] not in "#;"
            and (label := _FIRST_BLOCK.search(line, 0, _FAR_ENOUGH))
        ):
            message = "these blocks lack a function's header: indent them below 'name: f' and 'body: |'"
            return Problem(row, label.start(), len(line.rstrip()), CODE, message)
    return None


def prefix_widths(lines: Sequence[str]) -> list[int]:
    """How much of each line to remove. Empty where that would not help."""
    pattern = found[1] if (found := _prefix(lines)) else None
    return [match.end() if (match := pattern.match(line)) else 0 for line in lines] if pattern else []
