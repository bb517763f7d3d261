"""Tells clang how well a condition can be predicted.

if (a < b)    becomes    if (__builtin_unpredictable(a < b))
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from tree_sitter import Node

from ...model import Form
from ...syntax.tree import descendants
from ..candidate import Proposal
from ..obstacles import ObstacleKind, obstacle_kind
from .site import EditSite, parts

_HINTED = re.compile(r"__builtin_(?:expect|unpredictable)|\b(?:un)?likely\s*\(", re.IGNORECASE)


def propose(site: EditSite) -> Iterator[Proposal]:
    test, condition = site.test, site.condition
    if site.is_rust or not test or not site.construct or site.construct.type == "switch_statement":
        return
    if condition.form.jumps and obstacle_kind(condition) is ObstacleKind.NONE:
        if "__builtin_unpredictable" not in site.text(test):
            rewrite = site.rewrite(test, ["__builtin_unpredictable(", *site.boolean(test), ")"])
            yield Proposal("`__builtin_unpredictable` around the condition", rewrite=rewrite, is_obvious=True)
    if condition.form is not Form.BRANCH:
        yield from _higher_odds(site, test)
        for value, when in () if _HINTED.search(site.text(test)) else ((1, "holds"), (0, "fails")):
            rewrite = site.rewrite(test, ["__builtin_expect(", *site.boolean(test), f", {value})"])
            message = f"`__builtin_expect(..., {value})`, if the condition nearly always {when}"
            yield Proposal(message, rewrite=rewrite, is_obvious=True)


def _higher_odds(site: EditSite, test: Node) -> Iterator[Proposal]:
    """Proposes to raise a hint's odds above 99%, the least at which CodeGenPrepare makes a branch."""
    if (site.condition.clues.odds or 0) <= 0.9:
        return
    for call in descendants(test):
        if call.type == "call_expression" and site.text(call).startswith("__builtin_expect_with_probability"):
            odds = parts(call.child_by_field_name("arguments"))[-1]
            if odds.type == "identifier":
                flag = f"-D{site.text(odds)}=0.991"
                yield Proposal(f"`{flag}`, for odds above 99%", flags=(flag,))
            elif odds.type == "number_literal":
                higher = "0.009" if re.match(r"0?\.0", site.text(odds)) else "0.991"
                yield Proposal("Odds above 99%", rewrite=site.rewrite(odds, [higher]))
