"""A source file's text in the editor, against the saved text that the compiler read."""

from __future__ import annotations

from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import cached_property

from ....ir.text.document import Position, split_lines

# Matching takes quadratic time, so past this the changed stretch counts as all new.
_MOST_MATCHED_LINES = 2000


class SourceText:
    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def _ended(self) -> list[str]:
        return split_lines(self.text)

    @cached_property
    def lines(self) -> list[str]:
        return [line.rstrip("\r\n") for line in self._ended]

    def line(self, number: int) -> str:
        return self.lines[number] if 0 <= number < len(self.lines) else ""

    def _offset(self, position: Position) -> int:
        return sum(map(len, self._ended[: position.line])) + min(
            position.column, len(self.line(position.line))
        )

    def edit(self, start: Position, end: Position, text: str) -> SourceText:
        return SourceText(self.text[: self._offset(start)] + text + self.text[self._offset(end) :])


def _ascii(lines: list[str]) -> list[bytes]:
    """The editor may have decoded the rest otherwise."""
    return [line.encode("ascii", "ignore") for line in lines]


def _common(old: Sequence[object], new: Sequence[object]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(old), len(new)))


def changed_part(old: str, new: str) -> tuple[int, int, str]:
    """The columns of `old` between which it differs, and what `new` has there."""
    head = _common(old, new)
    tail = _common(old[head:][::-1], new[head:][::-1])
    return head, len(old) - tail, new[head : len(new) - tail]


class LineMap:
    """Where the saved lines stand now. One that was edited stands nowhere. Lines count from 0."""

    def __init__(self, saved: SourceText, current: SourceText) -> None:
        self.saved, self.current = saved, current
        old, new = _ascii(saved.lines), _ascii(current.lines)
        self.is_same = old == new
        head = _common(old, new)
        tail = _common(old[head:][::-1], new[head:][::-1])
        self._runs = [(0, 0, head), (len(old) - tail, len(new) - tail, tail)]
        old, new = old[head : len(old) - tail], new[head : len(new) - tail]
        if max(len(old), len(new)) <= _MOST_MATCHED_LINES:
            blocks = SequenceMatcher(None, old, new).get_matching_blocks()
            self._runs += [(head + a, head + b, size) for a, b, size in blocks]

    def to_current(self, line: int) -> int | None:
        return next((b + line - a for a, b, size in self._runs if a <= line < a + size), None)

    def to_saved(self, line: int) -> int | None:
        return next((a + line - b for a, b, size in self._runs if b <= line < b + size), None)
