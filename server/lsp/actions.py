"""Code actions: as literals, or as commands for a client that knows no others."""

from __future__ import annotations

from lsprotocol import types

from ..errors import InputError
from ..features import actions
from ..features.actions import Action
from ..features.quick_fixes import quick_fixes
from ..features.renumber import renumber_action
from . import regression
from .commands import add_command, apply_edits
from .core import Server
from .files import OpenFile
from .request import Request

_APPLY = "mirls.applyAction"
_KINDS = ["quickfix", "refactor.rewrite", "refactor.extract"]


def _actions(file: OpenFile, first: int, last: int) -> list[Action]:
    return [
        *quick_fixes(file.snapshot, first, last),
        *actions.actions(file.snapshot, first, last),
        *filter(None, [renumber_action(file.snapshot, first)]),
    ]


def _is_wanted(kind: str, context: types.CodeActionContext) -> bool:
    wanted = (getattr(only, "value", only) for only in context.only or ())
    return not context.only or any(f"{kind}.".startswith(f"{only}.") for only in wanted)


async def _apply(request: Request) -> None:
    file, title = request.file, request.get("title", str, "")
    first = request.get("line", int, 0)
    found = _actions(file, first, request.get("lastLine", int, first))
    if not (action := next((action for action in found if action.title == title), None)):
        raise InputError(f"there is no action '{title}' on this line")
    await apply_edits(request, action.edits, title)


def register(server: Server) -> None:
    add_command(server, _APPLY, _apply)

    @server.feature(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions(code_action_kinds=_KINDS))
    def _code_actions(params: types.CodeActionParams) -> list[types.CodeAction] | list[types.Command]:
        if (located := server.locate(params.text_document.uri, params.range.start)) is None:
            return []
        file, first, last = located[0], params.range.start.line, params.range.end.line
        found = [action for action in _actions(file, first, last) if _is_wanted(action.kind, params.context)]
        slow = [offer for offer in regression.offers(file, first) if _is_wanted(offer[0], params.context)]
        if not server.can("text_document.code_action.code_action_literal_support"):
            place = {"uri": file.uri, "version": file.version, "line": first, "lastLine": last}
            commands = [types.Command(a.title, _APPLY, arguments=[place | {"title": a.title}]) for a in found]
            return commands + [command for _, command in slow]
        shown = [d for d in params.context.diagnostics if d.source == "mirls"]
        return [
            types.CodeAction(
                title=action.title,
                kind=action.kind,
                diagnostics=[d for d in shown if d.range.start.line == action.line] or None,
                is_preferred=action.preferred or None,
                edit=file.workspace_edit(action.edits, server.client_capabilities),
            )
            for action in found
        ] + [types.CodeAction(command.title, kind, command=command) for kind, command in slow]
