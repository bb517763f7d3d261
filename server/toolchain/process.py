"""Runs an outside program: without a shell, within limits, and leaving no process or file behind.

Every compiler, linker and build tool starts here. The program writes to files, not pipes, so it never waits
for its reader, and a child that outlives it cannot hold up the answer.
"""

from __future__ import annotations

import asyncio
import os
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from .children import MOST_BYTES, kill_on_termination, scratch_folder, supervised
from .control import Control

_CHUNK = 1 << 20
_KEPT_BYTES = 1 << 18
# A short run is seen to end at once, and a long one does not keep Python busy.
_LEAST_POLL_SECONDS, _MOST_POLL_SECONDS = 0.002, 0.02
_ENVIRONMENT = {
    # Symbolizing a crash takes seconds, and only its first line is shown.
    "LLVM_DISABLE_SYMBOLIZATION": "1",
    # rustup would download whatever toolchain a project's files name.
    "RUSTUP_AUTO_INSTALL": "0",
}


class ToolError(InputError):
    """An outside program is missing, or gave no result."""


class Invocation(NamedTuple):
    words: Sequence[str]
    seconds: float
    folder: Path | None = None
    environment: Mapping[str, str] = {}
    """Added to mirls's own."""
    input: str = ""


class Finished(NamedTuple):
    status: int
    """Negative for a signal."""
    output: str
    errors: str


def run(command: Invocation, control: Control, listen: Callable[[bytes], None] | None = None) -> Finished:
    """`listen` gets standard error while it is written; then the result has only its end."""
    name = Path(command.words[0]).name
    control.check()
    with ExitStack() as stack:
        try:
            scratch = stack.enter_context(scratch_folder())
            given, output, errors = scratch / "input", scratch / "output", scratch / "errors"
            given.write_bytes(command.input.encode(errors="surrogateescape"))
            start = supervised(
                command.words,
                command.seconds,
                stdin=stack.enter_context(given.open("rb")),
                stdout=stack.enter_context(output.open("wb")),
                stderr=stack.enter_context(errors.open("wb")),
                cwd=command.folder,
                env={**os.environ, **command.environment, **_ENVIRONMENT, "TMPDIR": str(scratch)},
            )
            written, process = stack.enter_context(errors.open("rb")), stack.enter_context(start)
        except (OSError, ValueError) as error:
            raise ToolError(f"cannot run {name}: {getattr(error, 'strerror', None) or error}") from None
        started = time.monotonic()
        while True:
            control.check()
            status, elapsed = process.poll(), time.monotonic() - started
            if status is None and elapsed > command.seconds:
                raise ToolError(f"{name} was stopped after {command.seconds:g} s without an answer")
            if errors.stat().st_size >= MOST_BYTES:
                raise ToolError(f"{name} wrote over {MOST_BYTES >> 20} MB of dumps; name one function")
            if listen and (chunk := written.read(_CHUNK)):
                listen(chunk)
            elif status is not None:
                break
            else:
                time.sleep(min(_LEAST_POLL_SECONDS + elapsed / 50, _MOST_POLL_SECONDS))
        written.seek(max(errors.stat().st_size - _KEPT_BYTES, 0) if listen else 0)
        return Finished(status, text_of(output.read_bytes()), text_of(written.read()))


async def run_async(command: Invocation) -> Finished:
    """`run` in a thread. Once a cancelled task has ended, so has the program."""
    kill_on_termination()
    control = Control()
    running = asyncio.get_running_loop().run_in_executor(None, run, command, control)
    running.add_done_callback(lambda done: done.cancelled() or done.exception())
    try:
        return await asyncio.shield(running)
    finally:
        control.stopping.set()
        if not running.done():
            await asyncio.wait([running])


def text_of(data: bytes) -> str:
    return data.decode(errors="surrogateescape").replace("\r\n", "\n")
