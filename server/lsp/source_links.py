"""Between MIR and the source that it was compiled from."""

from __future__ import annotations

from pathlib import Path

from lsprotocol import types
from pygls.uris import to_fs_path

from ...ir.text.document import Position
from ..explain.report import Json
from ..features.source.debug_locations import line_for, source_at
from .files import OpenFile
from .request import Request


def source_definition(file: OpenFile, position: Position) -> types.Location | None:
    own = to_fs_path(file.uri)
    if not (found := source_at(file.document, position, Path(own).parent if own else None)):
        return None
    try:
        (line,) = found.path.read_bytes().splitlines()[found.line : found.line + 1]
    except (OSError, ValueError):
        return None
    at = types.Position(found.line, file.positions.units(line[: found.column].decode("utf-8-sig", "replace")))
    return types.Location(found.path.as_uri(), types.Range(at, at))


def locate(request: Request) -> Json:
    source, wanted = Path(request.get("path", str, "")), request.get("sourceLine", int, 0)
    return {"line": line_for(request.file.snapshot, source, wanted, request.get("line", int, -1))}
