"""Runs a compiler from a plain function, and hands over its standard error while it is being written."""

from __future__ import annotations

import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from .children import ENVIRONMENT, MOST_BYTES, kill_on_termination, supervised
from .process import Finished, ToolError

_CHUNK = 1 << 20
_KEPT_BYTES = 1 << 18
_POLL_SECONDS = 0.01


class Cancelled(Exception):
    pass


class Progress(NamedTuple):
    message: str
    done: int
    total: int


@dataclass(frozen=True)
class Control:
    """A caller's hold on long work. Both functions are called from several threads."""

    progress: Callable[[Progress], None] = lambda _: None
    is_cancelled: Callable[[], bool] = lambda: False
    stopping: threading.Event = field(default_factory=threading.Event)

    def check(self) -> None:
        if self.stopping.is_set() or self.is_cancelled():
            raise Cancelled

    def branch(self) -> Control:
        """One that can be stopped without stopping this one."""
        return Control(self.progress, lambda: self.stopping.is_set() or self.is_cancelled())


class Invocation(NamedTuple):
    words: Sequence[str]
    seconds: float
    folder: Path | None = None
    environment: Mapping[str, str] = {}


def run(command: Invocation, control: Control, listen: Callable[[bytes], None] | None = None) -> Finished:
    """With `listen`, only the end of standard error is kept for the result."""
    name = Path(command.words[0]).name
    control.check()
    kill_on_termination()
    # A file, not a pipe: the compiler never waits for its reader, and a child cannot hold up the answer.
    with tempfile.TemporaryDirectory(prefix="mirls-", ignore_cleanup_errors=True) as scratch:
        output, errors = Path(scratch, "output"), Path(scratch, "errors")
        with output.open("wb") as to_output, errors.open("wb") as to_errors, errors.open("rb") as written:
            try:
                process = subprocess.Popen(
                    command.words,
                    stdin=subprocess.DEVNULL,
                    stdout=to_output,
                    stderr=to_errors,
                    cwd=command.folder,
                    env={**os.environ, **command.environment, **ENVIRONMENT},
                    start_new_session=True,
                )
            except (OSError, ValueError) as error:
                raise ToolError(f"cannot run {name}: {getattr(error, 'strerror', None) or error}") from None
            deadline = time.monotonic() + command.seconds
            with process, supervised(process.pid, command.seconds):
                while True:
                    control.check()
                    status = process.poll()
                    if status is None and time.monotonic() > deadline:
                        raise ToolError(f"{name} was stopped after {command.seconds:g} s without an answer")
                    if errors.stat().st_size >= MOST_BYTES:
                        raise ToolError(
                            f"{name} wrote over {MOST_BYTES >> 20} MB of dumps; name one function"
                        )
                    if listen and (chunk := written.read(_CHUNK)):
                        listen(chunk)
                    elif status is not None:
                        break
                    else:
                        with suppress(subprocess.TimeoutExpired):
                            process.wait(_POLL_SECONDS)
            written.seek(max(errors.stat().st_size - _KEPT_BYTES, 0) if listen else 0)
            return Finished(status, text_of(output.read_bytes()), text_of(written.read()))


def text_of(data: bytes) -> str:
    return data.decode(errors="surrogateescape").replace("\r\n", "\n")
