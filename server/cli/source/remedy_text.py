"""The terminal's text for remedies, and its list of the costliest conditions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ...journeys.model import Function, SourceCondition, Trial
from ...journeys.profiles.ranking import cost_line, rank
from ...journeys.report import headline
from ...printable import printable
from ..terminal import paint
from .text import GUTTER, excerpt, said, source_lines, spelled

_MOST_REMEDIES = 4
COSTLIEST = 5


def costliest(functions: Iterable[Function]) -> list[tuple[Function, SourceCondition]]:
    """The few conditions with the most mispredictions."""
    pairs = ((f, c) for f in functions for c in f.conditions if c.cost and c.cost.mispredictions)
    return sorted(pairs, key=lambda pair: rank(pair[1]))[:COSTLIEST]


def costliest_text(functions: Sequence[Function], folder: Path) -> Iterator[str]:
    pairs = costliest(functions)
    yield from ["", paint("The costliest branches", "bold")] * bool(pairs)
    for number, (function, condition) in enumerate(pairs, 1):
        where = f"{spelled(folder, condition.chain[0])}, in '{printable(function.display_name)}'"
        yield f"{number:{GUTTER}}. {where}: {cost_line(condition.cost)}"


def _trial(trial: Trial) -> Iterator[str]:
    yield said(f"gives {trial.form}", f"{trial.message}. {trial.side_effects}")
    if not trial.edits:
        return
    # Lines between the edited ones are shown too, so that the new text reads as a whole.
    old, new = source_lines(trial.edits[0].file), {edit.line: edit.text for edit in trial.edits}
    kept = {n: old[n - 1].decode(errors="replace") for n in range(min(new), min(max(new), len(old)) + 1)}
    texts = (text for text in (kept | new).values() if text is not None)
    numbers = "-".join(map(str, sorted({min(new), max(new)})))
    for line in "\n".join(texts).split("\n"):
        yield paint(f"{numbers:>{GUTTER}} + ", "converted") + printable(line.replace("\t", " "))
        numbers = ""


def trials_text(condition: SourceCondition) -> Iterator[str]:
    for trial in condition.remedies[:_MOST_REMEDIES]:
        yield from _trial(trial)
    if others := condition.remedies[_MOST_REMEDIES:]:
        yield said("more remedies", "; ".join(trial.message for trial in others))
    yield from (said("withheld", sentence) for sentence in condition.withheld)
    if condition.no_effect:
        yield said("no effect", "; ".join(trial.message for trial in condition.no_effect))
    if (condition.remedies or condition.no_effect) and not condition.is_tried:
        yield said("", f"Not every edit was tried; --line={condition.chain[-1].line} tries them.")


class RemedyList:
    """Prints the remedies for each place once, unless its copies or its builds have different ones."""

    def __init__(self, folder: Path, shows_failures: bool) -> None:
        self._folder, self._shows_failures = folder, shows_failures
        self._told: set[object] = set()

    def text(self, conditions: Iterable[tuple[str, SourceCondition]]) -> Iterator[str]:
        """Each condition is paired with the words that name its function and build."""
        for where, condition in sorted(conditions, key=lambda pair: rank(pair[1])):
            story = condition.chain[0], condition.form, *(trial.message for trial in condition.remedies)
            has_news = (
                condition.remedies or condition.withheld or (self._shows_failures and condition.no_effect)
            )
            if story in self._told or not has_news:
                continue
            yield from ["", paint("Remedies, costliest first", "bold")] * (not self._told)
            self._told.add(story)
            at = condition.chain[0]
            yield ""
            place = paint(f"{spelled(self._folder, at)}:", "bold")
            yield f"{place} {headline(condition)}, {printable(where)}"
            yield from excerpt(self._folder, at, "note")
            yield from trials_text(condition)
