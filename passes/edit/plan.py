"""What a conversion will do, as a value. Making one changes nothing; `apply` carries it out."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from ...ir.model.function import Block
from ...ir.model.instr import MachineInstr
from ..hooks.target import Branches, Condition, TargetHooks
from .edges import Edges


class Segment(NamedTuple):
    """A run of instructions in the head's new code."""

    source: Block
    """Where they come from. New instructions come from the head."""
    instrs: Sequence[MachineInstr]
    guard: Condition | None = None
    """They are predicated on it, unless they are predicated already."""
    opaque: bool = False
    """Whether liveness passes over those of them that get no predicate. It saves reading a long tail."""


class Plan(NamedTuple):
    """The head does the work of some other blocks, in place of branching to them."""

    head: Block
    segments: Sequence[Segment]
    """They follow the head's own code. Terminators among them gather at the end, predicated ones first."""
    exits: Sequence[Branches]
    """The branches that then end the head, in order. With none it falls through, or its code leaves."""
    edges: Edges
    """All of the head's. `flow` gives those that follow from the blocks that it takes in."""
    retired: Sequence[Block] = ()
    """The blocks that nothing leads to afterwards."""
    entered: Sequence[Block] = ()
    """The blocks whose live-ins are live where the segments start."""
    kept: int | None = None
    """How many of the head's instructions stay in front. None means all but its branches."""
    rewritten: Mapping[Block, Sequence[MachineInstr]] = MappingProxyType({})
    """New code for other blocks that stay, such as a tail with fewer PHIs."""
    location: str | None = None
    """The debug location of the exits."""


def rebranched(
    block: Block,
    hooks: TargetHooks,
    branches: Branches | None = None,
    code: Sequence[MachineInstr] | None = None,
) -> list[MachineInstr]:
    """The block's code, or `code` in its place, with these branches or none. The block stays as it is."""
    written = block.instrs
    block.instrs = list(written if code is None else code)
    try:
        hooks.remove_branch(block)
        if branches:
            hooks.insert_branch(block, branches)
        return block.instrs
    finally:
        block.instrs = written


def follower(block: Block, gone: Container[Block]) -> Block | None:
    """The next block in the layout, once these have left it."""
    following = block.next
    while following and following in gone:
        following = following.next
    return following


def falls_to(head: Block, target: Block, edges: Edges, gone: Container[Block]) -> bool:
    """Whether a head with these edges needs no jump to `target`: at most empty blocks will lie between."""
    block = follower(head, gone)
    if not edges.lead_to(block):
        return False
    while block and block is not target and not block.instrs:
        following = follower(block, gone)
        block = following if following in block.succs else None
    return block is target
