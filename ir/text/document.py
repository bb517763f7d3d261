"""A file as immutable sections: YAML documents, or dumps. An edit replaces only those that it touches."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate, chain, islice, pairwise
from typing import NamedTuple

from ..llvm.module import Module
from ..problem import Problem
from ..syntax.statements import Instruction
from ..target.infer import infer_triple
from .dump_reader import DumpSection, dump_starts, read_dump
from .line_ends import lines_from, lines_matching, split_lines
from .run_lines import RunLine, run_lines
from .section import Section

__all__ = ["Document", "Position", "make_section", "split_lines"]

_MARKER = re.compile(r"\ufeff?(---|\.\.\.)(?:\s|$)")
_BOUNDARY = r"---|\.\.\.|\ufeff|\*\*\* IR|[#;] \*\*\* IR|# Machine code"
_NO_MODULE = Module()
SAMPLED_FUNCTIONS = 8
"""The first so many tell the target of a file that names none."""


class Position(NamedTuple):
    line: int
    column: int
    """In code points."""


def _split_sections(text: str) -> list[str]:
    """YAML's markers count wherever they start a line, so no parser is needed to find the documents."""
    starts = lines_matching(text, _BOUNDARY)
    cuts = {0, len(text), *dump_starts(text, starts)}
    for start in starts:
        if marker := _MARKER.match(text, start):
            cuts.add(start if marker[1] == "---" else start + len(next(lines_from(text, start))))
    return [text[start:stop] for start, stop in pairwise(sorted(cuts))]


def make_section(content: str | tuple[str, ...], previous: Section | None = None) -> Section:
    text = content if isinstance(content, str) else "".join(content)
    if dump := read_dump(text):
        return dump
    section = Section(content, previous)
    section.text = text
    return section


def edited_lines(
    lines: list[str], base: int, start: Position, end: Position, text: str
) -> tuple[slice, list[str]]:
    """Which of the lines an edit replaces, and with what. The first is line `base` of the file."""
    low, high = min(max(start.line - base - 1, 0), max(len(lines) - 1, 0)), end.line - base + 2
    window = lines[low:high]

    def offset(position: Position) -> int:
        row = position.line - base - low
        width = len(window[row].rstrip("\r\n")) if row < len(window) else 0
        return sum(map(len, window[:row])) + min(position.column, width)

    joined = "".join(window)
    return slice(low, high), split_lines(joined[: offset(start)] + text + joined[offset(end) :])


class Document:
    is_ir = False
    """Whether it is a `.ll` file."""

    def __init__(self, sections: Sequence[Section]) -> None:
        self.sections = tuple(sections)
        *self.starts, self.line_count = 0, *accumulate(section.line_count for section in sections)

    @classmethod
    def parse(cls, text: str) -> Document:
        return cls(list(map(make_section, _split_sections(text))))

    @property
    def text(self) -> str:
        return "".join([section.text for section in self.sections])

    @cached_property
    def module_section(self) -> Section | None:
        """Of several dumps of the module, the last: that is the one that code was generated from."""
        sections = reversed(self.sections) if self.is_dump else self.sections
        return next((section for section in sections if section.is_module), None)

    @cached_property
    def module(self) -> Module:
        return self.module_section.module if self.module_section else _NO_MODULE

    @cached_property
    def run_lines(self) -> list[RunLine]:
        """A dump is no test, whatever its log quotes."""
        sections = () if self.is_dump else zip(self.sections, self.starts, strict=True)
        return list(run_lines((start + row, line) for s, start in sections for row, line in s.directives))

    def is_printed(self, function: Section) -> bool:
        """Whether llc wrote it. Under `-simplify-mir`, only the module tells."""
        module = self.module_section
        has_id = module and "; ModuleID = " in module.text[:40]
        return function.is_dump or bool(has_id) or "exposesReturnsTwice" in function.header.spans

    @cached_property
    def inferred_triple(self) -> str:
        """For a file that names no target."""
        lines = (line for section in islice(self.functions(), SAMPLED_FUNCTIONS) for line in section.body)
        instrs = {s.text: s for line in lines for s in line.statements if type(s) is Instruction}.values()
        registers = {op.reg for instr in instrs for op in instr.operands if op.is_physical}
        return infer_triple(frozenset(instr.opcode for instr in instrs), frozenset(registers))

    @property
    def is_mir(self) -> bool:
        """Other languages use the extension too, Rust among them."""
        return any(
            s.is_module or s.is_dump or s.paste or "name" in s.header.spans or s.body_rows
            for s in self.sections
        )

    @property
    def refusal(self) -> Problem | None:
        """Why no command can do its work on the whole file. The line counts from the file's start."""
        for section, start in zip(self.sections, self.starts, strict=True):
            # The log around a dump may hold anything.
            if problem := section.excess or (None if self.is_dump else section.paste):
                return problem._replace(line=start + problem.line)
        return None

    @cached_property
    def is_dump(self) -> bool:
        return any(section.is_dump for section in self.sections)

    @cached_property
    def dumps_of(self) -> dict[str, list[DumpSection]]:
        """Each function's, in order."""
        dumps: dict[str, list[DumpSection]] = {}
        for section in self.sections:
            if isinstance(section, DumpSection):
                dumps.setdefault(section.name, []).append(section)
        return dumps

    @cached_property
    def dump_places(self) -> dict[DumpSection, int]:
        """Each dump's, among those of its function."""
        return {dump: place for dumps in self.dumps_of.values() for place, dump in enumerate(dumps)}

    @cached_property
    def first_named(self) -> dict[str, Section]:
        """The first function of each name."""
        return {section.name: section for section in reversed(list(self.functions()))}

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
        if not 0 <= line < self.line_count:
            return ""
        index = bisect_right(self.starts, line) - 1
        return self.sections[index].lines[line - self.starts[index]].rstrip("\r\n")

    def edit(self, start: Position, end: Position, text: str) -> Document:
        """Replace a range. As in LSP, a position past the end of a line or of the file means that end."""
        # One more line on either side, since a line end or a marker may join or part there.
        first, last = self._index_at(start.line - 1), self._index_at(end.line + 1)
        old = self.sections[first : last + 1]
        base = self.starts[first] if old else 0
        lines = list(chain.from_iterable(section.lines for section in old))
        place, new = edited_lines(lines, base, start, end, text)
        window, lines[place] = lines[place], new
        is_inside = (
            len(old) == 1
            and place.start > 0
            and not any(line[0] in "-.#*;\ufeff" for line in (*window, *new))
        )
        if is_inside:
            middle = old if new == window else [make_section(tuple(lines), old[0])]
        else:
            middle = _reuse(old, _split_sections("".join(lines)))
        return Document([*self.sections[:first], *middle, *self.sections[last + 1 :]])

    def replaced(self, text: str) -> Document:
        """The document with a new text, keeping the sections that are still in it."""
        return Document(_reuse(self.sections, _split_sections(text)))


def _reuse(old: Sequence[Section], texts: list[str]) -> list[Section]:
    """Keep unchanged sections, and let a changed one reparse from the one whose place it took."""
    unchanged = {section.text: section for section in old}
    kept = [unchanged.pop(text, None) for text in texts]
    replaced = iter(unchanged.values())
    return [
        section or make_section(text, next(replaced, None)) for section, text in zip(kept, texts, strict=True)
    ]
