"""A block in its place in the layout, as the rules of branch folding see it."""

from enum import IntEnum

from ....ir.model.function import Block
from ....ir.model.instr import DEBUG, PSEUDO_PROBE, MachineInstr
from ...hooks.target import Branches, TargetHooks

_UNKNOWN = Branches()


class Trait(IntEnum):
    """What a rule needs before it is worth trying. An empty block has no other trait."""

    EMPTY = 0
    """It has no code, and nothing but branches needs it."""
    PRIOR_FALLS = 1
    """The block before it has no branch."""
    PRIOR_BRANCHES = 2
    """The block before it ends in branches that the target understands."""
    TWO_WAY = 3
    """It names both ways out."""
    JUMPS = 4
    """Its one branch is unconditional."""
    MOVABLE = 5
    """The block before it cannot fall into it."""


def has_no_code(instrs: list[MachineInstr]) -> bool:
    for mi in instrs:  # noqa: SIM110, as all() takes five times as long
        if not mi.properties & (DEBUG | PSEUDO_PROBE):
            return False
    return True


def is_removable(block: Block) -> bool:
    return not (block.attributes and (block.is_eh_pad or block.has_address_taken))


class Site:
    """Looking at it lets the target delete terminators that can never run, there and in the block before."""

    __slots__ = ("before", "block", "own", "prior", "prior_is_understood", "traits")

    def __init__(self, block: Block, hooks: TargetHooks) -> None:
        assert block.prev
        self.block, self.prior = block, block.prev
        self.own = own = hooks.analyze_branch(block, modify=True) or _UNKNOWN
        """Where its branches lead. As with `before`, nowhere if they are not understood."""
        self.traits: tuple[bool, ...] = (True,)
        """Whether it has each trait."""
        if has_no_code(block.instrs) and is_removable(block):
            return
        before = hooks.analyze_branch(self.prior, modify=True)
        self.before, self.prior_is_understood = before or _UNKNOWN, before is not None
        self.traits = (
            False,
            before is not None and before.taken is None,
            before is not None and before.taken is not None,
            own.other is not None,
            own.taken is not None and own.condition is None,
            not hooks.can_fall_through(self.prior),
        )
