"""How a block's branches are spelled once a plan has joined blocks or taken some away."""

from collections.abc import Sequence

from ...ir.model.function import Block
from ...ir.model.instr import MachineInstr
from ..edit.plan import rebranched
from ..hooks.target import Branches, TargetHooks


def exits_of(block: Block, hooks: TargetHooks) -> Branches:
    """How the block ends, with the block that it falls into named too. So it holds in any layout."""
    taken, other, condition = hooks.analyze_branch(block) or Branches()
    below = block.next if block.next and block.next in block.succs and not block.next.is_eh_pad else None
    return Branches(taken, other or below, condition) if condition else Branches(taken or below)


def fewest_branches(exits: Branches, following: Block | None, hooks: TargetHooks) -> list[Branches]:
    """A plan's exits, for a head that stands before `following`."""
    taken, other, condition = exits
    if condition is None:
        return [exits] if taken and taken is not following else []
    if taken is following and (opposite := hooks.reverse(condition)):
        return [Branches(other, None, opposite)]
    return [Branches(taken, None if other is following else other, condition)]


def relocated(
    block: Block, code: Sequence[MachineInstr], exits: Branches, following: Block | None, hooks: TargetHooks
) -> tuple[Sequence[MachineInstr], list[Branches]]:
    """The block's code, to end a head that stands before `following`, and the exits to add to it.

    Branches that suit their new place stay as they were written.
    """
    wanted = fewest_branches(exits, following, hooks)
    written = hooks.analyze_branch(block) or Branches()
    if (wanted[0] if wanted else Branches())[:2] == written[:2]:
        return code, []
    return rebranched(block, hooks, code=code), wanted
