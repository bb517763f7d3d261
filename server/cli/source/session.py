"""What every command that compiles needs: the build, a progress bar, and the compiler's own errors."""

from __future__ import annotations

import asyncio
import shutil
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ....passes.options import Options
from ...crosscheck.compile import with_options
from ...errors import InputError
from ...printable import printable
from ...toolchain.build import Build, build_of
from ...toolchain.choice import Toolchain, is_header
from ...toolchain.control import Control, Progress
from ...toolchain.drivers import CompileError
from ...toolchain.projects import Project, find_build
from ...toolchain.tools import WrongProgram
from .options import CARGO, CLANG, DATABASE, LLC, OWN_COMPILER, RUSTC, TIMEOUT

_BAR = 20


def toolchain_of(options: Options) -> Toolchain:
    return Toolchain(options[LLC], options[CLANG], options[TIMEOUT], options[RUSTC])


def build_for(name: str, options: Options, flags: Sequence[str]) -> Build:
    """As in clang's tools, flags after `--` stand in for a database, unless `-p` names one."""
    toolchain, database = toolchain_of(options), Path(options[DATABASE]) if options[DATABASE] else None
    if flags and not (database or options[CARGO] or is_header(name)):
        build = replace(build_of(Path(name), flags, toolchain), own_compiler=options[OWN_COMPILER])
        return with_options(build, options)
    project = Project(database, options[OWN_COMPILER], options[CARGO])
    return with_options(asyncio.run(find_build(Path(name), toolchain, project)).adding(flags), options)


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
