"""What a memory operand says is accessed, for telling accesses apart."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from .memory import size_in_bytes

# As in `(load (s32) from %ir.p + 4, !tbaa !5)`.
_PLACE = re.compile(
    r" (?:from|into|on) "
    r'(?:(%(?:fixed-)?stack\.\d+)[-\w.$]*|((?:%ir\.|@)(?:[-\w.$]+|"[^"]*")|stack|jump-table))'
    r"( [+-] \d+)?(?=[,)]|$)"
)
_TBAA = re.compile(r"!tbaa (!\d+)")


class Pointee(NamedTuple):
    base: str
    """Such as `%ir.p`, `@g`, `%stack.2` without its name, or `stack`. Empty where nothing is named."""
    offset: int
    size: int | None
    tbaa: str = ""
    """The access tag, such as `!5`."""

    @property
    def is_frame(self) -> bool:
        return self.base == "stack" or self.base.startswith(("%stack.", "%fixed-stack."))


@lru_cache(50_000)
def pointee(memory_operand: str) -> Pointee:
    place, tag = _PLACE.search(memory_operand), _TBAA.search(memory_operand)
    base = (place[1] or place[2]) if place else ""
    offset = int(place[3].replace(" ", "")) if place and place[3] else 0
    return Pointee(base, offset, size_in_bytes(memory_operand), tag[1] if tag else "")
