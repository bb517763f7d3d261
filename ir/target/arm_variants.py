"""Latencies of ARM opcodes whose scheduling class is a variant.

LLVM resolves a variant with compiled tests on the operands, which no table exposes. `TRAITS`
lists all that those tests look at. The generator runs the real resolver on every combination,
and stores for each opcode the traits that matter and the latency for each of their values.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from . import mcid
from .instrs import InstrDesc
from .sched import SchedModel
from .variants import answering_model

ALWAYS = 14  # the condition code AL
MAX_OPERANDS = 40  # no rule tells longer lists apart
MAX_WORDS = 16

# The shift field of an operand.
LSL = 2
LSR = 3


class Instance(NamedTuple):
    """An instruction, as far as the resolver sees it."""

    desc: InstrDesc
    operands: tuple[str | int | None, ...]  # a register, an immediate, or anything else
    sets_flags: bool  # it has a definition of $cpsr that is not dead
    words: int  # covered by its memory operands, at most MAX_WORDS; -1 if a size is unknown

    def operand(self, index: int) -> str | int | None:
        return self.operands[index] if index < len(self.operands) else None

    def imm(self, index: int) -> int:
        value = self.operand(index)
        return value if isinstance(value, int) else 0


class RegisterOffset(NamedTuple):
    """The immediate of addressing mode 2: `[rn, ±rm, shift #amount]`."""

    subtract: bool
    shift: int
    amount: int

    @classmethod
    def decode(cls, imm: int) -> "RegisterOffset":
        return cls(bool(imm >> 12 & 1), imm >> 13 & 7, imm & 0xFFF)


def _predicated(mi: Instance) -> bool:
    index = mi.desc.predicate_index
    return bool(mi.desc.flags & mcid.PREDICABLE) and index is not None and mi.imm(index) != ALWAYS


def _fast_shift(mi: Instance) -> bool:
    """Swift's cheap shifts. It reads operand 3, whatever that means to the opcode."""
    shift = (mi.imm(3) & 7, mi.imm(3) >> 3)
    return len(mi.operands) < 4 or shift in ((LSL, 1), (LSL, 2), (LSR, 1))


def _no_register(index: int, mi: Instance) -> bool:
    return mi.operand(index) == "$noreg"


def _mode2_subtracts(index: int, mi: Instance) -> bool:
    return RegisterOffset.decode(mi.imm(index)).subtract


def _mode2_scales(index: int, mi: Instance) -> bool:
    return RegisterOffset.decode(mi.imm(index)).shift != 0


def _mode2_indexes_words(index: int, mi: Instance) -> bool:
    return RegisterOffset.decode(mi.imm(index)) == (False, LSL, 2)


def _mode3_subtracts(index: int, mi: Instance) -> bool:
    return bool(mi.imm(index) >> 8 & 1)


ADDRESS_OPERANDS = (2, 3, 4, 5)
ADDRESS_TESTS = (
    _no_register,
    _mode2_subtracts,
    _mode2_scales,
    _mode2_indexes_words,
    _mode3_subtracts,
)

TRAITS: dict[str, Callable[[Instance], int]] = {
    "operands": lambda mi: min(len(mi.operands), MAX_OPERANDS),
    "words": lambda mi: mi.words,
    **{
        f"{test.__name__.lstrip('_')}.{index}": partial(test, index)
        for index in ADDRESS_OPERANDS
        for test in ADDRESS_TESTS
    },
    "fast_shift": _fast_shift,
    "base_in_list": lambda mi: mi.operand(0) in mi.operands[1:],
    "writes_pc": lambda mi: mi.operand(0) == "$pc",
    "sets_flags": lambda mi: mi.sets_flags,
    "predicated": _predicated,
}


def variant_latency(mi: Instance, model: SchedModel) -> tuple[int, bool]:
    """The cycles, and whether they are exact.

    They are not where the traits were never probed: for a malformed instruction, or an access
    of unknown size where the words are counted, on which LLVM aborts.
    """
    source, holds = answering_model(model, mi.desc.name) or (model, False)
    if (rule := source.variant_rule(mi.desc.name)) is None:
        return 1, False
    traits, cases = rule
    found = cases.get(",".join(str(int(TRAITS[name](mi))) for name in traits))
    possible = found or sorted({cycles for case in cases.values() for cycles in case})
    return possible[0], holds and len(possible) == 1
