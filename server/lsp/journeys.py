"""The commands that show a condition's journey: in a source file, or in a file of dumps."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import PurePath
from typing import NamedTuple

from ...ir.text.document import Position
from ..errors import InputError
from ..explain.report import Json
from ..features.source import hover, jobs, timeline
from ..features.source.assembly import listing
from ..features.source.jobs import Forms
from ..features.source.tracing import Tracing
from ..journeys.model import Function, SourceCondition
from ..journeys.report import headline
from ..printable import printable
from .core import Server
from .files import OpenFile
from .request import Request
from .source.requests import groups_at

_MOST_TIMELINES = 12
_LONG_DUMP = 300_000
_HOVER_PATIENCE = 15.0
_CHOOSES = re.compile(r"\b(br i1|select|switch|[if]cmp) |SEL|Sel|CMOV|MOVCC|CS(INC|INV|NEG)|CCM[PN]|LOC|mux")
_FIRST_DUMP = "first dump"


class _Timeline(NamedTuple):
    title: str
    function: str
    condition: SourceCondition
    entries: list[timeline.TimelineEntry]
    forms: Forms | None
    """None in a file of dumps."""


def dump_journeys(server: Server, file: OpenFile) -> asyncio.Task[list[Function]]:
    """Follows the conditions through a file of dumps. The task is kept until the next edit."""
    if file.journeys is None:
        file.journeys = asyncio.create_task(server.worker.run(partial(jobs.follow_dumps, file.document.text)))
        file.journeys.add_done_callback(lambda done: done.cancelled() or done.exception())
    return file.journeys


def on_row(functions: list[Function], row: int) -> list[tuple[Function, SourceCondition]]:
    return [(f, condition) for f in functions for condition in f.conditions if row in condition.rows]


async def journey_in_dumps(server: Server, file: OpenFile, line: int, is_on_branch: bool) -> str:
    """The journey for a hover, or nothing. A very long file is followed only once a timeline asks."""
    document = file.document
    may_be_condition = is_on_branch or _CHOOSES.search(document.line(line))
    if file.journeys is None and (document.line_count > _LONG_DUMP or not may_be_condition):
        return ""
    task = dump_journeys(server, file)
    if not task.done() and not may_be_condition:
        return ""
    await asyncio.wait([task], timeout=_HOVER_PATIENCE)
    if not task.done():
        return "*The dumps are still being followed. Hover again in a moment.*"
    if task.cancelled() or task.exception():
        return ""
    return "\n\n".join(dict.fromkeys(hover.in_dumps(c) for _, c in on_row(task.result(), line)))


async def _timelines(request: Request) -> list[_Timeline]:
    line = request.get("line", int, 0)
    if (source := request.source) is None:
        if not request.file.document.is_dump:
            raise InputError("a timeline needs a source file, or a file of dumps")
        (done,), _ = await asyncio.wait([dump_journeys(request.server, request.file)])
        found = [
            _Timeline(f"{f.name}: {headline(c)}", f.name, c, timeline.entries(c, _FIRST_DUMP), None)
            for f, c in on_row([] if done.cancelled() else done.result(), line)
        ]
    else:
        found = await source.ask(partial(_in_source, request, request.position(source.positions)))
    if not found:
        raise InputError("there is no condition on this line")
    return found


async def _in_source(request: Request, at: Position, tracing: Tracing, forms: Forms) -> list[_Timeline]:
    assert request.source
    copies = [copy for group in await groups_at(request.source, tracing, forms, at) for copy in group]
    await tracing.follow(list(dict.fromkeys(copy.function.name for copy in copies[:_MOST_TIMELINES])))
    copies = [copy for group in await groups_at(request.source, tracing, forms, at) for copy in group]
    return [
        _Timeline(
            f"{c.line}:{c.column} in {f.display_name}: {headline(c)}", f.name, c, timeline.entries(c), forms
        )
        for f, c in copies[:_MOST_TIMELINES]
    ]


async def _timeline(request: Request) -> Json:
    def step(entry: timeline.TimelineEntry) -> Json:
        return {
            "pass": entry.pass_name,
            "form": entry.outcome,
            "decides": entry.decides,
            "hasDiff": entry.event is not None,
            "hasMir": entry.has_mir,
            "message": printable(entry.message),
        }

    found = await _timelines(request)
    return {"timelines": [{"title": printable(t.title), "steps": list(map(step, t.entries))} for t in found]}


async def _chosen(request: Request) -> tuple[_Timeline, timeline.TimelineEntry]:
    found, number, step = (
        await _timelines(request),
        request.get("timeline", int, 0),
        request.get("step", int, 0),
    )
    if not (0 <= number < len(found) and 0 <= step < len(found[number].entries)):
        raise InputError("the timeline has no such step")
    return found[number], found[number].entries[step]


async def _pass_diff(request: Request) -> Json:
    chosen, entry = await _chosen(request)
    look = request.look
    found = look.json(timeline.difference(entry, chosen.function, look.is_tidy and not look.has_details))
    assert entry.event
    return found | {"languages": [entry.event.before.language, entry.event.after.language]}


async def _pass_mir(request: Request) -> Json:
    chosen, entry = await _chosen(request)
    if not entry.has_mir:
        raise InputError(f"{entry.pass_name} does not work on MIR")
    if chosen.forms is None:
        # The dumps are MIR already.
        return {"name": None, "text": None, "line": entry.event and entry.event.before.row}
    job = partial(jobs.mir_before, chosen.forms.session, chosen.function, chosen.condition, entry.pass_name)
    text, line = await request.server.worker.run(job)
    name = f"{PurePath(chosen.condition.file).stem}-{chosen.condition.line}-before-{entry.pass_name}"
    return {"name": "".join(c if c.isalnum() or c in "_." else "-" for c in name), "text": text, "line": line}


async def _function(request: Request) -> tuple[Function, Forms]:
    source, line = request.open_source, request.get("line", int, 0)
    source.cursor = line

    async def find(tracing: Tracing, forms: Forms) -> tuple[Function, Forms]:
        saved = source.line_map(forms).to_saved(line)
        if not (function := tracing.function_at((line if saved is None else saved) + 1)):
            raise InputError("the compiler emits no function for this file")
        return function, forms

    return await source.ask(find)


async def _focus(request: Request) -> Json:
    function, _ = await _function(request)
    return {"function": printable(function.display_name), "line": max(function.line - 1, 0)}


async def _costliest(request: Request) -> Json:
    source = request.open_source

    async def find(_: Tracing, forms: Forms) -> Json:
        at, message = await source.worker.run(partial(jobs.costliest, forms.session, source.path))
        line = source.line_map(forms).to_current(at.line - 1)
        if line is None:
            raise InputError(f"it was on line {at.line}, which has changed; save the file first")
        # The compiler counts bytes.
        before = (
            source.text.line(line).encode(errors="replace")[: max(at.column - 1, 0)].decode(errors="ignore")
        )
        position = source.positions.position(Position(line, len(before)))
        return {"line": position.line, "character": position.character, "message": printable(message)}

    return await source.ask(find)


async def source_assembly(request: Request) -> Json:
    function, forms = await _function(request)
    lines, trace = request.open_source.line_map(forms), forms.trace
    rows = listing(function, forms.spellings)
    title = f"{function.display_name}, by {trace.compiler} {trace.level}" + ", as saved" * (not lines.is_same)
    return {
        "function": function.name,
        "title": printable(title),
        "text": "".join(f"{printable(text)}\n" for text, _ in rows),
        "origins": [None if line is None else lines.to_current(line) for _, line in rows],
    }


async def _trace(request: Request) -> None:
    uri = request.get("uri", str, "")
    if request.get("stop", bool, False):
        request.server.stop_tracing(uri)
    elif uri in request.server.sources or not request.source:
        request.open_source.trace(request.get("cargo", bool, False))


COMMANDS: dict[str, Callable[[Request], Awaitable[Json | None]]] = {
    "mirls.timeline": _timeline,
    "mirls.passDiff": _pass_diff,
    "mirls.passMir": _pass_mir,
    "mirls.focus": _focus,
    "mirls.costliest": _costliest,
    "mirls.trace": _trace,
}
