"""LLVM leaves some code in a form that llc can compile, but that reads back badly. Edits need both."""

from collections.abc import Iterable

from ....ir.model import probability
from ....ir.model.function import Block, MachineFunction
from ....ir.model.instr import MachineInstr
from ....ir.model.operand import Kind
from ...edit.edges import Edges


def mend_operands(blocks: Iterable[Block]) -> None:
    """Give each instruction that a pass has changed the operands that its opcode declares."""
    for block in blocks:
        block.instrs[:] = [mi if mi.text is not None else _mended(mi) for mi in block.instrs]


def mend_edges(function: MachineFunction) -> None:
    """List each successor once, with probabilities that add up to 100% but for rounding."""
    for block in function:
        values = probability.resolve(block.probs)
        is_repeated = len(set(block.succs)) < len(block.succs)
        if is_repeated or (values and abs(sum(values) - probability.ONE) > len(values)):
            edges = Edges()
            for succ, value in zip(block.succs, values, strict=True):
                edges = edges.gaining(succ, value)
            edges.normalized().install(block)


def _mended(mi: MachineInstr) -> MachineInstr:
    from ....ir.verifier.instruction import missing_implicit_operands

    explicit = [op for op in mi.operands if not op.is_implicit]
    if any(op.kind is Kind.REGISTER_MASK for op in explicit[: len(mi.desc.operands)]):
        explicit.sort(key=lambda op: op.kind is Kind.REGISTER_MASK)
        mi = mi.with_operands((*explicit, *(op for op in mi.operands if op.is_implicit)))
    return mi.with_operands((*mi.operands, *missing_implicit_operands(mi)))
