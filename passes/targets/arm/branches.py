"""Reading and writing the branches that end an ARM or Thumb block."""

from ....ir.instr import MachineInstr
from ....ir.model import Block
from ....ir.operand import block_ref
from ..hooks import Branches, Condition, TargetHooks
from . import conditions

CONDITIONAL_FORM = {"B": "Bcc", "tB": "tBcc", "t2B": "t2Bcc"}
CONDITIONAL = frozenset(CONDITIONAL_FORM.values())
INDIRECT = frozenset(
    ["BX", "MOVPCRX", "tBRIND", "BR_JTr", "BR_JTm_i12", "BR_JTm_rs", "BR_JTadd", "tBR_JTr", "t2BR_JT"]
)
_LOOP_END = "t2LoopEnd"


def _is_barrier_pseudo(mi: MachineInstr) -> bool:
    return "SpeculationBarrier" in mi.opcode


class ARMBranchHooks(TargetHooks):
    def is_predicated(self, mi: MachineInstr) -> bool:
        if mi.bundled:
            return any(map(self.is_predicated, mi.bundled))
        return conditions.code_of(mi) != conditions.AL

    def _ending(self, block: Block) -> list[tuple[int, MachineInstr]]:
        """The terminators from the last backwards, each with the index of its bundle.

        As in LLVM, predicated and debug instructions keep the search going to the next terminator.
        """
        ending, searching = [], False
        for index in reversed(range(len(block.instrs))):
            bundle = block.instrs[index]
            for mi in (*bundle.bundled[::-1], bundle):
                if mi.is_terminator and not _is_barrier_pseudo(mi) and mi.opcode != "t2DoLoopStartTP":
                    ending.append((index, mi))
                    searching = False
                elif (
                    searching
                    or mi.is_terminator
                    or mi.opcode.startswith("DBG_VALUE")
                    or self.is_predicated(mi)
                ):
                    searching = True
                else:
                    return ending
        return ending

    def analyze_branch(self, block: Block, modify: bool = False) -> Branches | None:
        blocks = self.function.blocks
        found = Branches()
        for index, mi in self._ending(block):
            leaves = mi.opcode in INDIRECT or mi.is_return
            # LLVM leaves a jump to a deleted block behind when both ways out of a head were one arm.
            if mi.opcode in CONDITIONAL_FORM and mi.operands[0].value not in blocks:
                return None
            if mi.opcode in CONDITIONAL or (mi.opcode == _LOOP_END and self._pipelines_loops()):
                if found.condition:
                    return None
                target, tested = (0, mi.operands[1:3]) if mi.opcode in CONDITIONAL else (1, mi.operands[:1])
                opcode = "" if mi.opcode in CONDITIONAL else mi.opcode
                found = Branches(
                    blocks[mi.operands[target].value], found.taken, Condition(tested, opcode, mi.line)
                )
                continue
            if mi.opcode in CONDITIONAL_FORM:
                found = found._replace(taken=blocks[mi.operands[0].value])
            elif not leaves:
                return None
            if not self.is_predicated(mi):
                # Whatever follows can never run.
                found = Branches(found.taken)
                if modify:
                    block.instrs[index + 1 :] = filter(_is_barrier_pseudo, block.instrs[index + 1 :])
            if leaves:
                last = block.instrs[-1]
                to_next = found.taken and found.taken is block.next
                if modify and to_next and last.opcode in CONDITIONAL_FORM and not self.is_predicated(last):
                    self.remove_branch(block)
                return None
        return found

    def _pipelines_loops(self) -> bool:
        return self.subtarget.has("use-mipipeliner") and bool(self.subtarget.sched.classes)

    def remove_branch(self, block: Block) -> int:
        last = block.last_non_debug()
        if last is None or last.opcode not in (*CONDITIONAL_FORM, *CONDITIONAL, _LOOP_END):
            return 0
        del block.instrs[len(block.instrs) - 1 - block.instrs[::-1].index(last)]
        if block.instrs and block.instrs[-1].opcode in (*CONDITIONAL, _LOOP_END):
            block.instrs.pop()
            return 2
        return 1

    def insert_branch(self, block: Block, branches: Branches, location: str | None = None) -> None:
        taken, other, condition = branches
        assert taken
        thumb = self.subtarget.has("thumb-mode")
        jump = "B" if not thumb else "t2B" if self.subtarget.has("thumb2") else "tB"
        if condition:
            target = block_ref(taken.id)
            operands = (*condition.operands, target) if condition.opcode else (target, *condition.operands)
            opcode = condition.opcode or CONDITIONAL_FORM[jump]
            block.instrs.append(self.build(opcode, operands, location, condition.line))
        if always := other if condition else taken:
            operands = (block_ref(always.id), *(conditions.ALWAYS if thumb else ()))
            block.instrs.append(self.build(jump, operands, location))

    def reverse(self, condition: Condition) -> Condition | None:
        if condition.opcode:
            return None
        code, flags = condition.operands
        return condition._replace(operands=(conditions.operand(conditions.opposite(code.value)), flags))

    def spell(self, condition: Condition) -> str:
        return condition.opcode or conditions.name(condition.operands[0].value)

    def can_split_before(self, block: Block, index: int) -> bool:
        """Thumb2 never starts a block in what will be the middle of an IT block."""
        if not (self.subtarget.has("thumb-mode") and self.subtarget.has("thumb2")):
            return True
        mi = next(mi for mi in block.instrs[index:] if not mi.is_debug)
        return mi.opcode in CONDITIONAL or conditions.code_of(mi) == conditions.AL
