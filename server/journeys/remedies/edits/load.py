"""Chooses between two values that are both at hand, by moving their loads above the test.

c ? p[i] : 0                 becomes    __extension__({ __auto_type p_value = p[i]; ... c ? p_value : 0; })
if c { a } else { b }        becomes    core::hint::select_unpredictable(c, a, b)
if (c) return a; return b;   is taken as `return c ? a : b;`
"""

from __future__ import annotations

from collections.abc import Iterator

from tree_sitter import Node

from ..candidate import Proposal
from .choice import Chooser, Style, has_reads, styles
from .site import BLOCKS, EditSite, is_statement, parts, statements_of


def propose(site: EditSite) -> Iterator[Proposal]:
    construct, test = site.construct, site.test
    if not construct or not test or not (found := _values(construct)):
        return
    then, otherwise, last = found
    moves_loads = not site.is_rust and (has_reads(then) or has_reads(otherwise))
    for style in styles(site):
        if style is Style.HINT and not moves_loads:
            continue
        chooser = Chooser(site, test, style, is_tested_once=True)
        chosen = chooser.choose(chooser.value(then), chooser.value(otherwise))
        if construct.type == "if_statement":
            code = site.block(construct, [*chooser.statements, ["return ", *chosen, ";"]])
        else:
            code = site.expression(chooser.statements, chosen)
        if construct.parent and construct.parent.type == "else_clause" and site.is_rust:
            code = ["{ ", *code, " }"]
        message = f"Load before the test, and choose with {style.value}" if moves_loads else ""
        rewrite = site.rewrite(construct, code, last)
        yield Proposal(message or f"Choose with {style.value}", rewrite=rewrite, goal=style.goal)


def _values(construct: Node) -> tuple[Node, Node, Node] | None:
    """The two values, and the last node that the choice takes up."""
    then, otherwise = map(construct.child_by_field_name, ("consequence", "alternative"))
    if construct.type == "conditional_expression":
        return (then, otherwise, construct) if then and otherwise else None
    arms, last = [statements_of(then), statements_of(otherwise)], construct
    if construct.type == "if_statement" and not otherwise and construct.parent:
        later = [node for node in parts(construct.parent) if node.start_byte > construct.start_byte]
        if later and construct.parent.type in BLOCKS:
            arms[1], last = later[:1], later[0]
    if len(arms[0]) != 1 or len(arms[1]) != 1:
        return None
    (first,), (second,) = arms
    if construct.type == "if_expression":
        is_value = not any(is_statement(arm) or "assignment" in arm.type for arm in (first, second))
        return (first, second, last) if is_value else None
    if first.type == second.type == "return_statement" and parts(first) and parts(second):
        return parts(first)[0], parts(second)[0], last
    return None
