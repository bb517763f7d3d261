"""The requests that find names, rename them and show a file's structure."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from lsprotocol import types

from ..printable import printable
from . import call_hierarchy
from .core import Server
from .positions import Positions
from .session import refusal
from .source_links import source_definition
from .wire import gathered

# Each handler imports its feature, so that the server starts without them.
if TYPE_CHECKING:
    from ..features.language.outline import Node

_SYMBOL_KINDS = {
    "module": types.SymbolKind.Module,
    "pass": types.SymbolKind.Namespace,
    "function": types.SymbolKind.Function,
    "block": types.SymbolKind.Key,
    "declaration": types.SymbolKind.Interface,
    "variable": types.SymbolKind.Variable,
}


def register(server: Server) -> None:
    call_hierarchy.register(server)

    @server.feature(types.TEXT_DOCUMENT_DEFINITION)
    def _definition(params: types.DefinitionParams) -> list[types.Location] | None:
        from ..features.language import navigation

        if (located := server.locate(params.text_document.uri, params.position)) is None:
            return None
        file, position = located
        if source := source_definition(file, position):
            return [source]
        found = navigation.definition(file.snapshot, position)
        return [types.Location(file.uri, at) for at in map(file.positions.range, found)] or None

    @server.feature(types.TEXT_DOCUMENT_REFERENCES)
    def _references(params: types.ReferenceParams) -> list[types.Location] | None:
        from ..features.language import navigation

        if (located := server.locate(params.text_document.uri, params.position)) is None:
            return None
        file, position = located
        found = navigation.references(file.snapshot, position, params.context.include_declaration)
        return [types.Location(file.uri, at) for at in map(file.positions.range, found)] or None

    @server.feature(types.TEXT_DOCUMENT_DOCUMENT_HIGHLIGHT)
    def _highlights(params: types.DocumentHighlightParams) -> list[types.DocumentHighlight] | None:
        from ..features.language import navigation

        if (located := server.locate(params.text_document.uri, params.position)) is None:
            return None
        file, position = located
        kinds, positions = types.DocumentHighlightKind, file.positions
        return [
            types.DocumentHighlight(positions.range(at), kinds.Write if writes else kinds.Read)
            for at, writes in navigation.highlights(file.snapshot, position)
        ] or None

    @server.feature(types.TEXT_DOCUMENT_PREPARE_RENAME)
    def _prepare_rename(params: types.PrepareRenameParams) -> types.Range | None:
        from ..features.language import rename

        if (located := server.locate(params.text_document.uri, params.position)) is None:
            return None
        file, position = located
        try:
            found = rename.prepare_rename(file.snapshot, position)
        except rename.RenameError as error:
            raise refusal(printable(str(error))) from None
        return file.positions.range(found) if found else None

    @server.feature(types.TEXT_DOCUMENT_RENAME)
    def _rename(params: types.RenameParams) -> types.WorkspaceEdit | None:
        from ..features.language import rename

        if (located := server.locate(params.text_document.uri, params.position)) is None:
            return None
        file, position = located
        try:
            edits = rename.rename(file.snapshot, position, params.new_name)
        except rename.RenameError as error:
            raise refusal(printable(str(error))) from None
        return file.workspace_edit(edits, server.client_capabilities)

    @server.feature(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
    async def _symbols(
        params: types.DocumentSymbolParams,
    ) -> list[types.DocumentSymbol] | list[types.SymbolInformation] | None:
        from ..features.language import outline

        if (file := server.file(params.text_document.uri)) is None:
            return None
        nodes, can = outline.document_symbols(file.snapshot), server.client_capabilities.text_document
        if can and can.document_symbol and can.document_symbol.hierarchical_document_symbol_support:
            return await gathered(_nested(nodes, file.positions))
        return await gathered(_flat(nodes, file.uri, file.positions))

    @server.feature(types.TEXT_DOCUMENT_FOLDING_RANGE)
    def _folding(params: types.FoldingRangeParams) -> list[types.FoldingRange] | None:
        from ..features.language import outline

        if (file := server.file(params.text_document.uri)) is None:
            return None
        return [
            types.FoldingRange(first, last, kind=types.FoldingRangeKind.Comment if is_comment else None)
            for first, last, is_comment in outline.folding_ranges(file.snapshot)
        ]


def _nested(nodes: Iterable["Node"], positions: Positions) -> Iterator[types.DocumentSymbol]:
    for node in nodes:
        yield types.DocumentSymbol(
            name=printable(node.name),
            kind=_SYMBOL_KINDS[node.kind],
            range=positions.range(node.range),
            selection_range=positions.range(node.selection),
            children=list(_nested(node.children, positions)) or None,
        )


def _flat(
    nodes: Iterable["Node"], uri: str, positions: Positions, container: str | None = None
) -> Iterator[types.SymbolInformation]:
    for node in nodes:
        name, location = printable(node.name), types.Location(uri, positions.range(node.range))
        yield types.SymbolInformation(
            location=location, name=name, kind=_SYMBOL_KINDS[node.kind], container_name=container
        )
        yield from _flat(node.children, uri, positions, name)
