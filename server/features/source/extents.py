"""Where a condition stands in its line. The compiler gives one column, and an editor needs a range.

The column may be that of the comparison, of the statement's keyword, of a call that was inlined or of a
macro's name. The syntax tree widens it to the condition, the call or the expression.
"""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from ...toolchain.choice import Language

if TYPE_CHECKING:
    from tree_sitter import Node

    from ...journeys.syntax.tree import SourceTree

_CALLS = ("call_expression", "macro_invocation")
_ASSIGNMENTS = ("assignment_expression", "compound_assignment_expr", "return_expression", "comma_expression")
# A statement or body in between means that the place is in an arm, and not in the condition.
_BODIES = ("compound_statement", "block", "lambda_expression", "closure_expression", "match_block")


class Extent(NamedTuple):
    """Columns of one line, in characters from 0."""

    start: int
    end: int
    """The column after the condition, where its inlay hint goes."""

    def holds(self, column: int) -> bool:
        return self.start <= column <= self.end


@lru_cache(maxsize=4)
def _tree(text: str, language: Language) -> SourceTree:
    from ...journeys.syntax.tree import SourceTree  # a server for MIR needs no grammar of C

    return SourceTree(text.encode(errors="surrogateescape"), language)


def _bounds(node: Node, is_inlined: bool) -> tuple[Node, Node]:
    """The nodes with which the extent starts and ends."""
    from ...journeys.syntax.tree import ancestors

    # A condition in a macro stands at the macro's name, which looks like that of a call.
    call = node.parent if node.parent and node.parent.type in _CALLS else None
    widest = node
    for outer in ancestors(node):
        if is_inlined and outer.type in _CALLS:
            return outer, outer
        test = outer.child_by_field_name("value" if outer.type == "match_expression" else "condition")
        # The place is in the condition, or is a token of the statement itself, such as `if` or `?`.
        if test and ((node.parent == outer and not node.is_named) or test in ancestors(node)):
            return (test if outer.type == "for_statement" else outer), test
        if test or outer.type in (*_BODIES, *_ASSIGNMENTS) or outer.type.endswith("statement"):
            break
        widest = outer if outer.type.endswith("expression") or outer.type in _CALLS else widest
    return (call, call) if call else (widest, widest)


def extent(text: str, language: Language | None, line: int, column: int, is_inlined: bool) -> Extent | None:
    """The extent of the condition at the compiler's `line` and `column`. None if it cannot be found."""
    if language not in (Language.C, Language.CPP, Language.RUST) or not column:
        return None
    from ...journeys.syntax.tree import descendants

    assert language
    tree = _tree(text, language)
    node, origin = tree.node_at(line, column), tree.offset(line)
    first, last = _bounds(node, is_inlined)
    end_of_line = origin + len(tree.line(line))
    ends = (
        token.end_byte
        for token in descendants(last)
        if not token.children and "comment" not in token.type and origin < token.end_byte <= end_of_line
    )
    if (end := max(ends, default=None)) is None:
        return None
    return Extent(*(len(tree.between(origin, max(at, origin))) for at in (first.start_byte, end)))
