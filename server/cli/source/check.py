"""`mirls check` on a source file: whether its `mirls:` comments hold."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ....ir.problem import Severity
from ....passes.options import Options
from ...features.diagnostics import Diagnostic
from ...journeys.checks.comments import expectations_in
from ...journeys.checks.judge import judge
from ...journeys.tracer import Tracer
from ...ranges import Range
from ...toolchain.choice import Language, language_of
from ...toolchain.projects.database import read_text
from .session import build_for, compiling


def check_source(name: str, options: Options, flags: Sequence[str]) -> tuple[list[Diagnostic], str]:
    text = read_text(Path(name))
    if not expectations_in(text, language_of(name) or Language.C):
        return [], "nothing was checked: the file has no `mirls:` comment"
    with compiling(name) as bar:
        tracer = Tracer(build_for(name, options, flags))
        failures = judge(tracer, Path(name), text, bar.control).failures
    lines, found = text.split("\n"), []
    for expectation, code, message, *_ in failures:
        row = expectation.line - 1
        at = Range.on_line(row, expectation.column - 1, len(lines[row].rstrip()))
        found.append(Diagnostic(at, Severity.ERROR, code, message))
    return found, " ".join(tracer.driver.notes)
