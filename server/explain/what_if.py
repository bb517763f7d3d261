"""Small changes under which a kept branch converts. Each is made to the text and run before it is offered."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from ...ir.model import probability
from ...ir.model.function import Block
from ...ir.syntax.statements import Successors
from ...passes.analyses.target import target_hooks
from ...passes.decisions import Verdict
from ...passes.framework.findings import Balance, InstrRef
from ...passes.plugins import blaming
from ..workspace.attributes import attribute_edits
from ..workspace.config import parse_options
from .explanation import Explanation
from .trial import converts
from .wording.catalogue import Category, Remedy, catalogue
from .wording.text import Text, plain

_MOST_DELETED = 3
_MOST_CPUS = 2
# No cost model takes arms longer than this, so deleting their blockers is not worth a run.
_LONGEST_ARMS = 10


class WhatIf(NamedTuple):
    text: Text
    """Completes "It would convert "."""
    flags: tuple[str, ...] = ()
    edits: tuple[tuple[int, str | None], ...] = ()
    """Lines of the file, counted from 0, with what replaces each. None deletes it."""
    action: Text = ()
    """The title of a code action, for an edit that is safe to apply."""


@blaming()
def what_ifs(explanation: Explanation) -> list[WhatIf]:
    if explanation.verdict is not Verdict.KEPT:
        return []

    def verified(trials: Iterator[WhatIf], most: int) -> Iterator[WhatIf]:
        return islice((trial for trial in trials if _converts(explanation, trial)), most)

    remedies = list(_remedies(explanation))
    return [
        *verified(_deletions(explanation), 1),
        *break_even(explanation),
        *verified(
            _cpus(explanation) if any(remedy.other_cpus for remedy, _ in remedies) else iter(()), _MOST_CPUS
        ),
        *verified(chain.from_iterable(_apply(explanation, *pair) for pair in remedies), len(remedies) + 1),
    ]


def break_even(explanation: Explanation) -> list[WhatIf]:
    """The nearest whole percentage at which the branch converts, if there is one."""
    return list(islice((t for t in _probabilities(explanation) if _converts(explanation, t)), 1))


def _converts(explanation: Explanation, trial: WhatIf) -> bool:
    # An empty line stands in for a deleted one, so that only added lines move the branch.
    edits = {line: text or "" for line, text in trial.edits}
    return converts(explanation, edits, parse_options(trial.flags).options, may_glance=not trial.action)


def _remedies(explanation: Explanation) -> Iterator[tuple[Remedy, dict[str, object]]]:
    """Those of the reasons, of their rules and causes, and of what changed the region."""
    seen = set()
    for reason in (*explanation.causes, *explanation.finding.changes):
        for key in (reason.code, reason.facts.get("rule"), reason.facts.get("cause")):
            if key in catalogue().remedies and key not in seen:
                seen.add(key)
                yield catalogue().remedies[key], dict(reason.facts)


def _apply(explanation: Explanation, remedy: Remedy, facts: dict[str, object]) -> Iterator[WhatIf]:
    say, ir = explanation.speaker.phrase, explanation.analysis.inputs.ir
    document, function = explanation.snapshot.document, explanation.analysis.function.name
    for template in remedy.flags:
        flag = template.format_map(facts)
        yield WhatIf(say("what-if-flag", name=flag), (flag,))
    if present := [name for name in remedy.without if ir.has(name)]:
        if edits := attribute_edits(document, function, dict.fromkeys(present)):
            yield WhatIf(say("what-if-without", name=present[0]), edits=edits)
    for name in remedy.adding:
        if not ir.has(name) and (edits := attribute_edits(document, function, {name: ""})):
            yield WhatIf(say("what-if-adding", name=name), edits=edits)


def _cpus(explanation: Explanation) -> Iterator[WhatIf]:
    analysis = explanation.analysis
    hooks = analysis.analyses.get(target_hooks)
    for cpu in hooks.other_cpus() if hooks else ():
        text = explanation.speaker.phrase("what-if-cpu", name=cpu)
        # A function's own attributes beat -mcpu.
        own = {name: cpu for name in ("target-cpu", "tune-cpu") if analysis.inputs.ir.has(name)}
        edits = attribute_edits(explanation.snapshot.document, analysis.function.name, own) if own else ()
        yield WhatIf(text, () if "target-cpu" in own else (f"-mcpu={cpu}",), edits)


def _deletable(explanation: Explanation, instr: InstrRef) -> bool:
    if instr.line is None:
        return False
    _, mi = explanation.analysis.instrs[instr.line]
    return not (mi.is_terminator or mi.bundled or mi.block_ids())


def _without(explanation: Explanation, instrs: Sequence[InstrRef], phrase: str, **facts: object) -> WhatIf:
    instrs = sorted(instrs, key=lambda mi: mi.line or 0)
    edits = tuple((explanation.speaker.start + (mi.line or 0), None) for mi in instrs)
    return WhatIf(explanation.speaker.phrase(phrase, instrs=instrs, **facts), edits=edits)


def _deletions(explanation: Explanation) -> Iterator[WhatIf]:
    if explanation.cost and explanation.cost.arms:
        yield from _shortenings(explanation, explanation.cost)
    elif explanation.category is Category.ILLEGAL and 0 < explanation.arm_size() <= _LONGEST_ARMS:
        places = list(dict.fromkeys(reason.at for reason in explanation.causes))
        blockers = [at for at in places if isinstance(at, InstrRef) and _deletable(explanation, at)]
        if len(blockers) == len(places) <= _MOST_DELETED:
            yield _without(explanation, blockers, "what-if-delete")


def _shortenings(explanation: Explanation, cost: Balance) -> Iterator[WhatIf]:
    """A cycle fewer saves a whole one when predicated, but only the arm's share of one when branching."""
    share = {
        term.block: term.weight / probability.ONE for term in cost.branching_terms if term.weight is not None
    }
    for arm in sorted(cost.arms, key=lambda arm: (share.get(arm.block, 0), -arm.cycles)):
        gain = 1 - share.get(arm.block, 0)
        # Later instructions first: fewer others depend on them.
        costly = sorted(
            (pair for pair in arm.latencies[::-1] if _deletable(explanation, pair[0])),
            key=lambda pair: -pair[1],
        )
        for count in range(1, min(_MOST_DELETED, len(costly)) + 1):
            cycles = sum(cycles for _, cycles in costly[:count])
            if cycles * gain >= -cost.saving - 0.002 and cycles < arm.cycles:
                instrs = [mi for mi, _ in costly[:count]]
                yield _without(explanation, instrs, "what-if-cycles", cycles=cycles, block=arm.block)
                break


def _probabilities(explanation: Explanation) -> Iterator[WhatIf]:
    cost, head = explanation.cost, explanation.block
    paths = [term for term in cost.branching_terms if term.weight is not None] if cost else []
    if not cost or len(paths) != 2 or len(head.succs) != 2 or paths[0].amount == paths[1].amount:
        return
    arm, now = cost.arms[0].block, paths[0].weight or 0
    slope = paths[0].amount - paths[1].amount
    exact = 100 * (now / probability.ONE - cost.saving / slope)
    step = 1 if slope > 0 else -1
    nearest = step * math.ceil(step * exact - 0.1)
    # Folding may have put another block between the head as written and the arm.
    leading = [succ for succ in head.succs if succ.id == arm.id] or head.succs
    for percent in (nearest, nearest + step):
        for succ in leading if 0 < percent < 100 else ():
            value = probability.ratio(percent, 100)
            facts = {
                "block": arm,
                "probability": value,
                "now": now,
                "bound": "at least" if step > 0 else "at most",
            }
            if edit := _successors_edit(explanation, head, succ, value):
                say = explanation.speaker.phrase
                yield WhatIf(
                    say("what-if-probability", **facts), (), edit, say("action-probability", **facts)
                )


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


def what_if_json(explanation: Explanation, what_if: WhatIf) -> dict[str, object]:
    return {
        "message": f"It would {plain(explanation.speaker.phrase('would'))} {plain(what_if.text)}.",
        "flags": list(what_if.flags),
        "edits": [{"line": line + 1, "text": text} for line, text in what_if.edits],
    }
