"""The standard streams, set up so that output is either written whole or fails with a cause."""

import errno
import io
import os
import sys
from typing import Any


class _Output(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            abandon_stdout()
            cause = "it is closed" if error.errno == errno.EBADF else error.strerror
            raise OSError(error.errno, cause, "standard output") from None


def open_standard_streams() -> None:
    """Python's unbuffered output drops the rest of a short write, and a closed stream is None."""
    # Opened the wrong way round, the null device fails as the closed stream would.
    output = sys.stdout.fileno() if sys.stdout else os.open(os.devnull, os.O_RDONLY)
    by_line = bool(sys.stdout) and (sys.stdout.isatty() or getattr(sys.stdout, "write_through", False))
    buffer = io.BufferedWriter(_Output(output, "w", closefd=False))
    sys.stdout = io.TextIOWrapper(buffer, "utf-8", "backslashreplace", line_buffering=by_line)
    sys.stdin = sys.stdin or os.fdopen(os.open(os.devnull, os.O_WRONLY))
    sys.stderr = sys.stderr or os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")


def abandon_stdout() -> None:
    """Python flushes it once more as it exits, and would complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
