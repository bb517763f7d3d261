"""Standard input and output. Input is read so that background work learns of a message at once."""

import asyncio
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from pygls.io_ import StdoutWriter, run_async

from ..streams import abandon_stdout
from .core import Server

_CHUNK = 1 << 20


class _Input(asyncio.StreamReader):
    """pygls's own reader goes to a thread and back for each line, and waits for a step of work each time."""

    async def readline(self) -> bytes:
        # A request's handler must start before the next edit is applied.
        await asyncio.sleep(0)
        return await super().readline()

    def pump(self, loop: asyncio.AbstractEventLoop, on_data: Callable[[], None]) -> None:
        # The loop may close first.
        with suppress(RuntimeError):
            with suppress(OSError):
                while data := os.read(sys.stdin.fileno(), _CHUNK):
                    on_data()
                    loop.call_soon_threadsafe(self.feed_data, data)
            loop.call_soon_threadsafe(self.feed_eof)


class _Output(StdoutWriter):
    def write(self, data: bytes) -> None:
        try:
            super().write(data)
        except BrokenPipeError:
            abandon_stdout()
            raise SystemExit from None


async def _listen(server: Server) -> None:
    reader, arguments = (
        _Input(limit=sys.maxsize),
        (asyncio.get_running_loop(), server.scheduler.notice_message),
    )
    threading.Thread(target=reader.pump, args=arguments, daemon=True).start()
    with suppress(asyncio.IncompleteReadError):
        await run_async(threading.Event(), reader, server.protocol, error_handler=server.report_server_error)


def serve_stdio(server: Server) -> None:
    """Until the client says `exit`, or goes away."""
    server.protocol.set_writer(_Output(sys.stdout.buffer))
    try:
        with suppress(KeyboardInterrupt, SystemExit):
            asyncio.run(_listen(server))
    finally:
        server.shutdown()  # type: ignore[no-untyped-call]
