"""What most targets have in common when they remove and insert branches."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import ClassVar, TypeAlias

from ...ir.model.function import Block
from ...ir.model.instr import MachineInstr
from ...ir.model.operand import Operand, block_ref
from ..hooks.target import Branches, Condition, TargetHooks

Forms: TypeAlias = Iterable[tuple[str, Sequence[Operand]]]


class BranchHooks(TargetHooks):
    jump_opcode: ClassVar[str]
    """The unconditional branch, whose only operand is a block."""

    @abstractmethod
    def can_remove(self, mi: MachineInstr, removed: int) -> bool:
        """Whether removeBranch also takes `mi`, once it has taken `removed` instructions after it."""

    @abstractmethod
    def branches_on(self, condition: Condition, taken: Block, otherwise: Block | None) -> Forms:
        """The opcode and operands of each conditional branch that it takes to reach `taken`."""

    def remove_branch(self, block: Block) -> int:
        count = 0
        while (last := block.last_non_debug()) and self.can_remove(last, count):
            block.instrs.remove(last)
            count += 1
        return count

    def insert_branch(self, block: Block, branches: Branches, location: str | None = None) -> None:
        taken, other, condition = branches
        assert taken
        if condition:
            for opcode, operands in self.branches_on(condition, taken, other or block.next):
                block.instrs.append(self.build(opcode, operands, location, condition.line))
        if always := other if condition else taken:
            block.instrs.append(self.build(self.jump_opcode, [block_ref(always.id)], location))
