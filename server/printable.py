"""Makes text from a file or a compiler safe to show."""

import re

_UNPRINTABLE = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """A file may hold control characters and stray bytes, which no terminal or client should get."""
    return _UNPRINTABLE.sub("\ufffd", text)
