"""The requests that show verdicts."""

from functools import partial

from lsprotocol import types

from ..explain.report import Json
from ..features import answers
from ..features.inlay_hints import InlayHint
from ..ranges import Hover, statement_range
from . import llvm_ir
from .commands import OPEN_PREVIEW
from .core import Server
from .journeys import journey_in_dumps
from .llc import HoverChecks
from .positions import Positions
from .source import requests
from .wire import Plain, gathered, position_json

_FEW_FUNCTIONS = 4


def _hint_json(hint: InlayHint, positions: Positions) -> Json:
    return {
        "position": position_json(positions, hint.position),
        "label": hint.label,
        **({"tooltip": hint.tooltip} if hint.tooltip else {}),
        "paddingLeft": hint.kind != "predicate",
        "paddingRight": hint.kind == "predicate",
    }


def register(server: Server) -> None:
    checks = HoverChecks(server)

    @server.feature(types.TEXT_DOCUMENT_HOVER)
    async def _hover(params: types.HoverParams) -> types.Hover | None:
        if ir := server.ir(params.text_document.uri):
            return await llvm_ir.hover(server, ir, params.position)
        if source := server.sources.get(params.text_document.uri):
            return await requests.hover_at(source, params.position)
        if (located := server.locate(params.text_document.uri, params.position)) is None:
            return None
        file, position = located
        snapshot, positions = file.snapshot, file.positions
        uri, will_check = file.uri if server.shows_links else "", server.settings.verify_in_hover
        job = partial(answers.hovered, position, uri, will_check)
        found, has_verdict, is_on_branch = await server.ask(file, position.line, position.line, job)
        is_dump = snapshot.document.is_dump
        if journey := await journey_in_dumps(server, file, position.line, is_on_branch) if is_dump else "":
            # The journey comes first. The rest of the hover is made again without the dumps that the journey
            # already names.
            found, *_ = await server.ask(file, position.line, position.line, partial(job, with_life=False))
            text = "\n\n---\n\n".join(filter(None, [journey, found and found.markdown]))
            found = Hover(text, statement_range(snapshot.document, position.line))
        if found and has_verdict:
            from ..features.hover import with_check  # only a worker needs the rest

            found = with_check(found, await checks.get(file.uri, snapshot, position.line))
        return found and server.can.hover(found.markdown, positions.range(found.range))

    @server.feature(types.TEXT_DOCUMENT_INLAY_HINT)
    async def _inlay_hints(params: types.InlayHintParams) -> object:
        uri, first, last = params.text_document.uri, params.range.start.line, params.range.end.line
        if source := server.traced(uri) if server.traces_ir_unasked else server.sources.get(uri):
            return await requests.inlay_hints(source, params.range)
        if server.ir(uri) or (file := server.file(uri)) is None:
            return []
        is_analysed = file.analysis and file.analysis.done()
        # Neovim asks for the whole file.
        if is_analysed or sum(s.is_function for s in file.document.sections_in(first, last)) > _FEW_FUNCTIONS:
            if (file := await server.analysed(uri)) is None:
                return []
            positions, sections = file.positions, file.document.sections_in(first, last)
            found = [hint for s in sections if s in file.surveys for hint in file.surveys[s].inlay_hints]
        else:
            positions = file.positions
            found = await server.ask(file, first, last, partial(answers.hints_between, first, last))
        shown = (h for h in found if first <= h.position.line <= last and server.settings.shows(h.kind))
        return Plain(await gathered(_hint_json(hint, positions) for hint in shown))

    @server.feature(types.TEXT_DOCUMENT_CODE_LENS)
    async def _lenses(params: types.CodeLensParams) -> list[types.CodeLens]:
        if (file := await server.analysed(params.text_document.uri)) is None:
            return []
        return [
            types.CodeLens(
                file.positions.range(statement_range(file.document, line)),
                types.Command(title, OPEN_PREVIEW, arguments=[{"uri": file.uri, "line": line}]),
            )
            for line, title in filter(None, (found.lens for found in file.surveyed()))
        ]
