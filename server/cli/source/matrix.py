"""The results of several builds, merged into one table."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ....ir.llvm.locations import SourceLocation
from ....ir.problem import Severity
from ...features.diagnostics import Diagnostic
from ...journeys.model import Form, Function
from ...printable import printable
from ..terminal import paint

_MOST_PLACES = 6
_SIGNS = {Form.BRANCH: "B", Form.EXIT: "X", Form.UNKNOWN: "?", Form.GONE: "-"}


class CheckedBuild(NamedTuple):
    name: str
    """Empty where the file has one build."""
    diagnostics: Sequence[Diagnostic] = ()
    notes: Sequence[str] = ()
    error: str = ""
    """Why the build could not be checked, if it could not."""
    has_checked: bool = True
    """False where the file has no comment to check."""

    @property
    def failures(self) -> list[Diagnostic]:
        return [d for d in self.diagnostics if d.severity is Severity.ERROR]


def merged_diagnostics(builds: Sequence[CheckedBuild]) -> dict[Diagnostic, list[str]]:
    """Each distinct diagnostic, with the names of the builds that have it. Its path is the first build's."""
    first: dict[Diagnostic, Diagnostic] = {}
    found: dict[Diagnostic, list[str]] = {}
    for build in builds:
        for diagnostic in dict.fromkeys(first.setdefault(d._replace(steps=()), d) for d in build.diagnostics):
            found.setdefault(diagnostic, []).extend(filter(None, [build.name]))
    return dict(sorted(found.items(), key=lambda item: (item[0].file, item[0].range)))


def merged_notes(builds: Sequence[CheckedBuild]) -> list[str]:
    names: dict[str, list[str]] = {}
    for build in builds:
        for note in dict.fromkeys(build.notes):
            names.setdefault(note, []).append(build.name)
    return [note if len(own) == len(builds) else f"{note} {in_builds(own)}" for note, own in names.items()]


def in_builds(names: Sequence[str]) -> str:
    return f"[build{'s' * (len(names) > 1)}: {'; '.join(names)}]"


def check_table(files: Mapping[str, Sequence[CheckedBuild]]) -> Iterator[str]:
    """The table of results: a row for each named build, with the places that fail in any file."""
    places: dict[str, dict[str, None]] = {}
    broken = set()
    for file, builds in files.items():
        for build in (build for build in builds if build.name and build.has_checked):
            own = [f"{d.file or file}:{d.range.start.line + 1}" for d in build.failures] + [file] * bool(
                build.error
            )
            places.setdefault(build.name, {}).update(dict.fromkeys(own))
            broken |= {build.name} if build.error else set()
    if len(places) < 2:
        return
    width = max(map(len, places))
    yield from ("", paint(f"{'Build':{width}}  Result", "bold"))
    for name, where in places.items():
        result = (
            paint("error " if name in broken else "fails ", "error")
            if where
            else paint("passes", "converted")
        )
        more = f" and {len(where) - _MOST_PLACES} more" * (len(where) > _MOST_PLACES)
        listed = printable(", ".join([*where][:_MOST_PLACES]))
        yield f"{printable(name):{width}}  {result}  {listed}{more}".rstrip()


def form_table(builds: Mapping[str, Sequence[Function]]) -> Iterator[str]:
    """A row for each condition, and a column for each build. Of inlined copies, one that jumps is shown."""
    rows: dict[SourceLocation, dict[str, Form]] = {}
    functions: dict[SourceLocation, str] = {}
    for name, found in builds.items():
        for function in found:
            for condition in function.conditions:
                at = condition.chain[0]
                functions.setdefault(at, function.display_name)
                forms = [condition.form, *condition.copies, rows.setdefault(at, {}).get(name, Form.GONE)]
                rows[at][name] = max(forms, key=lambda f: (f.jumps, f is Form.UNKNOWN, f is not Form.GONE))
    step = len(str(len(builds))) + 1
    for number, name in enumerate(builds, 1):
        jumps = sum(name in forms and forms[name].jumps for forms in rows.values())
        yield printable(f"{number:{step}}  {name}") + paint(f"  ({jumps} of {len(rows)} jump)", "dim")
    yield from ("", paint("".join(f"{number:{step}}" for number in range(1, len(builds) + 1)), "bold"))
    used: Counter[Form] = Counter()
    for at, cells in sorted(rows.items()):
        used.update(cells.values())
        signs = "".join(f"{_sign(cells[name]) if name in cells else '.':>{step}}" for name in builds)
        yield f"{signs}  {printable(f'{at.file}:{at.line}:{at.column}  {functions[at]}')}"
    legend = ", ".join([*(f"{_sign(form)} {form}" for form in Form if used[form]), ". no condition"])
    yield from ("", paint(f"{legend}. --entry=N explains one build.", "dim"))


def _sign(form: Form) -> str:
    return _SIGNS.get(form, form.value[0])
