"""What following values must know of single machine instructions, beyond what LLVM's tables say."""

from __future__ import annotations

import re

from ....ir.llvm.names import name_of
from ....ir.model.instr import MachineInstr
from ....ir.model.operand import DEF, IMPLICIT, Kind
from ....ir.target import mcid

_SYMBOLS = (Kind.GLOBAL_ADDRESS, Kind.EXTERNAL_SYMBOL)
# What the compiler calls to copy or fill memory, or to keep a frame. None jumps on the data.
QUIET_ROUTINE = re.compile(
    r"(?:__aeabi_|__hexagon_)?(?:mem(?:cpy|move|set|clr)|_*bzero)|__stack_chk|__riscv_(?:save|restore)|__(?:save|restore)_r"
)
SEVERAL_REGISTERS = re.compile(r"(?:t2?|V)?(?:LD|ST)(?:N?P|RD|M)")
_X87 = re.compile(r"\$(?:st\d|fp[cs]w)")
FROM_TABLES = re.compile(r"from (?:got|jump-table|call-entry)|`")
# WebAssembly's instructions read and write these only to keep their order.
ORDERING = ("$value_stack", "$arguments")
FROM_CONSTANTS = re.compile(r"from (?:constant-pool|got|jump-table|call-entry|%const\.)")


def is_load(access: str) -> bool:
    """Whether a memory operand reads. That of an atomic update says both `load` and `store`."""
    return "load" in access[1:].partition(" (")[0].split()


def split_pointer(pointer: str) -> tuple[str, int]:
    base, _, offset = pointer.replace(" - ", " + -").partition(" + ")
    return base, int(offset or 0)


def loads(mi: MachineInstr) -> bool:
    """Whether it reads memory. MSP430's tables lack `mayLoad`, and PowerPC's set it on `MTCTR`."""
    return (mi.has(mcid.MAY_LOAD) and not mi.opcode.startswith("MTCTR")) or any(map(is_load, mi.memory))


def is_zeroing(mi: MachineInstr) -> bool:
    """`eor r1, r1`, where the back end does not mark the operands as undefined."""
    read = [op.reg for op in mi.operands if not op.flags & (DEF | IMPLICIT)]
    return mi.opcode.startswith(("EOR", "XOR")) and len(read) == 2 and read[0] == read[1] != ""


def is_x87(mi: MachineInstr) -> bool:
    return not mi.is_call and any(_X87.fullmatch(op.reg) for op in mi.operands)


def symbol_called(mi: MachineInstr) -> str:
    names = (op.text.partition(" + ")[0] for op in mi.operands if op.kind in _SYMBOLS)
    return next((name_of(name[1:]) for name in names), "")


def runtime_routine(mi: MachineInstr) -> str:
    """The function that a call names, if the back end made the call and the function may jump on its data."""
    is_invented = any(op.kind is Kind.EXTERNAL_SYMBOL for op in mi.operands)
    return name if is_invented and not QUIET_ROUTINE.match(name := symbol_called(mi)) else ""
