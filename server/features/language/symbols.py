"""The things that a file names, and the places where it does."""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple


class Space(Enum):
    """A name space, with the prefix that MIR gives its names."""

    BLOCK = "%bb."
    VIRTUAL = "%"
    PHYSICAL = "$"
    STACK = "%stack."
    FIXED_STACK = "%fixed-stack."
    CONSTANT = "%const."
    JUMP_TABLE = "%jump-table."
    GLOBAL = "@"
    IR_LOCAL = "%ir."
    IR_TYPE = "type %"
    METADATA = "!"
    ATTRIBUTES = "#"


class Role(Enum):
    USE = auto()
    DEFINITION = auto()
    DECLARATION = auto()
    """An entry of `registers:`, or the IR behind a machine function."""
    SUFFIX = auto()
    """The IR name at the end of `%bb.1.then` or `%stack.0.x`."""


class Symbol(NamedTuple):
    space: Space
    name: str
    owner: str = ""
    """The function of an IR value or block."""

    def __str__(self) -> str:
        return self.space.value + self.name

    def spelled(self, in_ir: bool) -> str:
        """The symbol as it is written: an IR value is `%x` in IR, and `%ir.x` in MIR."""
        is_plain = self.space is Space.IR_TYPE or (in_ir and self.space is Space.IR_LOCAL)
        return f"%{self.name}" if is_plain else str(self)

    @property
    def is_numbered(self) -> bool:
        return is_number(self.name)


class Mention(NamedTuple):
    symbol: Symbol
    start: int
    name_start: int
    """After the prefix. A rename replaces the columns from here."""
    end: int
    role: Role = Role.USE


def is_number(name: str) -> bool:
    return name.isascii() and name.isdecimal()
