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


def nearest(word: str, known: Iterable[str]) -> str | None:
    from difflib import get_close_matches  # only errors pay for this import

    near = list(known)
    # Comparing with each of AMDGPU's opcodes would take seconds.
    if len(near) > 500:
        near = [name for name in near if abs(len(name) - len(word)) <= 2]
    if len(near) > 3000:
        near = [name for name in near if name[:3] == word[:3] or name[-3:] == word[-3:]][:6000]
    same = [name for name in near if name.lower() == word.lower()]
    spellings = dict.fromkeys((word, word.lower()))
    close = (name for spelling in spellings for name in get_close_matches(spelling, near, n=1, cutoff=0.7))
    return same[0] if same else next(close, None)


def _hint(name: str | None) -> str:
    return f"; did you mean '{name}'?" if name else ""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """The end of an error message that offers the nearest known word, if one is near."""
    return _hint(nearest(word, known))


def unknown(token: str, code: str, what: str, known: Iterable[str]) -> Flaw:
    """A name that is not among the known ones, with the nearest of them if one is near."""
    best = nearest(token, known)
    return Flaw(token, code, f"unknown {what} '{token}'{_hint(best)}", replacement=best)
