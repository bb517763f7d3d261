"""`mirls check` on a source file: whether its `mirls:` comments hold, in each of its builds."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from ....passes.options import Options
from ...errors import InputError
from ...features.diagnostics import Diagnostic
from ...journeys.checks.comments import comments_in
from ...journeys.checks.findings import CheckFinding
from ...journeys.checks.judge import NOTHING, judge
from ...ranges import Range
from ...toolchain.choice import Language, is_source, language_of
from ...toolchain.projects.database import read_text
from .matrix import CheckedBuild
from .options import COMPILER_MADE, NO_WHAT_IF
from .session import Builds, compiling


def check_source(name: str, options: Options, builds: Builds) -> list[CheckedBuild]:
    """Where there are several, one that cannot be compiled leaves the others to be checked."""
    text = read_text(Path(name))
    try:
        return list(_checked(name, options, builds))
    except InputError:
        if options[COMPILER_MADE] or comments_in(
            text.encode(errors="replace"), language_of(name) or Language.C
        ):
            raise
        return [CheckedBuild("", notes=[f"{NOTHING}, and cannot be compiled, so its headers were not read"])]


def _checked(name: str, options: Options, builds: Builds) -> Iterator[CheckedBuild]:
    with compiling(name):
        found = builds.of(name)
    results: list[tuple[str, CheckedBuild, Sequence[CheckFinding]]] = []
    for build in found:
        try:
            with compiling(name) as bar:
                tracer = builds.tracer(replace(build, shown=None))
                findings, notes, has_checked = judge(
                    tracer, Path(name), bar.control, options[COMPILER_MADE], not options[NO_WHAT_IF]
                )
        except InputError as error:
            if len(found) == 1:
                raise
            results.append(("", CheckedBuild(build.name, error=str(error)), ()))
            continue
        result = CheckedBuild(build.name, (), [*tracer.driver.notes * has_checked, *notes])
        results.append((build.variant, result, findings))
    places = _Places(name)
    for variant, result, own in results:
        # A header's function needs code in only one of the files that include it.
        others = [f for v, r, f in results if v == variant and not r.error and not is_source(name)]
        kept = (f for f in own if not f.lacks_code or all(f in other for other in others))
        yield result._replace(diagnostics=list(map(places.diagnostic, kept)))


class _Places:
    """Spells a finding's files as the user would, and ends its ranges where their lines end."""

    def __init__(self, name: str) -> None:
        self._name, self._path = name, Path(name).resolve()
        self._lines = cache(lambda path: read_text(path).split("\n"))

    def _file(self, path: Path) -> str:
        if path == self._path:
            return self._name
        return os.path.relpath(path) if Path.cwd().resolve().parent in path.parents else str(path)

    def _range(self, path: Path, line: int, column: int) -> Range:
        length = len("".join(self._lines(path)[line - 1 : line]).rstrip())
        return Range.on_line(line - 1, min(column - 1, length), length)

    def diagnostic(self, finding: CheckFinding) -> Diagnostic:
        at = self._range(finding.file, finding.line, finding.column)
        file = "" if finding.file == self._path else self._file(finding.file)
        steps = tuple((self._file(step.file), self._range(*step[:3]), step.message) for step in finding.path)
        return Diagnostic(at, finding.severity, finding.code, finding.message, (), file, steps)
