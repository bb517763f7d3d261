"""The requests that help with typing: completion and signature help."""

from lsprotocol import types

from .core import Server

_SIGNATURES = "text_document.signature_help.signature_information"
_KINDS = {
    "opcode": types.CompletionItemKind.Function,
    "register": types.CompletionItemKind.Variable,
    "block": types.CompletionItemKind.Reference,
    "object": types.CompletionItemKind.Field,
    "global": types.CompletionItemKind.Module,
    "condition": types.CompletionItemKind.EnumMember,
    "class": types.CompletionItemKind.Class,
    "keyword": types.CompletionItemKind.Keyword,
}


def register(server: Server) -> None:
    @server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=[*"$%@.:#"]))
    def _completion(params: types.CompletionParams) -> types.CompletionList | None:
        from ..features.language.completion import completions

        if (located := server.locate(params.text_document.uri, params.position)) is None:
            return None
        file, position = located
        if (found := completions(file.snapshot, position)) is None:
            return None
        word, typed = file.positions.range(found.range), found.typed.lower()
        # Clients filter again, and would drop `$r1` for `r1`, or `eq` for `0`.
        loose = [not item.label.lower().startswith(typed) for item in found.items]
        items = [
            types.CompletionItem(
                label=item.label,
                kind=_KINDS[item.kind],
                detail=item.detail or None,
                sort_text=f"{rank:03}",
                filter_text=found.typed if loose[rank] else None,
                text_edit=types.TextEdit(word, item.text or item.label),
            )
            for rank, item in enumerate(found.items)
        ]
        return types.CompletionList(is_incomplete=found.incomplete or any(loose), items=items)

    @server.feature(types.TEXT_DOCUMENT_SIGNATURE_HELP, types.SignatureHelpOptions([",", " "]))
    def _signature(params: types.SignatureHelpParams) -> types.SignatureHelp | None:
        from ..features.language.signature import signature_help

        if (located := server.locate(params.text_document.uri, params.position)) is None:
            return None
        file, position = located
        if (found := signature_help(file.snapshot, position)) is None:
            return None
        can = server.can

        def about(text: str) -> types.MarkupContent | None:
            return can.markup(text, f"{_SIGNATURES}.documentation_format") if text else None

        has_offsets = can(f"{_SIGNATURES}.parameter_information.label_offset_support")
        parameters = [
            types.ParameterInformation(
                (p.start, p.end) if has_offsets else found.label[p.start : p.end], about(p.about)
            )
            for p in found.parameters
        ]
        # To say that no parameter is active, the protocol has only an index past the end.
        active = len(parameters) if found.active is None else found.active
        signature = types.SignatureInformation(found.label, about(found.about), parameters, active)
        return types.SignatureHelp([signature], 0, active)
