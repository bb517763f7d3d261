"""Which worker gets which job, so that none waits behind a longer one."""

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
# About what it takes to start a spare and send it a file.
_PATIENCE = 0.5
# Questions come in bursts. A survey waits for a lull, but not for ever.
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
        self._lanes = self.main, *self._spares
        self._last_question = 0.0
        self._chores: set[asyncio.Task[None]] = set()

    async def ask(
        self, uri: str, snapshot: Snapshot, first: int, last: int, job: Callable[[Snapshot], T]
    ) -> T:
        """What a person waits for, about the functions on these lines."""
        self._last_question = time.monotonic()
        about = snapshot.document.sections_in(first, last)
        prepare = partial(replicas.job_for, uri, abridged(snapshot, about), snapshot.given, job)
        lane, topic = self.main, _topic(uri, about)
        while True:
            try:
                async with asyncio.timeout(_PATIENCE):
                    await lane.enter()
                break
            except TimeoutError:
                # On the same function, a spare would only do the same work again.
                if lane.topic != topic:
                    lane = await self._spare()
                    break
        lane.topic = topic
        try:
            return await lane.run(prepare, _time_limit(snapshot))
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
        """Long work on a file, which has limits of its own and heeds `lane.is_cancelled`."""
        prepare = partial(replicas.job_for, uri, snapshot.document, snapshot.given, job)
        return await (await self._spare()).run(prepare, None)

    async def run(self, job: Callable[[], T], listen: Listener | None = None) -> T:
        """The same, without a file."""
        return await (await self._spare()).run(lambda _: job, None, listen)

    async def _spare(self) -> Worker:
        """Entered. The first is the likeliest to be warm."""
        while not (lane := next((lane for lane in self._spares if not lane.is_busy), None)):
            await asyncio.sleep(_PATIENCE / 10)
        await lane.enter()
        return lane

    def forget(self, uri: str) -> None:
        async def tell(lane: Worker) -> None:
            await lane.enter()
            with suppress(InputError):
                await lane.run(partial(replicas.forget, uri), _HANG_SECONDS)

        for lane in (lane for lane in self._lanes if lane.worker):
            self._chores.add(chore := asyncio.ensure_future(tell(lane)))
            chore.add_done_callback(self._chores.discard)

    def dismiss(self) -> None:
        workers = [lane.worker for lane in self._lanes if lane.worker]
        for worker in workers:
            worker.process.terminate()
        for worker in workers:
            worker.end()
