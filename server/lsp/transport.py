"""Standard input and output."""

import asyncio
import ctypes
import json
import os
import platform
import sys
import threading
from contextlib import suppress

from lsprotocol import types
from pygls.io_ import StdoutWriter, run_async

from ..streams import abandon_stdout
from .core import Server

_CHUNK = 1 << 16
_M_MMAP_THRESHOLD = -3


class _Input(asyncio.StreamReader):
    """Reads standard input in chunks. pygls's own reader is slow: it goes to a thread for each line."""

    async def readline(self) -> bytes:
        # A request's handler must start before the next edit is applied.
        await asyncio.sleep(0)
        return await super().readline()

    def pump(self, loop: asyncio.AbstractEventLoop) -> None:
        # The loop may close first.
        with suppress(RuntimeError):
            with suppress(OSError):
                while data := os.read(sys.stdin.fileno(), _CHUNK):
                    loop.call_soon_threadsafe(self.feed_data, data)
            loop.call_soon_threadsafe(self.feed_eof)


class _MessageWriter(StdoutWriter):
    def write(self, data: bytes) -> None:
        try:
            super().write(data)
        except BrokenPipeError:
            abandon_stdout()
            raise SystemExit from None


async def _listen(server: Server) -> None:
    reader = _Input(limit=sys.maxsize)
    threading.Thread(target=reader.pump, args=(asyncio.get_running_loop(),), daemon=True).start()

    def on_error(error: Exception, _: object) -> None:
        if isinstance(error, json.JSONDecodeError | UnicodeDecodeError | RecursionError):
            server.protocol.refuse(None, types.ErrorCodes.ParseError, f"the message is not JSON: {error}")

    with suppress(asyncio.IncompleteReadError):
        await run_async(threading.Event(), reader, server.protocol, error_handler=on_error)


def _return_large_messages() -> None:
    """Once glibc has freed a large buffer it keeps the next in its heap, which grows as files are opened."""
    if sys.platform == "linux" and platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 2 * _CHUNK)


def serve_stdio(server: Server) -> int:
    """Until the client says `exit`, or goes away. The status is 1 for an `exit` without `shutdown`."""
    _return_large_messages()
    server.protocol.set_writer(_MessageWriter(sys.stdout.buffer))
    try:
        with suppress(KeyboardInterrupt):
            asyncio.run(_listen(server))
    except SystemExit as stop:
        return 1 if stop.code else 0
    finally:
        server.shutdown()  # type: ignore[no-untyped-call]
    return 0
