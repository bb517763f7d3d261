"""Which worker gets which job, so that none waits behind a longer one.

The main worker keeps the analyses of the open files, so it gets the editor's requests, and between them the
survey that follows each edit. Compiles and llc run in spare workers. A request moves to a spare only if the
main worker is held up by another function, since a spare has to analyse everything afresh.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar

from ...ir.text.section import Section
from ..errors import InputError
from ..workspace.snapshot import Snapshot
from . import replicas
from .abridged import abridged
from .worker import Listener, Worker

T = TypeVar("T")
_SPARES = 4
# Seconds that a request waits for the main worker: about what starting a spare and sending it a file takes.
_PATIENCE = 0.5
# Requests come in bursts, so a survey waits for a pause of `_LULL` seconds, but at most `_LONGEST_WAIT`.
_LULL, _LONGEST_WAIT = 0.2, 0.3
_HANG_SECONDS, _HANG_SECONDS_A_LINE = 60, 0.001


def _time_limit(snapshot: Snapshot) -> float:
    return _HANG_SECONDS + _HANG_SECONDS_A_LINE * snapshot.document.line_count


def _topic(uri: str, sections: Sequence[Section]) -> object:
    section = max(sections, key=lambda section: section.line_count, default=None)
    return uri, section and section.is_function and section.name


class Scheduler:
    """Jobs and their results must pickle. Each worker starts when it is first needed."""

    def __init__(self) -> None:
        self.main = Worker()
        self._spares = [Worker() for _ in range(_SPARES)]
        self._workers = self.main, *self._spares
        self._last_question = 0.0
        self._chores: set[asyncio.Task[None]] = set()

    async def ask(
        self, uri: str, snapshot: Snapshot, first: int, last: int, job: Callable[[Snapshot], T]
    ) -> T:
        """Runs the job of a request, such as a hover, about the functions on these lines."""
        self._last_question = time.monotonic()
        about = snapshot.document.sections_in(first, last)
        prepare = partial(replicas.job_for, uri, abridged(snapshot, about), snapshot.given, job)
        worker, topic = self.main, _topic(uri, about)
        while True:
            try:
                async with asyncio.timeout(_PATIENCE):
                    await worker.enter()
                break
            except TimeoutError:
                # On the same function, a spare would only do the same work again.
                if worker.topic != topic:
                    worker = await self._spare()
                    break
        worker.topic = topic
        try:
            return await worker.run(prepare, _time_limit(snapshot))
        finally:
            self._last_question = time.monotonic()

    async def survey(
        self, uri: str, snapshot: Snapshot, about: Sequence[Section], job: Callable[[Snapshot], T]
    ) -> T:
        """A step of the analysis that follows each change. It leaves the main worker warm for questions."""
        latest = time.monotonic() + _LONGEST_WAIT
        while (wait := min(self._last_question + _LULL, latest) - time.monotonic()) > 0:
            await asyncio.sleep(wait)
        prepare = partial(replicas.job_for, uri, abridged(snapshot, about, reach=1), snapshot.given, job)
        await self.main.enter()
        self.main.topic = _topic(uri, about)
        return await self.main.run(prepare, _time_limit(snapshot))

    async def undertake(self, uri: str, snapshot: Snapshot, job: Callable[[Snapshot], T]) -> T:
        """Runs a long job on a file in a spare. It sets its own time limits, and polls `is_cancelled`."""
        prepare = partial(replicas.job_for, uri, snapshot.document, snapshot.given, job)
        return await (await self._spare()).run(prepare, None)

    async def run(self, job: Callable[[], T], listen: Listener | None = None) -> T:
        """Like `undertake`, for a job that needs no open file."""
        return await (await self._spare()).run(lambda _: job, None, listen)

    async def _spare(self) -> Worker:
        """Reserves an idle spare. The first is preferred, as it is the likeliest to be running already."""
        while not (worker := next((worker for worker in self._spares if not worker.is_busy), None)):
            await asyncio.sleep(_PATIENCE / 10)
        await worker.enter()
        return worker

    def forget(self, uri: str) -> None:
        async def tell(worker: Worker) -> None:
            await worker.enter()
            with suppress(InputError):
                await worker.run(partial(replicas.forget, uri), _HANG_SECONDS)

        for worker in (worker for worker in self._workers if worker.worker):
            self._chores.add(chore := asyncio.ensure_future(tell(worker)))
            chore.add_done_callback(self._chores.discard)

    def dismiss(self) -> None:
        processes = [worker.worker for worker in self._workers if worker.worker]
        for running in processes:
            running.process.terminate()
        for running in processes:
            running.end()
