"""Reading and writing the branches that end an AArch64 block.

A condition is the branch's opcode with its explicit operands, less the block.
"""

from ....ir.model.function import Block
from ....ir.model.instr import MachineInstr
from ....ir.model.operand import Kind, block_ref, immediate
from ....ir.target.conditions import codes_of
from ...hooks.target import Branches, Condition
from ..branches import BranchHooks, Forms

EQ, NE = 0, 1

ON_ZERO = ("CBZW", "CBZX", "CBNZW", "CBNZX")
ON_BIT = ("TBZW", "TBZX", "TBNZW", "TBNZX")
COMPARING = ("CBWPri", "CBXPri", "CBWPrr", "CBXPrr")
COMPARING_NARROW = ("CBBAssertExt", "CBHAssertExt")
# The index of the target block among each branch's operands.
_TARGET_AT = {
    **dict.fromkeys(("Bcc", *ON_ZERO), 1),
    **dict.fromkeys(ON_BIT, 2),
    **dict.fromkeys((*COMPARING, *COMPARING_NARROW), 3),
}


def code_of(condition: Condition) -> int:
    """The condition code that holds, after the branch's own comparison where it makes one."""
    if condition.opcode in (*ON_ZERO, *ON_BIT):
        return NE if "N" in condition.opcode else EQ
    return condition.operands[0].value & 0xF


class AArch64BranchHooks(BranchHooks):
    jump_opcode = "B"

    def _target(self, mi: MachineInstr) -> Block | None:
        return next((self.function.blocks.get(block_id) for block_id in mi.block_ids()), None)

    def analyze_branch(self, block: Block, modify: bool = False) -> Branches | None:
        ending = [mi for mi in block.terminators() if not mi.is_debug]
        if ending and ending[-1].opcode.startswith("SpeculationBarrier"):
            ending.pop()
        if not ending:
            return Branches()
        first, *rest = ending
        taken = self._target(first)
        if taken is None or [mi.opcode for mi in rest] not in ([], ["B"]):
            return None
        if first.opcode == "B":
            return Branches(taken)
        if first.opcode not in _TARGET_AT:
            return None
        tested = tuple(op for op in first.operands if op.kind is not Kind.BLOCK and not op.is_implicit)
        other = self._target(rest[0]) if rest else None
        return Branches(taken, other, Condition(tested, first.opcode, first.line))

    def can_remove(self, mi: MachineInstr, removed: int) -> bool:
        return removed < 2 and (mi.opcode in _TARGET_AT or (mi.opcode == "B" and not removed))

    def branches_on(self, condition: Condition, taken: Block, otherwise: Block | None) -> Forms:
        operands = list(condition.operands)
        operands.insert(_TARGET_AT[condition.opcode], block_ref(taken.id))
        yield condition.opcode, operands

    def reverse(self, condition: Condition) -> Condition | None:
        opcode = condition.opcode
        if opcode in (*ON_ZERO, *ON_BIT):
            opposite = opcode.replace("NZ", "Z") if "NZ" in opcode else opcode.replace("Z", "NZ")
            return condition._replace(opcode=opposite)
        return condition._replace(operands=(immediate(code_of(condition) ^ 1), *condition.operands[1:]))

    def spell(self, condition: Condition) -> str:
        return codes_of(self.subtarget.backend)[code_of(condition)].name
