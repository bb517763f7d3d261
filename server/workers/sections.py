"""Work on a file's sections, shared among the cores. For the command line only: it forks."""

from __future__ import annotations

import os
import pickle
import signal
from collections.abc import Callable, Sequence
from typing import BinaryIO, NoReturn, TypeVar

from ...ir.text.section import Section
from ..errors import InputError
from ..workspace.snapshot import Snapshot

T = TypeVar("T")
# Each process reads the lines that functions have in common anew, so a small share does not pay.
_LINES_A_PROCESS = 4000


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_sections(snapshot: Snapshot, sections: Sequence[Section], work: Callable[[Section], T]) -> list[T]:
    """The results must pickle. The first section's error is the one that is raised."""
    count = min(
        cores(), len(sections), sum(len(s.lines) for s in sections if s.is_function) // _LINES_A_PROCESS
    )
    if count < 2 or snapshot.is_sequential or not hasattr(os, "fork"):
        return list(map(work, sections))
    shares: list[list[int]] = [[] for _ in range(count)]
    loads = [0] * count
    for index in sorted(range(len(sections)), key=lambda index: -len(sections[index].lines)):
        lightest = loads.index(min(loads))
        shares[lightest].append(index)
        loads[lightest] += len(sections[index].lines) * sections[index].is_function
    # The children inherit the index of the module, which each would otherwise build.
    snapshot.inputs(sections[shares[0][0]])

    def attempt(share: list[int]) -> dict[int, T | Exception]:
        results: dict[int, T | Exception] = {}
        for index in sorted(share):
            try:
                results[index] = work(sections[index])
            except Exception as error:
                return results | {index: error}
        return results

    children: dict[int, BinaryIO] = {}
    try:
        for share in shares[1:]:
            children |= [_fork(attempt, share)]
        results = attempt(shares[0])
        for pipe in children.values():
            results |= pickle.load(pipe)
    except (EOFError, pickle.UnpicklingError):
        raise InputError("a worker process died, perhaps for want of memory") from None
    finally:
        for pid, pipe in children.items():
            pipe.close()
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
    return [_unwrapped(results[index]) for index in range(len(sections))]


def _unwrapped(result: T | Exception) -> T:
    if isinstance(result, Exception):
        raise result
    return result


def _fork(work: Callable[[list[int]], object], share: list[int]) -> tuple[int, BinaryIO]:
    """The child ends by itself when its share is done, so none outlives a parent that was killed."""
    reading, writing = os.pipe()
    if (pid := os.fork()) == 0:
        os.close(reading)
        _serve(work, share, writing)
    os.close(writing)
    return pid, os.fdopen(reading, "rb")


def _serve(work: Callable[[list[int]], object], share: list[int], descriptor: int) -> NoReturn:
    try:
        with os.fdopen(descriptor, "wb") as pipe:
            pickle.dump(work(share), pipe)
    finally:
        os._exit(0)
