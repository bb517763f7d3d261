"""`riscv-expand-pseudo`, as far as it expands selects: each becomes a branch over one instruction."""

from ....ir.model.instr import MachineInstr
from ....ir.model.operand import DEF, immediate, register
from ...hooks.expansion import Ladder
from ...hooks.target import TargetHooks
from ...transforms.expansion import SelectExpansion
from .opcodes import CONDITIONAL_MOVES, TESTS, ZERO, branch_on, code_of

_OPERATION = 5


class ExpandPseudos(SelectExpansion):
    name = debug_type = "riscv-expand-pseudo"
    title = "RISC-V pseudo instruction expansion pass"
    before_allocation = False


def short_ladder(pseudo: MachineInstr, hooks: TargetHooks) -> Ladder:
    """As RISCVExpandPseudo::expandCCOp. The result's register already holds the value for `false`."""
    result, location = register(pseudo.operands[0].reg, DEF), pseudo.debug_location
    inputs = pseudo.operands[_OPERATION : len(pseudo.desc.operands)]
    if pseudo.opcode not in CONDITIONAL_MOVES:
        operation = hooks.build(pseudo.opcode.removeprefix("PseudoCC"), (result, *inputs), location)
    elif move := _vendor_move(pseudo, hooks):
        return Ladder([pseudo], [], prelude=[move])
    else:
        operation = hooks.build("ADDI", (result, *inputs, immediate(0)), location)
    return Ladder([pseudo], [branch_on(pseudo, opposite=True)], arm=[operation], shape="short-forward-branch")


def _vendor_move(pseudo: MachineInstr, hooks: TargetHooks) -> MachineInstr | None:
    """Xqcicm has an instruction for it, which cannot read `$x0`."""
    result, lhs, rhs, _, false, true = (op.reg for op in pseudo.operands[:6])
    if not hooks.subtarget.has("xqcicm") or ZERO in (lhs, false, true):
        return None
    compared = register(lhs), immediate(0) if rhs == ZERO else register(rhs)
    opcode = f"QC_MV{TESTS[code_of(pseudo)]}{'I' * (rhs == ZERO)}"
    operands = register(result, DEF), register(false), *compared, register(true)
    return hooks.build(opcode, operands, pseudo.debug_location, pseudo.line)
