"""Mistakes in the text, and hints on the branches that are worth a look."""

from __future__ import annotations

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from ...ir.problem import Problem, Severity
from ...ir.text.section import Section
from ...passes.decisions import Verdict
from ..explain.explanation import Explanation, explanations
from ..explain.wording.text import plain, printable
from ..workspace.problems import section_problems
from ..workspace.ranges import Range, statement_range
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


def _diagnostic(problem: Problem, start: int) -> Diagnostic:
    place = Range.on_line(start + problem.line, problem.start, problem.end)
    return Diagnostic(place, problem.severity, problem.code, printable(problem.message))


def problems(snapshot: Snapshot, section: Section) -> list[Diagnostic]:
    start = snapshot.document.start_of(section)
    return [_diagnostic(problem, start) for problem in section_problems(snapshot, section)]


def _wanted(explanation: Explanation, level: Hints) -> bool:
    if explanation.verdict is Verdict.KEPT:
        return level is Hints.ALL or (level is Hints.NEAR_MISSES and explanation.is_near_miss)
    return explanation.verdict is Verdict.CONVERTED


def hints(snapshot: Snapshot, section: Section, level: Hints) -> Iterator[Diagnostic]:
    document = snapshot.document
    if level is Hints.NONE or not section.is_function or snapshot.function(section).inputs.in_other_dump:
        return
    for e in explanations(snapshot, snapshot.function(section)):
        if not _wanted(e, level):
            continue
        related = [(note.line, plain(note.text)) for note in e.reasons if note.line != e.line]
        places = tuple((statement_range(document, line), text) for line, text in related[:_MOST_RELATED])
        message = plain(e.headline)
        if e.verdict is Verdict.CONVERTED:
            message = plain(e.speaker.phrase("hint-convertible", shape=e.shape_name))
        elif e.cost and e.cost_table:
            message += " ({} against {} {})".format(*(total for _, total in e.cost_table.rows), e.cost.unit)
        code = e.causes[0].code if e.causes else "convertible"
        yield Diagnostic(statement_range(document, e.line), Severity.HINT, code, message, places)
