"""Runs an outside program without a shell, within limits, and leaves none of its processes behind."""

from __future__ import annotations

import asyncio
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO, NamedTuple

from ..errors import InputError

_MOST_BYTES = 1 << 30
_MOST_ERROR_BYTES = 1 << 24
# Symbolizing a crash takes seconds, and only its first line is shown.
_ENVIRONMENT = {"LLVM_DISABLE_SYMBOLIZATION": "1"}
_running: set[int] = set()


class ToolError(InputError):
    """An outside program is missing, or gave no result."""


class Finished(NamedTuple):
    status: int
    """Negative for a signal."""
    output: str
    errors: str


async def run(command: Sequence[str], text: str, seconds: float, folder: Path | None = None) -> Finished:
    """Feed `text` to a program. It dies with its children when time is up or the task is cancelled."""
    name = Path(command[0]).name
    _kill_on_termination()
    # Files, not pipes: a child that outlives the program cannot hold up the answer.
    with (
        tempfile.TemporaryFile() as given,
        tempfile.TemporaryFile() as output,
        tempfile.TemporaryFile() as errors,
    ):
        try:
            given.write(text.encode(errors="surrogateescape"))
            given.seek(0)
            process = await asyncio.create_subprocess_exec(
                *command,
                stdin=given,
                stdout=output,
                stderr=errors,
                cwd=folder,
                env=os.environ | _ENVIRONMENT,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise ToolError(f"cannot run {name}: {getattr(error, 'strerror', None) or error}") from None
        _running.add(process.pid)
        try:
            _limit(process.pid, seconds)
            async with asyncio.timeout(seconds):
                status = await process.wait()
        except TimeoutError:
            raise ToolError(f"{name} was stopped after {seconds:g} s without an answer") from None
        finally:
            _kill(process.pid)
            _running.discard(process.pid)
            await process.wait()
        return Finished(status, _read(output, _MOST_BYTES), _read(errors, _MOST_ERROR_BYTES))


def _read(file: IO[bytes], most: int) -> str:
    size = min(file.seek(0, os.SEEK_END), most)
    file.seek(0)
    return file.read(size).decode(errors="surrogateescape")


def _kill(pid: int) -> None:
    with suppress(OSError):
        if sys.platform == "win32":
            os.kill(pid, signal.SIGTERM)
        else:
            os.killpg(pid, signal.SIGKILL)


def _limit(pid: int, seconds: float) -> None:
    """The kernel holds these even if mirls is killed outright."""
    if sys.platform == "linux":
        import resource

        limits = {
            resource.RLIMIT_CPU: int(seconds) + 2,
            resource.RLIMIT_FSIZE: _MOST_BYTES,
            resource.RLIMIT_CORE: 0,
        }
        for kind, most in limits.items():
            with suppress(OSError, ValueError):
                resource.prlimit(pid, kind, (most, most))


@cache
def _kill_on_termination() -> None:
    """The programs have sessions of their own, so a signal that ends mirls would not reach them."""

    def terminate(number: int, _: object) -> None:
        for pid in _running:
            _kill(pid)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    if sys.platform != "win32" and threading.current_thread() is threading.main_thread():
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) is signal.SIG_DFL:
                signal.signal(number, terminate)
