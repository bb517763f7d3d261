"""Background work, one small step at a time on the event loop, so that requests are answered in between."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Iterator

_log = logging.getLogger(__name__)
# Long enough for a message that has arrived to get from the reader's thread to the loop.
_BREATH = 0.002
_SLICE = 0.01


class Scheduler:
    """Runs at most one job for each key. A new job drops the old one between two of its steps."""

    def __init__(self) -> None:
        self._tasks: dict[str, asyncio.Task[None]] = {}

    def start(self, key: str, steps: Iterator[None], delay: float = 0) -> None:
        self.cancel(key)
        self._tasks[key] = asyncio.ensure_future(self._run(steps, delay))

    def cancel(self, key: str) -> None:
        if task := self._tasks.pop(key, None):
            task.cancel()

    async def finished(self, key: str) -> None:
        """Wait for the key's job, or for the one that replaces it."""
        while (task := self._tasks.get(key)) and not task.done():
            await asyncio.wait([task])

    @staticmethod
    async def _run(steps: Iterator[None], delay: float) -> None:
        await asyncio.sleep(delay)
        clock = asyncio.get_running_loop().time
        rested = clock()
        try:
            for _ in steps:
                if clock() - rested > _SLICE:
                    await asyncio.sleep(_BREATH)
                    rested = clock()
        except Exception:
            _log.exception("background work failed")
