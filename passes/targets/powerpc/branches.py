"""Reading and writing the branches that end a PowerPC block."""

from itertools import takewhile

from ....ir.model.function import Block
from ....ir.model.instr import MachineInstr
from ....ir.model.operand import DEF, Kind, Operand, block_ref, immediate, register
from ...hooks.target import Branches, Condition, TargetHooks
from ...options import flag
from . import conditions
from .conditions import BIT_SET, BIT_UNSET, COUNT_NONZERO, COUNT_ZERO

NO_CTR_ANALYSIS = flag("disable-ppc-ctrloop-analysis", "treat branches on the count register as unanalyzable")

_ON_BIT = {"BC": BIT_SET, "BCn": BIT_UNSET}
_ON_COUNT = {"BDNZ": COUNT_NONZERO, "BDNZ8": COUNT_NONZERO, "BDZ": COUNT_ZERO, "BDZ8": COUNT_ZERO}
_CONDITIONAL = frozenset(["BCC", *_ON_BIT, *_ON_COUNT])


class PowerPCBranchHooks(TargetHooks):
    @property
    def width(self) -> str:
        """The suffix of the opcodes and registers that have a 64-bit twin."""
        return "8" if self.subtarget.triple.pointer_bits == 64 else ""

    def _target(self, mi: MachineInstr) -> Block | None:
        ids = [op.value for op in mi.operands if op.kind is Kind.BLOCK]
        return self.function.blocks.get(ids[0]) if ids else None

    def condition_of(self, mi: MachineInstr) -> Condition | None:
        if mi.opcode == "BCC":
            return Condition(mi.operands[:2], line=mi.line)
        if mi.opcode in _ON_BIT:
            return Condition((immediate(_ON_BIT[mi.opcode]), mi.operands[0]), line=mi.line)
        if mi.opcode in _ON_COUNT and not self.given[NO_CTR_ANALYSIS]:
            count = register(f"$ctr{self.width}", DEF)
            return Condition((immediate(_ON_COUNT[mi.opcode]), count), line=mi.line)
        return None

    def analyze_branch(self, block: Block, modify: bool = False) -> Branches | None:
        last = block.last_non_debug()
        if modify and last and last.opcode == "B" and block.next and self._target(last) is block.next:
            block.instrs.remove(last)
            last = block.last_non_debug()
        if last is None or not last.is_terminator:
            return Branches()

        # As in LLVM, a debug instruction between two terminators hides the first.
        backwards = reversed(block.instrs)
        next(mi for mi in backwards if mi is last)
        earlier = list(takewhile(lambda mi: mi.is_terminator, backwards))
        first = earlier[0] if earlier else last
        taken, other = self._target(first), self._target(last) if earlier else None
        if taken is None or len(earlier) > 1 or (earlier and last.opcode != "B"):
            return None
        if first.opcode == "B":
            if earlier and modify:
                block.instrs.remove(last)
            return Branches(taken)
        condition = self.condition_of(first)
        return Branches(taken, other, condition) if condition and (other or not earlier) else None

    def remove_branch(self, block: Block) -> int:
        last = block.last_non_debug()
        if last is None or not (last.opcode == "B" or last.opcode in _CONDITIONAL):
            return 0
        block.instrs.remove(last)
        if block.instrs and block.instrs[-1].opcode in _CONDITIONAL:
            block.instrs.pop()
            return 2
        return 1

    def conditional_form(self, condition: Condition, suffix: str = "") -> tuple[str, tuple[Operand, ...]]:
        """The opcode of a branch on the condition, and the operands that test it.

        `suffix` names where the branch goes, as in LLVM's opcodes: `LR`, `CTR8`, or nothing for a block.
        """
        code = conditions.code_of(condition)
        if conditions.counts(condition):
            return f"{'BDNZ' if code == COUNT_NONZERO else 'BDZ'}{suffix}{self.width}", ()
        if code in (BIT_SET, BIT_UNSET):
            return f"BC{suffix}{'' if code == BIT_SET else 'n'}", condition.operands[1:]
        return f"BCC{suffix}", condition.operands

    def insert_branch(self, block: Block, branches: Branches, location: str | None = None) -> None:
        taken, other, condition = branches
        assert taken
        if condition:
            opcode, tested = self.conditional_form(condition)
            block.instrs.append(self.build(opcode, (*tested, block_ref(taken.id)), location, condition.line))
        if always := other if condition else taken:
            block.instrs.append(self.build("B", [block_ref(always.id)], location))

    def reverse(self, condition: Condition) -> Condition | None:
        return conditions.opposite(condition)

    def spell(self, condition: Condition) -> str:
        return conditions.name(condition)
