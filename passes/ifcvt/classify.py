"""Tries every shape on a head. The same pass over it decides and explains."""

from ...ir import probability
from ..decisions import Attempt, Reason, Stage
from ..targets.hooks import PredicationHooks
from .candidate import Candidate
from .diamond import try_diamond
from .facts import Facts, FactTable
from .kinds import Kind
from .one_arm import try_one_arm

_ONE_ARM_KINDS = [kind for kind in Kind if kind not in (Kind.DIAMOND, Kind.FORKED_DIAMOND)]


def not_a_head(hooks: PredicationHooks, facts: Facts) -> Reason | None:
    """Why a block's conditional branch cannot start any shape."""
    block = facts.block
    if not facts.condition:
        return hooks.why_unanalyzable(block)
    if block in (facts.taken, facts.other):
        return Reason("self-loop", head=block)
    return None if facts.other else Reason("single-destination", target=facts.taken)


def classify(hooks: PredicationHooks, table: FactTable, head: Facts) -> list[Candidate]:
    """The shapes that the head and its arms form: viable ones by priority, then the others by nearness."""
    assert head.taken and head.other
    taken, other = table[head.taken], table[head.other]
    likelihood = head.block.probability(head.taken)
    tried = [try_diamond(hooks, head, taken, other, likelihood)]
    for kind in _ONE_ARM_KINDS:
        arm, tail = (other, taken) if kind.is_false else (taken, other)
        # An arm that only falls through fits both kinds of triangle, and the plain one outranks the other.
        if not kind.is_rev or arm.taken:
            runs = probability.ONE - likelihood if kind.is_false else likelihood
            tried.append(try_one_arm(hooks, kind, head, arm, tail, runs))
    found = [candidate for candidate in tried if candidate]
    viable = sorted((c for c in found if c.viable), key=Candidate.priority, reverse=True)
    return viable + sorted((c for c in found if not c.viable), key=Candidate.nearness, reverse=True)


def classify_without_trace(hooks: PredicationHooks, table: FactTable, head: Facts) -> list[Candidate]:
    """For a look that LLVM would not take: it must not respell a forked diamond's branches."""
    arms = [(arm, arm.instrs[:]) for arm in head.block.succs]
    candidates = classify(hooks, table, head)
    for arm, instrs in arms:
        arm.instrs = instrs
    return candidates


def attempts(table: FactTable, head: Facts, candidates: list[Candidate]) -> list[Attempt]:
    if candidates:
        return [candidate.attempt for candidate in candidates]
    assert head.taken and head.other
    arms = (head.taken, head.other)
    paths = [_where_it_leads(table[arm]) for arm in sorted(arms, key=lambda arm: arm.number)]
    reason = Reason("no-matching-shape", first=paths[0], second=paths[1])
    return [Attempt(None, arms, Stage.SHAPE, [reason])]


def _where_it_leads(arm: Facts) -> Reason:
    block, succs = arm.block, arm.block.succs[:]
    if arm.in_progress:
        return Reason("leads-back", block)
    if block.conditional_branches():
        return Reason("leads-to-branch", block, branch=arm.branch, exits=succs)
    return Reason("leads-on", block, exits=succs) if succs else Reason("leads-nowhere", block)
