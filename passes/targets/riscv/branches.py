"""Reading and writing the branches that end a RISC-V block, as RISCVInstrInfo::analyzeBranch does.

A branch compares by itself, so a condition is its opcode and the operands that it compares.
"""

import re

from ....ir.model.function import Block
from ....ir.model.instr import MachineInstr
from ....ir.model.operand import block_ref
from ....ir.target import mcid
from ...hooks.target import Branches, Condition
from ..branches import BranchHooks, Forms

_PAIRS = {"EQ": "NE", "LT": "GE", "BC": "BS"}
_OPPOSITES = _PAIRS | {second: first for first, second in _PAIRS.items()}
# The test in BEQ, BGEU, C_BNEZ, QC_E_BLTUI or NDS_BBC.
_TEST = re.compile(r"(?:^|(?<=_))B(EQ|NE|LT|GE|BC|BS)(U?)")


class RISCVBranchHooks(BranchHooks):
    jump_opcode = "PseudoBR"
    folds_as_llc = True

    def analyze_branch(self, block: Block, modify: bool = False) -> Branches | None:
        ending = [mi for mi in block.terminators() if not mi.is_debug]
        jump = next((mi for mi in ending if mi.is_unconditional_branch or mi.has(mcid.INDIRECT_BRANCH)), None)
        if modify and jump:
            del block.instrs[block.instrs.index(jump) + 1 :], ending[ending.index(jump) + 1 :]
        targets = list(map(self._target, ending))
        if None in targets:
            return None
        match ending:
            case []:
                return Branches()
            case [only] if only.is_unconditional_branch:
                return Branches(targets[0])
            case [only] if only.is_conditional_branch:
                return Branches(targets[0], None, _condition_of(only))
            case [first, last] if first.is_conditional_branch and last.is_unconditional_branch:
                return Branches(targets[0], targets[1], _condition_of(first))
        return None

    def _target(self, mi: MachineInstr) -> Block | None:
        ids = mi.block_ids() if mi.is_branch and not mi.has(mcid.PRE_ISEL_OPCODE) else []
        return self.function.blocks.get(ids[0]) if ids else None

    def can_remove(self, mi: MachineInstr, removed: int) -> bool:
        return mi.is_conditional_branch if removed == 1 else not removed and bool(self._target(mi))

    def branches_on(self, condition: Condition, taken: Block, otherwise: Block | None) -> Forms:
        yield condition.opcode, (*condition.operands, block_ref(taken.id))

    def reverse(self, condition: Condition) -> Condition | None:
        opcode = _TEST.sub(lambda test: f"B{_OPPOSITES[test[1]]}{test[2]}", condition.opcode)
        exists = opcode != condition.opcode and self.subtarget.backend.instr(opcode)
        return condition._replace(opcode=opcode) if exists else None

    def spell(self, condition: Condition) -> str:
        test = _TEST.search(condition.opcode)
        return (test[0].removeprefix("B") if test else condition.opcode).lower()


def _condition_of(branch: MachineInstr) -> Condition:
    return Condition(branch.operands[: len(branch.desc.operands) - 1], branch.opcode, branch.line)
