"""Finding blocks that end in the same instructions, and judging whether to share them."""

from collections.abc import Iterator
from typing import NamedTuple

from ....ir.model.function import Block, MachineFunction
from ....ir.model.instr import CFI, DEBUG, INLINE_ASM, MachineInstr
from ....ir.model.operand import Kind
from ....ir.target import mcid

_BLOCK = Kind.BLOCK
_HASHED_VALUES = {
    Kind.IMMEDIATE,
    Kind.FRAME_INDEX,
    Kind.CONSTANT_POOL_INDEX,
    Kind.JUMP_TABLE_INDEX,
    Kind.GLOBAL_ADDRESS,
    Kind.EXTERNAL_SYMBOL,
}


class CommonTail(NamedTuple):
    length: int
    starts: tuple[int, int]
    """Where it starts in each block: 0 if only debug instructions come before it."""


def counts(mi: MachineInstr) -> bool:
    return not mi.properties & (DEBUG | CFI)


def ending_hash(block: Block, function: MachineFunction) -> int:
    """LLVM's hash of a block's last instruction. It decides which tails are merged first."""
    mi = block.last_non_debug()
    if mi is None:
        return 0
    assert function.subtarget
    numbers = function.subtarget.backend.registers.numbers
    total = mi.desc.number
    for index, op in enumerate(mi.operands):
        if op.reg:
            total += numbers.get(op.reg, 0) << 3 + index % 32
        elif op.kind is _BLOCK:
            # LLVM numbers a deleted block -1.
            target = function.blocks.get(op.value)
            total += ((target.number if target else -1) << 3 | op.kind) << index % 32
        else:
            total += (op.value * (op.kind in _HASHED_VALUES) << 3 | op.kind) << index % 32
    return total % 2**32


def _backwards(block: Block) -> Iterator[int]:
    return (index for index in reversed(range(len(block.instrs))) if counts(block.instrs[index]))


def common_tail(a: Block, b: Block) -> CommonTail:
    length, starts = 0, (len(a.instrs), len(b.instrs))
    for i, j in zip(_backwards(a), _backwards(b), strict=False):
        x, y = a.instrs[i], b.instrs[j]
        if x.has(INLINE_ASM) or "nomerge" in x.flags + y.flags or not x.is_identical_to(y):
            break
        length, starts = length + 1, (i, j)
    return CommonTail(length, (_past_debug(a, starts[0]), _past_debug(b, starts[1])))


def _past_debug(block: Block, start: int) -> int:
    return 0 if all(block.instrs[i].is_debug for i in range(start)) else start


def _ends_unreachable(block: Block) -> bool:
    return not block.succs and not block.instrs[-1].has(mcid.RETURN | mcid.INDIRECT_BRANCH)


def _trailing_terminators(block: Block) -> int:
    return next((n for n, mi in enumerate(reversed(block.instrs)) if not mi.is_terminator), len(block.instrs))


class MergePolicy(NamedTuple):
    minimum: int
    for_size: bool
    successor: Block | None
    """The block that all candidates lead to. Their branches to it are off while they are compared."""
    falls_in: Block | None
    """The block before that one in the layout."""

    def accepts(self, a: Block, b: Block, tail: CommonTail) -> bool:
        if not tail.length:
            return False
        whole_a, whole_b = (start == 0 for start in tail.starts)
        # The first three cases need no new branch, so any length pays.
        if self.falls_in in (a, b) and tail.length > _trailing_terminators(b if a is self.falls_in else a):
            return True
        if whole_a and whole_b and _ends_unreachable(a) and _ends_unreachable(b):
            return True
        if (a.next is b and whole_b) or (b.next is a and whole_a):
            return True
        both_jump = (
            self.successor is not None
            and self.falls_in not in (a, b)
            and not (a.instrs[-1].has(mcid.BARRIER) or b.instrs[-1].has(mcid.BARRIER))
        )
        saved = tail.length + both_jump
        return saved >= self.minimum or (saved >= 2 and self.for_size and (whole_a or whole_b))


def rough_cycles(instrs: list[MachineInstr]) -> int:
    memory = mcid.MAY_LOAD | mcid.MAY_STORE
    return sum(10 if mi.is_call else 2 if mi.has(memory) else 1 for mi in instrs if counts(mi))
