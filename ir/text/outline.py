"""Where the keys and the block scalar of one YAML document lie."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise

from ..model.yaml_text import block_scalar_depth, key_of, last_row_of_value

# These look like keys, but are statements that lost their indentation.
_STATEMENT = re.compile(r"\s*(?:successors:|liveins: *\$)")
_NO_CONTENT = re.compile(r"[\s\ufeff]*(?:#|$)|\ufeff?%(?:YAML|TAG) ")
_MARKER = re.compile(r"\ufeff?(?:---|\.\.\.|```)")
_LONGEST_KEY = 120
_LONGEST_FLOW = 2000


def indent_of(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def content_rows(lines: Sequence[str]) -> Iterator[int]:
    """Those that are neither blank nor comments."""
    return (row for row, line in enumerate(lines) if not _NO_CONTENT.match(line))


def block_scalar_row(lines: Iterable[str], start: int, depth: int) -> int | None:
    """The row of the `|` that the document (depth 0) or the key (depth 1) at `start` has for its value."""
    text, rows = "", islice(enumerate(lines), start, None)
    for row, line in islice(((row, line) for row, line in rows if not _NO_CONTENT.match(line)), 3):
        text += line[:_LONGEST_KEY].rstrip("\r\n") + "\n"
        if "|" in line or ">" in line:
            # At the start of a line, a `>` is a quotation's.
            return row if block_scalar_depth(text) == depth and line[0] != ">" else None
    return None


def _keys_among(lines: Sequence[str], rows: list[int]) -> list[tuple[str, int]]:
    found, end = [], -1
    for row in rows:
        line = lines[row]
        if row > end and (key := key_of(line[:_LONGEST_KEY])) and not _STATEMENT.match(line):
            found.append((key, row))
            # Inside brackets, indentation means nothing.
            if line.count("{") + line.count("[") > line.count("}") + line.count("]"):
                end = row + last_row_of_value("".join(lines[row : row + _LONGEST_FLOW]))
    return found


def top_level_keys(lines: Sequence[str]) -> list[tuple[str, range]]:
    """Each with its lines. Only a line at the document's margin can start one, so no other is looked at."""
    starts = _keys_among(lines, [row for row, line in enumerate(lines) if line[0] not in " \n#\t\r"])
    if not starts:
        first = next((lines[row] for row in content_rows(lines) if not _MARKER.match(lines[row])), "")
        if margin := indent_of(first):
            starts = _keys_among(lines, [row for row, line in enumerate(lines) if indent_of(line) == margin])
    end = len(lines)
    while end and not lines[end - 1].strip():
        end -= 1
    end = end - 1 if end and _MARKER.match(lines[end - 1]) else len(lines)
    return [(key, range(row, stop)) for (key, row), (_, stop) in pairwise([*starts, ("", end)])]
