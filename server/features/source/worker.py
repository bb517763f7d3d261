"""Runs a source file's jobs in the spare workers, so that reading dumps never holds up a request."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from ...toolchain.children import kill_on_termination
from ...toolchain.control import Control, Progress
from ...workers import worker
from ...workers.scheduler import Scheduler

T = TypeVar("T")
Listener = Callable[[Progress], object]
_POLL_SECONDS = 0.05


def control() -> Control:
    """In a worker: the server's hold on the running job."""
    kill_on_termination()
    return Control(worker.report, worker.is_cancelled)


def awaited(work: Awaitable[T], hold: Control) -> T:
    """Cancelling ends the programs that it has started."""

    async def watch() -> T:
        task = asyncio.ensure_future(work)
        while not task.done():
            hold.check()
            await asyncio.wait([task], timeout=_POLL_SECONDS)
        return task.result()

    return asyncio.run(watch())


def _controlled(job: Callable[[Control], T]) -> T:
    return job(control())


class SourceWorker:
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self.idle_turn = asyncio.Lock()
        """For work that nobody waits for, so that many open files leave workers free for a hover."""

    async def run(self, job: Callable[[Control], T], listen: Listener | None = None) -> T:
        """The job and its result must pickle. Cancelling this stops the job, and its compilers."""
        return await self._scheduler.run(partial(_controlled, job), listen)
