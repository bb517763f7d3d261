"""The requests of the call hierarchy."""

from typing import TYPE_CHECKING

from lsprotocol import types

from ..printable import printable
from .core import Server
from .files import OpenFile
from .positions import Positions
from .wire import gathered

if TYPE_CHECKING:
    from ..features.language.calls import CallNode


def register(server: Server) -> None:
    @server.feature(types.TEXT_DOCUMENT_PREPARE_CALL_HIERARCHY)
    def _prepare(params: types.CallHierarchyPrepareParams) -> list[types.CallHierarchyItem] | None:
        from ..features.language import calls

        if (located := server.locate(params.text_document.uri, params.position)) is None:
            return None
        file, position = located
        found = calls.function_at(file.snapshot, position)
        return [_item(found, file, file.positions)] if found else None

    @server.feature(types.CALL_HIERARCHY_INCOMING_CALLS)
    async def _incoming(
        params: types.CallHierarchyIncomingCallsParams,
    ) -> list[types.CallHierarchyIncomingCall] | None:
        from ..features.language import calls

        if (file := server.file(params.item.uri)) is None:
            return None
        positions = file.positions
        found = await gathered(calls.incoming(file.snapshot, *_key(params.item)))
        return [
            types.CallHierarchyIncomingCall(_item(caller, file, positions), list(map(positions.range, sites)))
            for caller, sites in filter(None, found)
        ]

    @server.feature(types.CALL_HIERARCHY_OUTGOING_CALLS)
    def _outgoing(
        params: types.CallHierarchyOutgoingCallsParams,
    ) -> list[types.CallHierarchyOutgoingCall] | None:
        from ..features.language import calls

        if (file := server.file(params.item.uri)) is None:
            return None
        positions = file.positions
        return [
            types.CallHierarchyOutgoingCall(_item(callee, file, positions), list(map(positions.range, sites)))
            for callee, sites in calls.outgoing(
                file.snapshot, *_key(params.item), params.item.range.start.line
            )
        ]


def _item(function: "CallNode", file: OpenFile, positions: Positions) -> types.CallHierarchyItem:
    return types.CallHierarchyItem(
        name=printable(function.name),
        kind=types.SymbolKind.Function,
        uri=file.uri,
        range=positions.range(function.range),
        selection_range=positions.range(function.selection),
        detail=printable(function.banner) or None if function.has_body else "no machine code in this file",
        data=[function.name, function.banner],
    )


def _key(item: types.CallHierarchyItem) -> tuple[str, str]:
    """Identifies a function by its name and its dump's banner, which stay the same when lines move."""
    match item.data:
        case [str(name), str(banner)]:
            return name, banner
    return item.name, ""
