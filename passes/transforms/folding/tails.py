"""Comparing how blocks end."""

from collections.abc import Hashable
from itertools import islice
from typing import NamedTuple

from ....ir.model.function import Block, MachineFunction
from ....ir.model.instr import CFI, DEBUG, INLINE_ASM, MachineInstr
from ....ir.model.operand import Kind

_BLOCK = Kind.BLOCK
_UNCOUNTED = DEBUG | CFI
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
    return not mi.properties & _UNCOUNTED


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


def last_but_one(block: Block) -> Hashable:
    """Equal for blocks that have two or more instructions in common. None where a block has fewer."""
    mi = next(islice(filter(counts, reversed(block.instrs)), 1, None), None)
    return mi and (mi.opcode, *[op.identity() for op in mi.operands])


def common_tail(a: Block, b: Block) -> CommonTail:
    length, starts = 0, (len(a.instrs), len(b.instrs))
    i, j = starts[0] - 1, starts[1] - 1
    while i >= 0 and j >= 0:
        x, y = a.instrs[i], b.instrs[j]
        if x.properties & _UNCOUNTED:
            i -= 1
        elif y.properties & _UNCOUNTED:
            j -= 1
        elif x.properties & INLINE_ASM or "nomerge" in x.flags + y.flags or not x.is_identical_to(y):
            break
        else:
            length, starts, i, j = length + 1, (i, j), i - 1, j - 1
    if not length:
        return CommonTail(0, starts)
    return CommonTail(length, (_past_debug(a, starts[0]), _past_debug(b, starts[1])))


def _past_debug(block: Block, start: int) -> int:
    is_whole = not start or (block.instrs[0].is_debug and all(mi.is_debug for mi in block.instrs[:start]))
    return 0 if is_whole else start
