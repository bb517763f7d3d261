"""Reading and writing the branches that end a SystemZ block.

A condition is two masks of the four condition codes: those that can occur, and those to branch on.
"""

from ....ir.model.function import Block
from ....ir.model.instr import INLINE_ASM, MachineInstr
from ....ir.model.operand import block_ref, immediate
from ...decisions import Reason
from ...hooks.target import Branches, Condition
from ..branches import BranchHooks, Forms

_JUMPS = ("J", "JG")
_ON_CONDITION_CODE = ("BRC", "BRCL")
_ANY = 15
# The suffixes of the extended mnemonics, by mask.
_NAMES = "never o h nle l nhe lh ne e nlh he nl le nh no always".split()


def _always_jumps(mi: MachineInstr) -> bool:
    return mi.opcode in _JUMPS or mi.operands[1].value == _ANY


class SystemZBranchHooks(BranchHooks):
    jump_opcode = "J"

    def analyze_branch(self, block: Block, modify: bool = False) -> Branches | None:
        found = Branches()
        for index in reversed(range(block.first_terminator(), len(block.instrs))):
            mi = block.instrs[index]
            if mi.is_debug:
                continue
            # Branches that compare or count by themselves are not understood either.
            ids = mi.block_ids() if mi.opcode in (*_JUMPS, *_ON_CONDITION_CODE) else []
            if not ids or (target := self.function.blocks.get(ids[0])) is None:
                return None
            if _always_jumps(mi) and modify:
                falls = target is block.next
                del block.instrs[index if falls else index + 1 :]
                found = Branches(None if falls else target)
            elif _always_jumps(mi):
                found = found._replace(taken=target)
            elif found.condition is None:
                found = Branches(target, found.taken, Condition(mi.operands[:2], line=mi.line))
            elif target is not found.taken:
                return None
            elif mi.operands[:2] != found.condition.operands:
                # LLVM answers with the last branch alone, and so loses this one when it rewrites them.
                return None
        return found

    def why_unanalyzable(self, block: Block) -> Reason:
        match block.conditional_branches():
            case [*_, first, last] if {first.opcode, last.opcode} <= {*_ON_CONDITION_CODE}:
                if first.block_ids() == last.block_ids() and first.operands[:2] != last.operands[:2]:
                    return Reason("two-branches-one-target", first, second=last)
        return super().why_unanalyzable(block)

    def can_remove(self, mi: MachineInstr, removed: int) -> bool:
        return mi.is_branch and mi.names_a_block and not mi.has(INLINE_ASM)

    def branches_on(self, condition: Condition, taken: Block, otherwise: Block | None) -> Forms:
        yield "BRC", (*condition.operands, block_ref(taken.id))

    def reverse(self, condition: Condition) -> Condition | None:
        possible, mask = condition.operands
        return condition._replace(operands=(possible, immediate(mask.value ^ possible.value)))

    def spell(self, condition: Condition) -> str:
        return _NAMES[condition.operands[1].value & _ANY]
