"""A block in its place in the layout, as the rules of branch folding see it."""

from __future__ import annotations

from enum import IntEnum

from ....ir.model.function import Block
from ....ir.model.instr import DEBUG, PSEUDO_PROBE, MachineInstr
from ...hooks.target import Branches, TargetHooks

_UNKNOWN = Branches()


class Trait(IntEnum):
    """What a rule needs before it is worth trying. An empty block has no other trait."""

    EMPTY = 0
    """It has no code, and nothing but branches needs it."""
    FALLEN_INTO = 1
    """The block before it has no branch, and no other leads to it."""
    BRANCHED_TO = 2
    """The block before it branches to it, or has one place for both of its ways."""
    SKIPPED = 3
    """It has no successor, and the block before it branches over it."""
    LOOPS_BY_JUMP = 4
    """It jumps to itself where its conditional branch is not taken."""
    LONE_JUMP = 5
    """It starts with its one branch, which always leads elsewhere."""
    MOVABLE = 6
    """The block before it cannot fall into it."""


def has_no_code(instrs: list[MachineInstr]) -> bool:
    for mi in instrs:  # noqa: SIM110, as all() takes five times as long
        if not mi.properties & (DEBUG | PSEUDO_PROBE):
            return False
    return True


def is_removable(block: Block) -> bool:
    return not (block.attributes and (block.is_eh_pad or block.has_address_taken))


class FoldingSite:
    """Looking at it lets the target delete terminators that can never run, there and in the block before."""

    __slots__ = ("_ending", "before", "block", "own", "prior", "prior_is_understood", "traits")

    def __init__(self, block: Block, hooks: TargetHooks, idle: FoldingSite | None = None) -> None:
        """`idle` is the site that was looked at last, if no rule was tried there."""
        prior, count = block.prev, len(block.instrs)
        assert prior
        self.block, self.prior = block, prior
        ending = hooks.analyze_branch(block, modify=True)
        self._ending: Branches | None = ending if len(block.instrs) == count else None
        """What another look would find, where that is known."""
        self.own = own = ending or _UNKNOWN
        """Where its branches lead. As with `before`, nowhere if they are not understood."""
        self.traits: tuple[bool, ...] = (True,)
        """Whether it has each trait."""
        own_taken, own_other, own_condition = own
        if own_taken is None and has_no_code(block.instrs) and is_removable(block):
            return
        if idle and idle.block is prior and (before := idle._ending):
            is_fallen_into = block in prior.succs and before.may_fall_into(block)
        else:
            before = hooks.analyze_branch(prior, modify=True)
            is_fallen_into = hooks.can_fall_through(prior)
        self.before, self.prior_is_understood = before or _UNKNOWN, before is not None
        taken, other, condition = self.before
        self.traits = (
            False,
            taken is None and before is not None and len(block.preds) == 1,
            taken is not None and (taken is block or other is block or other is taken),
            not block.succs and condition is not None and other is None and taken is block.next,
            own_other is block and own_taken is not block,
            own_condition is None and own_taken is not None and own_taken is not block and _is_lone(block),
            not is_fallen_into,
        )


def _is_lone(block: Block) -> bool:
    for mi in block.instrs:
        if not mi.properties & DEBUG:
            return mi.is_branch and is_removable(block)
    return False
