"""A process of our own for long work, so that reading dumps never holds up a request.

It runs jobs side by side, keeps its state between them, and ends when its input does.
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
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import Any, TypeVar

from ...errors import USER_ERRORS, InputError
from ...toolchain.children import kill_on_termination
from ...toolchain.stream import Cancelled, Control, Progress

T = TypeVar("T")
Listener = Callable[[Progress], object]
_LENGTH = struct.Struct("!Q")
# Not multiprocessing, which would first import its own modules from the working folder: the user's project.
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import main; main()"


def _framed(*message: object) -> bytes:
    data = pickle.dumps(message)
    return _LENGTH.pack(len(data)) + data


class _Connection:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self._process = process
        self.waiting: dict[int, tuple[asyncio.Future[Any], Listener | None]] = {}
        self.listening = asyncio.create_task(self._listen())

    def send(self, number: int, job: object) -> None:
        """No job cancels the one with that number."""
        if self._process.stdin and not self._process.stdin.is_closing():
            self._process.stdin.write(_framed(number, job))

    def _take(self, number: int, kind: str, value: Any) -> None:
        future, listen = self.waiting.get(number, (None, None))
        if future is None or future.done():
            return
        if kind == "result":
            future.set_result(value)
        elif kind == "error":
            future.set_exception(value)
        elif listen:
            listen(value)

    async def _listen(self) -> None:
        process = self._process
        assert process.stdin and process.stdout
        try:
            with suppress(asyncio.IncompleteReadError):
                while True:
                    (length,) = _LENGTH.unpack(await process.stdout.readexactly(_LENGTH.size))
                    self._take(*pickle.loads(await process.stdout.readexactly(length)))
        finally:
            process.stdin.close()
            with suppress(ProcessLookupError):
                # It kills its compilers as it goes, if it has not ended by itself.
                asyncio.get_running_loop().call_later(2, _terminate, process)
            await process.communicate()
            for number in self.waiting:
                self._take(number, "error", InputError("a worker process died, perhaps for want of memory"))


def _terminate(process: asyncio.subprocess.Process) -> None:
    with suppress(ProcessLookupError):
        process.terminate()


class Worker:
    """Starts with its first job, and again after a crash."""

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

    async def run(self, job: Callable[[Control], T], listen: Listener | None = None) -> T:
        """The job and its result must pickle. Cancelling this stops the job, and its compilers."""
        # Cancelled halfway, starting would leave a process that nobody listens to.
        connection, number = await asyncio.shield(self._connect()), next(self._numbers)
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        connection.waiting[number] = future, listen
        connection.send(number, job)
        try:
            return await future
        except asyncio.CancelledError:
            connection.send(number, None)
            raise
        finally:
            del connection.waiting[number]


def main() -> None:
    # Ctrl-C is the server's to handle, and the client's stream is the server's to write.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    kill_on_termination()
    output, writing, running = os.fdopen(os.dup(1), "wb"), threading.Lock(), dict[int, threading.Event]()
    os.dup2(2, 1)

    def send(*message: object) -> None:
        data = _framed(*message)
        with writing, suppress(OSError):
            output.write(data)
            output.flush()

    def run(number: int, job: Callable[[Control], object]) -> None:
        control = Control(lambda progress: send(number, "progress", progress), stopping=running[number])
        try:
            with suppress(Cancelled):
                send(number, "result", job(control))
        except USER_ERRORS as error:
            send(number, "error", error if isinstance(error, InputError) else InputError(str(error)))
        except Exception as error:
            logging.exception("a job failed")
            send(number, "error", InputError(f"a bug in mirls: {error!r}"))
        finally:
            del running[number]

    while len(head := sys.stdin.buffer.read(_LENGTH.size)) == _LENGTH.size:
        number, job = pickle.loads(sys.stdin.buffer.read(*_LENGTH.unpack(head)))
        if job:
            running[number] = threading.Event()
            threading.Thread(target=run, args=(number, job)).start()
        elif stopping := running.get(number):
            stopping.set()
    for stopping in list(running.values()):
        stopping.set()
