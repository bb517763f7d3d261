"""The shapes that predicate both arms: diamond and forked diamond."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ....ir.model.function import Block
from ....ir.model.instr import MachineInstr
from ...decisions import Attempt, Cost, Reason, Stage, Term, other_predecessors
from ...edit.quirks import QUIRKS
from ...hooks.target import PredicationHooks, Profit
from .candidate import Candidate
from .facts import BlockFacts
from .kinds import ConversionKind
from .one_arm import conflicts_with_earlier, unavailable, unfit_condition
from .scan import Scan

MINSIZE_LIMIT = 15


class _Cut(NamedTuple):
    """An arm in three runs. Those before and after it shares with the other arm, but for jumps."""

    before: Sequence[MachineInstr]
    own: Sequence[MachineInstr]
    after: Sequence[MachineInstr]


def _real(instrs: Sequence[MachineInstr]) -> list[int]:
    return [index for index, mi in enumerate(instrs) if not mi.is_debug]


def _common_run(a: Sequence[MachineInstr], b: Sequence[MachineInstr]) -> tuple[int, int]:
    """How far both start alike, debug instructions aside."""
    i = j = 0
    while i < len(a) and j < len(b):
        while i < len(a) and a[i].is_debug:
            i += 1
        while j < len(b) and b[j].is_debug:
            j += 1
        if i == len(a) or j == len(b) or not a[i].is_identical_to(b[j]):
            break
        i, j = i + 1, j + 1
    return i, j


def _cut(taken: Block, other: Block, skip_jumps: bool) -> tuple[_Cut, _Cut]:
    a, b = taken.instrs, other.instrs
    i, j = _common_run(a, b)
    end_a, end_b = len(a), len(b)
    if i < end_a and j < end_b:
        if skip_jumps and (taken.succs or other.succs):
            while end_a > i and a[end_a - 1].is_unconditional_branch:
                end_a -= 1
            while end_b > j and b[end_b - 1].is_unconditional_branch:
                end_b -= 1
        back_a, back_b = _common_run(a[i:end_a][::-1], b[j:end_b][::-1])
        end_a, end_b = end_a - back_a, end_b - back_b
    return _Cut(a[:i], a[i:end_a], a[end_a:]), _Cut(b[:j], b[j:end_b], b[end_b:])


def _count_shared(instrs: Sequence[MachineInstr]) -> int:
    return sum(not (mi.is_debug or mi.is_branch) for mi in instrs)


def _counted_jumps(arm: BlockFacts) -> list[MachineInstr]:
    """They go when the diamond converts, but LLVM counts them all the same."""
    return [mi for mi in arm.scan.counted if mi.is_branch] if arm.scan else []


def _kind(taken: BlockFacts, other: BlockFacts) -> ConversionKind | None:
    """The shape that the arms' edges suggest, whatever else is wrong."""
    if taken is other:
        return None
    if taken.closed_by or other.closed_by:
        return ConversionKind.DIAMOND if set(taken.block.succs) == set(other.block.succs) else None
    if taken.other and other.other and {taken.taken, taken.other} == {other.taken, other.other}:
        return ConversionKind.FORKED_DIAMOND
    ours, theirs = taken.destination, other.destination
    if ours is theirs:
        return ConversionKind.DIAMOND if ours or not (taken.analyzable or other.analyzable) else None
    meet = (ours and ours is other.other) or (taken.other and taken.other in (theirs, other.other))
    return ConversionKind.DIAMOND if meet else None


def _misshapen(
    hooks: PredicationHooks, kind: ConversionKind, head: BlockFacts, arms: Sequence[BlockFacts]
) -> list[Reason]:
    reasons = []
    for arm in arms:
        if len(arm.block.preds) > 1:
            others = other_predecessors(arm.block, head.block)
            reasons.append(Reason("arm-shared", arm.block, others=others))
        if kind is ConversionKind.DIAMOND and arm.other and not arm.closed_by:
            reasons.append(Reason("arm-extra-exit", arm.branch, arm=arm.block, exits=arm.block.succs[:]))
    taken, other = arms
    crossed = kind is ConversionKind.FORKED_DIAMOND and taken.taken is not other.taken
    if crossed and other.condition and not hooks.reverse(other.condition):
        reasons.append(Reason("arm-branch-irreversible", other.branch))
    return reasons


def try_diamond(
    hooks: PredicationHooks, head: BlockFacts, taken: BlockFacts, other: BlockFacts, probability: int
) -> Candidate | None:
    """None where the arms have no exit in common."""
    if (kind := _kind(taken, other)) is None:
        return None
    assert head.condition
    arms = (taken, other)
    attempt = Attempt(
        kind.shape, (taken.block, other.block), Stage.SHAPE, _misshapen(hooks, kind, head, arms)
    )
    candidate = Candidate(kind, attempt, arm_was_predicated=bool(taken.predicates or other.predicates))
    if attempt.reasons:
        return candidate
    attempt.stage = Stage.LEGALITY
    attempt.reasons += unavailable(taken) + unavailable(other)
    opposite = hooks.reverse(head.condition)
    if opposite is None:
        attempt.reasons.append(hooks.why_irreversible(head.condition))
    if attempt.reasons or opposite is None:
        return candidate

    crossed = kind is ConversionKind.FORKED_DIAMOND and taken.taken is not other.taken
    written = other.block.instrs[:]
    if crossed:
        other.reverse_branch(hooks)
    cuts = _cut(taken.block, other.block, skip_jumps=taken.analyzable and other.analyzable)
    if crossed:
        other.reverse_branch(hooks)
        if not hooks.given[QUIRKS].looking_respells_fork:
            other.block.instrs = written
    scans = [
        Scan(hooks, cut.own, analyzable=arm.analyzable, in_diamond=True)
        for arm, cut in zip(arms, cuts, strict=True)
    ]
    attempt.reasons += conflicts_with_earlier(hooks, taken, head.condition)
    attempt.reasons += conflicts_with_earlier(hooks, other, opposite)
    attempt.reasons += _obstacles(hooks, arms, cuts, scans)
    attempt.reasons += unfit_condition(hooks, head.condition, *scans)
    if attempt.reasons:
        return candidate

    candidate.shared_prefix = _count_shared(cuts[0].before)
    candidate.shared_suffix = _count_shared(cuts[0].after)
    candidate.clobbering = (scans[0].writer is not None, scans[1].writer is not None)
    attempt.stage = Stage.PROFIT
    if hooks.function.ir.has_minsize:
        objection, attempt.cost = _weigh_bytes(hooks, head, arms, kind)
    else:
        shared = candidate.shared_prefix + candidate.shared_suffix
        costs = [
            scan.cost(arm.block, arm.size - shared, _counted_jumps(arm))
            for arm, scan in zip(arms, scans, strict=True)
        ]
        if idle := next((cost for cost in costs if not cost.cycles), None):
            stopped = next(arm for arm in arms if arm.block is idle.block).blockers()
            has_own = any(not mi.is_branch for mi, _ in idle.latencies)
            miscounted = stopped and has_own and Reason("arm-miscounted", stopped[0].at, arm=idle.block)
            objection = miscounted or Reason("nothing-to-predicate", idle.block)
        else:
            objection, attempt.cost = hooks.weigh(head.block, costs, probability)
    attempt.reasons += [objection] if objection else []
    return candidate


def _obstacles(
    hooks: PredicationHooks, arms: Sequence[BlockFacts], cuts: Sequence[_Cut], scans: Sequence[Scan]
) -> list[Reason]:
    reasons = [
        Reason("shared-prefix-clobbers", mi)
        for mi in cuts[0].before
        if not mi.is_debug and hooks.clobbers_predicate(mi, skip_dead=False)
    ]
    for arm, scan, rival, rival_cut in zip(arms, scans, arms[::-1], cuts[::-1], strict=True):
        for reason in scan.blockers:
            if reason.code == "arm-branches-differ" and not _real([*rival_cut.own, *rival_cut.after]):
                # The comparison stopped where the other arm ran out, short of this arm's jump.
                reasons.append(Reason("nothing-to-predicate", rival.block))
            elif not (reason.code == "already-predicated" and arm.predicates):
                reasons.append(reason)
            else:
                reasons.append(Reason("arm-holds-conversion", reason.at, conversion=arm.predicates[0][1]))
    if scans[0].writer and scans[1].writer and not reasons:
        reasons.append(Reason("both-arms-clobber", scans[0].writer, second=scans[1].writer))
    return reasons


def _weigh_bytes(
    hooks: PredicationHooks, head: BlockFacts, arms: Sequence[BlockFacts], kind: ConversionKind
) -> Profit:
    """Under `minsize` the test is generic: do the branches and shared code saved outweigh the overhead?"""
    branches = sum(hooks.branch_size(head.block, mi) for mi in head.block.terminators() if mi.is_branch)
    common = count = 0
    for arm, cut in zip(arms, _cut(arms[0].block, arms[1].block, skip_jumps=True), strict=True):
        count += len(_real(cut.own))
        common += sum(map(hooks.size, cut.before))
        for mi in cut.after:
            if mi.is_branch and arm.analyzable and kind is ConversionKind.DIAMOND:
                branches += hooks.branch_size(arm.block, mi)
            else:
                common += hooks.size(mi)
    if count > MINSIZE_LIMIT:
        return Profit(Reason("minsize-too-long", count=count, limit=MINSIZE_LIMIT))
    added, saved = hooks.predication_size(count), branches + common // 2
    terms = (Term("branches", branches), Term("shared-code", common // 2))
    cost = Cost(
        "bytes", added, saved, (Term("predication-overhead", added),), tuple(t for t in terms if t.amount)
    )
    return Profit(None if saved > added else Reason("minsize-no-saving", saved=saved, added=added), cost)
