"""Machine operands: immutable, position-free, and shared between instructions."""

from __future__ import annotations

import re
from collections.abc import Hashable
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from ..target.registers import RegisterInfo


class Kind(IntEnum):
    """Numbered as LLVM's MachineOperandType, because tail merging hashes the number."""

    REGISTER = 0
    IMMEDIATE = 1
    C_IMMEDIATE = 2
    FP_IMMEDIATE = 3
    BLOCK = 4
    FRAME_INDEX = 5
    CONSTANT_POOL_INDEX = 6
    TARGET_INDEX = 7
    JUMP_TABLE_INDEX = 8
    EXTERNAL_SYMBOL = 9
    GLOBAL_ADDRESS = 10
    BLOCK_ADDRESS = 11
    REGISTER_MASK = 12
    REGISTER_LIVE_OUT = 13
    METADATA = 14
    MC_SYMBOL = 15
    CFI_INDEX = 16
    INTRINSIC_ID = 17
    PREDICATE = 18
    SHUFFLE_MASK = 19
    DBG_INSTR_REF = 20
    LANE_MASK = 21


NOREG = "$noreg"
_KNOWN_BY_VALUE = Kind.IMMEDIATE, Kind.BLOCK

DEF = 1
IMPLICIT = 2
INTERNAL = 4
DEAD = 8
KILL = 16
UNDEF = 32
EARLY_CLOBBER = 64
RENAMABLE = 128
DEBUG_USE = 256

# In the order in which llc prints them.
_STATE_KEYWORDS = {
    "internal": INTERNAL,
    "dead": DEAD,
    "killed": KILL,
    "undef": UNDEF,
    "early-clobber": EARLY_CLOBBER,
    "renamable": RENAMABLE,
    "debug-use": DEBUG_USE,
}
REGISTER_FLAGS = {"implicit": IMPLICIT, "implicit-def": IMPLICIT | DEF, "def": DEF, **_STATE_KEYWORDS}


class Operand(NamedTuple):
    kind: Kind
    text: str = ""
    """The spelling without target flags. For a register, what follows its name and sub-register."""
    reg: str = ""
    """`$r0`, `%5` or `$noreg`. Empty for other kinds."""
    flags: int = 0
    value: int = 0
    """The immediate, the block's id, the index, or a symbol's offset."""
    subreg: str = ""
    target_flags: str = ""

    @property
    def is_def(self) -> bool:
        return bool(self.flags & DEF)

    @property
    def is_implicit(self) -> bool:
        return bool(self.flags & IMPLICIT)

    @property
    def is_physical(self) -> bool:
        return self.reg[:1] == "$" and self.reg != NOREG

    @property
    def is_virtual(self) -> bool:
        return self.reg[:1] == "%"

    @property
    def reads_reg(self) -> bool:
        """A sub-register definition reads the lanes that it leaves alone."""
        if not self.reg or self.flags & (UNDEF | INTERNAL):
            return False
        return not self.flags & DEF or bool(self.subreg)

    def identity(self) -> Hashable:
        """Equal for operands that MachineOperand::isIdenticalTo holds equal."""
        if self.reg:
            return self.reg, self.flags & DEF, self.subreg
        if self.kind in _KNOWN_BY_VALUE and not self.text.startswith("%subreg"):
            return self.kind, self.value, self.target_flags
        return self.text.replace(" ", ""), self.target_flags

    def with_flag(self, flag: int, on: bool = True) -> Operand:
        flags = self.flags | flag if on else self.flags & ~flag
        # Passes do this for most operands that they touch, and `_replace` is slow.
        return self if flags == self.flags else tuple.__new__(Operand, (*self[:3], flags, *self[4:]))

    def with_reg(self, reg: str) -> Operand:
        """As MachineOperand::setReg, which forgets that the old register was renamable."""
        return self if reg == self.reg else self._replace(reg=reg, flags=self.flags & ~RENAMABLE)

    def spell(self, before_equals: bool = False) -> str:
        prefix = f"{self.target_flags} " if self.target_flags else ""
        if not self.reg:
            return prefix + self.text
        words = [word for word, flag in _STATE_KEYWORDS.items() if self.flags & flag]
        if self.flags & IMPLICIT:
            words.insert(0, "implicit-def" if self.flags & DEF else "implicit")
        elif self.flags & DEF and not before_equals:
            words.insert(0, "def")
        subreg = f".{self.subreg}" if self.subreg else ""
        return prefix + " ".join([*words, self.reg + subreg + self.text])


class LiveIn(NamedTuple):
    reg: str
    lanes: int | None = None
    """The lane mask, where only part of the register is live."""


def register(reg: str, flags: int = 0) -> Operand:
    return Operand(Kind.REGISTER, "", reg, flags)


def immediate(value: int, comment: str = "") -> Operand:
    return Operand(Kind.IMMEDIATE, f"{value} /* {comment} */" if comment else str(value), value=value)


@lru_cache(10_000)
def block_ref(block_id: int) -> Operand:
    return Operand(Kind.BLOCK, f"%bb.{block_id}", value=block_id)


def preserved_by(mask: Operand, registers: RegisterInfo) -> frozenset[str]:
    named = registers.preserved(mask.text)
    return frozenset(re.findall(r"\$\w+", mask.text)) if named is None else named
