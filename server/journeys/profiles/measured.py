"""Reads the mispredictions that cachegrind or `perf script` has counted, by function and line."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from ...errors import InputError

_CACHEGRIND = "valgrind --tool=cachegrind --branch-sim=yes"
_PERF = "`perf record -e branch-misses:pp`, then `perf script -F +srcline`"
# `heap 833 1574.03: 2500 branch-misses:pp:  55584bedb4e1 main+0x221 (/tmp/heap)`. The fields before the
# event's name are optional.
_PERF_EVENT = re.compile(r"(?:^|\s)(?:(\d+)\s+)?([A-Za-z][^\s]*):(?=\s|$)")
_PERF_ADDRESS = re.compile(
    r"\s*[0-9a-f]+ (.*?)(?:\+0x[0-9a-f]+)?(?: \([^()]*[/\[][^()]*\))?(?: \(inlined\))?\s*"
)
# `  stl_heap.h:232`
_PERF_LINE = re.compile(r"  (\S.*):(\d+)(?: \(.*\))?\s*")
_MISSES = re.compile(r"branch-misses|br_mis|misp", re.IGNORECASE)
SourceLine = tuple[str, int]
"""A file's base name, which is all that perf prints by default, and a line. Line 0 has no file."""


@dataclass
class Measurement:
    path: Path
    is_exact: bool = False
    """Whether every count belongs to a jump. perf's samples may land a few instructions later."""
    mispredictions: dict[str, Counter[SourceLine]] = field(default_factory=lambda: defaultdict(Counter))
    """The counts by line for each function, under the name that the profiler gives it."""
    runs: dict[str, Counter[SourceLine]] = field(default_factory=lambda: defaultdict(Counter))


def source_line(file: str, line: int) -> SourceLine:
    return (re.split(r"[/\\]", file)[-1], line) if line else ("", 0)


def read_measurement(path: Path) -> Measurement:
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as lines:
            first = next(lines, "")
            if first.startswith("PERFILE"):
                raise InputError(
                    f"{path}: this is perf's own file; give the output of `perf script -F +srcline`"
                )
            read = _cachegrind if re.match(r"(?:desc|cmd|events):", first) else _perf
            found = read(path, chain([first], lines))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if not found.mispredictions:
        raise InputError(f"{path}: no mispredictions by source line; use `{_CACHEGRIND}`, or {_PERF}")
    return found


def _cachegrind(path: Path, lines: Iterable[str]) -> Measurement:
    found, events, file, function = Measurement(path, is_exact=True), list[str](), "", ""
    for line in lines:
        if line.startswith("events:"):
            events = line.split()[1:]
            if "Bcm" not in events:
                raise InputError(f"{path}: it has no branch counts; run `{_CACHEGRIND}`")
        elif line.startswith("fn="):
            function = line[3:].rstrip()
        elif line.startswith(("fl=", "fi=", "fe=")):
            file = line[3:].rstrip()
        elif re.fullmatch(r"[0-9][0-9 .]*\s*", line):
            number, *counts = (int(word) if word.isdecimal() else 0 for word in line.split())
            by_event = Counter(dict(zip(events, counts, strict=False)))
            if runs := by_event["Bc"] + by_event["Bi"]:
                found.runs[function][source_line(file, number)] += runs
                found.mispredictions[function][source_line(file, number)] += by_event["Bcm"] + by_event["Bim"]
    return found


def _perf(path: Path, lines: Iterable[str]) -> Measurement:
    """Reads the output of `perf script`. In a sample with a call chain, only the first frame counts."""
    found, others = Measurement(path), set[str]()
    function, weight, has_events = "", 0, False
    for line in map(str.rstrip, lines):
        if place := _PERF_LINE.fullmatch(line):
            if function and weight:
                found.mispredictions[function][source_line(place[1], int(place[2]))] += weight
            function, weight = "", 0
            continue
        if event := _PERF_EVENT.search(line):
            has_events, function, line = True, "", line[event.end() :]
            weight = int(event[1] or 1) * bool(_MISSES.search(event[2]))
            others.update([event[2]] * (not weight))
        if address := _PERF_ADDRESS.fullmatch(line):
            weight = 1 if not has_events else weight * (not function)
            function = address[1]
    if others and not found.mispredictions:
        raise InputError(f"{path}: it counts {', '.join(sorted(others))}, and no mispredictions; use {_PERF}")
    return found
