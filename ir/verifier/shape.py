"""Whether an instruction has the operands that its opcode needs. Passes rely on this."""

from collections.abc import Iterator
from typing import NamedTuple

from ..instr import INLINE_ASM, MachineInstr
from ..operand import Kind, Operand
from ..target import mcid
from ..target.backend import Backend
from ..target.instrs import OPERAND_REGISTER, OperandInfo


class Flaw(NamedTuple):
    token: str
    code: str
    message: str


def _token(operand: Operand) -> str:
    return operand.reg or operand.text.partition(" /*")[0]


def _expected(operand: Operand, info: OperandInfo) -> str | None:
    """What should stand where the operand does, if it does not fit."""
    if info.type == OPERAND_REGISTER and operand.kind not in (Kind.REGISTER, Kind.FRAME_INDEX):
        return "a register"
    if info.is_predicate and not info.reg_class and operand.kind is Kind.BLOCK:
        return "a predicate"
    return None


def shape_flaws(mi: MachineInstr, backend: Backend) -> Iterator[Flaw]:
    registers = backend.registers
    for operand in mi.operands:
        if operand.is_physical and operand.reg not in registers.numbers:
            yield Flaw(operand.reg, "unknown-register", f"unknown {backend.name} register '{operand.reg}'")
        elif operand.kind is Kind.REGISTER_MASK and "(" not in operand.text:
            if registers.preserved(operand.text) is None:
                yield Flaw(operand.text, "unknown-register-mask", f"unknown register mask '{operand.text}'")
    needed = 2 if mi.has(INLINE_ASM) else len(mi.desc.operands)
    explicit = [operand for operand in mi.operands if not operand.is_implicit]
    # A variadic opcode's last operand stands for the list, which implicit operands may fill.
    if len(mi.operands) < needed or len(explicit) < needed - mi.has(mcid.VARIADIC):
        message = f"too few operands: {mi.opcode} takes {needed}, but has {len(explicit)}"
        yield Flaw(mi.opcode, "operand-count", message)
        return
    for index, (operand, info) in enumerate(zip(explicit, mi.desc.operands, strict=False)):
        if expected := _expected(operand, info):
            yield Flaw(_token(operand), "operand-kind", f"operand {index} of {mi.opcode} must be {expected}")
