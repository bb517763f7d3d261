"""The what-if that changes a branch's probability."""

from __future__ import annotations

import math
import re
from bisect import bisect_left
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from ....ir.model import probability
from ....ir.model.function import Block
from ....ir.syntax.statements import Successors
from ....passes.decisions import Row
from ....passes.framework.findings import BlockRef
from ..explanation import Explanation
from .trial import Effect, WhatIf, with_blocks


class _Tipping(NamedTuple):
    """By the pass's own figures."""

    arm: BlockRef
    now: int
    percent: float
    step: int
    """1 where the arm must run more often, and -1 where less."""


def _tipping_point(explanation: Explanation) -> _Tipping | None:
    cost = explanation.cost
    paths = [term for term in cost.branching_terms if term.weight is not None] if cost else []
    if cost and cost.arms and len(paths) == 2 and (slope := paths[0].amount - paths[1].amount):
        now = paths[0].weight or 0
        return _Tipping(
            cost.arms[0].block,
            now,
            100 * (now / probability.ONE - cost.saving / slope),
            1 if slope > 0 else -1,
        )
    for reason in explanation.causes:
        if isinstance(reason.at, BlockRef) and reason.facts.keys() >= {"probability", "bound", "side"}:
            percent, step = (
                100 * reason.facts["bound"] / probability.ONE,
                1 if reason.facts["side"] == "less" else -1,
            )
            return _Tipping(reason.at, reason.facts["probability"], percent, step)
    return None


def break_even(explanation: Explanation) -> list[WhatIf]:
    """The nearest whole percentage at which the branch converts, if there is one."""
    head = explanation.block
    if len(head.succs) != 2 or (tipping := _tipping_point(explanation)) is None:
        return []
    # Folding may have put another block between the head as written and the arm.
    for succ in [succ for succ in head.succs if succ.id == tipping.arm.id] or head.succs:
        is_direct = abs(head.probability(succ) - tipping.now) < probability.ONE // 2000
        if found := (_as_calculated if is_direct else _by_search)(explanation, succ, tipping):
            return [found]
    return []


def _as_calculated(explanation: Explanation, succ: Block, tipping: _Tipping) -> WhatIf | None:
    nearest = tipping.step * math.ceil(tipping.step * tipping.percent - 0.1)
    for percent in (nearest, nearest + tipping.step):
        if 0 < percent < 100 and (effect := _trial(explanation, succ, percent)) is not None:
            return _what_if(explanation, succ, percent, tipping.step, "what-if-probability", effect)
    return None


def _by_search(explanation: Explanation, succ: Block, tipping: _Tipping) -> WhatIf | None:
    """The pass weighed another probability than the text's, which an earlier change had scaled or blended."""
    written, step = 100 * explanation.block.probability(succ) / probability.ONE, tipping.step
    percents = range(step * (math.floor(step * written) + 1), 100 if step > 0 else 0, step)
    trial = cache(partial(_trial, explanation, succ))
    if not percents or (farthest := trial(percents[-1])) is None:
        return None
    percent = percents[bisect_left(percents, True, key=lambda percent: trial(percent) is not None)]
    effect = trial(percent) or Effect()
    found = _what_if(explanation, succ, percent, step, "what-if-edge", effect)
    further = Effect(lost=farthest.lost - effect.lost).worded(explanation.speaker, "effect-lost-further")
    return found._replace(text=(*found.text, *further))


def _trial(explanation: Explanation, succ: Block, percent: int) -> Effect | None:
    head, value = explanation.block, probability.ratio(percent, 100)
    if not (edits := _successors_edit(explanation, head, succ, value)):
        return None
    changed = replace(head, probs=[value if s is succ else probability.ONE - value for s in head.succs])
    return with_blocks(explanation, {head.id: changed}, edits, may_glance=False)


def _what_if(
    explanation: Explanation, succ: Block, percent: int, step: int, phrase: str, effect: Effect
) -> WhatIf:
    head, speaker, value = explanation.block, explanation.speaker, probability.ratio(percent, 100)
    edits = _successors_edit(explanation, head, succ, value)
    facts = {
        "block": succ,
        "probability": value,
        "now": head.probability(succ),
        "bound": "at least" if step > 0 else "at most",
        "row": Row(edits[0][0] - speaker.start),
    }
    text, action = (speaker.phrase(name, **facts) for name in (phrase, "action-probability"))
    warning = Effect(lost=effect.lost).worded(speaker)
    return WhatIf((*text, *effect.worded(speaker)), (), edits, (*action, *warning))


def _successors_edit(
    explanation: Explanation, head: Block, succ: Block, value: int
) -> tuple[tuple[int, str], ...]:
    section, start = explanation.analysis.section, explanation.speaker.start
    weights = {s.id: value if s is succ else probability.ONE - value for s in head.succs}
    label, first = head.line or 0, head.instrs[0].line or 0

    def weigh(edge: re.Match[str]) -> str:
        return edge[0] if edge[1] is None else f"{edge[1]}(0x{weights[int(edge[2])]:08x})"

    edits = []
    for row in range(label, first):
        if (line := section.parsed(row)) and any(isinstance(s, Successors) for s in line.statements):
            text = explanation.snapshot.document.line(start + row)
            edits.append((start + row, re.sub(r"[;].*|(%bb\.(\d+)[^\s,(;]*)(?: *\(\w+\))?", weigh, text)))
    if edits or label == first:
        return tuple(edits)
    indent = re.split(r"\S", section.lines[first], maxsplit=1)[0]
    listed = ", ".join(f"%bb.{block_id}(0x{weight:08x})" for block_id, weight in weights.items())
    newline = "\r\n" if section.lines[label].endswith("\r\n") else "\n"
    return (
        (
            start + label,
            f"{explanation.snapshot.document.line(start + label)}{newline}{indent}successors: {listed}",
        ),
    )
