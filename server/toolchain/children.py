"""Keeps programs and scratch folders from outliving mirls, however it ends.

Each program leads a session of its own, so that it can be killed with its children, and so a signal that ends
mirls does not reach it. No handler runs when mirls is killed outright either. The tidying is therefore left
to a janitor: a shell that is told which sessions are running, and waits for its input to end. It then kills
them and removes this process's scratch folders. On Windows, a job object ends the programs.
"""

from __future__ import annotations

import os
import secrets
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

MOST_BYTES = 1 << 30
"""Of any file that a program writes."""
# Each line lists all of the running sessions, such as `-812 -815`. $1 starts the name of each scratch folder.
_JANITOR = """
while read -r line && [ "$line" != end ]; do sessions=$line; done
for session in $sessions; do kill -s KILL -- "$session"; done
command -p rm -rf -- "$1"* || { command -p sleep 1; command -p rm -rf -- "$1"*; }
"""
# Held while a program or folder is made and recorded, so that none appears after the janitor has finished.
_making = threading.RLock()


class _Janitor:
    def __init__(self) -> None:
        self.prefix = f"mirls-{secrets.token_hex(6)}-"
        self.sessions: set[int] = set()
        self._shell = None
        if sys.platform != "win32":
            self._shell = subprocess.Popen(
                ["/bin/sh", "-c", _JANITOR, "mirls-janitor", Path(tempfile.gettempdir(), self.prefix)],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                start_new_session=True,
            )

    def update(self) -> None:
        self._send(" ".join(f"-{pid}" for pid in self.sessions))

    def finish(self) -> None:
        self._send("end")
        if self._shell:
            self._shell.wait()

    def _send(self, line: str) -> None:
        if self._shell and self._shell.stdin:
            with suppress(OSError):
                self._shell.stdin.write(f"{line}\n".encode())


@cache
def _janitor(_process: int) -> _Janitor:
    """By process id, so that a forked worker gets its own."""
    return _Janitor()


def new_scratch_folder() -> tempfile.TemporaryDirectory[str]:
    """It lasts as long as the result is referred to."""
    kill_on_termination()
    with _making:
        return tempfile.TemporaryDirectory(prefix=_janitor(os.getpid()).prefix, ignore_cleanup_errors=True)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with new_scratch_folder() as name:
        yield Path(name)


@contextmanager
def supervised(words: Sequence[str], cpu_seconds: float, **how: Any) -> Iterator[subprocess.Popen[bytes]]:
    """Starts a program. Whatever is left of it, and of its children, dies on leaving."""
    with _making:
        janitor = _janitor(os.getpid())
        process = subprocess.Popen(words, start_new_session=True, **how)
        janitor.sessions.add(process.pid)
        janitor.update()
    with process:
        if sys.platform == "win32":
            import ctypes

            with windows_job(ctypes.WinDLL("kernel32"), process.pid):
                yield process
        else:
            try:
                _limit(process.pid, cpu_seconds)
                yield process
            finally:
                with _making:
                    with suppress(OSError):
                        os.killpg(process.pid, signal.SIGKILL)
                    janitor.sessions.discard(process.pid)
                    janitor.update()


@contextmanager
def windows_job(kernel: Any, pid: int) -> Iterator[None]:
    """Windows ends a job's processes when its last handle closes, even if mirls is killed outright."""
    import ctypes

    class Limits(ctypes.Structure):  # JOBOBJECT_EXTENDED_LIMIT_INFORMATION
        _fields_ = (
            ("times", ctypes.c_int64 * 2),
            ("flags", ctypes.c_uint32),
            ("working_set", ctypes.c_size_t * 2),
            ("processes", ctypes.c_uint32),
            ("affinity", ctypes.c_size_t),
            ("classes", ctypes.c_uint32 * 2),
            ("counters", ctypes.c_uint64 * 6),
            ("memory", ctypes.c_size_t * 4),
        )

    kill_on_close, extended_limits, set_quota_and_terminate = 0x2000, 9, 0x0101
    kernel.CreateJobObjectW.restype = kernel.OpenProcess.restype = ctypes.c_void_p
    job = ctypes.c_void_p(kernel.CreateJobObjectW(None, None))
    process = ctypes.c_void_p(kernel.OpenProcess(set_quota_and_terminate, False, pid))
    try:
        limits = Limits(flags=kill_on_close)
        kernel.SetInformationJobObject(job, extended_limits, ctypes.byref(limits), ctypes.sizeof(limits))
        kernel.AssignProcessToJobObject(job, process)
        yield
    finally:
        # In case it could not join the job.
        kernel.TerminateProcess(process, 1)
        kernel.CloseHandle(process)
        kernel.CloseHandle(job)


def _limit(pid: int, seconds: float) -> None:
    """The kernel holds these even if mirls is killed outright."""
    if sys.platform == "linux":
        import resource

        limits = {
            resource.RLIMIT_CPU: int(seconds) + 2,
            resource.RLIMIT_FSIZE: MOST_BYTES,
            resource.RLIMIT_CORE: 0,
        }
        for kind, most in limits.items():
            with suppress(OSError, ValueError):
                resource.prlimit(pid, kind, (most, most))


def kill_on_termination() -> None:
    """Has a signal wait for the janitor, so that all is tidy by the time that mirls is seen to have ended."""

    def terminate(number: int, _: object) -> None:
        with _making:
            _janitor(os.getpid()).finish()
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)

    if sys.platform != "win32" and threading.current_thread() is threading.main_thread():
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) is signal.SIG_DFL:
                signal.signal(number, terminate)
