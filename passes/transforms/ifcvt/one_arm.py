"""The shapes that predicate one arm: simple and triangle."""

from ...decisions import Attempt, Reason, Stage, other_predecessors
from ...hooks.target import Condition, PredicationHooks
from .candidate import Candidate
from .facts import BlockFacts
from .kinds import ConversionKind
from .scan import Scan

_KINDS = {
    False: (ConversionKind.SIMPLE, ConversionKind.TRIANGLE_REV, ConversionKind.TRIANGLE),
    True: (ConversionKind.SIMPLE_FALSE, ConversionKind.TRIANGLE_FALSE_REV, ConversionKind.TRIANGLE_FALSE),
}


def unavailable(arm: BlockFacts) -> list[Reason]:
    if arm.closed_by:
        use = "consumed-as-head" if arm.closed_by.decision.head is arm.block else "consumed-as-arm"
        return [Reason("arm-consumed", arm.block, conversion=arm.closed_by, use=use)]
    return [Reason("arm-in-cycle", arm.block)] if arm.in_progress else []


def conflicts_with_earlier(hooks: PredicationHooks, arm: BlockFacts, condition: Condition) -> list[Reason]:
    """An arm that holds predicated code takes no second predicate, so the first must imply it."""
    if not arm.predicates:
        return []
    earlier, conversion = arm.predicates[0]
    if not arm.analyzable:
        return [Reason("predicated-arm-unanalyzable", arm.block, conversion=conversion)]
    if len(arm.predicates) == 1 and hooks.subsumes(condition, earlier):
        return []
    existing = [hooks.spell(predicate) for predicate, _ in arm.predicates]
    facts = {"needed": hooks.spell(condition), "existing": existing, "conversion": conversion}
    return [Reason("predicate-not-subsumed", arm.block, **facts)]


def unfit_condition(hooks: PredicationHooks, condition: Condition, *scans: Scan | None) -> list[Reason]:
    """LLVM never asks whether the condition suits the instructions, and miscompiles where it does not."""
    if refusal := hooks.why_not_on(condition):
        return [refusal]
    counted = [scan.counted for scan in scans if scan and not scan.blocked]
    return [refusal for instrs in counted for mi in instrs if (refusal := hooks.why_not_under(mi, condition))]


def fitting_kinds(arm: BlockFacts, tail: BlockFacts, is_false: bool) -> list[ConversionKind]:
    """The shapes that the blocks form, whatever else is wrong."""
    simple, reversed_, triangle = _KINDS[is_false]
    if arm.closed_by:
        # Its facts describe a past state, so only its edges can tell whether it would have fitted.
        return [triangle] if tail.block in arm.block.succs else [] if arm.block.succs else [simple]
    kinds = [] if arm.analyzable else [simple]
    # An arm that only falls through fits both kinds of triangle, and the plain one outranks the other.
    if arm.taken and arm.other is tail.block and arm is not tail:
        kinds.append(reversed_)
    if arm.destination is tail.block and arm is not tail:
        kinds.append(triangle)
    return kinds


def _exit_conflicts(
    hooks: PredicationHooks, kind: ConversionKind, arm: BlockFacts, condition: Condition
) -> list[Reason]:
    """The arm's own branch moves into the head, where it must reach the tail whenever the arm is skipped."""
    if arm.condition is None:
        return []
    to_tail = hooks.reverse(arm.condition) if kind.is_rev else arm.condition
    skipped = hooks.reverse(condition)
    if to_tail is None:
        return [Reason("arm-branch-irreversible", arm.branch)]
    if skipped is None:
        return [hooks.why_irreversible(condition)]
    if hooks.subsumes(to_tail, skipped):
        return []
    facts = {"arm": arm.block, "skipped": hooks.spell(skipped), "to_tail": hooks.spell(to_tail)}
    return [Reason("exit-not-subsumed", arm.branch, **facts)]


def _copy_size(kind: ConversionKind, arm: BlockFacts) -> int:
    """The copy needs no jump to the tail, but does need a branch to any other exit."""
    if not arm.analyzable:
        return arm.size
    if arm.taken and not arm.condition:
        return arm.size - 1
    return arm.size + bool(arm.taken if kind.is_rev else arm.other)


def try_one_arm(
    hooks: PredicationHooks, kind: ConversionKind, head: BlockFacts, arm: BlockFacts, probability: int
) -> Candidate:
    assert head.condition
    attempt = Attempt(kind.shape, (arm.block,), Stage.LEGALITY, unavailable(arm))
    candidate = Candidate(kind, attempt, arm_was_predicated=bool(arm.predicates))
    shared = len(arm.block.preds) > 1
    candidate.incidental = kind.is_simple and shared
    condition = hooks.reverse(head.condition) if kind.is_false else head.condition
    if condition is None:
        attempt.reasons.append(hooks.why_irreversible(head.condition))
    if attempt.reasons or condition is None:
        return candidate

    others = other_predecessors(arm.block, head.block) if shared else []
    attempt.reasons += arm.blockers()
    attempt.reasons += conflicts_with_earlier(hooks, arm, condition)
    attempt.reasons += _exit_conflicts(hooks, kind, arm, condition)
    if shared and arm.uncopyable:
        attempt.reasons.append(Reason("not-duplicable", arm.uncopyable, arm=arm.block, others=others))
    attempt.reasons += unfit_condition(hooks, head.condition, arm.scan)
    if attempt.reasons:
        return candidate

    assert arm.scan
    attempt.stage = Stage.PROFIT
    candidate.incidental &= not hooks.predicates_only_exits
    if shared:
        candidate.copied = _copy_size(kind, arm)
        if not hooks.may_duplicate(candidate.copied):
            facts = {"size": candidate.copied, "limit": hooks.duplication_limit, "others": others}
            code = "duplication-too-large" if candidate.copied else "nothing-to-predicate"
            attempt.reasons.append(Reason(code, arm.block, **facts))
            return candidate
    cost = arm.scan.cost(arm.block, arm.size)
    if not cost.cycles:
        attempt.reasons.append(Reason("nothing-to-predicate", arm.block))
        return candidate
    objection, attempt.cost = hooks.weigh(head.block, [cost], probability)
    attempt.reasons += [objection] if objection else []
    return candidate
