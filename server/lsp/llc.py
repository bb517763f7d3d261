"""The commands that run the user's llc, and its cross-check in the hover."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from functools import partial
from pathlib import Path
from typing import TypeVar

from ..errors import InputError
from ..explain.cross_check import CrossCheck, not_checked
from ..explain.report import Json, check_json
from ..features import llc_answers, miscompile
from ..features.llc_answers import explained
from ..features.source import jobs
from ..toolchain.tools import find
from ..workspace.snapshot import Snapshot
from .core import Server
from .diagnostics import publish_again
from .journeys import source_assembly
from .request import Request
from .settings import parse_words

T = TypeVar("T")
_HOVER_PATIENCE = 3.0
_MOST_REMEMBERED = 256


def _with_llc(request: Request, work: Callable[[Snapshot], Awaitable[T]]) -> Awaitable[T]:
    return request.undertake(partial(llc_answers.with_llc, work))


async def _preview(request: Request) -> Json:
    about, toolchain = request.about_function(), request.server.settings.toolchain
    work = partial(
        llc_answers.previewed, toolchain, request.get("pass", str, ""), request.look, about["line"]
    )
    return about | await _with_llc(request, work)


async def _assembly(request: Request) -> Json:
    if request.source:
        return await source_assembly(request)
    about, toolchain = request.about_function(), request.server.settings.toolchain
    return about | await _with_llc(request, partial(llc_answers.assembly, toolchain, about["line"]))


async def _verify(request: Request) -> Json:
    about, toolchain = request.about_function(), request.server.settings.toolchain
    file, snapshot, start = request.file, request.file.snapshot, about["line"]
    check = await _with_llc(request, partial(llc_answers.checked, toolchain, start))
    found = miscompile.diagnostic(check, snapshot.document, start)
    # The text may have changed while llc ran.
    if (
        file.snapshot is snapshot
        and request.server.file(file.uri) is file
        and (found or start in file.miscompiles)
    ):
        file.miscompiles.pop(start, None)
        file.miscompiles |= {start: found} if found else {}
        await publish_again(request.server, file)
    return about | check_json(check) | {"diff": miscompile.headed_diff(check)}


async def _compile(request: Request) -> Json:
    from ..crosscheck.compile import compile_to_mir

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
        self._tasks: dict[Hashable, asyncio.Task[CrossCheck]] = {}

    async def get(self, uri: str, snapshot: Snapshot, line: int) -> CrossCheck:
        toolchain, document = self._server.settings.toolchain, snapshot.document
        try:
            llc = await find("llc", toolchain.llc, min(toolchain.timeout, _HOVER_PATIENCE))
        except InputError as error:
            return not_checked(explained(error))
        texts = [section and section.text for section in (document.section_at(line), document.module_section)]
        key = llc, toolchain.timeout, snapshot.options, *texts
        task = self._tasks.pop(key, None)
        if task is None or task.cancelling():
            for other in self._tasks.values():
                other.cancel()
            job = partial(llc_answers.with_llc, partial(llc_answers.checked, toolchain, line))
            task = asyncio.create_task(self._server.scheduler.undertake(uri, snapshot, job))
        self._tasks[key] = task
        if len(self._tasks) > _MOST_REMEMBERED:
            del self._tasks[next(iter(self._tasks))]
        try:
            await asyncio.wait([task], timeout=_HOVER_PATIENCE)
        except asyncio.CancelledError:
            task.cancel()
            raise
        if task.done() and not task.cancelled():
            if failure := task.exception():
                self._tasks.pop(key, None)
                return not_checked(failure)
            return task.result()
        return not_checked(f"{llc} has not answered yet; hover again")
