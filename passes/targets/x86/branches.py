"""Reading and writing the branches that end an X86 block. A condition is one condition code."""

from ....ir.model.function import Block
from ....ir.model.instr import MachineInstr
from ....ir.model.operand import UNDEF, block_ref, immediate
from ....ir.target.conditions import code_names
from ...hooks.target import Branches, Condition
from ..branches import BranchHooks, Forms

EFLAGS = "$eflags"
_E, _NE, _P, _NP = 4, 5, 10, 11
# Floating-point equality takes two branches. Like every other pair of opposites, these differ in bit 0.
NE_OR_P, E_AND_NP = 16, 17
_NAMES = [*code_names("X86").values(), "ne-or-p", "e-and-np"]
_CONDITIONAL = ("JCC_1", "JCC_2", "JCC_4")


def condition_of(code: int, line: int | None = None) -> Condition:
    return Condition((immediate(code),), line=line)


def code_of(condition: Condition) -> int:
    return condition.operands[0].value


class X86BranchHooks(BranchHooks):
    jump_opcode = "JMP_1"

    def analyze_branch(self, block: Block, modify: bool = False) -> Branches | None:
        found: Branches | None = Branches()
        for mi in reversed(block.terminators()):
            if mi.is_debug or found is None:
                continue
            ids = mi.block_ids() if mi.opcode in ("JMP_1", *_CONDITIONAL) else []
            target = self.function.blocks.get(ids[0]) if ids else None
            if target is None or any(op.reg == EFLAGS and op.flags & UNDEF for op in mi.operands):
                return None
            found = Branches(target) if mi.opcode == "JMP_1" else self._before(found, mi, target, block)
        return found

    def _before(self, later: Branches, mi: MachineInstr, target: Block, block: Block) -> Branches | None:
        """The ending that one more conditional branch makes, in front of `later`."""
        code = mi.operands[1].value & 0xF
        if later.condition is None:
            return Branches(target, later.taken, condition_of(code, mi.line))
        pair = code, code_of(later.condition)
        if target is later.taken and code == pair[1]:
            return later
        if target is later.taken and pair in ((_NE, _P), (_P, _NE)):
            return later._replace(condition=condition_of(NE_OR_P, mi.line))
        if pair in ((_NE, _NP), (_P, _E)) and target is (later.other or block.next):
            return later._replace(condition=condition_of(E_AND_NP, mi.line))
        return None

    def can_remove(self, mi: MachineInstr, removed: int) -> bool:
        return mi.opcode in ("JMP_1", *_CONDITIONAL)

    def branches_on(self, condition: Condition, taken: Block, otherwise: Block | None) -> Forms:
        both: dict[int, list[tuple[Block | None, int]]] = {
            NE_OR_P: [(taken, _NE), (taken, _P)],
            E_AND_NP: [(otherwise, _NE), (taken, _NP)],
        }
        for target, code in both.get(code_of(condition), [(taken, code_of(condition))]):
            assert target
            yield "JCC_1", (block_ref(target.id), immediate(code))

    def reverse(self, condition: Condition) -> Condition | None:
        return condition_of(code_of(condition) ^ 1, condition.line)

    def spell(self, condition: Condition) -> str:
        return _NAMES[code_of(condition)]
