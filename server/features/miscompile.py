"""A miscompile that a cross-check has found, as an editor shows it."""

from __future__ import annotations

import textwrap

from ...ir.problem import Severity
from ...ir.text.document import Document
from ..explain.cross_check import CrossCheck, Result
from ..printable import printable
from ..ranges import statement_range
from .diagnostics import Diagnostic

_MOST_RELATED = 24
# The diff opens beside the file, in a pane that does not wrap lines.
_WIDTH = 60


def diagnostic(check: CrossCheck, document: Document, start: int) -> Diagnostic | None:
    """The error on the line whose effect llc changed, with the path to it. `start` is the function's line."""
    if check.result is not Result.MISCOMPILE or not (found := check.validation):
        return None
    from ..explain.validation import example_of  # the server starts without the validator

    steps: list[tuple[int | None, str]] = []
    for visit in (visit for visit in found.path if visit.side == "before"):
        steps.append((visit.line, f"The path enters {visit.block}"))
        steps += (
            (way.line, f"{way.opcode}: {way.outcome}{f' ({way.condition})' * bool(way.condition)}")
            for way in visit.outcomes
        )
    # Where llc had to be sent a mended function, no line of the file is known.
    related = tuple((statement_range(document, line - 1), printable(text)) for line, text in steps if line)
    line = found.lines[0] - 1 if found.lines[0] else start
    message = f"{check.message} {printable(example_of(found))}".rstrip()
    return Diagnostic(
        statement_range(document, line), Severity.ERROR, "miscompile", message, related[-_MOST_RELATED:]
    )


def headed_diff(check: CrossCheck) -> str:
    """The check's diff. That of a miscompile can look harmless, so it is headed by what goes wrong."""
    if check.result is not Result.MISCOMPILE:
        return check.diff
    lines = textwrap.wrap(printable(check.message), _WIDTH, break_on_hyphens=False)
    for line in map(printable, check.path):
        lines += _one_outcome_a_line(line) if line.startswith(" ") else textwrap.wrap(line, _WIDTH)
    return "".join(f"# {line}\n" for line in lines) + check.diff


def _one_outcome_a_line(visit: str) -> list[str]:
    """`visit` is a block's name and, after a gap, how each of its conditions went."""
    block, _, outcomes = visit.strip().partition("  ")
    return [f"  {block}", *(f"    {outcome}" for outcome in outcomes.strip().split("; ") if outcome)]
