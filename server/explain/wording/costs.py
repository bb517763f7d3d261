"""The arithmetic of a cost, laid out for reading."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ....passes.framework.findings import ArmCycles, Balance, Summand
from .catalogue import catalogue
from .speaker import Speaker
from .text import Span, Text, capitalized, join, words

_AMOUNT = re.compile(r"^\{amount\} (?:for )?(?=[a-z`])| \(\{amount\}\)$")


class CostTable(NamedTuple):
    unit: str
    rows: tuple[tuple[Text, str], ...]
    """Each sum in words, and its total."""
    notes: tuple[Text, ...]
    """Where the terms come from."""


def totals(cost: Balance) -> tuple[str, str, str]:
    """Both sides and the margin, with as many decimals as it takes to tell the sides apart."""
    values = cost.converted, cost.branching, abs(cost.saving)
    if all(isinstance(value, int) for value in values):
        return str(values[0]), str(values[1]), str(values[2])
    exact = all(abs(value * 10 - round(value * 10)) < 0.03 for value in values)
    digits = next(
        (n for n in range(1 if exact else 2, 4) if not cost.saving or abs(cost.saving) >= 10**-n), 3
    )
    return f"{values[0]:.{digits}f}", f"{values[1]:.{digits}f}", f"{values[2]:.{digits}f}"


def unit_of(total: str, unit: str) -> str:
    return unit.removesuffix("s") if total == "1" else unit


def _in_source_order(terms: Sequence[Summand], speaker: Speaker) -> list[Summand]:
    return sorted(terms, key=lambda term: (term.block is None, speaker.line_of(term.block) or 0))


def _facts(term: Summand) -> dict[str, object]:
    return {"code": term.code, "amount": term.amount, "block": term.block, "weight": term.weight}


def _sum(label: str, terms: Sequence[Summand], speaker: Speaker) -> Text:
    text = (*speaker.phrase(label), Span(": "))
    counted = [term for term in terms if term.amount]
    for index, term in enumerate(counted):
        sign = " − " if term.amount < 0 else " + " if index else ""
        facts = _facts(term) | {"amount": abs(term.amount)}
        template = catalogue().phrase(f"term-{term.code}", speaker.pass_name)
        # A single term equals the total beside it, so its own amount is left out.
        template = _AMOUNT.sub("", template) if len(counted) == 1 and not sign else template
        text += (Span(sign), *speaker.fill(template, facts))
    return text if counted else (*text, Span("nothing"))


def _latencies(arm: ArmCycles, speaker: Speaker) -> Text:
    counts = Counter((mi.opcode, cycles) for mi, cycles in arm.latencies)
    parts = [
        (Span(f"{count} × " * (count > 1)), Span(opcode, code=True), Span(f" ({cycles})"))
        for (opcode, cycles), count in counts.items()
    ]
    return speaker.phrase("latencies", block=arm.block, instrs=join(parts, " + "))


def cost_table(cost: Balance, speaker: Speaker) -> CostTable:
    suffix = f"-{cost.unit}" if f"row-converted-{cost.unit}" in catalogue().phrases else ""
    converted, branching = (
        _in_source_order(t, speaker) for t in (cost.converted_terms, cost.branching_terms)
    )
    sums = (
        _sum(f"row-converted{suffix}", converted, speaker),
        _sum(f"row-branching{suffix}", branching, speaker),
    )
    arms = sorted(cost.arms, key=lambda arm: speaker.line_of(arm.block) or 0)
    notes = [(*words("Cycles in "), *join((_latencies(arm, speaker) for arm in arms), "; "))] if arms else []
    cycles = {arm.block: arm.cycles for arm in arms}
    glosses = [
        speaker.phrase(
            f"gloss-{t.code}", overhead=t.amount - (cycles[t.block] if t.block else 0), **_facts(t)
        )
        for t in cost.branching_terms
        if t.amount and f"gloss-{t.code}" in catalogue().phrases
    ]
    notes += [join(glosses, "; ")] if glosses else []
    notes += map(speaker.render, cost.notes)
    rows = tuple(zip(sums, totals(cost), strict=False))
    return CostTable(cost.unit, rows, tuple((*capitalized(note), Span(".")) for note in notes))
