"""Reading and writing the branches that end a Hexagon block.

A condition is the branch's opcode with what it tests: a predicate register, the two values of a
new-value jump, or the first block of a hardware loop.
"""

from ....ir.model.function import Block
from ....ir.model.instr import MachineInstr
from ....ir.model.operand import UNDEF, Kind, Operand, block_ref, register
from ....ir.target import mcid
from ....ir.target.hexagon_maps import inverted_opcode
from ....ir.target.instrs import InstrDesc
from ...decisions import Reason
from ...hooks.target import Branches, Condition
from ..branches import BranchHooks, Forms
from . import opcodes
from .opcodes import JUMP, LOOP_SETUPS, PREDICATED_JUMPS


def plain_use(op: Operand) -> Operand:
    """LLVM builds a tested register afresh, and keeps only whether it is undefined."""
    return register(op.reg, op.flags & UNDEF) if op.reg else op


def _condition(mi: MachineInstr) -> Condition | None:
    explicit = tuple(op for op in mi.operands if not op.is_implicit)
    if mi.opcode in LOOP_SETUPS or mi.opcode in PREDICATED_JUMPS:
        return Condition(explicit[:1], mi.opcode, mi.line)
    if mi.is_branch and opcodes.reads_new_value(mi.desc) and len(explicit) == 3:
        return Condition(explicit[:2], mi.opcode, mi.line)
    return None


def _aim_loop(start: Block, condition: Condition) -> None:
    """Make the instruction that sets up a hardware loop name the block that the loop now starts with."""
    seen = {start}
    paths = [iter(start.preds)]
    while paths:
        block = next((pred for pred in paths[-1] if pred not in seen), None)
        if block is None:
            paths.pop()
            continue
        seen.add(block)
        for index, mi in reversed(list(enumerate(block.instrs))):
            if mi.opcode in LOOP_SETUPS[condition.opcode]:
                block.instrs[index] = mi.with_operands((block_ref(start.id), *mi.operands[1:]))
                return
            if mi.opcode == condition.opcode and mi.operands[0].value != condition.operands[0].value:
                # The end of another loop: the set-up beyond it is not ours.
                paths.pop()
                break
        else:
            paths.append(iter(block.preds))


class HexagonBranchHooks(BranchHooks):
    jump_opcode = JUMP

    def is_predicated(self, mi: MachineInstr) -> bool:
        return opcodes.is_predicated(mi.desc)

    def branch_desc(self, condition: Condition) -> InstrDesc:
        desc = self.subtarget.backend.instr(condition.opcode)
        assert desc
        return desc

    def _ends_block(self, mi: MachineInstr) -> bool:
        """As TargetInstrInfo::isUnpredicatedTerminator."""
        conditional = mi.is_branch and not mi.has(mcid.BARRIER)
        return mi.is_terminator and (conditional or not (mi.has(mcid.PREDICABLE) and self.is_predicated(mi)))

    def _target(self, mi: MachineInstr) -> Block | None:
        ids = [op.value for op in mi.operands if op.kind is Kind.BLOCK]
        return self.function.blocks.get(ids[0]) if ids else None

    def analyze_branch(self, block: Block, modify: bool = False) -> Branches | None:
        if any(mi.opcode == "EH_LABEL" for mi in block.instrs):
            return None
        last = block.last_non_debug()
        if modify and last and last.opcode == JUMP and block.next and self._target(last) is block.next:
            block.instrs.remove(last)
            last = block.last_non_debug()
        if last is None or not self._ends_block(last):
            return Branches()

        # A packet has no target of its own, so it is not understood: removing its branch would take it all.
        ending = [mi for mi in block.instrs if mi.properties & mcid.TERMINATOR and self._ends_block(mi)]
        first, two = ending[0], len(ending) == 2
        taken, other = self._target(first), self._target(last) if two else None
        if taken is None or len(ending) > 2 or (two and (other is None or last.opcode != JUMP)):
            return None
        if first.opcode == JUMP:
            if two and modify:
                block.instrs.remove(last)
            return Branches(taken)
        condition = _condition(first)
        return condition and Branches(taken, other, condition)

    def why_unanalyzable(self, block: Block) -> Reason:
        if packet := next((mi for mi in block.terminators() if mi.bundled), None):
            return Reason("branch-in-packet", packet)
        return super().why_unanalyzable(block)

    def can_remove(self, mi: MachineInstr, removed: int) -> bool:
        return mi.is_branch

    def branches_on(self, condition: Condition, taken: Block, otherwise: Block | None) -> Forms:
        tested = [] if condition.opcode in LOOP_SETUPS else list(map(plain_use, condition.operands))
        if not tested:
            _aim_loop(taken, condition)
        yield condition.opcode, (*tested, block_ref(taken.id))

    def insert_branch(self, block: Block, branches: Branches, location: str | None = None) -> None:
        if branches.condition is None and (skipping := self._branch_to_next(block)):
            # A jump after a branch to the next block becomes one branch on the opposite condition.
            self.remove_branch(block)
            branches = Branches(branches.taken, None, self.reverse(skipping))
        super().insert_branch(block, branches, location)

    def _branch_to_next(self, block: Block) -> Condition | None:
        ending = block.terminators()
        branches = self.analyze_branch(block) if ending and self.is_predicated(ending[0]) else None
        return branches.condition if branches and branches.taken is block.next else None

    def reverse(self, condition: Condition) -> Condition | None:
        opposite = inverted_opcode(self.subtarget.backend, condition.opcode)
        return condition._replace(opcode=opposite) if opposite else None

    def spell(self, condition: Condition) -> str:
        if condition.opcode in LOOP_SETUPS:
            return condition.opcode.lower()
        names = [op.reg.removeprefix("$") or f"#{op.text}" for op in condition.operands]
        test = names[0]
        if condition.opcode not in PREDICATED_JUMPS:
            comparison = condition.opcode.split("_")[1].removeprefix("cmp").removesuffix("i")
            test = f"cmp.{comparison}({', '.join(names)})"
        return f"!{test}" if opcodes.runs_on_false(self.branch_desc(condition)) else test
