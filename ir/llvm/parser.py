"""The tree-sitter side of LLVM IR. Each statement is parsed alone, so its result depends on nothing else."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node, Parser


@cache
def _parser() -> Parser:
    from tree_sitter import Language, Parser

    from . import _grammar

    return Parser(Language(_grammar.language()))


def parse(text: str) -> Node:
    """The root, whose children are the statements."""
    return _parser().parse(text.encode(errors="surrogatepass")).root_node


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="surrogatepass")
