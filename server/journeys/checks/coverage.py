"""Finds a file's comments, and the lines of code that a comment at some line is about.

The syntax tree is only a first answer, since macros are not expanded. Whoever judges a comment also asks the
compiler whether those lines have code, and where a function that starts in them ends.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from tree_sitter import Node

from ....ir.llvm.module import Module
from ...toolchain.choice import Language
from ..syntax.tree import SourceTree, ancestors, descendants

# The grammars take a comment for part of a macro's body, and a stray quote in `#if 0` for a long string.
_C_TOKENS = re.compile(
    rb"""(?P<comment>//(?:\\\r?\n|[^\r\n])*|/\*.*?\*/)|\b(?:u8|[uUL])?R"(?P<tag>[^\s()]*)\(.*?\)(?P=tag)"|"""
    rb"""\b\d[\w'.]*|'(?:\\.|[^'\\\r\n])+'|"(?:\\\r\n|\\.|[^"\\\r\n])*["]""",
    re.DOTALL,
)
_IR_TOKENS = re.compile(rb'(?P<comment>;[^\r\n]*)|"[^"\r\n]*"')
_DIRECTIVE = re.compile(rb"(?:(?<=[\r\n])|\A)(?:\xef\xbb\xbf)?[ \t]*#[ \t]*(\w*)(?:\\\r?\n|[^\r\n])*")
_DEFINITIONS = frozenset(
    """function_definition function_item lambda_expression closure_expression impl_item mod_item trait_item
    namespace_definition class_specifier struct_specifier linkage_specification""".split()
)
_BLOCKS = frozenset(
    """compound_statement block declaration_list field_declaration_list match_block translation_unit
    source_file""".split()
)
# Their parts are statements, or heads of statements, each of which stands alone.
_CONTROL = frozenset(
    """if_statement else_clause for_statement for_range_loop while_statement do_statement switch_statement
    case_statement labeled_statement attributed_statement try_statement catch_clause if_expression
    for_expression while_expression loop_expression match_expression match_arm unsafe_block ERROR""".split()
)
_WITH_PARAMETERS = ("function_declarator", "operator_cast")
_BODIES = ("body", "consequence", "alternative")


class Coverage(NamedTuple):
    lines: range = range(0)
    heads: range = range(0)
    """For a comment on a function, or on something that holds functions: the lines before its body."""
    mistake: str = ""


def _hull(*spans: range) -> range:
    return range(min(span.start for span in spans), max(span.stop for span in spans))


def _blank(text: bytes) -> bytes:
    return re.sub(rb"[^\r\n]", b" ", text)


class SourceCode:
    def __init__(self, data: bytes, language: Language) -> None:
        self._data, self._language = data, language
        self._starts = [0, *(end.end() for end in re.finditer(rb"\r\n?|\n", data))]

    @cached_property
    def comments(self) -> list[tuple[int, int]]:
        """Where each starts and ends, in bytes."""
        if self._language is Language.RUST:
            nodes = descendants(SourceTree(self._data, self._language).root)
            return [(n.start_byte, n.end_byte) for n in nodes if n.type in ("line_comment", "block_comment")]
        tokens = _IR_TOKENS if self._language is Language.IR else _C_TOKENS
        return [token.span() for token in tokens.finditer(self._data) if token["comment"]]

    def position(self, offset: int) -> tuple[int, int]:
        """The line, and the column in characters. Both count from 1."""
        line = bisect_right(self._starts, offset)
        return line, len(self._data[self._starts[line - 1] : offset].decode("utf-8-sig", "replace")) + 1

    @cached_property
    def _uncommented(self) -> bytes:
        code = bytearray(self._data)
        for start, end in self.comments:
            code[start:end] = _blank(self._data[start:end])
        return bytes(code)

    @cached_property
    def _directives(self) -> list[re.Match[bytes]]:
        is_c = self._language in (Language.C, Language.CPP)
        return list(_DIRECTIVE.finditer(self._uncommented)) if is_c else []

    @cached_property
    def _code(self) -> bytes:
        """Without comments, directives and the text of `#if 0`."""
        code, opened = bytearray(self._uncommented), list[re.Match[bytes]]()
        for directive in self._directives:
            code[slice(*directive.span())] = _blank(directive[0])
            if directive[1].startswith((b"el", b"endif")) and opened:
                if (first := opened.pop())[0].split()[-2:] in ([b"#if", b"0"], [b"if", b"0"]):
                    # Its code must stay, so that a comment there does not move on to the next line.
                    dead = code[first.end() : directive.start()]
                    code[first.end() : directive.start()] = re.sub(rb"\S", b";", dead)
            if directive[1].startswith((b"if", b"el")):
                opened.append(directive)
        return bytes(code).replace(b"\xef\xbb\xbf", b"   ", self._language is not Language.RUST)

    @cached_property
    def _tree(self) -> SourceTree:
        return SourceTree(self._code, self._language)

    def is_conditional(self, offset: int) -> bool:
        """Whether an `#if` encloses it."""
        before = [directive[1] for directive in self._directives if directive.start() < offset]
        return sum(word.startswith(b"if") for word in before) > before.count(b"endif")

    def coverage(self, offset: int) -> Coverage:
        """For the comment at this offset: the code on its line, or else the next code."""
        start = self._starts[self.position(offset)[0] - 1]
        first = re.compile(rb"\S").search(self._code, start)
        for directive in self._directives:
            if directive.start() >= (first.start() if first else len(self._code)):
                break
            if directive[1] == b"line" or directive[1].isdigit():
                return Coverage(mistake="after `#line`, the compiler's line numbers are not this file's")
            if directive[1] == b"define" and directive.end() > start:
                return Coverage(mistake="a macro has no code of its own; mark the lines that use it")
        if not first:
            return Coverage(mistake="no code follows this comment")
        line = self.position(first.start())[0]
        if self._language is Language.IR:
            function = Module(self._data.decode(errors="replace")).definition_at(line - 1)
            is_head = function and function.row == line - 1
            own = range(line, line + 1)
            return (
                Coverage(range(line, function.rows.stop + 1), own) if function and is_head else Coverage(own)
            )
        return self._around(line)

    def _tokens_on(self, line: int) -> Iterator[Node]:
        start = self._tree.offset(line)
        for word in re.finditer(rb"\w+|[^\s{};]", self._tree.line(line)):
            offset = start + word.start()
            yield self._tree.root.descendant_for_byte_range(offset, offset + 1) or self._tree.root

    def _around(self, line: int) -> Coverage:
        tree, lines, heads = self._tree, range(line, line + 1), list[range]()
        for node in {
            statement.id: statement for statement in map(_statement, self._tokens_on(line))
        }.values():
            while node.type == "attribute_item" and node.next_named_sibling:
                node = node.next_named_sibling
            if node.type in _CONTROL or node.type in _BLOCKS or _is_macro_loop(node):
                lines = _hull(lines, *self._head_around(node, line))
                continue
            lines = _hull(lines, tree.lines_of(node))
            inner = (n for n in descendants(node) if n.type in _DEFINITIONS)
            if body := next(filter(None, (n.child_by_field_name("body") for n in inner)), None):
                heads.append(range(lines.start, tree.lines_of(body).start + 1))
        if not lines[1:] and self._tree.line(line).strip() == b"{":
            # The brace of a function, on a line of its own.
            owner = tree.node_at(line, self._tree.line(line).index(b"{") + 1).parent
            if owner and owner.parent and owner.parent.type in _DEFINITIONS:
                return self._around(tree.lines_of(owner.parent).start)
        return Coverage(lines, _hull(*heads) if heads else range(0))

    def _head_around(self, node: Node, line: int) -> Iterator[range]:
        """Such as `for (...)` or the `while (...)` of a `do`, if the line is part of it."""
        run: list[range] = []
        for index, child in enumerate(
            node.children if node.type != "ERROR" and node.type not in _BLOCKS else ()
        ):
            if node.field_name_for_child(index) in _BODIES or _is_nested(child):
                run = []
            else:
                run.append(self._tree.lines_of(child))
                if line in _hull(*run):
                    yield _hull(*run)


def _is_nested(node: Node) -> bool:
    return node.type in _BLOCKS or node.type.endswith("_statement") or node.type == "else_clause"


def _is_macro_loop(node: Node) -> bool:
    """`FOR (i, 0, 8) { ... }` parses as a function without parameters."""
    declarator = node.child_by_field_name("declarator") if node.type == "function_definition" else None
    return bool(declarator and not any(n.type in _WITH_PARAMETERS for n in descendants(declarator)))


def _statement(token: Node) -> Node:
    """The simple statement or the definition that holds a token, or the control statement whose head does."""
    for node in ancestors(token):
        parent = node.parent
        if parent is None or parent.type in _BLOCKS or parent.type == "ERROR":
            return node
        if parent.type in _CONTROL and not _is_operand(parent):
            return node if _is_nested(node) else parent
    return token


def _is_operand(node: Node) -> bool:
    """Whether it is part of an expression, as the `if` of `let x = if a { b } else { c };` is."""
    outer = next((n for n in ancestors(node) if n.type not in _CONTROL), node)
    return not (
        outer.type in _BLOCKS or outer.type.endswith("_statement") or outer.type == "function_definition"
    )
