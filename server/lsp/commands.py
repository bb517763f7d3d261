"""`workspace/executeCommand`. Each command takes one object; docs/protocol.md describes them."""

from __future__ import annotations

import inspect
import re
import tempfile
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from lsprotocol import types

from ..errors import USER_ERRORS, InputError
from ..explain.report import Json
from ..features import answers
from ..features.llc_answers import explained
from ..ranges import TextEdit
from . import journeys, llc, llvm_ir
from .core import Server
from .request import Request
from .session import refusal
from .settings import parse_llc_options
from .source_links import locate

OPEN_PREVIEW = "mirls.openPreview"


def add_command(server: Server, name: str, handler: Callable[[Request], Any]) -> None:
    """The handler may be a coroutine function."""

    async def run(*arguments: Any) -> Any:
        try:
            result = handler(Request(server, arguments[0] if arguments else None))
            if inspect.isawaitable(result):
                server.protocol.cancel_with_request()
                return await result
            return result
        except USER_ERRORS as error:
            raise refusal(explained(error)) from None

    server.command(name)(run)


@cache
def _own_folder() -> tempfile.TemporaryDirectory[str]:
    from ..toolchain.children import new_scratch_folder

    return new_scratch_folder()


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
    file = request.ir or request.source or request.file
    edit = server.can.edit(file.uri, file.version, list(map(file.positions.edit, edits)))
    await server.workspace_apply_edit_async(types.ApplyWorkspaceEditParams(edit, title))


async def _preview(request: Request) -> Json:
    if ir := request.ir:
        return await llvm_ir.preview(request, ir)
    passes, is_final = (
        [str(name) for name in request.get("passes", list, [])],
        request.get("final", bool, False),
    )
    return await request.ask(partial(answers.previewed, passes, is_final, request.look))


async def _graph(request: Request) -> Json:
    return llvm_ir.graph(request, ir) if (ir := request.ir) else await request.ask(answers.graph)


async def _target(request: Request) -> Json:
    if ir := request.ir:
        return llvm_ir.target(request, ir)
    return await request.ask(partial(answers.target, request.server.options))


async def _explain(request: Request) -> Json:
    functions = await request.undertake(partial(answers.explained_file, request.get("whatIf", bool, False)))
    return {"file": request.file.uri, "functions": functions}


def _set_options(request: Request) -> None:
    request.file.options = parse_llc_options(request.fields.get("options") or [])
    request.server.reconfigure(request.file)


async def _open_preview(request: Request) -> Json:
    found = await _preview(request)
    show_text(request.server, found["function"], ".diff", found["diff"] or f"{found['title']}: no change\n")
    return found


def register(server: Server) -> None:
    add_command(server, OPEN_PREVIEW, _open_preview)
    add_command(server, "mirls.preview", _preview)
    add_command(server, "mirls.steps", lambda request: request.ask(partial(answers.steps, request.look)))
    add_command(
        server, "mirls.dumpDiff", lambda request: request.ask(partial(answers.dump_diff, request.look))
    )
    add_command(server, "mirls.cfg", _graph)
    add_command(server, "mirls.explain", _explain)
    add_command(server, "mirls.target", _target)
    add_command(server, "mirls.setOptions", _set_options)
    add_command(server, "mirls.otherServer", llvm_ir.note_other_server)
    add_command(server, "mirls.locate", locate)
    for name, handler in (llc.COMMANDS | journeys.COMMANDS).items():
        add_command(server, name, handler)
