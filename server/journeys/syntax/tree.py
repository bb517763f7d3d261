"""Parses a source file with tree-sitter, and converts between its nodes and the compiler's locations.

The preprocessor is not run, so a macro looks like a call or a name, and an odd one leaves ERROR nodes. The
tree therefore says where things stand in the text, and never what they mean.
"""

from __future__ import annotations

import codecs
import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from importlib import import_module

import tree_sitter
from tree_sitter import Node

from ...toolchain.choice import Language

_GRAMMARS = {Language.C: "tree_sitter_c", Language.CPP: "tree_sitter_cpp", Language.RUST: "tree_sitter_rust"}


@cache
def _grammar(language: Language) -> tree_sitter.Language:
    return tree_sitter.Language(import_module(_GRAMMARS[language]).language())


class SourceBytes:
    """Lines and columns count from 1, and columns count bytes, as in a `DILocation`."""

    def __init__(self, data: bytes, language: Language) -> None:
        self.data, self.language = data, language
        is_rust = language is Language.RUST
        # clang ends a line at a lone CR too. rustc does not, and drops a BOM before it counts columns.
        first = len(codecs.BOM_UTF8) * (is_rust and data.startswith(codecs.BOM_UTF8))
        ends = re.finditer(rb"\n" if is_rust else rb"\r\n?|\n", data)
        self._starts = [first, *(end.end() for end in ends)]

    @property
    def line_count(self) -> int:
        return len(self._starts)

    def position(self, offset: int) -> tuple[int, int]:
        """The line and column of a byte offset, such as a node's `start_byte`."""
        line = max(bisect_right(self._starts, offset), 1)
        return line, offset - self._starts[line - 1] + 1

    def offset(self, line: int, column: int = 1) -> int:
        """The byte offset of a position. Column 0, which means unknown, gives the start of the line."""
        if line > len(self._starts):
            return len(self.data)
        return min(self._starts[max(line, 1) - 1] + max(column, 1) - 1, len(self.data))

    def line(self, number: int) -> bytes:
        """The line's bytes, without its line end."""
        return self.data[self.offset(number) : self.offset(number + 1)].rstrip(b"\r\n")


class SourceTree(SourceBytes):
    def __init__(self, data: bytes, language: Language) -> None:
        super().__init__(data, language)
        parsed = data if language is Language.RUST else re.sub(rb"\r(?!\n)", b"\n", data)
        self.root = tree_sitter.Parser(_grammar(language)).parse(parsed).root_node

    def lines_of(self, node: Node) -> range:
        last = max(node.end_byte - 1, node.start_byte)
        return range(self.position(node.start_byte)[0], self.position(last)[0] + 1)

    def node_at(self, line: int, column: int) -> Node:
        """The smallest node there, which may be a bare token."""
        offset = self.offset(line, column)
        return self.root.descendant_for_byte_range(offset, offset + 1) or self.root

    def text(self, node: Node) -> str:
        """The node's text. Bytes that are not UTF-8 survive a round trip with `surrogateescape`."""
        return self.between(node.start_byte, node.end_byte)

    def between(self, start: int, end: int) -> str:
        return self.data[start:end].decode(errors="surrogateescape")


def ancestors(node: Node) -> Iterator[Node]:
    """From the node itself to the root."""
    current: Node | None = node
    while current:
        yield current
        current = current.parent


def descendants(node: Node) -> Iterator[Node]:
    """The node and all that it holds, in the order of the text."""
    stack = [node]
    while stack:
        yield (current := stack.pop())
        stack.extend(reversed(current.children))
