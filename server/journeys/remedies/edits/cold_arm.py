"""Keeps a branch, by putting something into one arm that cannot be run ahead of the test.

if (c) x = y;       becomes    if (c) { __asm__ volatile(""); x = y; }
if c { x = y; }     becomes    if c { core::hint::cold_path(); x = y; }
"""

from __future__ import annotations

from collections.abc import Iterator

from tree_sitter import Node

from ...model import Form
from ..candidate import Proposal
from ..rewrite import Rewrite
from .site import BLOCKS, EditSite, copy, parts

_BARRIER = '__asm__ volatile("");'
_RUST_MARKS = (
    ((1, 95), "core::hint::cold_path();", "`cold_path()` in the first arm, if it seldom runs"),
    ((1, 66), "core::hint::black_box(());", "`black_box(())` in the first arm"),
)


def propose(site: EditSite) -> Iterator[Proposal]:
    if site.condition.form is Form.BRANCH or not site.construct or not (arm := _first_arm(site.construct)):
        return
    if not site.is_rust:
        yield Proposal("An empty `asm` in one arm", rewrite=_starting_with(site, arm, _BARRIER))
        return
    for version, mark, message in _RUST_MARKS:
        if site.allowances.rust_version >= version:
            yield Proposal(message, rewrite=_starting_with(site, arm, mark), is_obvious="cold" in mark)


def _first_arm(construct: Node) -> Node | None:
    if construct.type == "match_expression":
        arms = parts(construct.child_by_field_name("body"))
        return arms[0].child_by_field_name("value") if arms else None
    return construct.child_by_field_name("consequence")


def _starting_with(site: EditSite, arm: Node, statement: str) -> Rewrite:
    if arm.type in BLOCKS:
        brace, first = arm.children[0], arm.children[1]
        return site.rewrite(brace, ["{", site.line_break(first), statement])
    if site.is_rust or arm.type.endswith("_statement"):
        return site.rewrite(arm, [f"{{ {statement} ", copy(arm), " }"])
    # A comma keeps the operand's type, and in C++ keeps it an lvalue.
    return site.rewrite(arm, [f"(__extension__({{ {statement} }}), ", copy(arm), ")"])
