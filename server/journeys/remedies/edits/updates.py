"""Reads the statements that assign to one place."""

from __future__ import annotations

from typing import NamedTuple

from tree_sitter import Node

from ...syntax.tree import descendants
from .site import operator, parts


class Update(NamedTuple):
    target: Node
    operator: str
    """`+` for `+=` and `++`, and empty for `=`."""
    value: Node | None
    """None for the 1 of `++` and `--`."""
    step: Node | None = None
    """The `n++` of `out[n++] = x`."""


def expression_of(statement: Node) -> Node:
    return parts(statement)[0] if statement.type == "expression_statement" and parts(statement) else statement


def update_of(statement: Node) -> Update | None:
    node = expression_of(statement)
    if node.type == "update_expression":
        return Update(parts(node)[0], operator(node)[0], None)
    if node.type not in ("assignment_expression", "compound_assignment_expr"):
        return None
    target, value = parts(node)
    steps = [inner for inner in descendants(target) if inner.type == "update_expression"]
    if len(steps) > 1 or any(step.children[0].type != "identifier" for step in steps):
        return None
    return Update(target, operator(node)[:-1], value, next(iter(steps), None))
