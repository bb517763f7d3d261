"""Hides a mask from the optimiser, which would see that it is all ones or none, and make a condition.

    mask = -bit;         becomes    mask = -bit; __asm__("" : "+r"(mask));
    r = x & -bit;        becomes    r = x & __extension__({ __auto_type mask = -bit; __asm__(...); mask; });

The compiler's location is where the mask is made or where it is used, so both are looked for.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from tree_sitter import Node

from ...model import Form
from ...syntax.tree import ancestors, descendants
from ..candidate import Goal, Proposal
from .site import BLOCKS, EditSite, bare, copy, holds, is_statement, opaque, operator, parts

_MOST_PLACES = 4
_NO_MASKS = ("_literal", "subscript_expression", "pointer_expression", "field_expression", "index_expression")
_MASKING = ("&", "&=", "*")


def propose(site: EditSite) -> Iterator[Proposal]:
    condition = site.condition
    if condition.is_written or condition.form in (Form.ARITHMETIC, Form.GONE) or not site.statement:
        return
    if site.is_rust and site.allowances.rust_version < (1, 66):
        return
    for value in islice(dict.fromkeys(_masks(site, site.statement)), _MOST_PLACES):
        yield _hidden(site, value)


def _masks(site: EditSite, statement: Node) -> Iterator[Node]:
    """The expressions that may be the mask, the likeliest first."""
    around = [node for node in ancestors(site.node) if holds(statement, node)]
    # The compiler's location may be on an operator that consumes the masked value, so look inside that
    # operator's operands too.
    within = descendants(site.node.parent) if site.node.parent and not site.node.is_named else ()
    maskings = [node for node in (*around, *within) if operator(node) in _MASKING and len(parts(node)) == 2]
    for masking in list(dict.fromkeys(maskings))[:2]:
        # The operand that contains the location is the mask. If the location is the operator itself, either
        # operand may be.
        sides = [side for side in parts(masking) if holds(side, site.node)] or parts(masking)
        for side in map(bare, sides):
            if side.type == "identifier" and (made := _last_value(site, statement, site.text(side))):
                yield made
            elif side.type == "identifier" and site.text(side).isupper():
                continue
            elif not side.type.endswith(_NO_MASKS) and not _is_assigned(side):
                yield side
    yield from (value for _, value in _definitions(statement) if holds(value, site.node))
    if statement.type == "return_statement":
        yield from parts(statement)
    elif not is_statement(statement):
        yield statement


def _is_assigned(node: Node) -> bool:
    parent = node.parent
    return bool(parent and "assignment" in parent.type and parent.child_by_field_name("left") == node)


def _definitions(statement: Node) -> Iterator[tuple[Node, Node]]:
    """Each variable that a statement sets, and its value."""
    fields = {
        "assignment_expression": ("left", "right"),
        "init_declarator": ("declarator", "value"),
        "let_declaration": ("pattern", "value"),
    }
    for node in descendants(statement):
        if node.type in fields and operator(node) in ("", "="):
            name, value = map(node.child_by_field_name, fields[node.type])
            if name and value:
                yield name, value


def _last_value(site: EditSite, statement: Node, name: str) -> Node | None:
    """The expression that the nearest earlier statement assigns to the variable."""
    for scope in ancestors(statement):
        earlier = scope.prev_named_sibling if scope.parent and scope.parent.type in BLOCKS else None
        while earlier:
            if found := [value for target, value in _definitions(earlier) if site.text(target) == name]:
                return found[-1]
            earlier = earlier.prev_named_sibling
    return None


def _hidden(site: EditSite, value: Node) -> Proposal:
    shown = " ".join(site.text(value).split())
    if site.is_rust:
        rewrite = site.rewrite(value, ["core::hint::black_box(", copy(value), ")"])
        return Proposal(f"`black_box` around `{shown}`", rewrite=rewrite, goal=Goal.ARITHMETIC)
    if found := _own_statement(site, value):
        statement, name = found
        shown = site.text(name)
        rewrite = site.rewrite(statement, [copy(statement), site.line_break(statement), *opaque(copy(name))])
    else:
        mask = site.names()("mask")
        hidden = site.expression([site.declare(mask, [copy(value)]), opaque(mask)], [mask])
        rewrite = site.rewrite(value, hidden)
    return Proposal(f"An empty `asm` on `{shown}`", rewrite=rewrite, goal=Goal.ARITHMETIC)


def _own_statement(site: EditSite, value: Node) -> tuple[Node, Node] | None:
    """The statement that does nothing but assign this value to a variable, and that variable.

    None unless it stands in a block, where another statement can be put after it.
    """
    statement = value.parent.parent if value.parent else None
    if not statement or not statement.parent or statement.parent.type not in BLOCKS:
        return None
    definitions = list(_definitions(statement))
    if len(definitions) != 1 or any(part.type == "type_qualifier" for part in parts(statement)):
        return None
    name, given = definitions[0]
    return (statement, name) if given == value and name.type == "identifier" else None
