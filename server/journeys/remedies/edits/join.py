"""Evaluates every test of a chain, so that they share one jump.

    if (a < b && c)    becomes    if (__builtin_unpredictable((a < b) & !!c))

The hint, or in Rust `black_box`, keeps SelectionDAG from splitting the tests again.
"""

from __future__ import annotations

from collections.abc import Iterator

from tree_sitter import Node

from ...syntax.tree import ancestors, descendants
from ..candidate import Goal, Proposal
from ..rewrite import Copied
from .site import Code, EditSite, bare, copy, holds, is_statement, operator, parts

_BITWISE = {"&&": "&", "||": "|"}


def propose(site: EditSite) -> Iterator[Proposal]:
    if not site.condition.is_written or not site.condition.form.jumps or not (chain := _chain(site)):
        return
    # `&` and `|` evaluate both sides, which is wrong for a call that `&&` or `||` may skip.
    if any(node.type in ("call_expression", "let_condition") for node in descendants(parts(chain)[-1])):
        return
    code = _joined(site, chain)
    if site.is_rust:
        code = ["core::hint::black_box(", *code, ")"] if site.allowances.rust_version >= (1, 66) else code
    else:
        code = ["__builtin_unpredictable(" if chain == site.test else "!!(", *code, ")"]
    used = sorted({operator(node) for node in descendants(chain)} & _BITWISE.keys())
    message = " and ".join(f"`{_BITWISE[word]}` in place of `{word}`" for word in used)
    yield Proposal(message, rewrite=site.rewrite(chain, code), goal=Goal.JOIN)


def _chain(site: EditSite) -> Node | None:
    """The outermost `&&` or `||` that the condition is an operand of."""
    found = None
    for node in ancestors(site.node):
        if is_statement(node) or (site.test and not holds(site.test, node)):
            break
        if operator(node) in _BITWISE:
            found = node
        elif found and node.type != "parenthesized_expression":
            break
    return None if found is None or found.has_error else found


def _joined(site: EditSite, node: Node) -> Code:
    """The chain with `&` and `|` for `&&` and `||`. Line breaks and comments between the operands stay."""
    left, right = parts(node)
    sign = node.child_by_field_name("operator") or node

    def side(operand: Node) -> Code:
        inner = bare(operand)
        if operator(inner) in _BITWISE:
            code = _joined(site, inner)
            return code if operator(inner) == operator(node) and inner == operand else ["(", *code, ")"]
        code = site.boolean(inner)
        return ["(", *code, ")"] if code == [copy(inner)] and inner.type != "identifier" else code

    before, after = Copied(left.end_byte, sign.start_byte), Copied(sign.end_byte, right.start_byte)
    return [*side(left), before, _BITWISE[operator(node)], after, *side(right)]
