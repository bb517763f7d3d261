"""A module's metadata nodes, read when they are asked for."""

from __future__ import annotations

import re
from collections.abc import KeysView, Mapping
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from ..caches import forgetful
from .names import unescape
from .parser import parse, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_MAX_CACHED = 30_000
# A node goes on in the next line after a comma or an opening bracket.
_NODE = re.compile(r"\n[ \t]*+(![-\w.$]+) *= *(?:distinct +)?(.*+(?:(?:(?<=[,({])|(?<=[,({]\r))\n.*+)*)")
# Most nodes are like this, and need no grammar.
_PLAIN_LOCATION = re.compile(r"!DILocation\((\w+: !?\w+(?:, \w+: !?\w+)*)\)", re.ASCII)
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


def _parts(text: str) -> list[Node]:
    """The children of a metadata node's text. After a syntax error, those that the grammar can make out."""
    found = [node for statement in parse(f"!0 = {text}").children[:1] for node in statement.named_children]
    return next((node.named_children for node in found if node.type == "metadata"), found)


def _unquoted(text: str) -> str:
    return unescape(text.removeprefix("!")[1:-1]) if text.startswith(('"', '!"')) else text


@forgetful
@lru_cache(_MAX_CACHED)
def _fields(text: str) -> dict[str, str]:
    plain = _PLAIN_LOCATION.fullmatch(text)
    fields = plain[1].split(", ") if plain else [text_of(p) for p in _parts(text) if p.type == "field"]
    pairs = (field.partition(":") for field in fields)
    return {key: _unquoted(value.strip()) for key, colon, value in pairs if colon}


@forgetful
@lru_cache(_MAX_CACHED)
def _operands(text: str) -> tuple[str, ...]:
    return tuple(_unquoted(text_of(part)) for part in _parts(text) if part.type not in ("type", "comment"))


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

    def fields(self, node: str) -> Mapping[str, str]:
        """Of a node such as `!DILocation(line: 3, scope: !5)`. Strings lose their quotes."""
        text = self.text(node)
        return _fields(text) if text[1:2].isupper() else {}

    def operands(self, node: str) -> list[str]:
        """Of a tuple, without types and quotes: `!{!"a", i32 1}` has `a` and `1`."""
        text = self.text(node)
        return list(_operands(text)) if text.startswith("!{") else []

    def flag(self, name: str) -> str | None:
        """The value of a module flag."""
        if f'!"{name}"' not in self._text:
            return None
        flags = map(self.operands, self.operands("!llvm.module.flags"))
        return next((flag[2] for flag in flags if flag[1:-1] == [name]), None)
