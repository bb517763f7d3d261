"""`mirls check` on a source file: whether its `mirls:` comments hold, in each of its builds."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from ....ir.problem import Severity
from ...errors import InputError
from ...features.diagnostics import Diagnostic
from ...journeys.checks.comments import expectations_in
from ...journeys.checks.judge import UNDECIDED, judge
from ...journeys.tracer import Tracer
from ...ranges import Range
from ...toolchain.choice import Language, language_of
from ...toolchain.control import Control
from ...toolchain.projects.database import read_text
from .matrix import CheckedBuild
from .session import Builds, compiling


def check_source(name: str, builds: Builds) -> list[CheckedBuild]:
    """Where there are several, one that cannot be compiled leaves the others to be checked."""
    text = read_text(Path(name))
    if not expectations_in(text, language_of(name) or Language.C):
        return [CheckedBuild("", notes=["nothing was checked: the file has no `mirls:` comment"])]
    with compiling(name):
        found = builds.of(name)
    results = []
    for build in found:
        try:
            with compiling(name) as bar:
                tracer = builds.tracer(replace(build, shown=None))
                diagnostics = _judged(tracer, Path(name), text, bar.control)
            results.append(
                CheckedBuild(build.name, [*_doubts(tracer, text), *diagnostics], tracer.driver.notes)
            )
        except InputError as error:
            if len(found) == 1:
                raise
            results.append(CheckedBuild(build.name, error=str(error)))
    return results


def _doubts(tracer: Tracer, text: str) -> list[Diagnostic]:
    """A check of code that may not be the code that ships cannot pass. They stand on the first comment."""
    lines = text.split("\n")
    row = next((row for row, line in enumerate(lines) if "mirls:" in line), 0)
    at = Range.on_line(row, 0, len(lines[row].rstrip()))
    return [Diagnostic(at, Severity.ERROR, UNDECIDED, doubt) for doubt in tracer.driver.doubts]


def _judged(tracer: Tracer, path: Path, text: str, control: Control) -> list[Diagnostic]:
    """The findings of one build."""
    lines, found = text.split("\n"), []
    for expectation, code, message, *_ in judge(tracer, path, text, control).failures:
        row = expectation.line - 1
        at = Range.on_line(row, expectation.column - 1, len(lines[row].rstrip()))
        found.append(Diagnostic(at, Severity.ERROR, code, message))
    return found
