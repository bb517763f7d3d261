"""Mistakes in the text, and hints on the branches that are worth a look."""

from __future__ import annotations

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from ...ir.problem import Problem, Severity
from ...ir.text.section import Section
from ...passes.decisions import Verdict
from ..explain.explanation import Explanation, explanations, speaker_for
from ..explain.wording.costs import totals, unit_of
from ..explain.wording.text import Text, bare
from ..printable import printable
from ..ranges import Range, statement_range
from ..workspace.snapshot import Snapshot

_MOST_RELATED = 8


class Hints(StrEnum):
    """Which branches get a hint. Conversions do, unless none does."""

    NONE = "none"
    CONVERSIONS = "conversions"
    NEAR_MISSES = "near-misses"
    ALL = "all"


class Diagnostic(NamedTuple):
    range: Range
    severity: Severity
    code: str
    message: str
    related: tuple[tuple[Range, str], ...] = ()
    file: str = ""
    """The header that the diagnostic is in. Empty for the file that was checked."""
    steps: tuple[tuple[str, Range, str], ...] = ()
    """Like `related`, with a file for each."""


def diagnostic_of(problem: Problem, start: int = 0) -> Diagnostic:
    place = Range.on_line(start + problem.line, problem.start, problem.end)
    return Diagnostic(place, problem.severity, problem.code, printable(problem.message))


def problems(snapshot: Snapshot, section: Section) -> list[Diagnostic]:
    from ..workspace.problems import section_problems

    start = snapshot.document.start_of(section)
    return [diagnostic_of(problem, start) for problem in section_problems(snapshot, section)]


def _wanted(explanation: Explanation, level: Hints) -> bool:
    if explanation.verdict is Verdict.KEPT:
        return level is Hints.ALL or (level is Hints.NEAR_MISSES and explanation.is_near_miss)
    return explanation.verdict is Verdict.CONVERTED


def hints(snapshot: Snapshot, section: Section, level: Hints) -> Iterator[Diagnostic]:
    document = snapshot.document
    if level is Hints.NONE or not section.is_function or snapshot.function(section).inputs.in_other_dump:
        return
    analysis = snapshot.function(section)
    speaker = speaker_for(snapshot, analysis)
    for invalid in analysis.invalid_output:
        line = speaker.line_of(invalid.at)
        place = statement_range(document, speaker.start if line is None else line)
        yield Diagnostic(place, Severity.WARNING, invalid.code, bare(speaker.render(invalid)))
    for e in explanations(snapshot, analysis):
        if not _wanted(e, level):
            continue
        lines = dict.fromkeys(e.line_of(reason) for reason in e.causes)
        related = tuple(
            (statement_range(document, line), bare(e.speaker.phrase("hint-related")))
            for line in [line for line in lines if line != e.line][:_MOST_RELATED]
        )
        code = e.causes[0].code if e.causes else "convertible"
        yield Diagnostic(statement_range(document, e.line), Severity.HINT, code, bare(_message(e)), related)


def _message(e: Explanation) -> Text:
    """Editors show it above the hover, so it is short and leaves the reasons to that."""
    say = e.speaker.phrase
    if e.verdict is Verdict.CONVERTED:
        if e.cost and e.cost.saving > 0 and e.pass_.removes_branches and not e.assumed_pass:
            margin = totals(e.cost)[2]
            return say("hint-margin", margin=margin, unit=unit_of(margin, e.cost.unit))
        return say("hint-assumed" if e.assumed_pass else "hint-convertible", shape=e.shape_name)
    if e.is_near_miss and e.cost and e.cost.saving < 0:
        margin = totals(e.cost)[2]
        return say("hint-near-cost", margin=margin, unit=unit_of(margin, e.cost.unit))
    return say("hint-near-blocker" if e.is_near_miss and not e.cost else "hint-kept")
