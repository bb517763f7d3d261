"""Replaces a group of CMOVs with a branch over one new block, and PHIs."""

from dataclasses import replace

from .....ir.model.function import Block
from .....ir.model.instr import MachineInstr
from .....ir.model.operand import KILL, LiveIn, Operand, block_ref, register
from .....ir.model.ssa import Values, move_successors
from ....edit.live_regs import outlives
from ....hooks.target import Branches, TargetHooks
from ..branches import EFLAGS, condition_of
from .groups import code_of, loads

_ADDRESS = slice(2, 7)


def convert(
    head: Block, cmovs: list[MachineInstr], hooks: TargetHooks, values: Values
) -> tuple[Block, Block]:
    """Returns the block that the branch skips, and the one that holds the rest of the head."""
    start, end = head.instrs.index(cmovs[0]), head.instrs.index(cmovs[-1]) + 1
    # Loads go into the block that is skipped.
    code = code_of(cmovs[0]) ^ any(loads(mi) and code_of(mi) == code_of(cmovs[0]) for mi in cmovs)
    arm = hooks.function.create_block(head, head)
    tail = hooks.function.create_block(arm, head)
    if outlives(EFLAGS, head, end - 1):
        arm.live_ins, tail.live_ins = [LiveIn(EFLAGS)], [LiveIn(EFLAGS)]

    location = cmovs[0].debug_location
    # What each CMOV's result is when the arm runs, and when it is skipped. A later CMOV may read it.
    through: dict[str, str] = {}
    skipping: dict[str, str] = {}
    for cmov in cmovs:
        result, kept, moved = (op.reg for op in cmov.operands[:3])
        if loads(cmov):
            moved = values.create_like(result)
            arm.instrs.append(_load(cmov, values.defining(moved), through, hooks))
        first, second = (kept, moved) if code_of(cmov) == code else (moved, kept)
        through[result], skipping[result] = through.get(first, first), skipping.get(second, second)
        inputs = register(through[result]), block_ref(arm.id), register(skipping[result]), block_ref(head.id)
        phi = hooks.build("PHI", (values.defining(result), *inputs))
        number = tuple(a for a in cmov.attachments if a.startswith("debug-instr-number"))
        tail.instrs.append(replace(phi, attachments=number).with_debug_location(location))
    tail.instrs += [mi for mi in head.instrs[start:end] if mi.is_debug] + head.instrs[end:]
    del head.instrs[start:]

    move_successors(head, tail)
    head.add_successor(arm)
    head.add_successor(tail)
    arm.add_successor(tail)
    hooks.insert_branch(head, Branches(tail, None, condition_of(code)), location)
    return arm, tail


def _load(cmov: MachineInstr, result: Operand, known: dict[str, str], hooks: TargetHooks) -> MachineInstr:
    address = (
        op.with_reg(known[op.reg]).with_flag(KILL, False) if op.reg in known else op
        for op in cmov.operands[_ADDRESS]
    )
    bits = cmov.opcode.removeprefix("CMOV")[:2]
    return hooks.build(f"MOV{bits}rm", (result, *address)).with_memory(cmov.memory)
