"""One worker process that keeps its state from job to job, and is replaced when it dies or hangs."""

from __future__ import annotations

import asyncio
import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from ..errors import USER_ERRORS, InputError
from . import garbage
from .pool import DIED, safe_imports

T = TypeVar("T")
Listener = Callable[[Any], object]
_GRACE = 2.0
# Seconds that a worker must be idle before it collects garbage, so that a burst of jobs is not held up.
_IDLE = 0.005


class _Here:
    """In a worker process: its pipe to the server, and the numbers of the running and cancelled jobs."""

    line: Connection
    sending = threading.Lock()
    number = 0
    cancelled = -1


def is_cancelled() -> bool:
    """Whether the server has cancelled the running job. Any thread of the job may ask."""
    return _Here.cancelled == _Here.number


def report(progress: object) -> None:
    with _Here.sending, suppress(OSError):
        _Here.line.send((_Here.number, progress))


def _heed_server() -> None:
    with suppress(EOFError, OSError):
        while True:
            _Here.cancelled = _Here.line.recv()
    # The server has gone. The handler of SIGTERM also ends the compilers that this worker started.
    os.kill(os.getpid(), signal.SIGTERM)


def _start(line: Connection) -> None:
    # The server handles Ctrl-C. Standard output carries LSP, so a worker's prints go to standard error.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)
    garbage.defer()
    _Here.line = line
    threading.Thread(target=_heed_server, daemon=True).start()


def _perform(number: int, job: Callable[[], T]) -> T:
    _Here.number = number
    try:
        return job()
    except USER_ERRORS as error:
        raise error if isinstance(error, InputError) else InputError(str(error)) from None
    except Exception as error:
        if not is_cancelled():
            logging.exception("a job failed")
        raise InputError(f"a bug in mirls: {error!r}") from None


class WorkerProcess:
    """A pool of one, since jobs rely on what earlier ones left in the process."""

    def __init__(self) -> None:
        self.held: dict[str, Any] = {}
        """By URI, the document that the process last got. The next job sends only the difference."""
        self._listening: tuple[int, Listener] | None = None
        self._count = 0
        context, others = multiprocessing.get_context("spawn"), set(multiprocessing.active_children())
        self._line, theirs = context.Pipe()
        with safe_imports(), theirs:
            self._pool = ProcessPoolExecutor(1, context, _start, (theirs,))
            self._pool.submit(int)
        (self.process,) = set(multiprocessing.active_children()) - others
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                number, progress = self._line.recv()
                if (listening := self._listening) and listening[0] == number:
                    listening[1](progress)

    def submit(self, job: Callable[[], T], listen: Listener | None = None) -> Future[T]:
        self._count += 1
        self._listening = (self._count, listen) if listen else None
        return self._pool.submit(_perform, self._count, job)

    def cancel(self) -> None:
        with suppress(OSError):
            self._line.send(self._count)

    def end(self) -> None:
        """SIGTERM lets the process end its compilers. One that is stopped or stuck is then killed."""
        self.process.terminate()
        self.process.join(_GRACE)
        self.process.kill()
        self._pool.shutdown(cancel_futures=True)


class Worker:
    """Runs one job at a time, in the order of asking."""

    def __init__(self) -> None:
        self.worker: WorkerProcess | None = None
        self.topic: object = None
        """What the running job is about."""
        self._turn = asyncio.Lock()

    @property
    def is_busy(self) -> bool:
        return self._turn.locked()

    def start(self) -> WorkerProcess:
        self.worker = self.worker or WorkerProcess()
        return self.worker

    async def enter(self) -> None:
        """Reserves the worker. The caller must then call `run`, which releases it."""
        await self._turn.acquire()

    async def run(
        self,
        prepare: Callable[[WorkerProcess], Callable[[], T]],
        seconds: float | None,
        listen: Listener | None = None,
    ) -> T:
        """`prepare` makes the job for a process. A cancelled job keeps the worker until it has stopped."""
        loop = asyncio.get_running_loop()

        def hear(progress: object) -> None:
            if listen and not running.done():
                listen(progress)

        def pass_on(progress: object) -> None:
            with suppress(RuntimeError):  # the loop may have closed
                loop.call_soon_threadsafe(hear, progress)

        def leave(done: asyncio.Task[T]) -> None:
            _ = done.cancelled() or done.exception()
            self._turn.release()
            loop.call_later(_IDLE, self._tidy)

        is_wanted = [True]
        running = loop.create_task(self._attempts(prepare, seconds, pass_on, is_wanted))
        running.add_done_callback(leave)
        try:
            return await asyncio.shield(running)
        except asyncio.CancelledError:
            listen, is_wanted[0] = None, False
            if self.worker and not running.done():
                self.worker.cancel()
            raise

    def _tidy(self) -> None:
        if self.worker and not self.is_busy:
            # A worker that has died or been dismissed takes no job.
            with suppress(RuntimeError):
                self.worker.submit(garbage.collect)

    async def _attempts(
        self,
        prepare: Callable[[WorkerProcess], Callable[[], T]],
        seconds: float | None,
        listen: Listener,
        is_wanted: list[bool],
    ) -> T:
        """A job whose process dies is tried once more, since something else may have killed the process."""
        for _ in range(2):
            if not is_wanted[0]:
                break
            worker = self.start()
            try:
                async with asyncio.timeout(seconds):
                    return await asyncio.wrap_future(worker.submit(prepare(worker), listen))
            except BrokenExecutor:
                self._replace(worker)
            except TimeoutError:
                self._replace(worker)
                raise InputError(f"mirls gave up after {seconds:.0f} s") from None
        raise InputError(DIED)

    def _replace(self, worker: WorkerProcess) -> None:
        self.worker = None
        threading.Thread(target=worker.end).start()
