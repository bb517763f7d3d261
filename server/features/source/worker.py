"""A process of our own for long work, so that reading dumps never holds up a request.

It runs coroutine functions side by side, keeps its state between calls, and ends when its input does.
"""

from __future__ import annotations

import asyncio
import logging
import os
import pickle
import signal
import struct
import sys
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import count
from typing import Any, ParamSpec, TypeVar

from ...errors import USER_ERRORS, InputError

P = ParamSpec("P")
T = TypeVar("T")
_LENGTH = struct.Struct("!Q")
# Not multiprocessing, which would first import its own modules from the working folder: the user's project.
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import main; main()"


def _framed(message: object) -> bytes:
    data = pickle.dumps(message)
    return _LENGTH.pack(len(data)) + data


class _Connection:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self.process = process
        self.waiting: dict[int, asyncio.Future[Any]] = {}
        self.listening = asyncio.create_task(self._listen())

    def send(self, message: object) -> None:
        if self.process.stdin and not self.process.stdin.is_closing():
            self.process.stdin.write(_framed(message))

    async def _listen(self) -> None:
        output = self.process.stdout
        assert output and self.process.stdin
        try:
            with suppress(asyncio.IncompleteReadError):
                while True:
                    (length,) = _LENGTH.unpack(await output.readexactly(_LENGTH.size))
                    number, error, result = pickle.loads(await output.readexactly(length))
                    if (future := self.waiting.get(number)) and not future.done():
                        future.set_exception(error) if error else future.set_result(result)
        finally:
            self.process.stdin.close()
            for future in self.waiting.values():
                if not future.done():
                    future.set_exception(InputError("a worker process died, perhaps for want of memory"))
            await self.process.wait()


class Worker:
    """Starts with its first call, and again after a crash."""

    def __init__(self) -> None:
        self._connection: _Connection | None = None
        self._starting = asyncio.Lock()
        self._numbers = count()

    async def _connect(self) -> _Connection:
        async with self._starting:
            if self._connection is None or self._connection.listening.done():
                pipe = asyncio.subprocess.PIPE
                process = await asyncio.create_subprocess_exec(
                    sys.executable, "-P", "-c", _START, *sys.path, stdin=pipe, stdout=pipe
                )
                self._connection = _Connection(process)
            return self._connection

    async def call(self, work: Callable[P, Awaitable[T]], *arguments: P.args, **named: P.kwargs) -> T:
        """`work`, its arguments and its result must pickle. Cancelling the call cancels the work."""
        connection, number = await self._connect(), next(self._numbers)
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        connection.waiting[number] = future
        connection.send((number, (work, arguments, named)))
        try:
            return await future
        except asyncio.CancelledError:
            connection.send((number, None))
            raise
        finally:
            del connection.waiting[number]


async def _serve() -> None:
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    loop, tasks = asyncio.get_running_loop(), dict[int, asyncio.Task[None]]()

    async def run(number: int, work: Callable[..., Awaitable[Any]], arguments: Any, named: Any) -> None:
        try:
            answer = _framed((number, None, await work(*arguments, **named)))
        except USER_ERRORS as error:
            answer = _framed((number, error if isinstance(error, InputError) else InputError(error), None))
        except Exception as error:
            logging.exception("%s failed", work.__name__)
            answer = _framed((number, InputError(f"a bug in mirls: {error!r}"), None))
        with suppress(OSError):
            output.write(answer)
            output.flush()

    def take(data: bytes) -> None:
        number, job = pickle.loads(data)
        if job:
            tasks[number] = loop.create_task(run(number, *job))
            tasks[number].add_done_callback(lambda _: tasks.pop(number))
        elif number in tasks:
            tasks[number].cancel()

    def read() -> None:
        while len(head := sys.stdin.buffer.read(_LENGTH.size)) == _LENGTH.size:
            loop.call_soon_threadsafe(take, sys.stdin.buffer.read(*_LENGTH.unpack(head)))
        loop.call_soon_threadsafe(ended.set)

    ended = asyncio.Event()
    threading.Thread(target=read, daemon=True).start()
    await ended.wait()


def main() -> None:
    # Ctrl-C is the server's to handle.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    asyncio.run(_serve())
