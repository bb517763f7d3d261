"""Small edits of a block's branches that both halves of folding make."""

from ...ir.model import Block
from ..targets.hooks import Branches, TargetHooks

DEBUG_TYPE = "branch-folder"


def branch_location(block: Block) -> str | None:
    """The debug location of the block's branches, where they agree."""
    locations = {mi.debug_location for mi in block.terminators() if mi.is_branch}
    return locations.pop() if len(locations) == 1 else None


def replace_branches(hooks: TargetHooks, block: Block, branches: Branches) -> None:
    location = branch_location(block)
    hooks.remove_branch(block)
    if branches.taken:
        hooks.insert_branch(block, branches, location)
