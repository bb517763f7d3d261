"""What every command that compiles needs: the build, a progress bar, and the compiler's own errors."""

from __future__ import annotations

import asyncio
import shutil
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from ....passes.options import Options
from ...crosscheck.compile import with_options
from ...errors import InputError
from ...journeys.tracer import Tracer
from ...printable import printable
from ...toolchain.build import Build
from ...toolchain.choice import Toolchain, is_source
from ...toolchain.control import Control, Progress
from ...toolchain.drivers import CompileError, Memo
from ...toolchain.projects import Project, find_builds
from ...toolchain.tools import WrongProgram
from .options import (
    BUILD,
    CARGO,
    CLANG,
    DATABASE,
    ENTRY,
    FUNCTION,
    LINE,
    LINK,
    LLC,
    OWN_COMPILER,
    RUSTC,
    TIMEOUT,
)

_BAR = 20
_MOST_NAMED = 4


def toolchain_of(options: Options) -> Toolchain:
    return Toolchain(options[LLC], options[CLANG], options[TIMEOUT], options[RUSTC])


class Builds:
    """Finds the builds of a command's files. Files that LTO links together share that link's results."""

    def __init__(self, names: Sequence[str], options: Options, flags: Sequence[str]) -> None:
        self._options, self._memo = options, Memo()
        self._project = Project(
            Path(options[DATABASE]) if options[DATABASE] else None,
            options[OWN_COMPILER],
            options[CARGO],
            tuple(flags),
            options[BUILD],
            options[LINK],
            tuple(Path(name) for name in names if is_source(name)),
        )

    def of(self, name: str, more: Sequence[str] = ()) -> list[Build]:
        """Every build of the file, or the one that `--entry` chooses. `more` are flags to put last."""
        options, project = self._options, self._project._replace(last_flags=tuple(more))
        found = asyncio.run(find_builds(Path(name), toolchain_of(options), project))
        if ENTRY in options:
            if not 0 < options[ENTRY] <= len(found):
                raise InputError(f"{name}: --entry takes 1 to {len(found)}, the number of its builds")
            found = [found[options[ENTRY] - 1]]
        return [build.changing_all(lambda unit: with_options(unit, options)) for build in found]

    def listed(self, name: str, more: Sequence[str] = ()) -> list[Build]:
        """The project's first entry for each `--build`. A note names the other entries."""
        chosen = []
        for _, group in groupby(enumerate(self.of(name, more), 1), lambda pair: pair[1].variant):
            (_, first), *others = group
            named = "; ".join(f"{number} is {build.name}" for number, build in others[:_MOST_NAMED])
            note = f"Of the file's {len(others) + 1} builds this is {first.name}. With --entry, {named}."
            chosen.append(replace(first, notes=(*first.notes, *[note] * bool(others))))
        return chosen

    def tracer(self, build: Build, is_whole: bool = True) -> Tracer:
        is_whole &= FUNCTION not in self._options and LINE not in self._options
        return Tracer(build, self._memo if build.link else None, is_whole)


class ProgressBar:
    """On standard error, and only where that is a terminal."""

    def __init__(self) -> None:
        self._lock, self._is_shown = threading.Lock(), False
        self.control = Control(self._show) if sys.stderr.isatty() else Control()

    def _show(self, progress: Progress) -> None:
        filled = _BAR * progress.done // max(progress.total, 1)
        text = f"[{'#' * filled:-<{_BAR}}] {progress.done}/{progress.total} {progress.message}"
        with self._lock:
            print(
                f"\r{text[: shutil.get_terminal_size().columns - 1]}\x1b[K",
                end="",
                file=sys.stderr,
                flush=True,
            )
            self._is_shown = True

    def clear(self) -> None:
        """Before anything else is printed."""
        with self._lock:
            if self._is_shown:
                print("\r\x1b[K", end="", file=sys.stderr, flush=True)
            self._is_shown = False


@contextmanager
def compiling(name: str, prefix: str = "") -> Iterator[ProgressBar]:
    """`prefix` is that of the options that name the programs."""
    bar = ProgressBar()
    try:
        try:
            yield bar
        finally:
            bar.control.stopping.set()
            bar.clear()
    except WrongProgram as error:
        raise InputError(f"{error} (--{prefix}{error.kind} names the program)") from None
    except CompileError as error:
        sys.stdout.flush()
        for line in error.diagnostics.splitlines():
            print(printable(line.expandtabs()), file=sys.stderr)
        raise InputError(f"{name} does not compile") from None
