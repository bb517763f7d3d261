"""An edit of a source file, as it is offered and as it is compiled.

A rewrite replaces one span with pieces, each either new text or a span of the old text. That keeps the user's
spelling, and tells where each location of the edited file came from. The offered text has its line breaks and
comments. The compiled text has the same tokens on as many lines as the original, so that `__LINE__` and the
locations of all other code stay as they were.
"""

from __future__ import annotations

import codecs
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

from ..model import Edit
from ..syntax.tree import SourceBytes, SourceTree

_LINE_END = re.compile(rb"\r\n?|\n")


class Copied(NamedTuple):
    """Byte offsets in the old text."""

    start: int
    end: int


class Layout(NamedTuple):
    """Text that is spelled differently where no line may be added."""

    offered: str
    compiled: str = " "


Piece = str | Copied | Layout


class Rewrite(NamedTuple):
    path: Path
    span: Copied
    pieces: tuple[Piece, ...]
    extent: Copied
    """The code whose form it may decide. Two rewrites whose extents meet are never compiled together."""

    def meets(self, other: Rewrite) -> bool:
        mine, theirs = self.extent, other.extent
        return self.path == other.path and mine.start < theirs.end and theirs.start < mine.end

    def spelled(self, data: bytes, is_offered: bool) -> Iterator[tuple[bytes, int | None]]:
        """Each piece's bytes, and where they stood in the old text."""
        for piece in self.pieces:
            if isinstance(piece, Copied):
                yield data[piece.start : piece.end], piece.start
            else:
                text = piece if isinstance(piece, str) else piece.offered if is_offered else piece.compiled
                yield text.encode(errors="surrogateescape"), None

    def lines_lost(self, data: bytes) -> int:
        """Negative if it repeats text that has a line end, and so cannot keep the line numbers."""
        kept = sum(len(_LINE_END.findall(text)) for text, _ in self.spelled(data, is_offered=False))
        return len(_LINE_END.findall(data, *self.span)) - kept

    def line_edits(self, source: SourceTree, remarks: Sequence[str] = ()) -> tuple[Edit, ...]:
        """Each remark becomes a comment on a line of its own, above the span."""
        first, last = (source.position(offset)[0] for offset in self.span)
        old = [source.line(number) for number in range(first, last + 1)]
        text = b"".join(text for text, _ in self.spelled(source.data, is_offered=True))
        before = source.data[source.offset(first) : self.span.start]
        new = _LINE_END.split(before + text + old[-1][self.span.end - source.offset(last) :])
        # The user's text in a remark must not open or close a comment.
        texts = (re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)", " ", remark) for remark in remarks)
        comments = [f"/* {text} */".encode(errors="surrogateescape") for text in texts]
        leading = source.node_at(first, 1)
        if re.search("comment|string", leading.type) and leading.start_byte < source.offset(first):
            # The line starts inside a comment or a string, so there is no room above it.
            new[0] = before + b" ".join([*comments, new[0][len(before) :]])
        elif comments:
            mark = codecs.BOM_UTF8 * old[0].startswith(codecs.BOM_UTF8)
            line = new[0].removeprefix(mark)
            indent = line[: len(line) - len(line.lstrip())]
            new[:1] = [*(indent + comment for comment in comments), line]
            new[0] = mark + new[0]
        return tuple(
            Edit(
                self.path, first + row, b"\n".join(lines).decode(errors="surrogateescape") if lines else None
            )
            for row, lines in enumerate(_dealt(old, new))
            if lines != [old[row]]
        )


def _dealt(old: Sequence[bytes], new: Sequence[bytes]) -> list[list[bytes]]:
    """The new lines that take each old line's place."""
    places: list[list[bytes]] = [[] for _ in old]
    for _, start, end, new_start, new_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        for index, line in enumerate(new[new_start:new_end]):
            places[max(min(start + index, end - 1), 0)].append(line)
    return places


class OldPlace(NamedTuple):
    """Where a place in an edited file came from."""

    line: int
    column: int
    rewrite: Rewrite | None
    """The one that it lies in."""
    is_new: bool
    """New text stands at the start of the span that it replaces."""


class EditedFile:
    """A file with some rewrites, which do not overlap, as it is compiled."""

    def __init__(self, source: SourceBytes, rewrites: Iterable[Rewrite]) -> None:
        self._source, data = source, source.data
        parts: list[tuple[bytes, int | None, Rewrite | None]] = []
        done = 0
        for rewrite in sorted(rewrites, key=lambda rewrite: rewrite.span):
            parts.append((data[done : rewrite.span.start], done, None))
            parts += ((*part, rewrite) for part in rewrite.spelled(data, is_offered=False))
            parts.append((b"\n" * rewrite.lines_lost(data), None, rewrite))
            done = rewrite.span.end
        self._parts = [part for part in (*parts, (data[done:], done, None)) if part[0]]
        self._starts = [0]
        for text, _, _ in self._parts[:-1]:
            self._starts.append(self._starts[-1] + len(text))
        self.text = SourceBytes(b"".join(text for text, _, _ in self._parts), source.language)

    def origin(self, line: int, column: int) -> OldPlace:
        offset = self.text.offset(line, column)
        index = bisect_right(self._starts, offset) - 1
        _, start, rewrite = self._parts[index]
        if start is None and rewrite:
            return OldPlace(*self._source.position(rewrite.span.start), rewrite, True)
        if not column:
            return OldPlace(line, 0, rewrite, False)
        return OldPlace(*self._source.position((start or 0) + offset - self._starts[index]), rewrite, False)
