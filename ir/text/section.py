"""One YAML document of a file, and what can be read from it without knowing the rest."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from .. import limits
from ..llvm.module import Module
from ..model.header import Header
from ..problem import Problem
from ..syntax.lines import read_lines
from ..syntax.parser import BLANK, Line, SyntaxTree, parse_line
from ..syntax.statements import Invalid
from .line_ends import count_lines, lines_from, split_lines
from .outline import block_scalar_row, indent_of, top_level_keys
from .pasted import paste_problem
from .run_lines import DIRECTIVE

_LONGEST_COMMENT = 100
# In a longer section, parsing the new lines alone beats keeping a tree up to date.
_MOST_LINES_IN_A_TREE = 5000


class Section:
    """The IR module, a machine function, or the comments between two."""

    is_dump = False
    banner = ""
    """For a function in one of llc's dumps: when it was printed."""

    def __init__(self, content: str | tuple[str, ...], previous: Section | None = None) -> None:
        """Text or lines. Either is made from the other when needed: most of a large dump never is split."""
        if isinstance(content, str):
            self.text, self.line_count = content, count_lines(content)
        else:
            self.lines, self.line_count = content, len(content)
        is_small = self.line_count <= _MOST_LINES_IN_A_TREE
        self.tree: SyntaxTree | None = (
            SyntaxTree(self.lines, previous.tree) if previous and is_small else None
        )
        """Only for a section that is being edited: a tree takes some 25 times the memory of its text."""
        self.continued: dict[int, int] = {}
        """Once the body is read: for a statement that a comment spreads over several rows, how many."""

    @cached_property
    def text(self) -> str:
        return "".join(self.lines)

    @cached_property
    def lines(self) -> tuple[str, ...]:
        lines = split_lines(self.text, self.line_count)
        # Many lines of a function repeat, and each is kept once.
        return tuple(map(dict[str, str]().setdefault, lines, lines))

    @cached_property
    def as_mir(self) -> Sequence[str]:
        """What the grammar gets in place of each line."""
        return self.lines

    @cached_property
    def module_row(self) -> int | None:
        """The row of the `|` that the IR follows."""
        return block_scalar_row(lines_from(self.text), 0, depth=0)

    @property
    def is_module(self) -> bool:
        return self.module_row is not None

    @property
    def is_function(self) -> bool:
        return bool(self.keys)

    @cached_property
    def module(self) -> Module:
        return Module(self.text)

    @cached_property
    def directives(self) -> list[tuple[int, str]]:
        """The lines that lit reads, with their rows."""
        text = self.text
        lines = self.lines if "RUN:" in text or "DEFINE:" in text or "END." in text else ()
        return [(row, line) for row, line in enumerate(lines) if ("N" in line and DIRECTIVE.search(line))]

    @cached_property
    def keys(self) -> list[tuple[str, range]]:
        """The top-level keys in order, each with its lines."""
        return [] if self.is_module or self.paste else self._keys

    @cached_property
    def _keys(self) -> list[tuple[str, range]]:
        return top_level_keys(self.lines)

    @property
    def margin(self) -> int:
        """The indentation of the keys."""
        return indent_of(self.lines[self.keys[0][1].start]) if self.keys else 0

    @cached_property
    def paste(self) -> Problem | None:
        """What was pasted along with the MIR, and keeps it from being read."""
        if self.is_module or self.is_dump:
            return None
        rows = dict(self._keys).get("body")
        if rows and self.lines[rows.start][0] != " ":
            return None
        return paste_problem(self.lines, has_keys=bool(rows) or "name" in dict(self._keys))

    @cached_property
    def excess(self) -> Problem | None:
        """The limit that the body goes past."""
        if self.is_module or (self.line_count <= limits.BLOCKS and len(self.text) <= limits.LINE_CHARACTERS):
            return None
        rows, lines = self.body_rows, self.as_mir if self.is_dump else self.lines
        if len(rows) > limits.BLOCKS:
            labels = [row for row in rows if lines[row].lstrip().startswith("bb.")]
            if len(labels) > limits.BLOCKS:
                return Problem(labels[0], 0, 0, "limit", limits.TOO_MANY_BLOCKS)
        if max(map(len, self.lines), default=0) > limits.LINE_CHARACTERS:
            for row in rows:
                if len(self.lines[row]) > limits.LINE_CHARACTERS:
                    return Problem(row, 0, 0, "limit", limits.LINE_TOO_LONG)
        return None

    @cached_property
    def header(self) -> Header:
        return Header(self.lines, {key: rows for key, rows in self.keys if key != "body"})

    @property
    def name(self) -> str:
        return self.header.text("name")

    @cached_property
    def body_rows(self) -> range:
        """The lines after `body: |`."""
        rows = next((rows for key, rows in self.keys if key == "body"), range(0))
        opener = block_scalar_row(self.lines, rows.start, depth=1) if rows else None
        return rows[1:] if opener is None else range(opener + 1, rows.stop)

    @cached_property
    def body(self) -> list[Line]:
        rows = self.body_rows
        if len(rows) > limits.BLOCKS and (excess := self.excess):
            refusal = Line((Invalid(excess.message, 0, 3),))
            return [refusal if row == excess.line else BLANK for row in rows]
        body = read_lines(self.as_mir, rows, self.tree)
        for index in [i for i, line in enumerate(body) if line[0] and type(line[0][0]) is Invalid]:
            self._join_comment(body, index)
        return body

    def _join_comment(self, body: list[Line], index: int) -> None:
        """A `/* */` may hold line ends. The statement then stands in its first row."""
        row, text = self.body_rows[index], ""
        for count, line in enumerate(self.as_mir[row : min(row + _LONGEST_COMMENT, self.body_rows.stop)], 1):
            text += f" {line.strip()}"
            if text.rfind("/*") <= text.rfind("*/") or len(text) > limits.LINE_CHARACTERS:
                joined = parse_line(text[1:]) if count > 1 and body[index].statements else BLANK
                if joined.statements and type(joined.statements[0]) is not Invalid:
                    body[index : index + count] = joined, *[BLANK] * (count - 1)
                    self.continued[row] = count
                return

    def parsed(self, row: int) -> Line | None:
        return self.body[row - self.body_rows.start] if row in self.body_rows else None
