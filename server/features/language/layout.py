"""Where a function's blocks and bundles lie and how the blocks connect, read off the text."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import wraps
from itertools import pairwise
from typing import NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from ....ir.target import mcid
from ....ir.target.backend import Backend
from ....ir.text.section import Section
from .lexer import T, Token
from .lines import shape_of

V = TypeVar("V")

PHIS = ("PHI", "G_PHI")
_LABEL = re.compile(r"[ +]?(?:\d+B)?\s*(bb\.([0-9]+)[^\s(:;]*)")
_SUCCESSORS = re.compile(r"successors *:([^;]*)")
_BLOCK_ID = re.compile(r"%bb\.([0-9]+)")


def per_section(compute: Callable[[Section], V]) -> Callable[[Section], V]:
    """Keep a result as long as its section lives. The result must not refer to the section."""
    results: WeakKeyDictionary[Section, V] = WeakKeyDictionary()

    @wraps(compute)
    def cached(section: Section) -> V:
        if section not in results:
            results[section] = compute(section)
        return results[section]

    return cached


def canonical(number: str) -> str:
    """Ids stay text, since they may be of any length. llc reads `007` as 7."""
    return number.lstrip("0") or "0"


class BlockText(NamedTuple):
    id: str
    label: Token
    rows: range
    """From its label to the next."""


@per_section
def blocks_of(section: Section) -> list[BlockText]:
    lines, rows = section.lines, section.body_rows
    labels = [(row, match) for row in rows if "bb." in lines[row] and (match := _LABEL.match(lines[row]))]
    bounds = pairwise([*(row for row, _ in labels), rows.stop])
    return [
        BlockText(canonical(match[2]), Token(T.LABEL, *match.span(1), match[1]), range(*bound))
        for (_, match), bound in zip(labels, bounds, strict=True)
    ]


def block_index(section: Section, row: int) -> int | None:
    index = bisect_right(blocks_of(section), row, key=lambda block: block.rows.start) - 1
    return index if index >= 0 and row in section.body_rows else None


def bundles(lines: Sequence[str], rows: range) -> Iterator[range]:
    """The rows in runs that execute as one: a bundle with its braces, or else a single row."""
    start = None
    for row in rows:
        line = lines[row]
        braces = [t.text for t in shape_of(line).tokens] if "{" in line or "}" in line else []
        if start is None and "{" in braces:
            start = row
        if start is None:
            yield range(row, row + 1)
        elif braces.count("}") > braces.count("!{"):
            yield range(start, row + 1)
            start = None
    if start is not None:
        yield range(start, rows.stop)


def successors(section: Section, backend: Backend | None) -> list[list[int]]:
    """For each block, as indices into `blocks_of`. Where the text lists none, those that llc infers."""
    blocks = blocks_of(section)
    index_of = {block.id: index for index, block in enumerate(blocks)}
    result = []
    for index, block in enumerate(blocks):
        lines = section.lines[block.rows.start : block.rows.stop]
        lists = [m[1] for line in lines if "successors" in line and (m := _listed(line))]
        ids, falls = (_BLOCK_ID.findall(" ".join(lists)), False) if lists else _implied(lines, backend)
        found = [index_of[id_] for id_ in map(canonical, ids) if id_ in index_of]
        result.append(found + [index + 1] * (falls and index + 1 < len(blocks)))
    return result


def _listed(line: str) -> re.Match[str] | None:
    return None if line[0] == "-" else _SUCCESSORS.search(line.partition(";")[0].partition("#")[0])


def _implied(lines: Sequence[str], backend: Backend | None) -> tuple[list[str], bool]:
    """The blocks that the instructions name, and whether the last falls through."""
    naming = (i for line in lines if "%bb." in line for i in shape_of(line).instrs if i.name not in PHIS)
    tokens = (token for instr in naming for slot in instr.operands for token in slot.tokens)
    ids = [match[1] for token in tokens if (match := _BLOCK_ID.match(token.text))]
    for run in reversed(list(bundles(lines, range(len(lines))))):
        names = [i.name for row in run for i in shape_of(lines[row]).instrs if not i.name.startswith("DBG_")]
        if names:
            descs = map(backend.instr, names) if backend else ()
            return ids, not any(desc and desc.flags & mcid.BARRIER for desc in descs)
    return ids, True
