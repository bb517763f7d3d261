"""Code actions: as literals, or as commands for a client that knows no others."""

from __future__ import annotations

from functools import partial

from lsprotocol import types

from ..errors import InputError
from ..features import answers
from ..features.actions import Action
from ..printable import printable
from . import llvm_ir, regression
from .commands import add_command, apply_edits
from .core import Server
from .files import OpenFile
from .request import Request
from .session import refusal
from .source import requests
from .source.file import OpenSource

_APPLY = "mirls.applyAction"
_CHOOSE_BUILD = "mirls.chooseBuild"
_KINDS = ["quickfix", "refactor.rewrite", "refactor.extract", "source"]


async def _actions(server: Server, file: OpenFile, first: int, last: int) -> tuple[list[Action], bool]:
    version = file.version
    found = await server.ask(file, first, last, partial(answers.actions_between, first, last))
    if file.version != version:
        raise refusal("the file has changed since", types.LSPErrorCodes.ContentModified)
    return found


async def _remedies(source: OpenSource, at: types.Position, may_wait: bool) -> list[Action]:
    found = await requests.remedies(source, source.positions.read(at), may_wait)
    return [Action(title, "quickfix", edits, at.line) for title, edits in found]


def _other_builds(source: OpenSource) -> list[tuple[str, types.Command]]:
    names = source.tracing.build.other_names if source.tracing.build else ()
    return [
        (
            "source",
            types.Command(
                printable(f"Trace as built with {name}"),
                _CHOOSE_BUILD,
                arguments=[{"uri": source.uri, "build": name}],
            ),
        )
        for name in names
    ]


async def _choose_build(request: Request) -> None:
    request.open_source.choose_build(request.get("build", str, ""))


def _is_wanted(kind: str, context: types.CodeActionContext) -> bool:
    wanted = (getattr(only, "value", only) for only in context.only or ())
    return not context.only or any(f"{kind}.".startswith(f"{only}.") for only in wanted)


async def _apply(request: Request) -> None:
    title, first = request.get("title", str, ""), request.get("line", int, 0)
    if ir := request.ir:
        found = await llvm_ir.actions(request.server, ir, first, request.get("lastLine", int, first))
    elif source := request.source:
        found = await _remedies(source, types.Position(first, 0), False)
    else:
        found, _ = await _actions(request.server, request.file, first, request.get("lastLine", int, first))
    if not (action := next((action for action in found if action.title == title), None)):
        raise InputError(f"there is no action '{title}' on this line")
    await apply_edits(request, action.edits, title)


def register(server: Server) -> None:
    add_command(server, _APPLY, _apply)
    add_command(server, _CHOOSE_BUILD, _choose_build)

    @server.feature(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions(code_action_kinds=_KINDS))
    async def _code_actions(params: types.CodeActionParams) -> list[types.CodeAction] | list[types.Command]:
        uri, start, last, context = (
            params.text_document.uri,
            params.range.start,
            params.range.end.line,
            params.context,
        )
        file: OpenFile | OpenSource
        slow: list[tuple[str, types.Command]]
        if ir := server.ir(uri):
            file, slow, version = ir, [], ir.version
            found = await llvm_ir.actions(server, ir, start.line, last)
            if ir.version != version:
                raise refusal("the file has changed since", types.LSPErrorCodes.ContentModified)
        elif source := server.sources.get(uri):
            is_asked = context.trigger_kind != types.CodeActionTriggerKind.Automatic
            found = await _remedies(source, start, is_asked and _is_wanted("quickfix", context))
            file, slow = source, _other_builds(source) * (is_asked and _is_wanted("source", context))
        elif located := server.locate(uri, start):
            file = located[0]
            found, has_verdict = await _actions(server, located[0], start.line, last)
            slow = [
                offer
                for offer in regression.offers(located[0], start.line, has_verdict)
                if _is_wanted(offer[0], context)
            ]
        else:
            return []
        found = [action for action in found if _is_wanted(action.kind, context)]
        if not server.can("text_document.code_action.code_action_literal_support"):
            place = {"uri": uri, "version": file.version, "line": start.line, "lastLine": last}
            commands = [types.Command(a.title, _APPLY, arguments=[place | {"title": a.title}]) for a in found]
            return commands + [command for _, command in slow]
        shown = [d for d in context.diagnostics if d.source == "mirls"]
        return [
            types.CodeAction(
                title=action.title,
                kind=action.kind,
                diagnostics=[d for d in shown if d.range.start.line == action.line] or None,
                is_preferred=action.preferred or None,
                edit=server.can.edit(uri, file.version, list(map(file.positions.edit, action.edits))),
            )
            for action in found
        ] + [types.CodeAction(command.title, kind, command=command) for kind, command in slow]
