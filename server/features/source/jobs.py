"""What the worker does for a source file. The server only names these, so their heavy imports are late."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ....ir.llvm.locations import SourceLocation
from ....ir.problem import Severity
from ....passes.options import Options
from ...errors import InputError
from ...journeys.checks.findings import PathStep
from ...journeys.model import Function, SourceCondition, Trace
from ...toolchain.build import Build
from ...toolchain.choice import Language, Toolchain, language_of
from ...toolchain.control import Control, Progress
from .worker import awaited

if TYPE_CHECKING:
    from ...journeys.tracer import Tracer

Stamps = dict[Path, tuple[int, int] | None]
_RUST_FLAGS = ("-Copt-level=3",)


class SourceSettings(NamedTuple):
    """All that decides how a source file is compiled."""

    toolchain: Toolchain
    database: str
    flags: tuple[str, ...]
    """For a file that no database knows."""
    project_compiler: bool
    trusted: bool
    profile: str = ""
    """A file of measured mispredictions."""


class TracerHandle(NamedTuple):
    """Names a tracer in the worker. A new number makes a new one."""

    build: Build
    number: int
    profile: str = ""


class Forms(NamedTuple):
    """The quick tier, of the functions that have code from one file."""

    session: TracerHandle
    trace: Trace
    spellings: frozenset[str]
    """How the compiler names that file."""
    text: str
    stamps: Stamps

    def is_here(self, condition: SourceCondition) -> bool:
        return condition.file in self.spellings and condition.line > 0


class Broken(NamedTuple):
    """A finding of `mirls check`. Its line and column count from 0, and those of its steps from 1."""

    line: int
    column: int
    code: str
    message: str
    condition: SourceCondition | None
    is_error: bool
    steps: tuple[PathStep, ...]


def stamps_of(paths: Iterable[Path]) -> Stamps:
    stamps: Stamps = dict.fromkeys(paths)
    for path in stamps:
        with suppress(OSError):
            status = path.stat()
            stamps[path] = status.st_mtime_ns, status.st_size
    return stamps


@lru_cache(maxsize=4)
def _tracer(session: TracerHandle) -> Tracer:
    from ...journeys.tracer import Tracer

    return Tracer(session.build)


def build_for(path: Path, settings: SourceSettings, cargo: bool, chosen: str, control: Control) -> Build:
    from ...toolchain.projects import Project, find_builds

    if not settings.trusted:
        raise InputError("nothing is compiled in a workspace that is not trusted")
    if cargo:
        control.progress(Progress("Running Cargo", 0, 1))
    project = Project(
        Path(settings.database) if settings.database else None,
        settings.project_compiler,
        cargo,
        wants_one=True,
    )
    flags = _RUST_FLAGS if language_of(path.name) is Language.RUST else settings.flags
    builds = awaited(find_builds(path, settings.toolchain, project, flags), control)
    build = next((build for build in builds if build.name == chosen), builds[0])
    if others := tuple(other.name for other in builds if other is not build):
        note = f"Of the file's {len(builds)} builds this is {build.name}. A source action chooses another."
        return replace(build, other_names=others, notes=(*build.notes, note))
    if build.flags == flags and build.folder == Path.cwd() and build.language is not Language.IR:
        note = f"No project says how this file is built, so its flags are {' '.join(flags) or 'none'}."
        return replace(build, folder=path.parent, notes=(*build.notes, note))
    return build


def forms(path: Path, session: TracerHandle, control: Control) -> Forms:
    own, tracer = stamps_of([path]), _tracer(session)
    try:
        text = path.read_bytes().decode("utf-8-sig", "surrogateescape")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    trace = tracer.forms(control)
    named = {f.file for f in trace.functions} | {c.file for f in trace.functions for c in f.conditions}
    spellings = frozenset(name for name in named if tracer.is_file(name, path))
    functions = tuple(
        f for f in trace.functions if f.file in spellings or any(c.file in spellings for c in f.conditions)
    )
    stamps = stamps_of(session.build.folder / name for name in (*trace.inputs, *session.build.inputs)) | own
    return Forms(session, replace(trace, functions=functions, inputs=()), spellings, text, stamps)


def journeys(session: TracerHandle, names: Sequence[str], control: Control) -> list[Function]:
    from ...journeys.profiles.costs import Costs
    from ...journeys.profiles.measured import read_measurement

    tracer, measurement = _tracer(session), None
    # An unreadable profile does not stop a trace. The command for the costliest branch reports it.
    with suppress(InputError):
        measurement = read_measurement(Path(session.profile)) if session.profile else None
    return list(map(Costs(tracer.compiles(control), measurement).of, tracer.journeys(names, control)))


def costliest(session: TracerHandle, path: Path, control: Control) -> tuple[SourceLocation, str]:
    from .costliest import costliest_branch

    return costliest_branch(_tracer(session), path, session.profile, control)


def experiments(
    session: TracerHandle, function: Function, condition: SourceCondition, control: Control
) -> SourceCondition:
    (tried,) = _tracer(session).experiments([function], lambda other: other.key == condition.key, control)
    return next(other for other in tried.conditions if other.key == condition.key)


def broken_comments(
    session: TracerHandle, path: Path, text: str, with_remedies: bool, control: Control
) -> list[Broken]:
    from ...journeys.checks.comments import comments_in
    from ...journeys.checks.judge import judge

    if _tracer(session).driver.alone:
        # A function that was compiled alone only to be shown is not in the real build, so checks must not use
        # it.
        session = session._replace(build=replace(session.build, shown=None))
    # A file without comments is not checked. The findings of its headers are shown when those are opened.
    if not comments_in(text.encode(errors="surrogateescape"), session.build.language):
        return []
    return [
        Broken(f.line - 1, f.column - 1, f.code, f.message, f.condition, f.severity is Severity.ERROR, f.path)
        for f in judge(_tracer(session), path, control, with_remedies=with_remedies).findings
        if f.file == path.resolve()
    ]


def mir_before(
    session: TracerHandle, function: str, condition: SourceCondition, pass_name: str, control: Control
) -> tuple[str, int]:
    """The text, and the condition's line in it."""
    text, row = _tracer(session).mir_before(function, condition, pass_name, control)
    return text, row


def first_mir(session: TracerHandle, options: Options, control: Control) -> str:
    return _tracer(session).first_mir(options, control)


def follow_dumps(text: str, _: Control) -> list[Function]:
    from ...journeys import dump_files

    return dump_files.follow_dumps(text)
