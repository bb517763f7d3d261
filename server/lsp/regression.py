"""The actions that write regression tests. They take a while, so they are commands rather than edits."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import closing
from functools import partial

from lsprotocol import types

from ...ir.text.document import Document
from ...passes.decisions import Verdict
from ...passes.options import Options
from ..explain.report import Json
from ..toolchain.process import ToolError
from ..toolchain.stream import Control
from ..toolchain.tools import MODELLED_VERSION, Tool, find
from ..workspace.config import run_lines_of
from ..workspace.snapshot import Snapshot
from .commands import add_command, apply_edits, show_text
from .core import Server
from .files import OpenFile
from .progress import Progress
from .request import Request

_OPEN_TEST, _REFRESH = "mirls.openTest", "mirls.refreshChecks"


def offers(file: OpenFile, line: int) -> Iterator[tuple[str, types.Command]]:
    """Each with its kind."""
    snapshot, place = file.snapshot, [{"uri": file.uri, "line": line, "version": file.version}]
    if (analysis := snapshot.function_at(line)) and not analysis.section.is_dump:
        finding = analysis.branch_at(line - snapshot.start_of(analysis))
        if finding and finding.verdict is not Verdict.UNKNOWN:
            yield "refactor.extract", types.Command("Make a test of this branch", _OPEN_TEST, arguments=place)
    if directive := re.match(r"\s*[#;]\s*([\w-]+):", file.document.line(line)):
        runs = (run for run in run_lines_of(file.document) if run.prefixes)
        if any(directive[1] == "RUN" or directive[1].startswith(run.prefixes) for run in runs):
            yield "refactor.rewrite", types.Command("Refresh the CHECK lines", _REFRESH, arguments=place)


async def _llc(server: Server, only_modelled: bool) -> Tool | None:
    """The one that the user has named, or else any that will do."""
    toolchain = server.settings.toolchain
    try:
        llc = await find("llc", toolchain.llc, toolchain.timeout)
    except ToolError:
        if toolchain.llc:
            raise
        return None
    return llc if toolchain.llc or llc.major == MODELLED_VERSION or not only_modelled else None


def _reduce(
    text: str, options: Options, line: int, llc: Tool | None, seconds: float, control: Control
) -> Json:
    """In the worker."""
    from ..regression.make_test import reduce_branch

    snapshot = Snapshot(Document.parse(text), options)
    return reduce_branch(snapshot, line, llc, seconds, lambda _: control.check())._asdict()


async def _refresh(request: Request) -> None:
    from ..regression.refresh import refreshed

    server, file = request.server, request.file
    version, snapshot = file.version, file.snapshot
    edits = await refreshed(snapshot, await _llc(server, False), server.settings.toolchain.timeout)
    if edits:
        await apply_edits(
            Request(server, request.fields | {"version": version}), edits, "Refresh CHECK lines"
        )
    else:
        server.tell("mirls: the CHECK lines are up to date", types.MessageType.Info)


def register(server: Server) -> None:
    async def make_test(request: Request) -> Json:
        snapshot, about = request.file.snapshot, request.about_function()
        text, line = snapshot.document.text, request.get("line", int, 0)
        with closing(Progress(server, "Making a test")) as progress:
            progress.report()
            llc, seconds = await _llc(server, True), server.settings.toolchain.timeout
            return about | await server.worker.run(partial(_reduce, text, snapshot.given, line, llc, seconds))

    async def open_test(request: Request) -> Json:
        found = await make_test(request)
        show_text(server, found["function"], ".mir", found["text"])
        if found["warning"]:
            server.tell(f"mirls: {found['warning']}", types.MessageType.Warning)
        return found

    add_command(server, "mirls.makeTest", make_test)
    add_command(server, _OPEN_TEST, open_test)
    add_command(server, _REFRESH, _refresh)
