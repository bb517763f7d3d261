"""Where a compiler's first error is, and which files to watch for a change that fixes it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from ...toolchain.build import Build

_PLACE = r"(?P<file>.+?):(?P<line>\d+)"
# `a.c:3:14: error: expected expression`, and after `llc: error: llc: ` the same from llc.
_CLANG_ERROR = re.compile(
    rf"^(?:\S+: (?:error: \S+: )?)?{_PLACE}:(?P<column>\d+): (?:fatal )?error: (?P<text>.*)", re.MULTILINE
)
# `error[E0308]: mismatched types`, and on the next line ` --> src/lib.rs:2:5`.
_RUSTC_ERROR = re.compile(rf"^error(?:\[\w+\])?: (?P<text>.*)\n *--> {_PLACE}:(?P<column>\d+)$", re.MULTILINE)
_INCLUDED = re.compile(rf"^In file included from {_PLACE}:$", re.MULTILINE)
_NOT_FOUND = re.compile(r"'(.+)' file not found")
_SEARCH_FLAG = re.compile(r"-(?:I|isystem|iquote|idirafter)(.*)")


class ErrorPlace(NamedTuple):
    text: str
    file: Path
    line: int
    column: int
    """Both count from 0, and the column counts bytes."""
    included_at: tuple[tuple[Path, int], ...]
    """The `#include` lines that the compiler named before the error."""

    def line_in(self, path: Path) -> int | None:
        """The error's line in this file, or else the line of the `#include` that leads to the error."""
        places = (*self.included_at, (self.file, self.line))
        return next((line for file, line in reversed(places) if file.resolve() == path.resolve()), None)


def first_error(diagnostics: str, build: Build) -> ErrorPlace | None:
    if not (found := _RUSTC_ERROR.search(diagnostics) or _CLANG_ERROR.search(diagnostics)):
        return None
    line, column = (max(int(found[name]) - 1, 0) for name in ("line", "column"))
    file = build.folder / found["file"]
    includes = _INCLUDED.finditer(diagnostics, 0, found.start())
    chain = tuple((build.folder / include["file"], int(include["line"]) - 1) for include in includes)
    return ErrorPlace(found["text"], file, line, column, chain)


def files_involved(error: ErrorPlace, build: Build) -> Iterator[Path]:
    """The files that the error names and, for a missing header, each path at which it could appear."""
    yield error.file
    yield from (file for file, _ in error.included_at)
    if missing := _NOT_FOUND.match(error.text):
        yield error.file.parent / missing[1]
        for flag, following in pairwise((*build.flags, "")):
            if search := _SEARCH_FLAG.fullmatch(flag):
                yield build.folder / (search[1] or following) / missing[1]
