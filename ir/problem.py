"""Something wrong with the text."""

from __future__ import annotations

import re
from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    HINT = "hint"


class Problem(NamedTuple):
    line: int
    """Counted from 0, from the start of the section."""
    start: int
    end: int
    """Columns, in code points."""
    code: str
    message: str
    severity: Severity = Severity.ERROR
    replacement: str | None = None
    """What probably belongs in those columns."""


class Flaw(NamedTuple):
    """A problem that does not know its line yet, so that equal lines can share it."""

    token: str
    """The text to point at. Where it is empty or absent, the whole line."""
    code: str
    message: str
    severity: Severity = Severity.ERROR
    replacement: str | None = None
    nth: int = 0
    """Which occurrence of the token."""

    def find(self, text: str) -> tuple[int, int] | None:
        before, after = (r"(?<![\w.$%])" * self.token[:1].isalnum(), r"(?![-\w])" * self.token[-1:].isalnum())
        matches = list(re.finditer(before + re.escape(self.token) + after, text)) if self.token else []
        return matches[min(self.nth, len(matches) - 1)].span() if matches else None

    def on(self, line: int, text: str) -> Problem:
        span = self.find(text)
        start, end = span or (len(text) - len(text.lstrip()), len(text.rstrip()))
        replacement = self.replacement if span else None
        return Problem(line, start, max(start, end), self.code, self.message, self.severity, replacement)


def unknown(token: str, code: str, what: str, known: Iterable[str]) -> Flaw:
    """A name that is not among the known ones, with the nearest of them if one is near."""
    from difflib import get_close_matches  # only errors pay for this import

    # Comparing with each of AMDGPU's opcodes would take seconds.
    near = [name for name in known if abs(len(name) - len(token)) <= 2]
    near = (
        near
        if len(near) < 3000
        else [name for name in near if name[:3] == token[:3] or name[-3:] == token[-3:]]
    )
    same = [name for name in near if name.lower() == token.lower()]
    best = next(iter(same or get_close_matches(token, near[:6000], n=1, cutoff=0.7)), None)
    hint = f"; did you mean '{best}'?" if best else ""
    return Flaw(token, code, f"unknown {what} '{token}'{hint}", replacement=best)
