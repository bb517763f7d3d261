"""The requests that show verdicts."""

from lsprotocol import types

from ..features import hover, inlay_hints, lenses
from ..workspace.ranges import Hover, statement_range
from .commands import OPEN_PREVIEW
from .core import Server
from .journeys import journey_in_dumps
from .llc import HoverChecks
from .source import requests


def register(server: Server) -> None:
    checks = HoverChecks(server)

    @server.feature(types.TEXT_DOCUMENT_HOVER)
    async def _hover(params: types.HoverParams) -> types.Hover | None:
        if source := server.sources.get(params.text_document.uri):
            return await requests.hover_at(source, params.position)
        if (located := server.locate(params.text_document.uri, params.position)) is None:
            return None
        file, position = located
        snapshot, positions = file.snapshot, file.positions
        found = hover.hover(snapshot, position, file.uri if server.shows_links else "")
        has_verdict = server.settings.verify_in_hover and any(hover.stories_at(snapshot, position.line))
        if found and has_verdict and (analysis := snapshot.function_at(position.line)):
            found = hover.with_check(found, await checks.get(snapshot, analysis))
        if snapshot.document.is_dump and (journey := await journey_in_dumps(server, file, position.line)):
            found = found or Hover("", statement_range(snapshot.document, position.line))
            found = found._replace(markdown="\n\n".join(filter(None, [found.markdown, journey])))
        return found and server.can.hover(found.markdown, positions.range(found.range))

    @server.feature(types.TEXT_DOCUMENT_INLAY_HINT)
    async def _inlay_hints(params: types.InlayHintParams) -> list[types.InlayHint]:
        if source := server.sources.get(params.text_document.uri):
            return await requests.inlay_hints(source, params.range)
        uri, first, last = params.text_document.uri, params.range.start.line, params.range.end.line
        # Neovim asks for the whole file, which the background analysis covers without blocking.
        if (file := server.file(uri)) and sum(
            s.is_function for s in file.document.sections_in(first, last)
        ) > 4:
            await server.scheduler.finished(uri)
        if (file := server.file(uri)) is None:
            return []
        positions = file.positions
        return await server.scheduler.collect(
            types.InlayHint(
                position=positions.position(hint.position),
                label=hint.label,
                tooltip=hint.tooltip or None,
                padding_left=hint.kind != "predicate",
                padding_right=hint.kind == "predicate",
            )
            for hint in inlay_hints.inlay_hints(file.snapshot, first, last)
            if server.settings.shows(hint.kind)
        )

    @server.feature(types.TEXT_DOCUMENT_CODE_LENS)
    async def _lenses(params: types.CodeLensParams) -> list[types.CodeLens]:
        await server.scheduler.finished(params.text_document.uri)
        if (file := server.file(params.text_document.uri)) is None:
            return []
        return [
            types.CodeLens(
                file.positions.range(statement_range(file.document, line)),
                types.Command(title, OPEN_PREVIEW, arguments=[{"uri": file.uri, "line": line}]),
            )
            for line, title in lenses.lenses(file.snapshot)
        ]
