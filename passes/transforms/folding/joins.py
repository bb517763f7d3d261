"""The predecessors of a join with their branches to it taken off, so that what comes before compares."""

from itertools import islice
from typing import NamedTuple

from ....ir.model.function import Block
from ....ir.model.instr import MachineInstr
from ...hooks.target import Branches, TargetHooks
from .edit import branch_location, replace_branches
from .tails import counts


class Opened(NamedTuple):
    """A block that acts as if the join came next."""

    location: str | None
    """Of the branches that it had."""
    written: list[MachineInstr]


def open_towards(join: Block, block: Block, hooks: TargetHooks) -> Opened | None:
    """None if the block has an edge that no branch shows, or a branch that cannot be turned round."""
    if block is join or any(succ.is_eh_pad or succ.is_asm_goto_target for succ in block.succs):
        return None
    if (branches := hooks.analyze_branch(block, modify=True)) is None:
        return None
    taken, other, condition = branches
    opened = Opened(branch_location(block), block.instrs[:])
    if condition and taken is join:
        if (opposite := hooks.reverse(condition)) is None:
            return None
        if elsewhere := other or block.next:
            replace_branches(hooks, block, Branches(elsewhere, None, opposite))
    elif taken and not condition:
        replace_branches(hooks, block, Branches())
    elif taken and other:
        replace_branches(hooks, block, Branches(taken, None, condition))
    return opened


def close_towards(join: Block, block: Block, opened: Opened, hooks: TargetHooks) -> None:
    """Give the block the shortest way to the join from where it stands."""
    if block.next is join:
        return
    location, way = branch_location(block) or opened.location, Branches(join)
    taken, other, condition = (block.next and hooks.analyze_branch(block, modify=True)) or Branches()
    if condition and taken is block.next and not other and (opposite := hooks.reverse(condition)):
        hooks.remove_branch(block)
        way = Branches(join, None, opposite)
    hooks.insert_branch(block, way, location)


def is_settled(join: Block, hooks: TargetHooks) -> bool:
    """Whether no two predecessors end alike, and their branches would come back just as they are."""
    endings: list[object] = []
    for pred in join.preds:
        if (branches := hooks.analyze_branch(pred)) is None:
            # Such a block takes no part, but a look at it may delete a jump, or a terminator after the first.
            ending = pred.terminators()
            if len(ending) > 1 or any(mi.is_unconditional_branch for mi in ending):
                return False
            continue
        taken, other, condition = branches
        falls_in = pred is join.prev
        if other or falls_in == (taken is join) or (taken and not hooks.rebuilds_as_is(pred)):
            return False
        if condition and pred.next:
            endings.append(taken if falls_in else pred.next)
        elif condition or (taken and falls_in):
            return False
        else:
            for last in islice(reversed(pred.instrs), bool(taken), None):
                if counts(last):
                    endings.append((last.opcode, last.operands and last.operands[0].reg))
                    break
    return len(set(endings)) == len(endings)
