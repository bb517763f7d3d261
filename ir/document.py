"""A MIR file as immutable sections, one for each YAML document. An edit replaces only those it touches."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

from .header import Header, key_of
from .module import Module
from .run_lines import RunLine, run_lines
from .syntax import Line, SyntaxTree

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_MARKER = re.compile(r"\ufeff?(---|\.\.\.)(?:\s|$)")
_MODULE_START = re.compile(r"\ufeff?---\s+\|")
# These look like keys, but are statements that lost their indentation.
_STATEMENT = re.compile(r"successors:|liveins: *\$")


class Position(NamedTuple):
    line: int
    column: int
    """In code points."""


def split_lines(text: str) -> list[str]:
    """Split at LF, CRLF and CR, as LSP does, keeping the line ends."""
    return _LINE.findall(text)


class Section:
    """One YAML document (the IR module or a machine function), or the comments between two."""

    banner = ""
    """For a function in one of llc's dumps: when it was printed."""

    def __init__(self, lines: tuple[str, ...], previous: Section | None = None) -> None:
        self.lines = lines
        self.tree: SyntaxTree = SyntaxTree(lines, previous.tree if previous else None)

    @property
    def is_module(self) -> bool:
        return bool(self.lines and _MODULE_START.match(self.lines[0]))

    @property
    def is_function(self) -> bool:
        return bool(self.keys)

    @cached_property
    def module(self) -> Module:
        return Module(self.lines)

    @cached_property
    def run_lines(self) -> list[RunLine]:
        return list(run_lines((row, line) for row, line in enumerate(self.lines) if "RUN:" in line))

    @cached_property
    def keys(self) -> list[tuple[str, range]]:
        """The top-level keys in order, each with its lines."""
        if self.is_module:
            return []
        starts = [
            (key, row)
            for row, line in enumerate(self.lines)
            if line[0] != " " and (key := key_of(line)) and not _STATEMENT.match(line)
        ]
        end = len(self.lines) - self.lines[-1].startswith("...") if self.lines else 0
        return [(key, range(row, stop)) for (key, row), (_, stop) in pairwise([*starts, ("", end)])]

    @cached_property
    def header(self) -> Header:
        return Header(self.lines, {key: rows for key, rows in self.keys if key != "body"})

    @property
    def name(self) -> str:
        return self.header.text("name")

    @cached_property
    def body_rows(self) -> range:
        """The lines after `body:`."""
        return next((rows[1:] for key, rows in self.keys if key == "body"), range(0))

    @cached_property
    def body(self) -> list[Line]:
        return self.tree.read(self.body_rows)

    def parsed(self, row: int) -> Line | None:
        return self.body[row - self.body_rows.start] if row in self.body_rows else None


def _split_sections(lines: Sequence[str]) -> list[tuple[str, ...]]:
    cuts = {0, len(lines)}
    for row, line in enumerate(lines):
        if line[0] in "-.\ufeff" and (marker := _MARKER.match(line)):
            cuts.add(row if marker[1] == "---" else row + 1)
    return [tuple(lines[start:stop]) for start, stop in pairwise(sorted(cuts))]


class Document:
    def __init__(self, sections: Sequence[Section]) -> None:
        self.sections = tuple(sections)
        *self.starts, self.line_count = 0, *accumulate(len(section.lines) for section in sections)

    @classmethod
    def parse(cls, text: str) -> Document:
        return cls([Section(lines) for lines in _split_sections(split_lines(text))])

    @property
    def text(self) -> str:
        return "".join(chain.from_iterable(section.lines for section in self.sections))

    @cached_property
    def module_section(self) -> Section | None:
        return next((section for section in self.sections if section.is_module), None)

    @cached_property
    def module(self) -> Module:
        return self.module_section.module if self.module_section else Module()

    @property
    def is_mir(self) -> bool:
        """Other languages use the extension too, Rust among them."""
        return any(s.is_module or "name" in s.header.spans or s.body_rows for s in self.sections)

    def functions(self) -> Iterator[Section]:
        return (section for section in self.sections if section.is_function)

    @cached_property
    def _start_of(self) -> dict[Section, int]:
        return dict(zip(self.sections, self.starts, strict=True))

    def start_of(self, section: Section) -> int:
        return self._start_of[section]

    def section_at(self, line: int) -> Section | None:
        return self.sections[self._index_at(line)] if 0 <= line < self.line_count else None

    def sections_in(self, first: int, last: int) -> Sequence[Section]:
        """Those that have a line from `first` to `last`."""
        return self.sections[self._index_at(first) : self._index_at(last) + 1]

    def _index_at(self, line: int) -> int:
        return max(bisect_right(self.starts, line) - 1, 0)

    def line(self, line: int) -> str:
        """A line without its line end; empty past the end of the file."""
        section = self.section_at(line)
        return section.lines[line - self.start_of(section)].rstrip("\r\n") if section else ""

    def edit(self, start: Position, end: Position, text: str) -> Document:
        """Replace a range. As in LSP, a position past the end of a line or of the file means that end."""
        # One more line on either side, since a line end or a marker may join or part there.
        first, last = self._index_at(start.line - 1), self._index_at(end.line + 1)
        old = self.sections[first : last + 1]
        base = self.starts[first] if old else 0
        lines = list(chain.from_iterable(section.lines for section in old))
        low, high = min(max(start.line - base - 1, 0), max(len(lines) - 1, 0)), end.line - base + 2
        window = lines[low:high]

        def offset(position: Position) -> int:
            row = position.line - base - low
            width = len(window[row].rstrip("\r\n")) if row < len(window) else 0
            return sum(map(len, window[:row])) + min(position.column, width)

        joined = "".join(window)
        lines[low:high] = split_lines(joined[: offset(start)] + text + joined[offset(end) :])
        return Document(
            [*self.sections[:first], *_reuse(old, _split_sections(lines)), *self.sections[last + 1 :]]
        )

    def replaced(self, text: str) -> Document:
        """The document with a new text, keeping the sections that are still in it."""
        return Document(_reuse(self.sections, _split_sections(split_lines(text))))


def _reuse(old: Sequence[Section], new: list[tuple[str, ...]]) -> list[Section]:
    """Keep unchanged sections, and let a changed one reparse from the one whose place it took."""
    unchanged = {section.lines: section for section in old}
    kept = [unchanged.pop(lines, None) for lines in new]
    replaced = iter(unchanged.values())
    return [section or Section(lines, next(replaced, None)) for section, lines in zip(kept, new, strict=True)]
