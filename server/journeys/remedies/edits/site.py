"""A condition's place in the syntax tree, and the spelling that all edits share."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from tree_sitter import Node

from ....toolchain.choice import Language
from ...model import SourceCondition
from ...syntax.tree import SourceTree, ancestors, descendants
from ..rewrite import Copied, Layout, Piece, Rewrite

Code = list[Piece]
COMMENTS = ("comment", "line_comment", "block_comment")
IFS = ("if_statement", "if_expression")
BLOCKS = ("compound_statement", "block")
LOOPS = ("for_statement", "for_range_loop", "while_statement", "do_statement")
_FUNCTIONS = ("function_definition", "function_item")
_CONSTRUCTS = (
    *IFS,
    *LOOPS,
    "conditional_expression",
    "switch_statement",
    "match_expression",
    "while_expression",
)
_BOOLEAN_OPERATORS = ("==", "!=", "<", ">", "<=", ">=", "&&", "||", "!")
_PRIMARY = re.compile(
    r"\w+_literal|identifier|true|false|null|(?:parenthesized|subscript|field|call|index)_expression"
)


class Allowances(NamedTuple):
    """Facts about the build that decide which spellings an edit may use."""

    is_pedantic: bool = False
    rust_version: tuple[int, ...] = ()
    """The oldest Rust that the crate must build with."""
    has_selects: bool = True
    """Whether every CPU of the target has a conditional move for integers."""
    has_masked_vectors: bool = False
    has_float_loop: bool = False
    """Whether a loop of the function carries a floating-point value."""


def parts(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if child.type not in COMMENTS] if node else []


def bare(node: Node) -> Node:
    """The expression without the parentheses around it."""
    while node.type in ("parenthesized_expression", "condition_clause") and len(parts(node)) == 1:
        node = parts(node)[0]
    return node


def operator(node: Node) -> str:
    found = node.child_by_field_name("operator")
    return found.type if found else ""


def copy(node: Node) -> Copied:
    return Copied(node.start_byte, node.end_byte)


def holds(outer: Node, inner: Node) -> bool:
    return outer.start_byte <= inner.start_byte and inner.end_byte <= outer.end_byte


def statements_of(arm: Node | None) -> list[Node]:
    """The statements of one arm of an `if`, with or without braces."""
    if arm and arm.type == "else_clause":
        arm = next(iter(parts(arm)), None)
    return [] if arm is None else parts(arm) if arm.type in BLOCKS else [arm]


def is_statement(node: Node) -> bool:
    return node.type.endswith(("_statement", "declaration")) and node.type != "parameter_declaration"


def opaque(name: Piece) -> Code:
    """An empty `asm` that hides a variable's value from the optimiser, and costs no instruction."""
    return ['__asm__("" : "+r"(', name, "));"]


@dataclass(frozen=True)
class EditSite:
    path: Path
    tree: SourceTree
    node: Node
    """The token at the condition's location."""
    condition: SourceCondition
    allowances: Allowances

    @property
    def is_rust(self) -> bool:
        return self.tree.language is Language.RUST

    @property
    def is_cpp(self) -> bool:
        return self.tree.language is Language.CPP

    @cached_property
    def construct(self) -> Node | None:
        """The `if`, `?:`, loop, `switch` or `match` that tests the condition."""
        if not self.condition.is_written:
            return None
        for node in ancestors(self.node):
            if node.type in _CONSTRUCTS:
                test = node.child_by_field_name("value" if node.type == "match_expression" else "condition")
                is_inside = test and (holds(test, self.node) or self.node.parent == node)
                if is_inside or node.type == "match_expression":
                    return None if node.has_error else node
            if is_statement(node) or node.type in BLOCKS:
                break
        return None

    @cached_property
    def test(self) -> Node | None:
        """The construct's whole condition, unless it declares something."""
        node = self.construct
        test = node and (node.child_by_field_name("condition") or node.child_by_field_name("value"))
        is_plain = test and not re.match("let_|declaration|condition_clause", bare(test).type)
        return bare(test) if test and is_plain else None

    @cached_property
    def statement(self) -> Node | None:
        """The innermost statement around the condition. In Rust, a block's last expression counts as one."""
        around = ancestors(self.node)
        found = next((n for n in around if is_statement(n) or (n.parent and n.parent.type in BLOCKS)), None)
        return None if found is None or found.has_error else found

    def text(self, node: Node) -> str:
        return self.tree.text(node)

    def operand(self, node: Node, code: Code | None = None) -> Code:
        """The code, in parentheses unless it is a primary expression. A name in capitals may be a macro."""
        code = code or [copy(node)]
        is_macro = node.type == "identifier" and self.text(node).isupper() and not self.is_rust
        return code if _PRIMARY.fullmatch(node.type) and not is_macro else ["(", *code, ")"]

    def boolean(self, node: Node) -> Code:
        """The tested value as exactly 0 or 1. C++ gets a cast, since a class may overload `!`."""
        node = bare(node)
        if self.is_rust or operator(node) in _BOOLEAN_OPERATORS:
            return [copy(node)]
        return ["static_cast<bool>(", copy(node), ")"] if self.is_cpp else ["!!", *self.operand(node)]

    def declare(self, name: str, value: Code) -> Code:
        if self.is_rust or self.is_cpp:
            return [f"{'let' if self.is_rust else 'auto'} {name} = ", *value, ";"]
        return [f"{'__extension__ ' * self.allowances.is_pedantic}__auto_type {name} = ", *value, ";"]

    def names(self) -> FreshNames:
        function = next((node for node in ancestors(self.node) if node.type in _FUNCTIONS), self.tree.root)
        return FreshNames(self.text(function))

    def indent(self, node: Node) -> str:
        line = self.tree.line(self.tree.position(node.start_byte)[0]).decode(errors="replace")
        return line[: len(line) - len(line.lstrip(" \t"))]

    def step(self, node: Node) -> str:
        """One level of the user's indentation, from the nearest code that is indented less."""
        own = self.indent(node)
        outer = next((i for i in map(self.indent, ancestors(node)) if len(i) < len(own)), None)
        return own[len(outer) :] if outer is not None else "    "

    def line_break(self, node: Node, deeper: bool = False) -> Layout:
        """A line break with the node's indentation, or a space if the node does not start its line."""
        if self.tree.position(node.start_byte)[1] > len(self.indent(node)) + 1:
            return Layout(" ")
        return Layout(f"\n{self.indent(node)}{self.step(node) * deeper}")

    def block(self, node: Node, statements: Sequence[Code]) -> Code:
        """The statements as one, to replace a statement. The braces keep new variables local."""
        if len(statements) == 1:
            return statements[0]
        inner = self.line_break(node, deeper=True)
        return ["{", *(piece for code in statements for piece in (inner, *code)), self.line_break(node), "}"]

    def expression(self, statements: Sequence[Code], value: Code) -> Code:
        """The statements and a value as one expression: a block in Rust, and `({ ... })` in C."""
        if not statements:
            return value
        first = [piece for code in statements for piece in (*code, " ")]
        return ["{ ", *first, *value, " }"] if self.is_rust else ["__extension__({ ", *first, *value, "; })"]

    def rewrite(self, node: Node, code: Iterable[Piece], last: Node | None = None) -> Rewrite:
        """Replaces the nodes from `node` to `last`. Comments that the new code leaves out go before it."""
        span, pieces = Copied(node.start_byte, (last or node).end_byte), list(code)
        kept = [piece for piece in pieces if isinstance(piece, Copied)]
        comments = [
            Layout(f"{self.text(comment).rstrip()}\n{self.indent(node)}")
            for comment in _comments(node, span)
            if not any(piece.start <= comment.start_byte < piece.end for piece in kept)
        ]
        around = copy(self.construct) if self.construct else span
        extent = Copied(min(span.start, around.start), max(span.end, around.end))
        return Rewrite(self.path, span, (*comments, *pieces), extent)

    def can_hold(self, rewrite: Rewrite) -> bool:
        """False if the span has a preprocessor directive or a continued line, which a rewrite would break."""
        first, last = (self.tree.position(offset)[0] for offset in rewrite.span)
        lines = (self.tree.line(number).strip() for number in range(max(first - 1, 1), last + 1))
        if any(line.endswith(b"\\") for line in lines):
            return False
        has_directive = re.search(rb"[\r\n][ \t]*#", self.tree.data[slice(*rewrite.span)])
        return not has_directive and rewrite.lines_lost(self.tree.data) >= 0


def _comments(first: Node, span: Copied) -> Iterator[Node]:
    node: Node | None = first
    while node and node.start_byte < span.end:
        yield from (inner for inner in descendants(node) if inner.type in COMMENTS)
        node = node.next_sibling


class FreshNames:
    """Gives names for new variables that shadow nothing that the function mentions."""

    def __init__(self, text: str) -> None:
        self._taken = set(re.findall(r"\w+", text))

    def __call__(self, wanted: str) -> str:
        name, number = wanted, 1
        while name in self._taken:
            name = f"{wanted}{(number := number + 1)}"
        self._taken.add(name)
        return name
