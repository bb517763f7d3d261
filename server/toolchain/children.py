"""Keeps a program, and every process that it starts, from outliving mirls or its limits."""

from __future__ import annotations

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

MOST_BYTES = 1 << 30
"""Of any file that a program writes."""
# Symbolizing a crash takes seconds, and only its first line is shown.
ENVIRONMENT = {"LLVM_DISABLE_SYMBOLIZATION": "1"}
_running: set[int] = set()


@contextmanager
def supervised(pid: int, cpu_seconds: float) -> Iterator[None]:
    """Whatever is left of the program dies on leaving. On POSIX it must lead a session of its own."""
    if sys.platform == "win32":
        import ctypes

        with windows_job(ctypes.WinDLL("kernel32"), pid):
            yield
    else:
        _running.add(pid)
        try:
            _limit(pid, cpu_seconds)
            yield
        finally:
            _kill(pid)
            _running.discard(pid)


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


def _kill(pid: int) -> None:
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(pid, signal.SIGKILL)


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
    """The programs have sessions of their own, so a signal that ends mirls would not reach them."""

    def terminate(number: int, _: object) -> None:
        for pid in list(_running):
            _kill(pid)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    if sys.platform != "win32" and threading.current_thread() is threading.main_thread():
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) is signal.SIG_DFL:
                signal.signal(number, terminate)
