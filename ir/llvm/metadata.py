"""A module's metadata nodes, read when they are asked for."""

from __future__ import annotations

import re
from collections.abc import KeysView
from functools import cached_property

from .names import unescape

# A node goes on in the next line after a comma or an opening bracket.
_NODE = re.compile(r"\n[ \t]*+(![-\w.$]+) *= *(?:distinct +)?(.*+(?:(?:(?<=[,({])|(?<=[,({]\r))\n.*+)*)")
_FIELD = re.compile(r'(\w+): (?:"([^"]*)"|(![A-Z]\w*\(|!?[-\w]+))|"[^"]*"|([()])')
_PIECE = re.compile(r'"[^"]*"|;.*|[,(){}\[\]<>]')
_ATTACHMENT = re.compile(r'"[^"]*"|!([A-Za-z_][-\w.]*) (!\d+|![A-Z]\w*\(.*\)|!\{[^}]*\}|<0x\w+>)')


def split_list(text: str, start: int = 0) -> tuple[list[str], int]:
    """The items between commas, from `start` to the bracket that closes the list, and where that stands."""
    items, depth, end = [], 0, len(text)
    for match in _PIECE.finditer(text, start):
        piece = match[0]
        depth += (piece in "({[<") - (piece in ")}]>")
        if depth < 0:
            end = match.start()
            break
        if piece == "," and not depth:
            items.append(text[start : match.start()].strip())
            start = match.end()
    last = text[start:end].strip()
    return [*items, last] if last else items, end


def attachments_in(code: str) -> dict[str, str]:
    """Such as `{"dbg": "!12", "prof": "!7"}`."""
    return {kind: node for kind, node in _ATTACHMENT.findall(code) if kind} if "!" in code else {}


class Metadata:
    """Each method takes a node as `!12`, as `!llvm.module.flags`, or written out in place."""

    def __init__(self, module_text: str) -> None:
        self._text = module_text

    @cached_property
    def _nodes(self) -> dict[str, str]:
        return dict(_NODE.findall(self._text))

    @property
    def ids(self) -> KeysView[str]:
        return self._nodes.keys()

    def text(self, node: str) -> str:
        return self._nodes.get(node, node)

    def fields(self, node: str) -> dict[str, str]:
        """Of a node such as `!DILocation(line: 3, scope: !5)`. Strings lose their quotes."""
        text, depth = self.text(node), 0
        fields: dict[str, str] = {}
        key, start = "", 0
        for match in _FIELD.finditer(text):
            value = unescape(match[2]) if match[2] else match[3] or ""
            if match[1] and depth == 1:
                key, start = match[1], match.start(3)
                fields[key] = value
            elif match[4] == ")" and depth == 2 and key:
                fields[key] = text[start : match.end()]
            depth += (match[4] == "(" or (match[3] or "").endswith("(")) - (match[4] == ")")
        return fields

    def operands(self, node: str) -> list[str]:
        """Of a tuple, without types and quotes: `!{!"a", i32 1}` has `a` and `1`."""
        text = self.text(node)
        items = split_list(text, 2)[0] if text.startswith("!{") else []
        return [
            unescape(item[2:-1])
            if item.startswith('!"')
            else item
            if item[:1] == "!"
            else item.split(" ")[-1]
            for item in items
        ]

    def flag(self, name: str) -> str | None:
        """The value of a module flag."""
        if f'!"{name}"' not in self._text:
            return None
        flags = map(self.operands, self.operands("!llvm.module.flags"))
        return next((flag[2] for flag in flags if flag[1:-1] == [name]), None)
