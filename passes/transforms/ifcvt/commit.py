"""Converts a candidate: has its plan applied, and brings the record and the facts up to date."""

from ....ir.model.function import Block
from ...decisions import Conversion, Reason
from ...edit.apply import apply
from ...edit.plan import Plan, rebranched
from ...edit.quirks import Quirks
from ...framework.base import Context, Statistic
from ...hooks.target import Condition, PredicationHooks
from .candidate import Candidate
from .facts import BlockFacts, FactTable
from .kinds import DEBUG_TYPE, PERFORMED, ConversionKind
from .plans import HeadPlanner

CONVERTED_BLOCKS = Statistic(DEBUG_TYPE, "Number of if-converted blocks")
DUPLICATED_BLOCKS = Statistic(DEBUG_TYPE, "Number of duplicated blocks")
UNPREDICATED = Statistic(DEBUG_TYPE, "Number of true blocks of diamonds unpredicated")


def obstacle(table: FactTable, head: BlockFacts, candidate: Candidate) -> Reason | None:
    """What only shows when a candidate's turn comes. A stale one is marked for another look."""
    arms = [table[arm] for arm in candidate.attempt.arms]
    for arm in arms:
        if arm.closed_by or (len(arm.block.preds) > 1 and (arm.uncopyable or len(arms) > 1)):
            for facts in (head, *arms):
                facts.analyzed = False
            return Reason("candidate-stale", arm.block)
    return next((Reason("address-taken", arm.block) for arm in arms if arm.block.has_address_taken), None)


def commit(
    context: Context,
    table: FactTable,
    candidate: Candidate,
    conversion: Conversion,
    quirks: Quirks,
    alone: bool,
) -> dict[int, Condition]:
    """With `alone`, emptied blocks go at once, and those outside the shape stay as they are written.

    Returns the predicate that each source line received.
    """
    hooks, head = context.hooks(PredicationHooks), table[conversion.decision.head]
    plan = HeadPlanner(hooks, table, head, quirks).plan(candidate)
    _report(context, plan, candidate, conversion)
    if candidate.kind is ConversionKind.FORKED_DIAMOND:
        taken, other = (table[arm] for arm in candidate.attempt.arms)
        assert other.condition
        context.record.removed[other.condition.line] = Reason(
            "branch-merged", twin=taken.block.terminators()[0]
        )
    _update_facts(hooks, table, plan, conversion)
    if candidate.kind.is_rev:
        _dequeue_others(table, candidate.attempt.arms[0], head)

    given = apply(
        plan, hooks, park=not alone, tested=None if alone else head.condition, flagged=table.flagged
    )
    conversion.predicates.update((line, hooks.spell(guard)) for line, guard in given.items())
    for pred in map(table.__getitem__, plan.head.preds):
        if pred is not head and not pred.closed_by:
            pred.analyzed = pred.enqueued = False
    return given


def _report(context: Context, plan: Plan, candidate: Candidate, conversion: Conversion) -> None:
    hooks, statistics = context.hooks(PredicationHooks), context.statistics
    statistics[PERFORMED[candidate.kind]] += 1
    arms = candidate.attempt.arms
    for source, instrs, guard, _ in plan.segments:
        if guard:
            conversion.conditions[source] = hooks.spell(guard)
            statistics[CONVERTED_BLOCKS if source in plan.retired else DUPLICATED_BLOCKS] += 1
        elif len(arms) == 2 and source is plan.retired[0]:
            statistics[UNPREDICATED] += any(not mi.is_debug for mi in instrs)


def _update_facts(hooks: PredicationHooks, table: FactTable, plan: Plan, conversion: Conversion) -> None:
    """Every block that gave code is closed. So is the head, unless it took one arm and falls through."""
    head, sources = table[plan.head], [table[s.source] for s in plan.segments if s.source is not plan.head]
    jumps = any(not branches.condition for branches in plan.exits)
    if jumps or plan.retired:
        head.has_fall_through = not jumps and table[plan.retired[-1]].has_fall_through
    head.analyzed = False
    for block in plan.retired:
        table[block].analyzed = False
    if jumps or len(sources) > 1:
        sources.append(head)
    else:
        ((_, instrs, guard, _),), (arm,) = plan.segments, sources
        assert guard
        head.predicates += [*arm.predicates, (guard, conversion)]
        branches = len(plan.head.instrs) - len(rebranched(plan.head, hooks))
        head.size += (0 if plan.retired else len(instrs)) - branches
    for facts in sources:
        facts.closed_by = conversion


def _dequeue_others(table: FactTable, arm: Block, head: BlockFacts) -> None:
    """Their candidates were found for the arm's branch as it was before it was turned round."""
    for pred in map(table.__getitem__, arm.preds):
        if pred is not head and pred.enqueued:
            pred.analyzed = pred.enqueued = False
