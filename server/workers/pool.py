"""The standard library's process pool, with workers that stop at once and never outlive mirls."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager

from ..errors import InputError

DIED = "a worker process died, perhaps for want of memory"
# The second keeps multiprocessing quiet as it tidies up after a server that was killed.
_SPAWNING = {"PYTHONSAFEPATH": "1", "PYTHONWARNINGS": "ignore:resource_tracker"}


@contextmanager
def safe_imports() -> Iterator[None]:
    """A spawned Python would take its first modules from the working folder: the user's project."""
    before = {name: os.environ.get(name, "") for name in _SPAWNING}
    os.environ.update(_SPAWNING)
    try:
        yield
    finally:
        os.environ.update(before)


def _follow_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _start(prepare: Callable[[], object] | None) -> None:
    # Ctrl-C reaches the whole process group, and is the parent's to handle.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_follow_parent, daemon=True).start()
    if prepare:
        prepare()


@contextmanager
def process_pool(
    count: int, prepare: Callable[[], object] | None = None, method: str | None = None
) -> Iterator[ProcessPoolExecutor]:
    """Each worker first calls `prepare`, which must pickle unless `method` is `fork`.

    Work that is unfinished at the end is dropped.
    """
    others = set(multiprocessing.active_children())
    with safe_imports():
        pool = ProcessPoolExecutor(count, multiprocessing.get_context(method), _start, (prepare,))
        try:
            yield pool
        except BrokenExecutor:
            raise InputError(DIED) from None
        finally:
            for worker in set(multiprocessing.active_children()) - others:
                worker.kill()
            pool.shutdown(cancel_futures=True)
