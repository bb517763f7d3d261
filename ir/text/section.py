"""One YAML document of a file, and what can be read from it without knowing the rest."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

from .. import limits
from ..llvm.module import Module
from ..model.header import Header, key_of
from ..steps import LINES_A_STEP, Resumable, Steps
from ..syntax.lines import read_lines
from ..syntax.parser import BLANK, Line, SyntaxTree
from ..syntax.statements import Invalid
from .run_lines import DIRECTIVE

_MODULE_START = re.compile(r"\ufeff?---\s+\|")
# These look like keys, but are statements that lost their indentation.
_STATEMENT = re.compile(r"successors:|liveins: *\$")


class Section:
    """The IR module, a machine function, or the comments between two."""

    is_dump = False

    def __init__(self, lines: tuple[str, ...], previous: Section | None = None) -> None:
        self.lines = lines
        self.tree: SyntaxTree | None = SyntaxTree(lines, previous.tree) if previous else None
        """Only for a section that is being edited: a tree takes some 25 times the memory of its text."""
        self._body: Resumable[list[Line]] = Resumable()

    @cached_property
    def as_mir(self) -> Sequence[str]:
        """What the grammar gets in place of each line."""
        return self.lines

    @property
    def banner(self) -> str:
        """For a function in one of llc's dumps: when it was printed."""
        return ""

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
    def directives(self) -> list[tuple[int, str]]:
        """The lines that lit reads, with their rows."""
        text = "".join(self.lines)
        lines = self.lines if "RUN:" in text or "DEFINE:" in text or "END." in text else ()
        return [(row, line) for row, line in enumerate(lines) if ("N" in line and DIRECTIVE.search(line))]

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
        return self._body.get(self._read_body)

    def read_gradually(self) -> Steps[list[Line]]:
        return self._body.advance(self._read_body)

    def _read_body(self) -> Steps[list[Line]]:
        rows = self.body_rows
        if len(rows) > limits.BLOCKS:
            labels = [row for row in rows if self.lines[row].lstrip().startswith("bb.")]
            if len(labels) > limits.BLOCKS:
                refusal = Line((Invalid(limits.TOO_MANY_BLOCKS, 0, 3),))
                return [refusal if row == labels[0] else BLANK for row in rows]
        body: list[Line] = []
        for start in range(0, len(rows), LINES_A_STEP):
            body += read_lines(self.as_mir, rows[start : start + LINES_A_STEP], self.tree)
            yield
        return body

    def parsed(self, row: int) -> Line | None:
        return self.body[row - self.body_rows.start] if row in self.body_rows else None
