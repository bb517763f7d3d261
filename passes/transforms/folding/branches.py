"""Branch clean-up: needless branches go, blocks are forwarded, joined and moved to fall through."""

from collections.abc import Iterator
from enum import Enum, auto
from itertools import islice

from ....ir.model.function import Block
from ....ir.model.instr import CFI, DEBUG, LABEL, PHI, PSEUDO_PROBE
from ...decisions import Change, Reason
from ...framework.base import Context, Statistic
from ...hooks.target import Branches, TargetHooks
from .edit import DEBUG_TYPE, branch_location, replace_branches

DEAD_BLOCKS = Statistic(DEBUG_TYPE, "Number of dead blocks removed")
BRANCH_OPTS = Statistic(DEBUG_TYPE, "Number of branches optimized")


class _Then(Enum):
    """What to do with a block once a rule has changed something."""

    LOOK_AGAIN = auto()
    MOVE_ON = auto()


def _is_empty(block: Block) -> bool:
    for mi in block.instrs:  # noqa: SIM110, as all() takes five times as long
        if not mi.properties & (DEBUG | PSEUDO_PROBE):
            return False
    return True


def _is_removable(block: Block) -> bool:
    return not (block.is_eh_pad or block.has_address_taken)


class BranchOptimizer:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.function = context.function
        self.hooks = context.hooks(TargetHooks)
        self.changed = False
        self.patience = 100 + 2 * len(self.function.blocks)

    def rounds(self) -> Iterator[int]:
        """Counts towards a fixed point. Malformed blocks can make two rules undo each other for ever."""
        yield from range(self.patience)
        raise RuntimeError("branch folding does not settle")

    def run(self) -> bool:
        """One sweep over all blocks but the entry."""
        self.changed = False
        self.function.renumber()
        following = self.function.first and self.function.first.next
        while block := following:
            following = block.next
            if then := self.improve(block):
                self.changed, rounds = True, self.rounds()
                while then is _Then.LOOK_AGAIN:
                    next(rounds)
                    then = self.improve(block)
            if not (
                block.preds or block.is_asm_goto_target or "machine-block-address-taken" in block.attributes
            ):
                self.remove(block)
        return self.changed

    def remove(self, block: Block) -> None:
        self.context.trace(DEBUG_TYPE, f"{block}: removed, since nothing leads to it")
        for branch in block.conditional_branches():
            self.context.record.removed[branch.line] = Reason("block-unreachable", block)
        self.function.erase(block)
        self.context.statistics[DEAD_BLOCKS] += 1
        self.changed = True

    def note(self, what: Reason, *blocks: Block) -> None:
        self.context.trace(DEBUG_TYPE, f"{what.at}: {what.code}, with {', '.join(map(str, blocks))}")
        self.context.record.changes.append(Change(what, blocks))

    def rebranch(self, block: Block, branches: Branches) -> _Then:
        replace_branches(self.hooks, block, branches)
        self.context.statistics[BRANCH_OPTS] += 1
        return _Then.LOOK_AGAIN

    def drop_condition(self, block: Block, old: Branches, target: Block | None) -> _Then:
        """Both ways out of `block` lead to one place."""
        if old.condition:
            self.context.record.removed[old.condition.line] = Reason("branch-redundant", target=old.taken)
        return self.rebranch(block, Branches(target))

    def improve(self, block: Block) -> _Then | None:
        """Apply the first rule that fits. Their order is that of LLVM's OptimizeBlock."""
        own = self.hooks.analyze_branch(block, modify=True)
        if _is_empty(block) and _is_removable(block):
            return self.forward_empty(block)
        prior = block.prev
        assert prior
        before = self.hooks.analyze_branch(prior, modify=True)
        return (
            (before and self.simplify_entry(prior, before, block))
            or (own and self.rotate_self_loop(block, own))
            or (own and self.forward_jump(prior, before, block, own))
            or (None if self.hooks.can_fall_through(prior) else self.relocate(prior, block, own))
        )

    def forward_empty(self, block: Block) -> _Then | None:
        self.salvage_debug_instrs(block)
        target = block.next
        if not block.preds or target is None or target.is_eh_pad or target not in block.succs:
            return None
        self.note(Reason("block-bypassed", block, target=target), *block.preds)
        for pred in block.preds[::-1]:
            pred.redirect(block, target)
        self.hand_over(block, target)
        return _Then.MOVE_ON

    def salvage_debug_instrs(self, block: Block) -> None:
        debug = [mi for mi in block.instrs if mi.is_debug]
        if not debug:
            return
        for succ in block.succs:
            if len(succ.preds) == 1:
                code = (i for i, mi in enumerate(succ.instrs) if not mi.has(PHI | LABEL | CFI))
                at = next(code, len(succ.instrs))
                succ.instrs[at:at] = debug
        for pred in block.preds:
            if len(pred.succs) == 1:
                at = pred.first_terminator()
                pred.instrs[at:at] = debug

    def hand_over(self, block: Block, target: Block) -> None:
        """Give `target` the bypassed block's place in jump tables, and its edges to landing pads."""
        for succ in block.succs:
            if succ is not target and succ not in target.succs:
                target.add_successor(succ, block.probability(succ))
        for table in self.function.jump_tables.values():
            table[:] = [target.id if entry == block.id else entry for entry in table]

    def simplify_entry(self, prior: Block, before: Branches, block: Block) -> _Then | None:
        """Let the previous block fall into this one where it jumps to it."""
        taken, other, condition = before
        if taken and taken is other:
            return self.drop_condition(prior, before, None if taken is block else taken)
        if not taken and block.preds == [prior] and prior.succs == [block] and _is_removable(block):
            return self.join(prior, block)
        if taken is block and not other:
            return self.drop_condition(prior, before, None)
        if other is block:
            return self.rebranch(prior, Branches(taken, None, condition))
        skips_exit = not block.succs and taken and not other and taken is block.next
        if not (condition and (taken is block or skips_exit) and (opposite := self.hooks.reverse(condition))):
            return None
        if taken is block:
            return self.rebranch(prior, Branches(other, None, opposite))
        if self.is_better_last(block):
            self.rebranch(prior, Branches(block, None, opposite))
            self.function.move_after(block, self.function.last)
            return _Then.MOVE_ON
        return None

    def is_better_last(self, exit_block: Block) -> bool:
        """A block that leaves the function goes to its end, unless two would swap for ever."""
        rival = exit_block.next
        assert rival
        if rival.next:
            return True
        ours, theirs = exit_block.last_non_debug(), rival.last_non_debug()
        if not ours or not theirs:
            return False
        return exit_block in rival.succs or (ours.is_call and not theirs.is_call)

    def join(self, prior: Block, block: Block) -> _Then:
        # Debug instructions that repeat across the seam are dropped.
        repeats, all_but_first = 0, islice(reversed(prior.instrs), max(len(prior.instrs) - 1, 0))
        for last, first in zip(all_but_first, block.instrs, strict=False):
            if not (last.is_debug and first.is_identical_to(last)):
                break
            repeats += 1
        prior.instrs += block.instrs[repeats:]
        block.instrs = []
        prior.clear_successors()
        prior.take_successors(block)
        self.note(Reason("blocks-joined", block, target=prior), prior)
        return _Then.MOVE_ON

    def rotate_self_loop(self, block: Block, own: Branches) -> _Then | None:
        """A one-block loop should repeat on its conditional branch."""
        if own.other is block and own.taken is not block and own.condition:
            if opposite := self.hooks.reverse(own.condition):
                return self.rebranch(block, Branches(block, own.taken, opposite))
        return None

    def forward_jump(
        self, prior: Block, before: Branches | None, block: Block, own: Branches
    ) -> _Then | None:
        """Send the predecessors of a block that only jumps straight to its target."""
        target = own.taken
        if not target or own.condition or target is block:
            return None
        if not next(mi for mi in block.instrs if not mi.is_debug).is_branch or not _is_removable(block):
            return None
        location = branch_location(block)
        self.hooks.remove_branch(block)
        if _is_empty(block):
            block.instrs = []
        falls_in = self.hooks.can_fall_through(prior) and block in prior.succs
        if not block.instrs and (before or not falls_in):
            if falls_in and before and block not in (before.taken, before.other):
                explicit = before._replace(other=block) if before.taken else Branches(block)
                replace_branches(self.hooks, prior, explicit)
            if preds := [pred for pred in block.preds if pred is not block]:
                self.note(Reason("block-bypassed", block, target=target), *preds)
                for pred in preds:
                    pred.redirect(block, target)
                    now = self.hooks.analyze_branch(pred, modify=True)
                    if now and now.taken and now.taken is now.other:
                        self.drop_condition(pred, now, now.taken)
                self.hand_over(block, target)
                self.context.statistics[BRANCH_OPTS] += 1
                return _Then.MOVE_ON
        self.hooks.insert_branch(block, own, location)
        return None

    def relocate(self, prior: Block, block: Block, own: Branches | None) -> _Then | None:
        """Nothing falls into this block, so it may go where something would."""
        hooks, function = self.hooks, self.function
        falls_out = hooks.can_fall_through(block)
        for pred in () if block.is_eh_pad else block.preds:
            if pred is block or hooks.can_fall_through(pred):
                continue
            theirs = hooks.analyze_branch(pred, modify=True)
            if not theirs or block not in (theirs.taken, theirs.other):
                continue
            if falls_out and ((own and own.other) or block.number < pred.number):
                continue
            if falls_out:
                hooks.insert_branch(block, Branches(block.next))
            function.move_after(block, pred)
            return _Then.LOOK_AGAIN
        if falls_out:
            return None
        for succ in (own.other, own.taken) if own else ():
            if (
                succ
                and succ.prev
                and block not in (succ, succ.prev)
                and not hooks.can_fall_through(succ.prev)
            ):
                function.move_after(block, succ.prev)
                return _Then.LOOK_AGAIN
        # Stepping aside lets the previous block fall into the next.
        following = block.next
        if following and not following.is_eh_pad and hooks.analyze_branch(prior, modify=True):
            if following in prior.succs:
                function.move_after(block, function.last)
                return _Then.MOVE_ON
        return None
