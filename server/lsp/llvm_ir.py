"""The requests about an open `.ll` file that differ from MIR's. Navigation and rename are shared.

All of this runs in the server's own process, since a check after an edit takes less time than a trip to a
worker. Only opt runs beside it, and a thread waits for that.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from lsprotocol import types

from ...ir.llvm.blocks import IRDefinition
from ...ir.problem import Problem, Severity
from ..errors import InputError
from ..explain.report import Json
from ..features.actions import Action
from ..ranges import Range
from ..toolchain.children import kill_on_termination
from ..toolchain.control import Control
from .core import Server
from .files import OpenIR
from .request import Request
from .source import requests

T = TypeVar("T")
_TURN_SECONDS = 0.01
_OPT_DELAY = 0.3


async def in_thread(work: Callable[[Control], T]) -> T:
    """Runs work that starts opt in a thread, and stops opt if the request is cancelled."""
    kill_on_termination()
    control = Control()
    try:
        return await asyncio.to_thread(work, control)
    finally:
        control.stopping.set()


async def verify(server: Server, file: OpenIR, publish: Callable[[], Awaitable[None]]) -> None:
    """Checks the file at once. If it has no errors, opt's verifier runs too, after a pause in the typing."""
    if file.second_opinion:
        file.second_opinion.cancel()
    text, due = file.document.text, time.monotonic() + _TURN_SECONDS
    for _ in file.verifier.steps(text) if server.edits(file) else ():
        if time.monotonic() > due:
            await asyncio.sleep(0)
            due = time.monotonic() + _TURN_SECONDS
    file.problems = file.verifier.problems if server.edits(file) else []

    async def ask_opt(own: list[Problem]) -> None:
        from ..features import ir_opt

        await asyncio.sleep(_OPT_DELAY)
        # Editing needs no LLVM, so a missing opt is not reported.
        with suppress(InputError):
            if found := await in_thread(partial(ir_opt.opt_problems, text, server.settings.toolchain)):
                file.problems = sorted([*own, *found])
                await publish()

    if _is_valid(file) and server.edits(file) and server.settings.source.trusted and text.strip():
        file.second_opinion = asyncio.ensure_future(ask_opt(file.problems))


async def hover(server: Server, file: OpenIR, at: types.Position) -> types.Hover | None:
    """On a `br`, SimplifyCFG's verdict. Then what a name stands for, or what llc made of a traced line."""
    from ..features.language.about_ir import about_ir_name

    positions, document, verdict = file.positions, file.document, ""
    position = positions.read(at)
    if server.settings.source.trusted and _may_branch(file, position.line):
        # Imported late: it brings in the toolchain's drivers.
        from ..features.ir_branches import branch_hover

        ask = partial(branch_hover, document.text, position.line, server.settings.toolchain)
        verdict = await in_thread(partial(ask, is_valid=_is_valid(file)))
    if server.edits(file) and (found := about_ir_name(document, position)):
        markdown = "\n\n---\n\n".join(filter(None, [verdict, found.markdown]))
        return server.can.hover(markdown, positions.range(found.range))
    source = server.sources.get(file.uri)
    traced = await requests.hover_at(source, at) if source and not source.failure else None
    if not verdict:
        return traced
    line = Range.on_line(position.line, 0, len(document.line(position.line).rstrip()))
    shown = server.can.hover(f"{verdict}\n\n---\n\n" if traced else verdict, positions.range(line))
    if (
        traced
        and isinstance(traced.contents, types.MarkupContent)
        and isinstance(shown.contents, types.MarkupContent)
    ):
        shown.contents.value += traced.contents.value
    return shown


def _is_valid(file: OpenIR) -> bool:
    return not any(problem.severity is Severity.ERROR for problem in file.problems)


def _may_branch(file: OpenIR, line: int) -> bool:
    """A quick test of the line's text, so that other lines need not index the module."""
    return "br" in file.document.line(line).split()[:2]


async def actions(server: Server, file: OpenIR, first: int, last: int) -> list[Action]:
    from ..features.quick_fixes import replacement_fix

    await server.analysed(file.uri)
    problems = (problem for problem in file.problems if first <= problem.line <= last)
    fixes = (replacement_fix(problem, file.document, problem.line) for problem in problems)
    found = [
        Action(title, "quickfix", edits, edits[0].range.start.line, True)
        for title, edits in filter(None, fixes)
    ]
    if _may_branch(file, first) and _is_valid(file):
        from ..features.ir_branches import branch_actions

        toolchain = server.settings.toolchain if server.settings.source.trusted else None
        found += await in_thread(partial(branch_actions, file.document.text, first, toolchain))
    return found


def _function(request: Request, file: OpenIR) -> tuple[IRDefinition, Json]:
    """By `function`, its name, or else the one at or after `line`."""
    module, name, line = file.document.module, request.get("function", str, ""), request.get("line", int, 0)
    heads = [head for head in module.globals if head.keyword == "define"]
    if not name and heads:
        name = next((head for head in heads if head.row > line), heads[-1]).name
    found = module.definition(name)
    found = found if request.get("function", str, "") else module.definition_at(line) or found
    if found is None:
        raise InputError(f"there is no function '{name}'" if name else "the file defines no function")
    return found, {"function": found.name, "line": found.row, "version": file.version}


async def preview(request: Request, file: OpenIR) -> Json:
    from ..features import ir_opt

    (function, about), settings = _function(request, file), request.server.settings
    if not settings.source.trusted:
        raise InputError("opt is not run in a workspace that is not trusted")
    passes = ",".join(map(str, request.get("passes", list, []))) or settings.ir_passes
    text, look = file.document.text, request.look
    is_bare = look.is_tidy and not look.has_details
    found = await in_thread(partial(ir_opt.preview, text, function, passes, is_bare, settings.toolchain))
    return about | look._replace(is_tidy=False).json(found) | {"languages": ["llvm", "llvm"]}


def graph(request: Request, file: OpenIR) -> Json:
    from ..features import cfg

    function, about = _function(request, file)
    rows = {f"bb{index}": block.row for index, block in enumerate(function.blocks)}
    return about | {"dot": cfg.ir_dot(file.document.module, function), "blocks": rows}


def target(request: Request, file: OpenIR) -> Json:
    """The function at the cursor, which is all that clients learn here: IR has no CPUs to choose from."""
    _, about = _function(request, file)
    unknown: Json = dict.fromkeys(["cpu", "ownCpu", "error"]) | {
        "passes": [],
        "cpus": [],
        "suggestedCpus": [],
    }
    return about | unknown | {"triple": file.document.module.triple or None}


def note_other_server(request: Request) -> None:
    if file := request.ir:
        file.has_other_server = request.get("present", bool, True)
        request.server.reanalyze(file.uri)
