"""Small edits of branches and instructions that folding makes."""

from ....ir.model.function import Block
from ....ir.model.instr import DEBUG, MachineInstr
from ....ir.target import mcid
from ...hooks.target import Branches, TargetHooks

DEBUG_TYPE = "branch-folder"


def branch_location(block: Block) -> str | None:
    """The debug location of the block's branches, where they agree."""
    locations = set()
    for mi in reversed(block.instrs):
        if not mi.properties & (mcid.TERMINATOR | DEBUG):
            break
        if mi.properties & mcid.BRANCH:
            locations.add(mi.debug_location)
    return locations.pop() if len(locations) == 1 else None


def replace_branches(hooks: TargetHooks, block: Block, branches: Branches) -> None:
    location = branch_location(block)
    hooks.remove_branch(block)
    if branches.taken:
        hooks.insert_branch(block, branches, location)


def combined(mi: MachineInstr, twin: MachineInstr, claims: int) -> MachineInstr:
    """One instruction for two identical ones. An operand keeps the flags in `claims` that both have."""
    if mi.has(mcid.MAY_LOAD | mcid.MAY_STORE) and mi.memory != twin.memory:
        mi = mi.with_memory(mi.memory + twin.memory if mi.memory and twin.memory else ())
    pairs = zip(mi.operands, twin.operands, strict=True)
    mi = mi.with_operands(op.with_flag(claims & ~other.flags, False) for op, other in pairs)
    return mi if mi.debug_location == twin.debug_location else mi.with_debug_location(None)
