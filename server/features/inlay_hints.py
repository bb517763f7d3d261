"""Inlay hints: each branch's outcome, the predicate that an instruction would get, and probabilities."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...ir.syntax.statements import Label, Successors
from ...ir.text.document import Position
from ...passes.decisions import Verdict
from ..explain.explanation import Explanation, explanations
from ..explain.wording.catalogue import catalogue
from ..explain.wording.speaker import percent
from ..explain.wording.text import bare, plain
from ..ranges import statement_range
from ..workspace.analysis import FunctionAnalysis
from ..workspace.snapshot import Snapshot

_EDGE = re.compile(r"%bb\.(\d{1,9})[^\s,(;]*(?: *\(\w+\))?")


class InlayHint(NamedTuple):
    position: Position
    label: str
    kind: str
    """`outcome`, `predicate` or `probability`."""
    tooltip: str = ""


def outcome_label(explanation: Explanation) -> str:
    if explanation.verdict is Verdict.CONVERTED:
        return f"converts: {plain(explanation.shape_name)}{', invalid' * bool(explanation.invalid_output)}"
    told = explanation.chain or explanation
    cause = (told.first_of_pair or told).causes[0]
    label = catalogue().phrases.get(f"label-{cause.code}") or bare(told.speaker.title(cause))
    return f"{explanation.verdict}: {label}"


def inlay_hints(snapshot: Snapshot, first: int, last: int) -> Iterator[InlayHint]:
    """In the order of the file."""
    for section in snapshot.document.sections_in(first, last):
        if section.is_function:
            analysis = snapshot.function(section)
            start = snapshot.start_of(analysis)
            rows = range(first - start, last - start + 1)
            # A dump has its own percentages.
            probabilities = () if section.is_dump else _probabilities(analysis, start, rows)
            yield from sorted([*_of_branches(snapshot, analysis, rows), *probabilities])


def _of_branches(snapshot: Snapshot, analysis: FunctionAnalysis, rows: range) -> Iterator[InlayHint]:
    document, start = snapshot.document, snapshot.start_of(analysis)
    predicates: dict[int, list[str]] = {}
    for e in () if analysis.inputs.in_other_dump else explanations(snapshot, analysis):
        if e.finding.line in rows:
            yield InlayHint(
                statement_range(document, e.line).end, outcome_label(e), "outcome", plain(e.headline)
            )
        if conversion := e.finding.conversion:
            for row, condition in conversion.predicates:
                predicates.setdefault(row, []).append(condition)
    for row, conditions in predicates.items():
        if row in rows:
            label = f"if {' / '.join(dict.fromkeys(conditions))}"
            yield InlayHint(statement_range(document, start + row).start, label, "predicate")


def _probabilities(analysis: FunctionAnalysis, start: int, rows: range) -> Iterator[InlayHint]:
    section, blocks, block = analysis.section, analysis.function.blocks, None
    for row, line in zip(section.body_rows, section.body, strict=True):
        for statement in line.statements:
            if isinstance(statement, Label):
                block = blocks.get(statement.id)
            elif isinstance(statement, Successors) and row in rows and block and len(block.succs) > 1:
                for edge in _EDGE.finditer(section.lines[row].partition(";")[0]):
                    if succ := blocks.get(int(edge[1])):
                        yield InlayHint(
                            Position(start + row, edge.end()), percent(block.probability(succ)), "probability"
                        )
