"""The tree-sitter side: incremental parsing of a section, and parsing of one line alone."""

from __future__ import annotations

import re
from array import array
from collections.abc import Sequence
from itertools import accumulate, compress, count
from operator import ne
from typing import NamedTuple

from tree_sitter import Language, Node, Parser, Tree

from .. import limits
from ..caches import forgettable
from . import _grammar
from .statements import Invalid, Label, Statement, statement, text_of

LANGUAGE = Language(_grammar.language())
PARSER = Parser(LANGUAGE)
_BODY_PREFIX = b"body: |\n "
_STATEMENTS = {"block_label", "successors", "liveins", "instruction", "bundle_start", "bundle_end"}
_WHOLE_LINES = _STATEMENTS - {"bundle_start"}
# About 45 MB.
_MAX_LINES_IN_TREES = 8000
_OPAQUE = re.compile(r'"[^"]*"|`[^`]*`|/\*.*?\*/|;.*')
# llc prints a block's name as it is, with any spaces and punctuation.
_RAW_LABEL = re.compile(
    r"bb\.(\d{1,9})\.(.+?)(?: \(((?:align |landing-pad|[a-z-]*-(?:taken|target|entry))[^()]*)\))?:"
)
_TOKEN = re.compile(r"[-\w.$%@&!]+|\S")


class Line(NamedTuple):
    statements: tuple[Statement, ...]
    comment: str = ""
    """What follows the statements, with the space before it."""


BLANK = Line(())
_parsed: list[SyntaxTree] = forgettable([])


def _encode(line: str) -> bytes:
    text = line.rstrip("\r\n") if len(line) <= limits.LINE_CHARACTERS else ""
    try:
        return text.encode(errors="surrogateescape") + b"\n"
    except UnicodeEncodeError:
        return text.encode(errors="replace") + b"\n"


class SyntaxTree:
    """The tree of one section. It is parsed when first needed, reusing its predecessor's nodes."""

    def __init__(self, lines: Sequence[str], previous: SyntaxTree | None = None) -> None:
        self._lines = lines
        self._tree: Tree | None = None
        self._encoded: list[bytes] = []
        self._offsets = array("Q")
        # Edits that nobody looked at are covered by one reparse, from the last tree that was built.
        self._base: SyntaxTree | None = previous and (previous if previous._tree else previous._base)

    @property
    def root(self) -> Node:
        if self._tree is None:
            old = self._base._edited_for(self) if self._base and self._base._tree else None
            if old is None:
                self._encoded = list(map(_encode, self._lines))
            source = b"".join(self._encoded)
            self._tree = PARSER.parse(source, old) if old else PARSER.parse(source)
            self._offsets = array("Q", accumulate(map(len, self._encoded), initial=0))
            self._make_room()
            self._base = None
        return self._tree.root_node

    def _make_room(self) -> None:
        """Only the sections that were edited last keep their trees."""
        others = [tree for tree in _parsed if tree is not self._base]
        lines = len(self._lines) + sum(len(tree._lines) for tree in others)
        while others and lines > _MAX_LINES_IN_TREES:
            oldest = others.pop(0)
            oldest._tree, oldest._encoded, lines = None, [], lines - len(oldest._lines)
        _parsed[:] = *others, self

    def _edited_for(self, new: SyntaxTree) -> Tree:
        """Our tree with the run of lines that differs marked as edited; also encodes `new`."""
        assert self._tree
        start, old_end, new_end = changed_span(self._lines, new._lines)
        inserted = list(map(_encode, new._lines[start:new_end]))
        new._encoded = self._encoded[:start] + inserted + self._encoded[old_end:]
        offset, new_size = self._offsets[start], sum(map(len, inserted))
        tree = self._tree.copy()
        tree.edit(offset, self._offsets[old_end], offset + new_size, (start, 0), (old_end, 0), (new_end, 0))
        return tree

    def statement_at(self, row: int) -> Statement | None:
        """The line's, if it is one clean statement.

        Error recovery depends on the edits that led to a tree, so anything else must be parsed alone.
        """
        root, encoded, offset = self.root, self._encoded[row], self._offsets[row]
        start, end = offset + len(encoded) - len(encoded.lstrip()), offset + len(encoded.rstrip())
        node = root.named_descendant_for_byte_range(start, end)
        if node and node.type in _WHOLE_LINES and node.byte_range == (start, end) and not node.has_error:
            return statement(node)
        return None


def changed_span(old: Sequence[str], new: Sequence[str]) -> tuple[int, int, int]:
    """Where two lists of lines start to differ, and where the difference ends in each."""
    shortest = min(len(old), len(new))
    start = next(compress(count(), map(ne, old, new)), shortest)
    same = next(compress(range(shortest - start), map(ne, reversed(old), reversed(new))), shortest - start)
    return start, len(old) - same, len(new) - same


def _parse_alone(text: str) -> tuple[Node, int]:
    """The tree of a body that holds just this line, and the byte offset of the line in it."""
    return PARSER.parse(_BODY_PREFIX + _encode(text)).root_node, len(_BODY_PREFIX)


def parse_line(text: str) -> Line:
    """Parse one stripped line of a body by itself."""
    root, offset = _parse_alone(text)
    if root.has_error and (raw := _RAW_LABEL.fullmatch(text)):
        return Line((Label(int(raw[1]), raw[2], tuple(raw[3].split(", ")) if raw[3] else ()),))
    if root.has_error:
        return Line((_describe_error(text, root, offset),))
    nodes = [node for node in root.named_children[0].named_children if node.type in _STATEMENTS]
    if not nodes:
        return BLANK
    rest = _encode(text)[nodes[-1].end_byte - offset : -1]
    return Line(tuple(map(statement, nodes)), rest.decode(errors="surrogateescape"))


def _unbalanced(text: str) -> Invalid | None:
    code = _OPAQUE.sub(lambda match: " " * len(match[0]), text)
    for opener, what in (('"', "string"), ("/*", "comment")):
        if (column := code.find(opener)) >= 0:
            return Invalid(f"unterminated {what}", column, len(text))
    open_at = []
    for column, char in enumerate(code):
        if char == "(":
            open_at.append(column)
        elif char == ")" and not open_at:
            return Invalid("unmatched ')'", column, column + 1)
        elif char == ")":
            open_at.pop()
    return Invalid("unclosed '('", open_at[-1], open_at[-1] + 1) if open_at else None


def _describe_error(text: str, root: Node, offset: int) -> Invalid:
    if unbalanced := _unbalanced(text):
        return unbalanced
    node = root
    while not (node.is_error or node.is_missing) and (
        child := next((c for c in node.children if c.has_error), None)
    ):
        node = child
    column = len(_encode(text)[: max(node.start_byte - offset, 0)].decode(errors="surrogateescape"))
    token = _TOKEN.search(text, column)
    if node.is_missing or not token:
        expected = node.type.replace("_", " ") if node.is_named else f"'{node.type}'"
        message = f"expected {expected}" if node.is_missing else "unexpected end of line"
        return Invalid(message, max(min(column, len(text)) - 1, 0), min(column, len(text)))
    if column == 0 and len(text_of(node).strip()) >= len(text):
        return Invalid("expected an instruction, a block label, 'successors:' or 'liveins:'", 0, len(text))
    return Invalid(f"unexpected '{token[0]}'", *token.span())
