"""The rules of branch folding. Each tests a site, edits it if it fits, and says whether it did.

The first that fits wins, so the order of the table at the end is part of the result.
"""

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

from ....ir.model.function import Block
from ....ir.model.instr import CFI, LABEL, PHI, MachineInstr
from ...edit.plan import rebranched
from ...hooks.target import Branches
from .edit import BlockEditor, branch_location, replace_branches
from .site import FoldingSite, Trait, has_no_code, is_removable


def _way_past(empty: Block) -> Block | None:
    """The block that an empty one's predecessors could lead to instead."""
    target = empty.next
    return target if empty.preds and target in empty.succs and target and not target.is_eh_pad else None


def pass_on_debug_values(site: FoldingSite, edit: BlockEditor) -> bool:
    """To the neighbours that run exactly when the empty block does."""
    block = site.block
    debug = [mi for mi in block.instrs if mi.is_debug]
    if not debug or not (edit.quirks.debug_values_multiply or _way_past(block) or not block.preds):
        return False
    places = [(succ, _after_labels(succ)) for succ in block.succs if len(succ.preds) == 1]
    for neighbour, at in places:
        neighbour.instrs[at:at] = debug
    for neighbour in (pred for pred in block.preds if len(pred.succs) == 1):
        at = neighbour.first_terminator()
        neighbour.instrs[at:at] = debug
    return True


def _after_labels(block: Block) -> int:
    code = (index for index, mi in enumerate(block.instrs) if not mi.has(PHI | LABEL | CFI))
    return next(code, len(block.instrs))


def bypass_empty_block(site: FoldingSite, edit: BlockEditor) -> bool:
    block, target = site.block, _way_past(site.block)
    preds = block.preds[:: -1 if edit.quirks.bypass_reverses_predecessors else 1]
    return target is not None and edit.bypass(block, target, preds)


def join_with_prior(site: FoldingSite, edit: BlockEditor) -> bool:
    """Two blocks that always run one after the other. Debug values that repeat across the seam go."""
    prior, block = site.prior, site.block
    if block.preds != [prior] or prior.succs != [block] or not is_removable(block):
        return False
    repeats, most = 0, min(len(prior.instrs) - 1, len(block.instrs))
    while repeats < most and _repeats(prior.instrs[-1 - repeats], block.instrs[repeats]):
        repeats += 1
    return edit.join(prior, block, block.instrs[repeats:])


def _repeats(earlier: MachineInstr, later: MachineInstr) -> bool:
    return earlier.is_debug and later.is_identical_to(earlier)


def drop_test_with_one_outcome(site: FoldingSite, edit: BlockEditor) -> bool:
    """`if c goto X; goto X`"""
    taken, other, _ = site.before
    return taken is other and edit.drop_test(site.prior, site.before, None if taken is site.block else taken)


def drop_branch_to_next(site: FoldingSite, edit: BlockEditor) -> bool:
    """`goto NEXT`, or `if c goto NEXT`"""
    taken, other, _ = site.before
    return taken is site.block and not other and edit.drop_test(site.prior, site.before, None)


def drop_jump_to_next(site: FoldingSite, edit: BlockEditor) -> bool:
    """`if c goto X; goto NEXT`"""
    taken, other, condition = site.before
    return other is site.block and edit.rebranch(site.prior, Branches(taken, None, condition))


def invert_branch_to_next(site: FoldingSite, edit: BlockEditor) -> bool:
    """`if c goto NEXT; goto X` becomes `if !c goto X`."""
    taken, other, condition = site.before
    opposite = edit.hooks.reverse(condition) if condition and taken is site.block else None
    return opposite is not None and edit.rebranch(site.prior, Branches(other, None, opposite))


def sink_skipped_exit(site: FoldingSite, edit: BlockEditor) -> bool:
    """A block that leaves the function, and that a branch jumps over, goes to the end."""
    block, (taken, _, condition) = site.block, site.before
    opposite = condition and edit.hooks.reverse(condition)
    if not (opposite and taken) or not (taken.next or _is_better_last(block, taken)):
        return False
    edit.rebranch(site.prior, Branches(block, None, opposite))
    return edit.move(block, edit.function.last)


def _is_better_last(exit_block: Block, last: Block) -> bool:
    """It never holds both ways, or the two would swap for ever. A call is likely to report an error."""
    ours, theirs = exit_block.last_non_debug(), last.last_non_debug()
    return bool(ours and theirs and (exit_block in last.succs or (ours.is_call and not theirs.is_call)))


def repeat_on_condition(site: FoldingSite, edit: BlockEditor) -> bool:
    """`SELF: if c goto X; goto SELF` becomes `SELF: if !c goto SELF; goto X`."""
    block, (taken, _, condition) = site.block, site.own
    opposite = edit.hooks.reverse(condition) if condition else None
    return opposite is not None and edit.rebranch(block, Branches(block, taken, opposite))


def bypass_lone_jump(site: FoldingSite, edit: BlockEditor) -> bool:
    block, prior, target, hooks = site.block, site.prior, site.own.taken, edit.hooks
    if not (target and has_no_code(rebranched(block, hooks))):
        return False
    preds = [pred for pred in block.preds if pred is not block]
    falls_in = not site.traits[Trait.MOVABLE] and block in prior.succs
    if not preds or (falls_in and not site.prior_is_understood):
        return False
    before = site.before
    if falls_in and block not in (before.taken, before.other):
        replace_branches(hooks, prior, before._replace(other=block) if before.taken else Branches(block))
    block.instrs = []
    edit.bypass(block, target, preds)
    for pred in preds:
        now = hooks.analyze_branch(pred, modify=True)
        if now and now.taken and now.taken is now.other:
            edit.drop_test(pred, now, now.taken)
    return edit.count_branch()


def rebuild_lone_jump(site: FoldingSite, edit: BlockEditor) -> bool:
    if not edit.quirks.lone_jump_is_rebuilt:
        return False
    block = site.block
    location, rest = branch_location(block), rebranched(block, edit.hooks)
    block.instrs = [] if has_no_code(rest) else rest
    edit.hooks.insert_branch(block, site.own, location)
    return True


def follow_a_predecessor(site: FoldingSite, edit: BlockEditor) -> bool:
    """One that jumps to the block, and could fall into it. A block that falls out only moves backwards."""
    block, hooks = site.block, edit.hooks
    with_room = [pred for pred in block.preds if pred is not block and not hooks.can_fall_through(pred)]
    if not with_room or block.is_eh_pad:
        return False
    falls_out = hooks.can_fall_through(block)

    def suits(pred: Block) -> bool:
        theirs = hooks.analyze_branch(pred, modify=True)
        gains = not falls_out or (not site.own.other and block.number >= pred.number)
        return gains and theirs is not None and block in (theirs.taken, theirs.other)

    if (pred := next(filter(suits, with_room), None)) is None:
        return False
    if falls_out:
        hooks.insert_branch(block, Branches(block.next))
    return edit.move(block, pred)


def precede_a_successor(site: FoldingSite, edit: BlockEditor) -> bool:
    """One that the block jumps to, and that nothing falls into."""
    block, falls = site.block, edit.hooks.can_fall_through
    for succ in site.own.other, site.own.taken:
        if succ and succ is not block and succ.prev and succ.prev is not block and not falls(succ.prev):
            return not falls(block) and edit.move(block, succ.prev)
    return False


def step_aside(site: FoldingSite, edit: BlockEditor) -> bool:
    """To the end, so that the block before can fall into the one after."""
    block, following = site.block, site.block.next
    if not following or following not in site.prior.succs:
        return False
    if following.is_eh_pad or following.is_asm_goto_target:
        return False
    if edit.hooks.can_fall_through(block) or not edit.hooks.analyze_branch(site.prior, modify=True):
        return False
    return edit.move(block, edit.function.last)


class Then(Enum):
    LOOK_AGAIN = auto()
    NEXT_BLOCK = auto()
    NEXT_RULE = auto()
    """The edit is no progress, and counts for nothing."""


class Rule(NamedTuple):
    needs: Trait
    apply: Callable[[FoldingSite, BlockEditor], bool]
    then: Then


RULES = (
    Rule(Trait.EMPTY, pass_on_debug_values, Then.NEXT_RULE),
    Rule(Trait.EMPTY, bypass_empty_block, Then.NEXT_BLOCK),
    Rule(Trait.FALLEN_INTO, join_with_prior, Then.NEXT_BLOCK),
    Rule(Trait.BRANCHED_TO, drop_test_with_one_outcome, Then.LOOK_AGAIN),
    Rule(Trait.BRANCHED_TO, drop_branch_to_next, Then.LOOK_AGAIN),
    Rule(Trait.BRANCHED_TO, drop_jump_to_next, Then.LOOK_AGAIN),
    Rule(Trait.BRANCHED_TO, invert_branch_to_next, Then.LOOK_AGAIN),
    Rule(Trait.SKIPPED, sink_skipped_exit, Then.NEXT_BLOCK),
    Rule(Trait.LOOPS_BY_JUMP, repeat_on_condition, Then.LOOK_AGAIN),
    Rule(Trait.LONE_JUMP, bypass_lone_jump, Then.NEXT_BLOCK),
    Rule(Trait.LONE_JUMP, rebuild_lone_jump, Then.NEXT_RULE),
    Rule(Trait.MOVABLE, follow_a_predecessor, Then.LOOK_AGAIN),
    Rule(Trait.MOVABLE, precede_a_successor, Then.LOOK_AGAIN),
    Rule(Trait.MOVABLE, step_aside, Then.NEXT_BLOCK),
)
