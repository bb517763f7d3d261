"""Tries the rules on each block in turn."""

from functools import cache

from ....ir.model.function import Block
from .edit import DEBUG_TYPE, BlockEditor
from .rules import RULES, Rule, Then
from .site import FoldingSite


class Unsettled(Exception):
    """Malformed blocks can make two rules undo each other for ever."""

    def __init__(self, block: Block | None = None) -> None:
        super().__init__("branch folding does not settle" + (f" at {block}" if block else ""))


def sweep(edit: BlockEditor) -> bool:
    """Over all blocks but the entry. One that moves is met again, or not, where it then stands."""
    changed, function = False, edit.function
    left = 200 + 20 * len(function.blocks)
    function.renumber()
    following = function.first and function.first.next
    idle = None
    while block := following:
        following, site, idle = block.next, FoldingSite(block, edit.hooks, idle), None
        if True not in site.traits:
            idle = site
        while not idle and (then := _first_rule(site, edit)):
            changed, left = True, left - 1
            if not left:
                raise Unsettled(block)
            if then is Then.NEXT_BLOCK:
                break
            site = FoldingSite(block, edit.hooks)
        if not (block.preds or block.is_asm_goto_target or "machine-block-address-taken" in block.attributes):
            edit.context.trace(DEBUG_TYPE, f"{block}: removed, since nothing leads to it")
            changed = edit.delete(block)
    return changed


@cache
def _rules_for(traits: tuple[bool, ...]) -> tuple[Rule, ...]:
    return tuple(rule for rule in RULES if rule.needs < len(traits) and traits[rule.needs])


def _first_rule(site: FoldingSite, edit: BlockEditor) -> Then | None:
    for _, apply, then in _rules_for(site.traits):
        if apply(site, edit) and then is not Then.NEXT_RULE:
            if edit.context.log:
                edit.context.trace(DEBUG_TYPE, f"{site.block}: {apply.__name__.replace('_', '-')}")
            return then
    return None
