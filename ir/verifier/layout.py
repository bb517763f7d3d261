"""What YAML asks of the lines around the statements. The reader is more forgiving than llc."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, islice

from ..problem import Flaw, Problem, Severity
from ..text.line_ends import lines_from
from ..text.outline import block_scalar_row, content_rows, indent_of
from ..text.section import Section

_MARKER = re.compile(r"\ufeff?(?:---|\.\.\.)")
_FENCE = "this is Markdown's code fence, which is no part of MIR"
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")
_STRAY = re.compile(
    r'"[^"]*"|`[^`]*`|/\*.*?(?:\*/|$)|;.*|([^\S \t\r\n\x0b\x0c\x1c-\x1f]|\u200b|\ufeff)|(?<=\s)(#)'
)


def stray_text(section: Section) -> Iterator[Problem]:
    """Lines that belong to no key, and characters that YAML forbids."""
    opener = section.module_row
    if section.paste:
        yield section.paste
        return
    if control := _CONTROL.search(text := section.text):
        lines = section.lines
        row = bisect_right(list(accumulate(map(len, lines))), control.start())
        message = f"YAML forbids the control character U+{ord(control[0]):04X}"
        yield Flaw(control[0], "syntax", message, replacement="").on(row, lines[row])
    if "```" in text:
        lines = section.lines
        fences = (row for row, line in enumerate(lines) if line.startswith("```"))
        yield from (
            Flaw(lines[row].strip(), "syntax", _FENCE, replacement="").on(row, lines[row]) for row in fences
        )
    start, end = 0 if opener is None else opener + 1, section.keys[0][1].start if section.keys else None
    # Nothing else needs the lines of an IR module, which would take twice the memory of its text.
    for row, line in islice(enumerate(lines_from(text)), start, end):
        if (opener is not None and line[0] in " \t") or _MARKER.match(line) or line.startswith("```"):
            continue
        if any(True for _ in content_rows([line])):
            yield _about_stray(line, opener is not None).on(row, line)
            return


def _about_stray(line: str, is_module: bool) -> Flaw:
    if is_module:
        return Flaw("", "syntax", "the IR module's lines must be indented")
    if line.lstrip().startswith("{"):
        return Flaw(
            "", "not-read", "mirls does not read a function in braces; give each key a line", Severity.WARNING
        )
    return Flaw("", "syntax", "expected a key or a '#' comment")


def _stray_characters(row: int, line: str) -> Iterator[Problem]:
    for match in _STRAY.finditer(line):
        if match[1]:
            message = f"llc does not take U+{ord(match[1]):04X} for a space"
            yield Problem(row, *match.span(), "syntax", message, replacement=" ")
        elif match[2]:
            yield Problem(
                row, *match.span(), "syntax", "inside a body, comments start with ';'", replacement=";"
            )
            return


def body_layout(section: Section) -> Iterator[Problem]:
    lines, key = section.lines, next((rows.start for key, rows in section.keys if key == "body"), None)
    if key is None:
        return
    rows = [row for row in section.body_rows if lines[row].strip(" \t\r\n")]
    if block_scalar_row(lines, key, depth=1) is None:
        if rows and not lines[key].partition(":")[2].strip():
            yield Flaw("body", "syntax", "expected 'body: |'").on(key, lines[key])
        elif lines[key].partition(":")[2].strip(" \t\r\n'\""):
            message = "mirls reads a body only as the lines after 'body: |'"
            yield Flaw("body", "not-read", message, Severity.WARNING).on(key, lines[key])
    if not rows:
        return
    margin, ended = max(indent_of(lines[rows[0]]), section.margin + 1), None
    for row in rows:
        line = lines[row]
        indent = indent_of(line)
        if ("#" in line or not line.isascii()) and line.lstrip()[:1] != "#":
            yield from _stray_characters(row, line)
        if line[indent] == "\t" and indent < margin:
            yield Flaw("", "tab-indent", "llc takes no tabs for indentation", Severity.WARNING).on(row, line)
            return
        if line[indent] == "#" and indent < margin:
            ended = row
        elif line[indent] == "#":
            yield Flaw("#", "syntax", "inside a body, comments start with ';'", replacement=";").on(row, line)
        elif ended is not None:
            message = "for llc this comment ends the body; indent it and start it with ';'"
            yield Flaw("", "syntax", message).on(ended, section.lines[ended])
            ended = None
        elif indent < margin and not line.startswith("```"):
            yield Flaw("", "syntax", "this line is indented less than the body's first").on(row, line)
