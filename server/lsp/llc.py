"""The commands that run the user's llc, and its cross-check in the hover."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from ..errors import InputError
from ..explain.cross_check import Check, Status, not_checked
from ..explain.report import Json, check_json
from ..features.source import jobs
from ..toolchain import views
from ..toolchain.compile import compile_to_mir
from ..toolchain.process import ToolError
from ..toolchain.runner import Runner
from ..toolchain.tools import Tool, find
from ..toolchain.verify import verify
from ..workspace.analysis import FunctionAnalysis
from ..workspace.snapshot import Snapshot
from .core import Server
from .journeys import source_assembly
from .previews import FunctionPreviews
from .request import Request
from .session import explained
from .settings import parse_words

_HOVER_PATIENCE = 3.0
_MOST_REMEMBERED = 256


async def _find_llc(server: Server, seconds: float | None = None) -> Tool:
    toolchain = server.settings.toolchain
    return await find("llc", toolchain.llc, min(toolchain.timeout, seconds or toolchain.timeout))


def _doubt(llc: Tool) -> str:
    """For the end of a complaint."""
    return "" if llc.version else ". It does not call itself LLVM, so check the setting mirls.llc"


@asynccontextmanager
async def _runner(request: Request) -> AsyncIterator[Runner]:
    """The function is taken before any wait: the file may change while llc runs."""
    snapshot, analysis = request.file.snapshot, request.function
    llc = await _find_llc(request.server)
    try:
        yield Runner(llc, request.server.settings.toolchain.timeout, snapshot, analysis)
    except ToolError as error:
        raise ToolError(f"{error}{_doubt(llc)}") from None


async def _preview(request: Request) -> Json:
    previews = FunctionPreviews(request)
    async with _runner(request) as runner:
        return previews.json(await views.preview(runner, request.get("pass", str, "")))


async def _assembly(request: Request) -> Json:
    if request.source:
        return await source_assembly(request)
    about = request.about_function(origins=[])
    async with _runner(request) as runner:
        return about | {
            "title": f"{about['function']}, by {runner.llc}",
            "text": await views.assembly(runner),
        }


async def _checked(llc: Tool, seconds: float, snapshot: Snapshot, analysis: FunctionAnalysis) -> Check:
    check = await verify(llc, seconds, snapshot, analysis)
    return (
        check._replace(message=check.message + _doubt(llc)) if check.status is Status.NOT_CHECKED else check
    )


async def _verify(request: Request) -> Json:
    snapshot, analysis, about = request.file.snapshot, request.function, request.about_function()
    try:
        llc = await _find_llc(request.server)
    except InputError as error:
        return about | check_json(not_checked(explained(error)))
    seconds = request.server.settings.toolchain.timeout
    return about | check_json(await _checked(llc, seconds, snapshot, analysis))


async def _compile(request: Request) -> Json:
    if not (name := request.get("path", str, "")):
        raise InputError("'path' must name a C, C++ or LLVM IR file")
    path, flags = Path(name).absolute(), parse_words(request.fields.get("flags") or [], "flags")
    server = request.server
    if not server.settings.source.trusted:
        raise InputError("nothing is compiled in a workspace that is not trusted")
    source = next((source for source in server.sources.values() if source.path == path), None)
    if source and request.fields.get("flags") is None:
        text = await source.ask(
            lambda _, forms: server.worker.run(partial(jobs.first_mir, forms.session, server.options))
        )
        return {"text": text}
    return {"text": await compile_to_mir(server.settings.toolchain, path, flags, server.options, path.parent)}


COMMANDS: dict[str, Callable[[Request], Awaitable[Json | None]]] = {
    "mirls.llcPreview": _preview,
    "mirls.assembly": _assembly,
    "mirls.verify": _verify,
    "mirls.compile": _compile,
}


class HoverChecks:
    """Remembers each function's check. A hover waits for one only so long, and only the latest runs on."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._tasks: dict[Hashable, asyncio.Task[Check]] = {}

    async def get(self, snapshot: Snapshot, analysis: FunctionAnalysis) -> Check:
        try:
            llc = await _find_llc(self._server, _HOVER_PATIENCE)
        except InputError as error:
            return not_checked(explained(error))
        seconds, module = self._server.settings.toolchain.timeout, snapshot.document.module_section
        key = llc, seconds, analysis.inputs.options, analysis.section.lines, module and module.lines
        task = self._tasks.pop(key, None)
        if task is None or task.cancelling():
            for other in self._tasks.values():
                other.cancel()
            task = asyncio.create_task(_checked(llc, seconds, snapshot, analysis))
        self._tasks[key] = task
        if len(self._tasks) > _MOST_REMEMBERED:
            del self._tasks[next(iter(self._tasks))]
        try:
            await asyncio.wait([task], timeout=_HOVER_PATIENCE)
        except asyncio.CancelledError:
            task.cancel()
            raise
        if task.done() and not task.cancelled():
            return task.result()
        return not_checked(f"{llc} has not answered yet; hover again")
