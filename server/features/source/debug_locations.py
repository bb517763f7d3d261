"""From MIR to the source line that it was compiled from, and back."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import NamedTuple

from ....ir.llvm.locations import SourceLocation, locations_in
from ....ir.text.document import Document, Position
from ...workspace.snapshot import Snapshot

# A dump goes on to say what the number stands for.
_LOCATION = re.compile(r"(?:debug-location|!dbg) (!\d+|!DILocation\([^()]*\))[^;]*(?:;(.*))?")


class SourcePlace(NamedTuple):
    path: Path
    line: int
    column: int
    """In bytes. Both count from 0."""


def _chain(document: Document, found: re.Match[str]) -> list[tuple[SourceLocation, str]]:
    """Each location with its directory, from the inlined code outwards."""
    if commented := locations_in(found[2] or ""):
        return [(location, "") for location in commented]
    return [(frame.location, frame.directory) for frame in document.module.frames(found[1])]


def source_at(document: Document, position: Position, folder: Path | None) -> SourcePlace | None:
    """For a position on a debug location whose file exists. `folder` is the document's own."""
    found = _LOCATION.search(document.line(position.line))
    if not found or position.column < found.start():
        return None
    for location, directory in _chain(document, found)[:1]:
        # A tree may have been built elsewhere, or moved.
        for base in (directory, ""):
            path = Path(folder or "", base, location.file)
            if location.line and path.is_absolute() and _is_file(path):
                return SourcePlace(path.resolve(), location.line - 1, max(location.column - 1, 0))
    return None


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:
        return False


def _source_lines(document: Document, name: str) -> Iterator[tuple[int, int, int]]:
    """Each line with code from a file of that name, with the source's line, and its depth of inlining."""
    chains: dict[str, list[tuple[SourceLocation, str]]] = {}
    for section in document.functions():
        for line, text in enumerate(section.lines, document.start_of(section)):
            if "debug-location" in text and "DBG_" not in text and (found := _LOCATION.search(text)):
                key = found[0] if found[2] else found[1]
                chain = chains[key] = chains.get(key) or _chain(document, found)
                for depth, (location, _) in enumerate(chain):
                    if location.line and PurePath(location.file).name == name:
                        yield line, location.line - 1, len(chain) - 1 - depth


def line_for(snapshot: Snapshot, source: Path, source_line: int, current: int) -> int | None:
    """The line of MIR to show for one of the source's, or else for the next that has code.

    `current` stays if it is one of them. Otherwise a branch is best, in the line's own function.
    """
    lines = list(_source_lines(snapshot.document, source.name))
    later = [origin for _, origin, _ in lines if origin >= source_line]
    wanted = min(later) if later else max((origin for _, origin, _ in lines), default=None)
    depths = {line: depth for line, origin, depth in lines if origin == wanted}
    if current in depths or not depths:
        return current if depths else None
    own = [line for line, depth in depths.items() if depth == min(depths.values())]
    return next((line for line in own if _is_branch(snapshot, line)), own[0])


def _is_branch(snapshot: Snapshot, line: int) -> bool:
    analysis = snapshot.function_at(line)
    found = analysis and analysis.instrs.get(line - snapshot.start_of(analysis))
    return bool(found and found[1] in found[0].conditional_branches())
