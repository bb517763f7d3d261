"""What the client says that it supports, and the plainer forms for one that does not."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import reduce
from typing import Any

from lsprotocol import types

# All that our own Markdown uses.
_MARKUP = re.compile(
    r"^(?P<fence>`{3,})\w*\n(?P<block>.*?)\n(?P=fence)$"
    r"|\\(?P<escaped>[^\w\s]|_)"
    r"|(?P<ticks>`+) ?(?P<code>.+?) ?(?<!`)(?P=ticks)(?!`)"
    r"|\]\([^)\s]*\)|\[|\*",
    re.MULTILINE | re.DOTALL,
)


def plain_text(markdown: str) -> str:
    return _MARKUP.sub(lambda match: match["block"] or match["escaped"] or match["code"] or "", markdown)


class Abilities:
    def __init__(self, capabilities: types.ClientCapabilities) -> None:
        self._capabilities = capabilities

    def __call__(self, path: str) -> Any:
        """The capability at a path such as `window.show_document.support`, or None."""
        return reduce(lambda part, name: part and getattr(part, name), path.split("."), self._capabilities)

    def markup(self, markdown: str, formats: str) -> types.MarkupContent:
        """`formats` is the path of the list that must name Markdown."""
        if types.MarkupKind.Markdown in (self(formats) or ()):
            return types.MarkupContent(types.MarkupKind.Markdown, markdown)
        return types.MarkupContent(types.MarkupKind.PlainText, plain_text(markdown))

    def hover(self, markdown: str, at: types.Range | None) -> types.Hover:
        return types.Hover(self.markup(markdown, "text_document.hover.content_format"), at)

    def edit(self, uri: str, version: int, edits: Sequence[types.TextEdit]) -> types.WorkspaceEdit:
        """Tied to this version where the client can tell, so that it refuses a stale edit."""
        if not any(
            self(f"workspace.workspace_edit.{way}") for way in ("document_changes", "resource_operations")
        ):
            return types.WorkspaceEdit(changes={uri: edits})
        identifier = types.OptionalVersionedTextDocumentIdentifier(uri=uri, version=version)
        return types.WorkspaceEdit(document_changes=[types.TextDocumentEdit(identifier, edits)])
