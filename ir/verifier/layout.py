"""What YAML asks of the lines around the statements. The reader is more forgiving than llc."""

import re
from collections.abc import Iterator

from ..problem import Flaw, Problem, Severity
from ..text.section import Section

_IGNORED = re.compile(r"[\s\ufeff]*(?:#|$)|\ufeff?(?:---|\.\.\.|%YAML)")


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def stray_text(section: Section) -> Iterator[Problem]:
    """Lines that belong to no key."""
    end = section.keys[0][1].start if section.keys else len(section.lines)
    indents = " \t" if section.is_module else ""
    for row, line in enumerate(section.lines[:end]):
        if line[0] not in indents and not _IGNORED.match(line):
            expected = (
                "the IR module's lines must be indented"
                if section.is_module
                else "expected a key or a '#' comment"
            )
            yield Flaw("", "syntax", expected).on(row, line)
            return


def body_layout(section: Section) -> Iterator[Problem]:
    rows = [row for row in section.body_rows if section.lines[row].strip()]
    if not rows:
        return
    opener = section.body_rows.start - 1
    if "|" not in section.lines[opener]:
        yield Flaw("body", "syntax", "expected 'body: |'").on(opener, section.lines[opener])
    margin, ended = max(_indent(section.lines[rows[0]]), 1), None
    for row in rows:
        line = section.lines[row]
        indent = _indent(line)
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
        elif indent < margin:
            yield Flaw("", "syntax", "this line is indented less than the body's first").on(row, line)
