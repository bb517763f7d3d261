"""Runs an outside program without a shell, within limits, and leaves none of its processes behind."""

from __future__ import annotations

import asyncio
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO, NamedTuple

from ..errors import InputError
from .children import ENVIRONMENT, MOST_BYTES, kill_on_termination, supervised

_MOST_ERROR_BYTES = 1 << 24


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
    kill_on_termination()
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
                env=os.environ | ENVIRONMENT,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise ToolError(f"cannot run {name}: {getattr(error, 'strerror', None) or error}") from None
        try:
            with supervised(process.pid, seconds):
                async with asyncio.timeout(seconds):
                    status = await process.wait()
        except TimeoutError:
            raise ToolError(f"{name} was stopped after {seconds:g} s without an answer") from None
        finally:
            await process.wait()
        return Finished(status, _read(output, MOST_BYTES), _read(errors, _MOST_ERROR_BYTES))


def _read(file: IO[bytes], most: int) -> str:
    size = min(file.seek(0, os.SEEK_END), most)
    file.seek(0)
    return file.read(size).decode(errors="surrogateescape")
