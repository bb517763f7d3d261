"""LLVM predicates some instructions into a form that llc can compile but not read back. Edits need both."""

from ....ir.model.function import MachineFunction
from ....ir.model.instr import MachineInstr
from ....ir.model.operand import Kind
from ....ir.verifier.instruction import missing_implicit_operands


def mend_operands(function: MachineFunction) -> None:
    """Give each instruction that a pass has changed the operands that its opcode declares."""
    for block in function:
        block.instrs[:] = [mi if mi.text is not None else _mended(mi) for mi in block.instrs]


def _mended(mi: MachineInstr) -> MachineInstr:
    explicit = [op for op in mi.operands if not op.is_implicit]
    if any(op.kind is Kind.REGISTER_MASK for op in explicit[: len(mi.desc.operands)]):
        explicit.sort(key=lambda op: op.kind is Kind.REGISTER_MASK)
        mi = mi.with_operands((*explicit, *(op for op in mi.operands if op.is_implicit)))
    return mi.with_operands((*mi.operands, *missing_implicit_operands(mi)))
