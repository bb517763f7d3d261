"""The actions that write regression tests. They take a while, so they are commands rather than edits."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import closing
from functools import partial

from lsprotocol import types

from ..configuration.config import run_lines_of
from ..explain.report import Json
from ..features import llc_answers
from .commands import add_command, apply_edits, show_text
from .core import Server
from .files import OpenFile
from .progress import ProgressReport
from .request import Request

_OPEN_TEST, _REFRESH = "mirls.openTest", "mirls.refreshChecks"


def offers(file: OpenFile, line: int, has_verdict: bool) -> Iterator[tuple[str, types.Command]]:
    """The commands that apply on this line, each with its kind of code action."""
    place = [{"uri": file.uri, "line": line, "version": file.version}]
    if has_verdict:
        yield "refactor.extract", types.Command("Make a test of this branch", _OPEN_TEST, arguments=place)
    if directive := re.match(r"\s*[#;]\s*([\w-]+):", file.document.line(line)):
        runs = (run for run in run_lines_of(file.document) if run.prefixes)
        if any(directive[1] == "RUN" or directive[1].startswith(run.prefixes) for run in runs):
            yield "refactor.rewrite", types.Command("Refresh the CHECK lines", _REFRESH, arguments=place)


async def _refresh(request: Request) -> None:
    server, version = request.server, request.file.version
    work = partial(llc_answers.fresh_checks, server.settings.toolchain)
    edits, summary, warnings = await request.undertake(partial(llc_answers.with_llc, work))
    if edits:
        await apply_edits(
            Request(server, request.fields | {"version": version}), edits, "Refresh CHECK lines"
        )
    rest = "".join(f". Line {line + 1}: {warning}" for line, warning in warnings)
    kind = types.MessageType.Warning if warnings else types.MessageType.Info
    server.tell(f"mirls: the CHECK lines are {summary}{rest}", kind)


def register(server: Server) -> None:
    async def make_test(request: Request) -> Json:
        about, line = request.about_function(), request.get("line", int, 0)
        with closing(ProgressReport(server, "Making a test")) as progress:
            progress.report()
            return about | await request.undertake(
                partial(llc_answers.reduced, server.settings.toolchain, line)
            )

    async def open_test(request: Request) -> Json:
        found = await make_test(request)
        show_text(server, found["function"], ".mir", found["text"])
        if found["warning"]:
            server.tell(f"mirls: {found['warning']}", types.MessageType.Warning)
        return found

    add_command(server, "mirls.makeTest", make_test)
    add_command(server, _OPEN_TEST, open_test)
    add_command(server, _REFRESH, _refresh)
