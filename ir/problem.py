"""Something wrong with the text."""

import re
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

    @classmethod
    def at(
        cls, line: int, text: str, token: str, code: str, message: str, severity: Severity = Severity.ERROR
    ) -> "Problem":
        """Point at a token of the line's text, or at all of it where the token is empty or absent."""
        match = token and re.search(rf"(?<![\w.$%]){re.escape(token)}(?!\w)", text)
        start, end = match.span() if match else (len(text) - len(text.lstrip()), len(text.rstrip()))
        return cls(line, start, end, code, message, severity)
