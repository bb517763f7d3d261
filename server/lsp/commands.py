"""`workspace/executeCommand`. Each command takes one object; docs/protocol.md describes them."""

from __future__ import annotations

import asyncio
import inspect
import re
import tempfile
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from lsprotocol import types

from ...ir.target.defaults import cpu_aliases
from ...passes.analyses.target import target_hooks
from ...passes.decisions import Verdict
from ..errors import USER_ERRORS, InputError
from ..explain.explanation import explanations
from ..explain.report import Json, branches_json, function_json
from ..features import cfg, dumps, preview
from ..workspace.ranges import TextEdit
from ..workspace.snapshot import Snapshot
from . import journeys, llc
from .core import Server
from .previews import FunctionPreviews, preview_json
from .request import Request
from .session import explained, refusal
from .settings import parse_llc_options
from .source_links import locate

OPEN_PREVIEW = "mirls.openPreview"


def add_command(server: Server, name: str, handler: Callable[[Request], Any]) -> None:
    """The handler may be a coroutine function."""

    async def run(*arguments: Any) -> Any:
        try:
            result = handler(Request(server, arguments[0] if arguments else None))
            if inspect.isawaitable(result):
                _cancel_with_request(server)
                return await result
            return result
        except USER_ERRORS as error:
            raise refusal(explained(error)) from None

    server.command(name)(run)


def _cancel_with_request(server: Server) -> None:
    """pygls cancels the request, but not the task in which it runs the command."""
    task, request_id = asyncio.current_task(), server.protocol.msg_id
    if task and request_id is not None:
        if (request := server.protocol._request_futures.get(request_id)) is None:
            task.cancel()
        else:
            request.add_done_callback(lambda done: done.cancelled() and task.cancel())


@cache
def _own_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="mirls-")


def show_text(server: Server, name: str, suffix: str, text: str) -> None:
    """For clients with no view of their own: in a file that lasts as long as the server."""
    if server.can("window.show_document.support"):
        path = Path(_own_folder().name, re.sub(r"\W", "_", name)[:100] + suffix)
        path.write_text(text, "utf-8", errors="replace")
        server.window_show_document(types.ShowDocumentParams(path.as_uri(), take_focus=True))


async def apply_edits(request: Request, edits: Sequence[TextEdit], title: str) -> None:
    server = request.server
    if not server.can("workspace.apply_edit"):
        raise InputError("the client does not take edits from the server")
    file = request.source or request.file
    edit = server.can.edit(file.uri, file.version, list(map(file.positions.edit, edits)))
    await server.workspace_apply_edit_async(types.ApplyWorkspaceEditParams(edit, title))


def _preview(request: Request) -> Json:
    passes = [str(name) for name in request.get("passes", list, [])]
    found = preview.preview(
        request.file.snapshot, request.function, passes, request.get("final", bool, False)
    )
    return FunctionPreviews(request).json(found)


def _dump_diff(request: Request) -> Json:
    return FunctionPreviews(request).json(dumps.dump_diff(request.file.snapshot, request.function))


def _steps(request: Request) -> Json:
    found = preview.steps(request.file.snapshot, request.function)
    return request.about_function(
        steps=[{**preview_json(request, step), "line": step.line} for step in found]
    )


def _cfg(request: Request) -> Json:
    snapshot, analysis = request.file.snapshot, request.function
    lines = {f"bb{block.id}": snapshot.start_of(analysis) + (block.line or 0) for block in analysis.function}
    kept = sorted(e.line for e in explanations(snapshot, analysis) if e.verdict is Verdict.KEPT)
    return request.about_function(dot=cfg.dot(snapshot, analysis), blocks=lines, kept=kept)


async def _explain(request: Request) -> Json:
    """The what-ifs of a large file take many seconds, during which other requests go on."""
    scheduler, with_what_ifs = request.server.scheduler, request.get("whatIf", bool, False)
    await scheduler.finished(request.get("uri", str, ""))
    snapshot = request.file.snapshot
    functions = [
        function_json(a.section, await scheduler.collect(branches_json(snapshot, a.section, with_what_ifs)))
        for a in snapshot.functions()
    ]
    return {"file": request.file.uri, "functions": functions}


def _target(request: Request) -> Json:
    analysis = request.function
    subtarget, hooks = analysis.inputs.subtarget, analysis.analyses.get(target_hooks)
    own = Snapshot(request.file.document, request.server.options).inputs(analysis.section).subtarget
    return request.about_function(
        triple=subtarget and subtarget.triple.text,
        cpu=subtarget and subtarget.cpu,
        ownCpu=own and own.cpu,
        error=analysis.inputs.target_error or None,
        passes=[pass_.name for pass_ in analysis.pipeline.passes],
        cpus=sorted({*subtarget.backend.cpus, *cpu_aliases(subtarget.backend.name)}) if subtarget else [],
        suggestedCpus=list(hooks.other_cpus()) if hooks else [],
    )


def _set_options(request: Request) -> None:
    request.file.options = parse_llc_options(request.fields.get("options") or [])
    request.server.reconfigure(request.file)


def _open_preview(request: Request) -> Json:
    found = _preview(request)
    show_text(request.server, found["function"], ".diff", found["diff"] or f"{found['title']}: no change\n")
    return found


def register(server: Server) -> None:
    add_command(server, OPEN_PREVIEW, _open_preview)
    add_command(server, "mirls.preview", _preview)
    add_command(server, "mirls.steps", _steps)
    add_command(server, "mirls.dumpDiff", _dump_diff)
    add_command(server, "mirls.cfg", _cfg)
    add_command(server, "mirls.explain", _explain)
    add_command(server, "mirls.target", _target)
    add_command(server, "mirls.setOptions", _set_options)
    add_command(server, "mirls.locate", locate)
    for name, handler in (llc.COMMANDS | journeys.COMMANDS).items():
        add_command(server, name, handler)
