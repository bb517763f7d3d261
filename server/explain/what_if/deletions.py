"""What-ifs that delete a few instructions: those in the way, or enough to make the arms pay."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, product

from ....ir.model import probability
from ....ir.model.instr import MachineInstr
from ....ir.model.operand import NOREG
from ....passes.framework.findings import ArmCycles, Balance, InstrRef
from ..explanation import Explanation
from ..wording.catalogue import Category
from .trial import WhatIf, with_blocks

_MOST_DELETED = 3
_MOST_TRIED = 8
# No cost model takes arms longer than this, so deleting their blockers is not worth a run.
_LONGEST_ARMS = 10

_Pick = tuple[tuple[InstrRef, int], ...]
"""Instructions of one arm, with their cycles."""


def deletions(explanation: Explanation) -> Iterator[WhatIf]:
    analysis, speaker = explanation.analysis, explanation.speaker
    for instrs, phrase, facts in islice(_candidates(explanation), _MOST_TRIED):
        rows = sorted({mi.line or 0 for mi in instrs})
        blocks = {
            block.id: replace(block, instrs=[mi for mi in block.instrs if mi.line not in rows])
            for block, _ in map(analysis.instrs.__getitem__, rows)
        }
        edits = tuple((speaker.start + row, None) for row in rows)
        if (effect := with_blocks(explanation, blocks, edits, may_glance=True)) is not None:
            text = speaker.phrase(phrase, instrs=sorted(instrs, key=lambda mi: mi.line or 0), **facts)
            yield WhatIf((*text, *effect.worded(speaker)), edits=edits)


def _written(explanation: Explanation, instr: InstrRef) -> MachineInstr | None:
    """None unless its line can go."""
    if instr.line is None:
        return None
    block, mi = explanation.analysis.instrs[instr.line]
    return None if mi.is_terminator or mi.bundled or mi.block_ids() or mi not in block.instrs else mi


def _candidates(explanation: Explanation) -> Iterator[tuple[Sequence[InstrRef], str, dict[str, object]]]:
    if explanation.cost and explanation.cost.arms:
        for picks in _shortenings(explanation, explanation.cost):
            arms = [arm.block for arm, pick in zip(explanation.cost.arms, picks, strict=True) if pick]
            arms.sort(key=lambda block: block.line or 0)
            facts: dict[str, object] = {"cycles": sum(n for pick in picks for _, n in pick), "block": arms}
            yield [mi for pick in picks for mi, _ in pick], "what-if-cycles", facts
    elif explanation.category is Category.ILLEGAL and 0 < explanation.arm_size() <= _LONGEST_ARMS:
        places = list(dict.fromkeys(reason.at for reason in explanation.causes))
        blockers = [at for at in places if isinstance(at, InstrRef) and _written(explanation, at)]
        if len(blockers) == len(places) <= _MOST_DELETED:
            yield blockers, "what-if-delete", {}


def _shortenings(explanation: Explanation, cost: Balance) -> list[tuple[_Pick, ...]]:
    """A pick from each arm, where the sums say that it may be enough. The likeliest are first.

    A cycle fewer saves a whole one when predicated, but only the arm's share of one when branching. The
    overheads, such as further IT blocks, may go too.
    """
    share = {t.block: t.weight / probability.ONE for t in cost.branching_terms if t.weight is not None}
    overhead = sum(t.amount for t in cost.converted_terms if t.block is None and t.amount > 0)
    needed, ranked = -cost.saving - 0.002, {}
    for picks in product(*(_picks(explanation, arm) for arm in cost.arms)):
        saved = [sum(cycles for _, cycles in pick) for pick in picks]
        gain = sum(
            cycles * (1 - share.get(arm.block, 0)) for arm, cycles in zip(cost.arms, saved, strict=True)
        )
        if 0 < (count := sum(map(len, picks))) <= _MOST_DELETED and gain + overhead >= needed:
            ranked[picks] = gain < needed, sum(map(bool, picks)), count if gain >= needed else -count, -gain
    return sorted(ranked, key=ranked.__getitem__)


def _picks(explanation: Explanation, arm: ArmCycles) -> list[_Pick]:
    """Nothing, the costliest instructions, and the costliest of those whose results the arm does not read."""
    # Later instructions first: fewer others depend on them.
    written = {pair: mi for pair in arm.latencies[::-1] if (mi := _written(explanation, pair[0]))}
    costly = sorted(written, key=lambda pair: -pair[1])
    unread: _Pick = ()
    for _ in range(_MOST_DELETED):
        free, read = [], set[str]()
        for pair, mi in written.items():
            if pair not in unread:
                free += [pair] * read.isdisjoint(
                    op.reg for op in mi.operands if op.is_def and op.reg != NOREG
                )
                read.update(op.reg for op in mi.operands if op.reads_reg)
        unread += tuple(sorted(free, key=lambda pair: -pair[1])[:1])
    picks = (tuple(order[:count]) for count in range(_MOST_DELETED + 1) for order in (costly, unread))
    return [pick for pick in dict.fromkeys(picks) if not pick or sum(n for _, n in pick) < arm.cycles]
