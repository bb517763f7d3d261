"""Lines, which end at LF, CRLF or CR, as in LSP. They keep their ends."""

import re
from collections.abc import Iterator

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


def count_lines(text: str) -> int:
    lone_returns = text.count("\r") - text.count("\r\n") if "\r" in text else 0
    return text.count("\n") + lone_returns + (text[-1:] not in "\r\n")


def split_lines(text: str, count: int | None = None) -> list[str]:
    lines = text.splitlines(keepends=True)
    # That is far quicker, but also splits at form feeds and the like.
    return lines if len(lines) == (count or count_lines(text)) else _LINE.findall(text)


def lines_from(text: str, start: int = 0) -> Iterator[str]:
    """For the first few of many."""
    return (match[0] for match in _LINE.finditer(text, start))


def lines_matching(text: str, start: str) -> list[int]:
    """The offsets of the lines that begin with this pattern, and of the first."""
    # A search for one character is twice as fast as one for either.
    end = r"[\r\n]" if "\r" in text else r"\n"
    return [0, *(match.end() for match in re.finditer(f"{end}(?={start})", text))]
