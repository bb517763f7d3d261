"""Condition codes. A predicate is two operands: the code, and `$cpsr` or, for always, `$noreg`."""

from functools import cache

from ....ir.model.instr import MachineInstr
from ....ir.model.operand import NOREG, Operand, immediate, register
from ....ir.target import mcid
from ....ir.target.conditions import code_names

CPSR = "$cpsr"
NAMES = tuple(code_names("ARM").values())
AL = NAMES.index("al")
# The implications that LLVM knows of.
_IMPLIED_BY = {"hs": ("hi",), "ls": ("lo", "eq"), "ge": ("gt",), "le": ("lt",)}


def name(code: int) -> str:
    return NAMES[code] if 0 <= code <= AL else str(code)


@cache
def operand(code: int) -> Operand:
    return immediate(code, f"CC::{name(code)}")


ALWAYS = (operand(AL), register(NOREG))


def opposite(code: int) -> int:
    return code ^ 1


def subsumes(wide: int, narrow: int) -> bool:
    return wide in (narrow, AL) or name(narrow) in _IMPLIED_BY.get(name(wide), ())


def predicate_index(mi: MachineInstr) -> int | None:
    """Only a predicable opcode's predicate counts: others, such as t2MOVCCr, use theirs as data."""
    return mi.desc.predicate_index if mi.desc.flags & mcid.PREDICABLE else None


def code_of(mi: MachineInstr) -> int:
    desc = mi.desc
    index = desc.predicate_index
    return mi.operands[index].value if index is not None and desc.flags & mcid.PREDICABLE else AL
