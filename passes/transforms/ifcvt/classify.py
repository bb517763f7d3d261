"""Tries every shape on a head. The same pass over it decides and explains."""

from ....ir.model import probability
from ...decisions import Attempt, Reason, Stage
from ...hooks.target import PredicationHooks
from .candidate import Candidate
from .diamond import try_diamond
from .facts import BlockFacts, FactTable
from .one_arm import fitting_kinds, try_one_arm


def not_a_head(hooks: PredicationHooks, facts: BlockFacts) -> Reason | None:
    """Why a block's conditional branch cannot start any shape."""
    block = facts.block
    if not facts.condition:
        return hooks.why_unanalyzable(block)
    if block in (facts.taken, facts.other):
        return Reason("self-loop", head=block)
    return None if facts.other else Reason("single-destination", target=facts.taken)


def classify(hooks: PredicationHooks, table: FactTable, head: BlockFacts) -> list[Candidate]:
    """The shapes that the head and its arms form: viable ones by priority, then the others by nearness."""
    assert head.taken and head.other
    taken, other = table[head.taken], table[head.other]
    likelihood = head.block.probability(head.taken)
    diamond = try_diamond(hooks, head, taken, other, likelihood)
    found = [diamond] if diamond else []
    for kind in fitting_kinds(other, taken, is_false=True):
        found.append(try_one_arm(hooks, kind, head, other, probability.ONE - likelihood))
    for kind in fitting_kinds(taken, other, is_false=False):
        found.append(try_one_arm(hooks, kind, head, taken, likelihood))
    if len(found) < 2:
        return found
    viable = sorted((c for c in found if c.viable), key=Candidate.priority, reverse=True)
    return viable + sorted((c for c in found if not c.viable), key=Candidate.nearness, reverse=True)


def classify_without_trace(hooks: PredicationHooks, table: FactTable, head: BlockFacts) -> list[Candidate]:
    """For a look that LLVM would not take: it must not respell a forked diamond's branches."""
    written = {arm: arm.instrs for arm in head.block.succs}
    try:
        for arm, instrs in written.items():
            arm.instrs = instrs[:]
        return classify(hooks, table, head)
    finally:
        for arm, instrs in written.items():
            arm.instrs = instrs


def attempts(table: FactTable, head: BlockFacts, candidates: list[Candidate]) -> list[Attempt]:
    if candidates:
        return [candidate.attempt for candidate in candidates]
    assert head.taken and head.other
    arms = (head.taken, head.other)
    first, second = arms if head.taken.number <= head.other.number else arms[::-1]
    reason = Reason(
        "no-matching-shape", first=_where_it_leads(table[first]), second=_where_it_leads(table[second])
    )
    return [Attempt(None, arms, Stage.SHAPE, [reason])]


def _where_it_leads(arm: BlockFacts) -> Reason:
    block, succs = arm.block, arm.block.succs[:]
    if arm.in_progress:
        return Reason("leads-back", block)
    if branches := block.conditional_branches():
        return Reason("leads-to-branch", block, branch=branches[0], exits=succs)
    return Reason("leads-on", block, exits=succs) if succs else Reason("leads-nowhere", block)
