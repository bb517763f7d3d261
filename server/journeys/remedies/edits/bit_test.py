"""Computes a comparison that is used as a value, on a target whose only way to read a flag is a jump.

x != 0    becomes    the top bit of `x | -x`, behind an empty `asm`
a < b     becomes    the borrow of `a - b`, likewise
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...syntax.tree import ancestors
from ..candidate import Goal, Proposal
from .site import EditSite, copy, opaque, operator, parts

_COMPARISON = re.compile(r"icmp (?:\w+ )*?(eq|ne|[us][lg][te]) i(16|32|64)")
# Expressions whose top bit is set if the operands differ, or if the first is less.
_TOP_BIT = {
    "e": "({a} ^ {b}) | (0 - ({a} ^ {b}))",
    "n": "({a} ^ {b}) | (0 - ({a} ^ {b}))",
    "u": "{a} ^ (({a} ^ {b}) | (({a} - {b}) ^ {b}))",
    "s": "({a} - {b}) ^ (({a} ^ {b}) & (({a} - {b}) ^ {a}))",
}


def propose(site: EditSite) -> Iterator[Proposal]:
    condition, found = site.condition, _COMPARISON.fullmatch(site.condition.clues.test)
    if site.is_rust or condition.is_written or not condition.form.jumps or not found:
        return
    node = next((node for node in ancestors(site.node) if node.is_named), site.node)
    if (relation := operator(node)) not in ("==", "!=", "<", ">", "<=", ">="):
        return
    names, kind, width = site.names(), f"__UINT{found[2]}_TYPE__", int(found[2])
    left, right, bit = names("left"), names("right"), names("bit")
    a, b = (right, left) if relation in (">", "<=") else (left, right)
    statements = [
        [f"{kind} {name} = ({kind})", *site.operand(side, [copy(side)]), ";"]
        for name, side in zip((left, right), parts(node), strict=True)
    ]
    statements += [[f"{kind} {bit} = {_TOP_BIT[found[1][0]].format(a=a, b=b)};"], opaque(bit)]
    statements += [[f"{bit} >>= {width - 1};"], opaque(bit)]
    result = f"(int){bit}" + " ^ 1" * (relation in ("==", "<=", ">="))
    rewrite = site.rewrite(node, site.expression(statements, [result]))
    yield Proposal(
        "The test by subtract and shift, behind an empty `asm`", rewrite=rewrite, goal=Goal.ARITHMETIC
    )
