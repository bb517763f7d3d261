"""Asks the compiler which comments `#if` leaves in this build."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from ...toolchain.control import Control
from ...toolchain.drivers import CompileError, CompileRequest, CompileStage, Driver
from .comments import Comment

_PROBE = re.compile(r"error: mirls-probe-(\d+)")
_ALL_ERRORS = ("-ferror-limit=0", "-Wno-fatal-errors", "-fno-caret-diagnostics")


def excluded(driver: Driver, comments: Sequence[Comment], control: Control) -> set[Comment]:
    """An `#error` is put before each comment, and one after the build's own file shows that all were seen."""
    if not comments:
        return set()
    probes: dict[Path, list[tuple[int, int]]] = defaultdict(list)
    for number, comment in enumerate(comments):
        probes[comment.file].append((comment.offset, number))
    own = driver.build.path.resolve()
    probes[own].append((len(own.read_bytes()), len(comments)))
    edits = {}
    for path, places in probes.items():
        edits[path] = data = path.read_bytes()
        for offset, number in sorted(places, reverse=True):
            edits[path] = data = data[:offset] + b"\n\n#error mirls-probe-%d\n" % number + data[offset:]
    try:
        driver.compile(CompileRequest(CompileStage.FRONT_END, flags=_ALL_ERRORS, edits=edits), control)
    except CompileError as error:
        seen = set(map(int, _PROBE.findall(error.diagnostics)))
        if len(comments) in seen:
            return {comment for number, comment in enumerate(comments) if number not in seen}
    return set()
