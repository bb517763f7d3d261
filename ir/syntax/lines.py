"""What each line of a body says, cached by its text."""

from collections.abc import Sequence

from .. import limits
from ..caches import forgettable
from .parser import BLANK, Line, SyntaxTree, parse_line
from .phrases import assemble
from .statements import Invalid

_MAX_CACHED_LINES = 200_000
_lines: dict[str, Line] = forgettable({})


def read_lines(lines: Sequence[str], rows: range, tree: SyntaxTree | None) -> list[Line]:
    """Only the lines that no file has shown before are parsed: by their phrases, else by `tree`."""
    if len(_lines) > _MAX_CACHED_LINES:
        _lines.clear()
    texts = lines[rows.start : rows.stop]
    return [_lines.get(text) or _new_line(text, row, tree) for row, text in enumerate(texts, rows.start)]


def _new_line(written: str, row: int, tree: SyntaxTree | None) -> Line:
    text = written.strip()
    if not text or text[0] in ";#":
        line = BLANK
    elif len(written) > limits.LINE_CHARACTERS:
        return Line((Invalid(limits.LINE_TOO_LONG, 0, 1),))
    else:
        statement = assemble(text) or (tree and tree.statement_at(row))
        line = Line((statement,)) if statement else parse_line(text)
    _lines[written] = line
    return line
