"""Asks the vectoriser to convert a loop's branch, by masking its arms and its last iterations.

for (...) if (a[i] > 0) b[i] = 1;    gets    #pragma clang loop vectorize(enable) vectorize_predicate(enable)
"""

from __future__ import annotations

from collections.abc import Iterator

from ...syntax.tree import ancestors, descendants
from ..candidate import Proposal
from ..obstacles import ObstacleKind, obstacle_kind
from ..rewrite import Layout, Rewrite
from .site import LOOPS, EditSite, copy, holds

_STOPS_THE_VECTORISER = (*LOOPS, "break_statement", "return_statement", "goto_statement", "switch_statement")
_INDEPENDENT = "no iteration of the loop uses memory that another writes, and its arms' loads are always safe"


def propose(site: EditSite) -> Iterator[Proposal]:
    condition = site.condition
    # The pragma also lets the vectoriser reorder a floating-point sum, which changes its result.
    if site.is_rust or site.allowances.has_float_loop or not site.allowances.has_masked_vectors:
        return
    if not condition.form.jumps or obstacle_kind(condition) is ObstacleKind.CONTROL:
        return
    loop = next((node for node in ancestors(site.node) if node.type in LOOPS), None)
    body = loop and loop.child_by_field_name("body")
    if not loop or not body or not holds(body, site.node) or loop.has_error:
        return
    if any(node.type in _STOPS_THE_VECTORISER for node in descendants(body)):
        return
    keyword, indent = loop.children[0], site.indent(loop)
    for mode, assumes in (("enable", ()), ("assume_safety", (_INDEPENDENT,))):
        words = f"clang loop vectorize({mode}) vectorize_predicate(enable)"
        inline = f'_Pragma("{words}") '
        has_own_line = site.line_break(loop).offered != " "
        pragma = Layout(f"#pragma {words}\n{indent}" if has_own_line else inline, inline)
        rewrite = Rewrite(site.path, copy(keyword), (pragma, copy(keyword)), copy(loop))
        yield Proposal(f"`#pragma {words}` on the loop", rewrite=rewrite, assumes=assumes)
