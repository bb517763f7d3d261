"""The result of completion, in MIR and in LLVM IR."""

from typing import NamedTuple

from ...ranges import Range

MOST_ITEMS = 100


class Item(NamedTuple):
    label: str
    kind: str
    """opcode, register, block, object, global, condition, class or keyword."""
    detail: str = ""
    text: str = ""
    """What to insert, where that is not the label."""


class Completions(NamedTuple):
    items: list[Item]
    """The best first."""
    range: Range
    """The word that they replace."""
    typed: str
    incomplete: bool
