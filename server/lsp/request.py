"""The argument of a `workspace/executeCommand`."""

from __future__ import annotations

from collections.abc import Callable, Coroutine
from functools import cached_property, partial
from typing import Any, TypeVar

from lsprotocol import types

from ...ir.text.document import Position
from ..errors import InputError
from ..explain.report import Json
from ..features.answers import Look
from ..workspace.snapshot import Snapshot
from .core import Server
from .files import OpenFile, OpenIR
from .positions import Positions
from .session import refusal
from .source.file import OpenSource

T = TypeVar("T")


class Request:
    """A command's argument, checked as it is read."""

    def __init__(self, server: Server, fields: object) -> None:
        if not isinstance(fields, dict):
            raise InputError('the command takes one object, such as {"uri": ..., "line": 0}')
        self.server, self.fields = server, fields

    def get(self, name: str, kind: type[T], default: T) -> T:
        value = self.fields.get(name)
        if value is not None and not isinstance(value, kind):
            raise InputError(f"'{name}' must be of type {kind.__name__}")
        return default if value is None else value

    @cached_property
    def file(self) -> OpenFile:
        uri = self.get("uri", str, "")
        if self.ir:
            raise InputError("this command works on MIR, not on LLVM IR")
        if (file := self.server.file(uri)) is None:
            raise InputError(f"'{uri}' is not an open MIR file")
        self._check_version(file.version)
        return file

    @property
    def ir(self) -> OpenIR | None:
        if file := self.server.ir(self.get("uri", str, "")):
            self._check_version(file.version)
        return file

    @property
    def source(self) -> OpenSource | None:
        if source := self.server.traced(self.get("uri", str, "")):
            self._check_version(source.version)
        return source

    @property
    def open_source(self) -> OpenSource:
        if not (source := self.source):
            raise InputError(f"'{self.get('uri', str, '')}' is not an open source file")
        return source

    def _check_version(self, version: int) -> None:
        if self.get("version", int, version) != version:
            raise refusal("the file has changed since", types.LSPErrorCodes.ContentModified)

    def position(self, positions: Positions) -> Position:
        line, character = (max(self.get(name, int, 0), 0) for name in ("line", "character"))
        return positions.read(types.Position(line, character))

    @property
    def look(self) -> Look:
        return Look(self.get("tidy", bool, False), self.get("details", bool, False))

    def about_function(self) -> Json:
        """By `function`, its name, or else the one at or after `line`."""
        document, name, line = self.file.document, self.get("function", str, ""), self.get("line", int, 0)
        sections = [s for s in document.functions() if not name or s.name == name]
        if not sections:
            raise InputError(f"there is no function '{name}'" if name else "the file has no machine function")
        section = next((s for s in sections if document.start_of(s) + s.line_count > line), sections[-1])
        return {"function": section.name, "line": document.start_of(section), "version": self.file.version}

    async def ask(self, job: Callable[[int, Snapshot], Json]) -> Json:
        """Runs a job on the function that the command names. The job gets its first line and the snapshot."""
        about = self.about_function()
        line = about["line"]
        return about | await self.server.ask(self.file, line, line, partial(job, line))

    def undertake(self, job: Callable[[Snapshot], T]) -> Coroutine[Any, Any, T]:
        """Runs a long job in a spare worker, on the file as it is now."""
        return self.server.scheduler.undertake(self.file.uri, self.file.snapshot, job)
