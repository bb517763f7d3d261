"""`mirls check` on a source file: whether its `mirls:` comments hold, in each of its builds."""

from __future__ import annotations

import os
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from ....passes.options import Options
from ...errors import InputError
from ...features.diagnostics import Diagnostic
from ...journeys.checks.comments import comments_in
from ...journeys.checks.findings import CheckFinding, Judgement
from ...journeys.checks.judge import NOTHING, judge_together
from ...journeys.tracer import Tracer
from ...ranges import Range
from ...toolchain.build import Build
from ...toolchain.choice import Language, is_compiled, is_source, language_of
from ...toolchain.control import Control
from ...toolchain.projects.database import read_text
from .matrix import CheckedBuild
from .options import COMPILER_MADE, NO_WHAT_IF
from .session import Builds, compiling


class SourceChecks:
    """One command's files. Those that are linked into one program are all judged when the first is due."""

    def __init__(self, names: Sequence[str], options: Options, flags: Sequence[str]) -> None:
        self._names, self._options = list(dict.fromkeys(filter(is_compiled, names))), options
        self._builds = Builds(names, options, flags)
        self._builds_of = cache(self._builds.of)
        self._judged: dict[tuple[str, Build], Judgement] = {}

    def check(self, name: str) -> list[CheckedBuild]:
        """Where there are several builds, one that cannot be compiled leaves the others to be checked."""
        text = read_text(Path(name))
        try:
            return list(self._checked(name))
        except InputError:
            language = language_of(name) or Language.C
            if self._options[COMPILER_MADE] or comments_in(text.encode(errors="replace"), language):
                raise
            note = f"{NOTHING}, and cannot be compiled, so its headers were not read"
            return [CheckedBuild("", notes=[note])]

    def _tracer(self, build: Build) -> Tracer:
        # Comments need a trace only of the functions that fail.
        return self._builds.tracer(replace(build, shown=None), self._options[COMPILER_MADE])

    def _linked_with(self, name: str, build: Build, program: Hashable) -> Iterator[tuple[str, Build, Tracer]]:
        """The later files of the same program. One whose build has a fault says so in its own turn."""
        for other in self._names[self._names.index(name) + 1 :] if program else ():
            with suppress(InputError):
                for own in self._builds_of(other) if Path(other).is_file() else ():
                    is_alike = own.link and (own.variant, own.language) == (build.variant, build.language)
                    if is_alike and (tracer := self._tracer(own)).driver.program == program:
                        yield other, own, tracer

    def _judgement(self, name: str, build: Build, control: Control) -> Judgement:
        if (name, build) not in self._judged:
            tracer, options = self._tracer(build), self._options
            files = [(name, build, tracer), *self._linked_with(name, build, tracer.driver.program)]
            named = [(tracer, Path(name)) for name, _, tracer in files]
            results = judge_together(named, control, options[COMPILER_MADE], not options[NO_WHAT_IF])
            for (other, own, tracer), result in zip(files, results, strict=True):
                notes = [*tracer.driver.notes * result.has_checked, *result.notes]
                self._judged[other, own] = result._replace(notes=notes)
        return self._judged[name, build]

    def _checked(self, name: str) -> Iterator[CheckedBuild]:
        with compiling(name):
            found = self._builds_of(name)
        results: list[tuple[str, CheckedBuild, Sequence[CheckFinding]]] = []
        for build in found:
            try:
                with compiling(name) as bar:
                    findings, notes, has_checked = self._judgement(name, build, bar.control)
            except InputError as error:
                if len(found) == 1:
                    raise
                results.append(("", CheckedBuild(build.name, error=str(error)), ()))
                continue
            results.append(
                (build.variant, CheckedBuild(build.name, (), notes, has_checked=has_checked), findings)
            )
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
