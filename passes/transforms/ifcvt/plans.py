"""The plan for a candidate. Shapes differ in the code that the head takes in, and in how it then goes on."""

from __future__ import annotations

from itertools import takewhile

from ....ir.model import probability
from ....ir.model.function import Block
from ....ir.model.instr import INLINE_ASM
from ...edit.plan import Plan, Segment, falls_to, rebranched
from ...edit.quirks import Quirks
from ...hooks.target import Branches, Condition, PredicationHooks
from .candidate import Candidate
from .facts import BlockFacts, FactTable
from .kinds import ConversionKind
from .odds import Odds
from .overlay import overlay


class HeadPlanner:
    """For one head. It goes by the table's facts, however stale, and changes nothing."""

    def __init__(self, hooks: PredicationHooks, table: FactTable, head: BlockFacts, quirks: Quirks) -> None:
        assert head.taken and head.other and head.condition
        self._hooks, self._table, self._quirks, self._head = hooks, table, quirks, head.block
        self._taken, self._other, self._condition = table[head.taken], table[head.other], head.condition
        self._odds = Odds(head.block, hooks.function.blocks, quirks)

    def plan(self, candidate: Candidate) -> Plan:
        kind = candidate.kind
        if kind in (ConversionKind.DIAMOND, ConversionKind.FORKED_DIAMOND):
            return self._both_arms(candidate)
        arm, rest, guard = self._taken, self._other, self._condition
        if kind.is_false:
            arm, rest, guard = rest, arm, self._opposite(guard)
        moves = len(arm.block.preds) < 2
        whole = Segment(arm.block, arm.block.instrs, guard, moves and self._quirks.moved_code_is_unseen)
        retired = [arm.block] if moves else []
        plan = Plan(self._head, [whole], (), self._odds.written, retired, (arm.block, rest.block))
        if kind.is_simple:
            return self._leaving_arm(plan, arm, rest.block)
        return self._rejoining_arm(plan, arm, rest, kind.is_rev)

    def _opposite(self, condition: Condition) -> Condition:
        opposite = self._hooks.reverse(condition)
        assert opposite
        return opposite

    def _leaving_arm(self, plan: Plan, arm: BlockFacts, rest: Block) -> Plan:
        """The arm keeps its ending, predicated like the rest of it."""
        odds = self._odds
        edges = odds.leaving_by(plan.edges, arm) if plan.retired else odds.leaving_by_copy(arm.block)
        falls = falls_to(self._head, rest, edges, plan.retired)
        return plan._replace(edges=edges, exits=() if falls else (Branches(rest),))

    def _rejoining_arm(self, plan: Plan, arm: BlockFacts, tail: BlockFacts, turned: bool) -> Plan:
        """The arm gives up its branches. If one of them led elsewhere, the head now has that exit."""
        block, hooks, (whole,) = arm.block, self._hooks, plan.segments
        ending, code = Branches(arm.taken, arm.other, arm.condition), block.instrs
        if turned and arm.condition:
            ending = Branches(arm.other, arm.taken, self._opposite(arm.condition))
            code = rebranched(block, hooks, ending)
        if plan.retired:
            body = rebranched(block, hooks, code=code)
        else:
            body = list(takewhile(lambda mi: not mi.is_branch, code))
            plan = plan._replace(rewritten={block: code}) if turned else plan
        edges = self._odds.rejoining([block], [body] if plan.retired else [], tail.block)
        exits = []
        if ending.other and ending.condition:
            edges = self._odds.with_exit(edges, block, tail.block, ending.other, plan.retired)
            exits.append(Branches(ending.other, None, self._opposite(ending.condition)))
        plan = plan._replace(
            segments=[Segment(block, body, whole.guard, whole.opaque)], edges=edges, exits=exits
        )
        if falls_to(self._head, tail.block, edges, plan.retired):
            return plan
        alone = not exits and sum(pred not in plan.retired for pred in tail.block.preds) == 1
        return self._ending_in(plan, tail, alone)

    def _both_arms(self, candidate: Candidate) -> Plan:
        taken, other, odds = self._taken, self._other, self._odds
        ways = [(taken, self._condition), (other, self._opposite(self._condition))]
        # An arm that overwrites the predicate must be the last. Otherwise the longer one is.
        if candidate.clobbering[0] or (not candidate.clobbering[1] and taken.size > other.size):
            ways.reverse()
        arms = [arm.block for arm, _ in ways]
        segments = overlay(self._hooks, self._quirks, self._head, candidate, ways)
        plan = Plan(self._head, segments, (), odds.written, retired=arms, entered=arms)

        is_fork = candidate.kind is ConversionKind.FORKED_DIAMOND
        if not is_fork and (join := taken.taken or other.taken):
            moved = [[mi for s in segments if s.source is arm for mi in s.instrs] for arm in arms]
            plan = plan._replace(edges=odds.rejoining(arms, moved, join))
            alone = all(pred in arms for pred in join.preds) and not self._ties_down(plan, join)
            return self._ending_in(plan, self._table[join], alone, new_edge=True)
        for arm, _ in ways:
            plan = plan._replace(edges=odds.leaving_by(plan.edges, arm))
        if not is_fork:
            return plan
        location = taken.block.terminators()[0].debug_location
        return plan._replace(exits=[Branches(taken.taken, taken.other, taken.condition)], location=location)

    def _ties_down(self, plan: Plan, join: Block) -> bool:
        """Whether the head must end before the join: it may leave early, or an `asm goto` leads there."""
        return any(
            (mi.is_terminator and (segment.guard or self._hooks.is_predicated(mi)))
            or (mi.properties & INLINE_ASM and join.id in mi.block_ids())
            for segment in plan.segments
            for mi in segment.instrs
        )

    def _ending_in(self, plan: Plan, tail: BlockFacts, alone: bool, new_edge: bool = False) -> Plan:
        """The head takes in a tail that is its `alone` and can stand anywhere, and jumps to any other."""
        block, edges = tail.block, plan.edges
        if alone and tail.never_falls_through and not block.has_address_taken:
            return plan._replace(
                segments=[*plan.segments, Segment(block, block.instrs, opaque=True)],
                edges=self._odds.leaving_by(edges, tail),
                retired=[*plan.retired, block],
            )
        if new_edge and self._quirks.rejoining_share_is_spread:
            edges = edges.plus(block, probability.ONE)
        return plan._replace(exits=[*plan.exits, Branches(block)], edges=edges)
