"""What the features keep about a section."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

from ....ir.syntax.blocks import BlockText, blocks_in
from ....ir.text.section import Section

V = TypeVar("V")


def per_section(compute: Callable[[Section], V]) -> Callable[[Section], V]:
    """Keep a result as long as its section lives. The result must not refer to the section."""
    results: WeakKeyDictionary[Section, V] = WeakKeyDictionary()

    @wraps(compute)
    def cached(section: Section) -> V:
        if section not in results:
            results[section] = compute(section)
        return results[section]

    return cached


@per_section
def blocks_of(section: Section) -> list[BlockText]:
    return blocks_in(section.lines, section.body_rows)


def block_index(section: Section, row: int) -> int | None:
    index = bisect_right(blocks_of(section), row, key=lambda block: block.rows.start) - 1
    return index if index >= 0 and row in section.body_rows else None
