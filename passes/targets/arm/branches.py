"""Reading and writing the branches that end an ARM or Thumb block."""

from functools import cached_property

from ....ir.model.function import Block
from ....ir.model.instr import DEBUG, MachineInstr
from ....ir.model.operand import block_ref
from ....ir.target import mcid
from ...hooks.target import Branches, Condition, TargetHooks
from . import conditions

CONDITIONAL_FORM = {"B": "Bcc", "tB": "tBcc", "t2B": "t2Bcc"}
CONDITIONAL = frozenset(CONDITIONAL_FORM.values())
INDIRECT = frozenset(
    ["BX", "MOVPCRX", "tBRIND", "BR_JTr", "BR_JTm_i12", "BR_JTm_rs", "BR_JTadd", "tBR_JTr", "t2BR_JT"]
)
_LOOP_END = "t2LoopEnd"
_BARRIERS = frozenset(f"{t}SpeculationBarrier{kind}EndBB" for t in ("", "t2") for kind in ("ISBDSB", "SB"))
_PASSED_OVER = _BARRIERS | {"t2DoLoopStartTP"}
_TESTING = CONDITIONAL | {_LOOP_END}
_REMOVABLE = _TESTING | set(CONDITIONAL_FORM)
_UNDERSTOOD = _REMOVABLE | _PASSED_OVER
_IN_ENDING = mcid.TERMINATOR | DEBUG
_FALLS_THROUGH = Branches()


def _terminators_backwards(block: Block) -> list[tuple[int, MachineInstr]]:
    """The block's terminators from the last to the first, each with the index of its bundle."""
    found, index = [], len(block.instrs) - 1
    while index >= 0 and (bundle := block.instrs[index]).properties & _IN_ENDING:
        for mi in bundle.bundled[::-1] or (bundle,):
            if mi.properties & mcid.TERMINATOR and mi.opcode not in _PASSED_OVER:
                found.append((index, mi))
        index -= 1
    return found


class ARMBranchHooks(TargetHooks):
    def is_predicated(self, mi: MachineInstr) -> bool:
        if mi.bundled:
            return any(map(self.is_predicated, mi.bundled))
        return conditions.code_of(mi) != conditions.AL

    @cached_property
    def _endings(self) -> dict[object, Branches | None]:
        return {}

    def analyze_branch(self, block: Block, modify: bool = False) -> Branches | None:
        """Passes ask about each block many times, so usual endings are remembered by their instructions."""
        instrs = block.instrs
        if not instrs or not (last := instrs[-1]).properties & _IN_ENDING:
            return _FALLS_THROUGH
        if len(instrs) == 1 or not instrs[-2].properties & _IN_ENDING:
            if last.opcode not in _UNDERSTOOD and last.properties & mcid.TERMINATOR and not last.bundled:
                return None
            key: object = last
        elif instrs[-2].opcode in CONDITIONAL and (
            len(instrs) == 2 or not instrs[-3].properties & _IN_ENDING
        ):
            key = instrs[-2], last
        else:
            return self._analyze(block, modify)
        found = self._endings.get(key)
        if not found or (found.taken and found.taken not in block.succs):
            if key is last and last.opcode in CONDITIONAL and not last.bundled:
                # Most blocks end in one conditional branch, which can be read without a scan.
                target, tested = self.function.blocks[last.operands[0].value], last.operands[1:3]
                found = Branches(target, None, Condition(tested, "", last.line))
            else:
                found = self._analyze(block, modify=False)
            self._endings[key] = found
        return found

    def _analyze(self, block: Block, modify: bool) -> Branches | None:
        blocks = self.function.blocks
        found = _FALLS_THROUGH
        for index, mi in _terminators_backwards(block):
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
            leaves = mi.opcode in INDIRECT or mi.is_return
            if mi.opcode in CONDITIONAL_FORM:
                found = Branches(blocks[mi.operands[0].value], found.other, found.condition)
            elif not leaves:
                return None
            if not self.is_predicated(mi):
                # Whatever follows can never run.
                found = Branches(found.taken)
                if modify:
                    block.instrs[index + 1 :] = [
                        b for b in block.instrs[index + 1 :] if b.opcode in _BARRIERS
                    ]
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
        if last is None or last.opcode not in _REMOVABLE:
            return 0
        if block.instrs[-1] is last:
            block.instrs.pop()
        else:
            block.instrs.remove(last)
        if block.instrs and block.instrs[-1].opcode in _TESTING:
            block.instrs.pop()
            return 2
        return 1

    @cached_property
    def _jump(self) -> str:
        return (
            "B" if not self.subtarget.has("thumb-mode") else "t2B" if self.subtarget.has("thumb2") else "tB"
        )

    def insert_branch(self, block: Block, branches: Branches, location: str | None = None) -> None:
        taken, other, condition = branches
        assert taken
        jump = self._jump
        if condition:
            target = block_ref(taken.id)
            operands = (*condition.operands, target) if condition.opcode else (target, *condition.operands)
            opcode = condition.opcode or CONDITIONAL_FORM[jump]
            block.instrs.append(self.build(opcode, operands, location, condition.line))
        if always := other if condition else taken:
            operands = (block_ref(always.id), *(() if jump == "B" else conditions.ALWAYS))
            block.instrs.append(self.build(jump, operands, location))

    def rebuilds_as_is(self, block: Block) -> bool:
        mi = block.instrs[-1]
        if not mi.properties & mcid.TERMINATOR or block.first_terminator() < len(block.instrs) - 1:
            return False
        if mi.flags or mi.memory or (mi.attachments and len(mi.attachments) > bool(mi.debug_location)):
            return False
        if len(mi.operands) != len(mi.desc.operands):
            return False
        if mi.opcode == self._jump:
            return mi.operands[1:] in ((), conditions.ALWAYS)
        return mi.opcode == CONDITIONAL_FORM[self._jump]

    def reverse(self, condition: Condition) -> Condition | None:
        if condition.opcode:
            return None
        code, flags = condition.operands
        return Condition((conditions.operand(conditions.opposite(code.value)), flags), "", condition.line)

    def spell(self, condition: Condition) -> str:
        return condition.opcode or conditions.name(condition.operands[0].value)

    def can_split_before(self, block: Block, index: int) -> bool:
        """Thumb2 never starts a block in what will be the middle of an IT block."""
        if not (self.subtarget.has("thumb-mode") and self.subtarget.has("thumb2")):
            return True
        mi = next(mi for mi in block.instrs[index:] if not mi.is_debug)
        return mi.opcode in CONDITIONAL or conditions.code_of(mi) == conditions.AL
