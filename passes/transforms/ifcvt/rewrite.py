"""Applies a candidate: moves the arms into the head, predicated, and mends edges and facts."""

from __future__ import annotations

from ....ir.model import probability
from ....ir.model.function import Block
from ....ir.model.instr import INLINE_ASM, MachineInstr
from ...decisions import Conversion, Reason
from ...edit.live_regs import recompute_flags
from ...framework.base import Context, Statistic
from ...hooks.target import Branches, Condition, PredicationHooks
from .candidate import Candidate
from .facts import Facts, FactTable
from .kinds import DEBUG_TYPE, Kind
from .predicate import Predicator

CONVERTED_BLOCKS = Statistic(DEBUG_TYPE, "Number of if-converted blocks")
DUPLICATED_BLOCKS = Statistic(DEBUG_TYPE, "Number of duplicated blocks")
UNPREDICATED = Statistic(DEBUG_TYPE, "Number of true blocks of diamonds unpredicated")


def obstacle(table: FactTable, head: Facts, candidate: Candidate) -> Reason | None:
    """What only shows when a candidate's turn comes. A stale one is marked for another look."""
    arms = [table[arm] for arm in candidate.attempt.arms]
    for arm in arms:
        if arm.closed_by or (len(arm.block.preds) > 1 and (arm.uncopyable or len(arms) > 1)):
            for facts in (head, *arms):
                facts.analyzed = False
            return Reason("candidate-stale", arm.block)
    return next((Reason("address-taken", arm.block) for arm in arms if arm.block.has_address_taken), None)


def _falls_to(block: Block, target: Block) -> bool:
    """Whether control can run from one block into the other through nothing but empty ones."""
    while (following := block.next) and following in block.succs:
        if following is target or following.instrs:
            return following is target
        block = following
    return False


def _skip_real(instrs: list[MachineInstr], count: int) -> int:
    """The index just past `count` instructions that are not debug ones."""
    real = [index for index, mi in enumerate(instrs) if not mi.is_debug]
    return real[count - 1] + 1 if count else 0


def _first_real(instrs: list[MachineInstr], start: int) -> int:
    return next((i for i in range(start, len(instrs)) if not instrs[i].is_debug), len(instrs))


def _suffix_start(instrs: list[MachineInstr], count: int, past_branches: bool) -> int:
    end = len(instrs)
    while past_branches and end and (instrs[end - 1].is_branch or instrs[end - 1].is_debug):
        end -= 1
    return end - _skip_real(instrs[:end][::-1], count)


class Rewrite:
    """One conversion. Emptied blocks are parked at the function's end for the last folding to delete."""

    def __init__(self, context: Context, table: FactTable, head: Facts, conversion: Conversion) -> None:
        self.context, self.table, self.head, self.conversion = context, table, head, conversion
        self.hooks = context.hooks(PredicationHooks)
        self.block = head.block
        assert head.taken and head.other and head.condition
        self.taken, self.other, self.condition = table[head.taken], table[head.other], head.condition

    def apply(self, candidate: Candidate, alone: bool = False) -> None:
        """With `alone`, blocks outside the shape stay as they are written."""
        kind = candidate.kind
        if kind is Kind.DIAMOND:
            self.diamond(candidate)
        elif kind is Kind.FORKED_DIAMOND:
            self.forked_diamond(candidate)
        else:
            arm, rest = (self.other, self.taken) if kind.is_false else (self.taken, self.other)
            condition = self.opposite(self.condition) if kind.is_false else self.condition
            if kind.is_rev:
                self.turn_exit(arm)
            (self.simple if kind.is_simple else self.triangle)(arm, rest, condition)
        for pred in self.block.preds:
            if pred is not self.block and not self.table[pred].closed_by:
                self.table[pred].analyzed = self.table[pred].enqueued = False
        if not alone:
            self.hooks.after_predicating(self.condition)
        if self.context.function.tracks_liveness:
            recompute_flags(self.block, self.hooks)

    def opposite(self, condition: Condition | None) -> Condition:
        opposite = condition and self.hooks.reverse(condition)
        assert opposite
        return opposite

    def close(self, *blocks: Facts) -> None:
        for facts in blocks:
            facts.closed_by = self.conversion

    def drop_branches(self, facts: Facts) -> None:
        facts.size -= self.hooks.remove_branch(facts.block)

    def jump_to(self, target: Block) -> None:
        self.hooks.insert_branch(self.block, Branches(target))
        self.head.has_fall_through = False

    def turn_exit(self, arm: Facts) -> None:
        if arm.reverse_branch(self.hooks):
            for pred in map(self.table.__getitem__, arm.block.preds):
                if pred is not self.head and pred.enqueued:
                    pred.analyzed = pred.enqueued = False

    def simple(self, arm: Facts, rest: Facts, condition: Condition) -> None:
        predicator = Predicator(self.hooks, self.conversion, (arm.block, rest.block))
        self.drop_branches(self.head)
        if len(arm.block.preds) > 1:
            self.copy(arm, arm.block.instrs, predicator, condition)
            for succ in arm.block.succs:
                self.block.add_successor(succ)
            self.block.remove_successor(arm.block)
            self.block.normalize_probabilities()
        else:
            self.predicate(arm, predicator, condition)
            self.absorb(arm, edges=True)
        if not _falls_to(self.block, rest.block):
            # The jump could not be predicated in turn, so the head is finished.
            self.jump_to(rest.block)
            self.close(self.head)
        self.close(arm)

    def triangle(self, arm: Facts, tail: Facts, condition: Condition) -> None:
        block, exit_block = self.block, arm.other
        predicator = Predicator(self.hooks, self.conversion, (arm.block, tail.block))
        into_arm = block.probability(arm.block)
        via_arm = probability.multiply(into_arm, arm.block.probability(tail.block))
        to_tail = probability.add(block.probability(tail.block), via_arm)
        to_exit = probability.multiply(into_arm, arm.block.probability(exit_block)) if exit_block else 0

        self.drop_branches(self.head)
        if len(arm.block.preds) > 1:
            instrs = arm.block.instrs
            end = next((i for i, mi in enumerate(instrs) if mi.is_branch), len(instrs))
            self.copy(arm, instrs[:end], predicator, condition)
        else:
            self.drop_branches(arm)
            self.predicate(arm, predicator, condition)
            self.absorb(arm, edges=False)
        block.remove_successor(arm.block)
        block.normalize_probabilities()

        if exit_block:
            # LLVM gives the tail's share to whichever successor comes next in the layout.
            if block.next and block.next in block.succs:
                block.set_probability(block.next, to_tail)
            self.hooks.insert_branch(block, Branches(exit_block, None, self.opposite(arm.condition)))
            block.add_successor(exit_block, to_exit)
        if not _falls_to(block, tail.block):
            if not exit_block and len(tail.block.preds) == 1 and self.can_absorb(tail):
                self.absorb(tail, edges=True)
                self.close(tail)
            else:
                self.jump_to(tail.block)
            self.close(self.head)
        self.close(arm)

    def can_absorb(self, tail: Facts) -> bool:
        return tail.never_falls_through and not tail.block.has_address_taken

    def diamond(self, candidate: Candidate) -> None:
        block, taken, other = self.block, self.taken, self.other
        join = taken.taken or (other.taken if taken.analyzable else None)
        self.merge_arms(candidate, remove_branch=taken.analyzable, edges=join is None)
        if join:
            block.remove_successor(taken.block)
            block.remove_successor(other.block)
            block.normalize_probabilities()
            tail, ending = self.table[join], block.terminators()
            if (
                not join.preds
                and self.can_absorb(tail)
                and not (ending and self.hooks.is_predicated(ending[0]))
            ):
                self.absorb(tail, edges=True)
                self.close(tail)
            else:
                block.add_successor(join, probability.ONE)
                self.jump_to(join)
        self.close(self.head, taken, other)

    def forked_diamond(self, candidate: Candidate) -> None:
        taken, other = self.taken, self.other
        ending = taken.block.terminators()[0]
        assert other.condition
        self.context.record.removed[other.condition.line] = Reason("branch-merged", twin=ending)
        self.merge_arms(candidate, remove_branch=True, edges=True)
        branches = Branches(taken.taken, taken.other, taken.condition)
        self.hooks.insert_branch(self.block, branches, ending.debug_location)
        self.close(self.head, taken, other)

    def merge_arms(self, candidate: Candidate, remove_branch: bool, edges: bool) -> None:
        """The shorter arm goes first, unless one clobbers the predicate and must go last."""
        sides = [(self.taken, self.condition), (self.other, self.opposite(self.condition))]
        taken_clobbers, other_clobbers = candidate.clobbering
        if taken_clobbers or (not other_clobbers and self.taken.size > self.other.size):
            sides.reverse()
        (first, first_condition), (second, second_condition) = sides
        predicator = Predicator(self.hooks, self.conversion, (first.block, second.block))
        self.drop_branches(self.head)

        a, b = first.block.instrs, second.block.instrs
        prefix_end = _skip_real(a, candidate.shared_prefix) or _first_real(a, 0)
        predicator.pass_over(a[:prefix_end])
        self.block.instrs += a[:prefix_end]
        del a[:prefix_end], b[: _first_real(b, _skip_real(b, candidate.shared_prefix))]
        del a[_suffix_start(a, candidate.shared_suffix, past_branches=True) :]
        if remove_branch:
            self.hooks.remove_branch(second.block)
        b = second.block.instrs
        end = _suffix_start(b, candidate.shared_suffix, past_branches=not remove_branch)

        start = predicator.overwritten_prefix(a, b[:end]) if candidate.may_unpredicate else 0
        self.context.statistics[UNPREDICATED] += any(not mi.is_debug for mi in a[:start])
        self.predicate(first, predicator, first_condition, slice(start, None))
        # A block can end in only one predicated terminator; the other then runs exactly when it should.
        ours, theirs = first.block.terminators(), second.block.terminators()
        if end == len(b) and theirs and not self.hooks.is_predicated(theirs[0]):
            if not second.analyzable or (ours and self.hooks.is_predicated(ours[0])):
                end -= 1
        self.predicate(second, predicator, second_condition, slice(end))
        self.absorb(first, edges)
        self.absorb(second, edges)

    def predicate(
        self, arm: Facts, predicator: Predicator, condition: Condition, part: slice | None = None
    ) -> None:
        part = part or slice(None)
        arm.block.instrs[part] = predicator.predicate(arm.block.instrs[part], condition)
        arm.predicates.append((condition, self.conversion))
        arm.size = 0
        self.conversion.conditions[arm.block] = self.hooks.spell(condition)
        self.context.statistics[CONVERTED_BLOCKS] += 1

    def copy(
        self, arm: Facts, instrs: list[MachineInstr], predicator: Predicator, condition: Condition
    ) -> None:
        self.block.instrs += predicator.predicate(instrs, condition, copy=True)
        self.conversion.conditions[arm.block] = self.hooks.spell(condition)
        self.head.size += len(instrs)
        self.head.predicates += [*arm.predicates, (condition, self.conversion)]
        self.head.analyzed = False
        self.context.statistics[DUPLICATED_BLOCKS] += 1

    def absorb(self, source: Facts, edges: bool) -> None:
        """Move a block's code into the head and, with `edges`, its successors too."""
        head, block, moved = self.head, self.block, source.block
        function = self.context.function
        for mi in moved.instrs:
            for target in map(function.blocks.__getitem__, mi.block_ids()) if mi.has(INLINE_ASM) else ():
                if target not in block.succs:
                    block.add_successor(target, 0)

        split, at = moved.first_terminator(), block.first_terminator()
        code, ending, own_ending = moved.instrs[:split], moved.instrs[split:], block.instrs[at:]
        predicated = ending and self.hooks.is_predicated(ending[0])
        block.instrs[at:] = code + (ending + own_ending if predicated else own_ending + ending)
        moved.instrs = []

        if head.analyzable:
            block.normalize_probabilities()
        if edges:
            self.take_edges(source)
        moved.clear_successors()
        function.move_after(moved, function.last)
        if head.analyzable and source.analyzable:
            block.normalize_probabilities()

        head.predicates += source.predicates
        head.size += source.size
        head.has_fall_through = source.has_fall_through
        head.analyzed = source.analyzed = False
        source.predicates, source.size = [], 0

    def take_edges(self, source: Facts) -> None:
        block, moved = self.block, source.block
        entering = block.probability(moved)
        if moved in block.succs:
            block.remove_successor(moved)
        for succ in moved.succs[:]:
            share = moved.probability(succ)
            moved.remove_successor(succ)
            # LLVM drops the edge along which the block fell through.
            if source.has_fall_through and succ is moved.next:
                continue
            share = probability.multiply(share, entering) if entering else share
            if succ in block.succs:
                block.set_probability(succ, probability.add(block.probability(succ), share))
            else:
                block.add_successor(succ, share)
