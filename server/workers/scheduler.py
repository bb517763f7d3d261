"""Background work, one small step at a time on the event loop, so that requests are answered in between."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Iterable
from contextlib import closing
from typing import TypeVar

from ...ir.steps import Steps

T = TypeVar("T")
_log = logging.getLogger(__name__)
_SLICE = 0.005
# Messages come in bursts. Work waits for a lull, but not for ever.
_LULL = 0.002
_LONGEST_WAIT = 0.25


class Scheduler:
    """Runs at most one job for each key. A new job drops the old one between two of its steps."""

    def __init__(self) -> None:
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._last_message = 0.0

    def notice_message(self) -> None:
        """Any thread may call it."""
        self._last_message = time.monotonic()

    def start(self, key: str, steps: Steps[None], delay: float = 0) -> None:
        self.cancel(key)
        self._tasks[key] = asyncio.ensure_future(self._run(steps, delay))

    def cancel(self, key: str) -> None:
        if task := self._tasks.pop(key, None):
            task.cancel()

    async def finished(self, key: str) -> None:
        """Wait for the key's job, or for the one that replaces it."""
        while (task := self._tasks.get(key)) and not task.done():
            await asyncio.wait([task])

    async def _rest(self) -> float:
        deadline = time.monotonic() + _LONGEST_WAIT
        await asyncio.sleep(0)
        while (wait := min(self._last_message + _LULL, deadline) - time.monotonic()) > 0:
            await asyncio.sleep(wait)
        return time.monotonic()

    async def collect(self, items: Iterable[T]) -> list[T]:
        """For a request whose answer is long in the making: others may pass it between two items."""
        found, rested = [], await self._rest()
        for item in items:
            found.append(item)
            if self._is_due(rested):
                rested = await self._rest()
        return found

    def _is_due(self, rested: float) -> bool:
        return self._last_message > rested or time.monotonic() - rested > _SLICE

    async def _run(self, steps: Steps[None], delay: float) -> None:
        with closing(steps):
            await asyncio.sleep(delay)
            rested = await self._rest()
            try:
                for _ in steps:
                    if self._is_due(rested):
                        rested = await self._rest()
            except Exception:
                _log.exception("background work failed")
