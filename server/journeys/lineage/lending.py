"""Conditions that hand their test to another.

Rust's `v.get(i).unwrap_or(7)` holds two: one makes `Some` or `None`, and the other tests that. The optimiser
lets the second read the first one's test, and then removes the first, which all the same steers the code.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator

from ..dumps.state import Site, State
from ..model import Form
from .matching import Matching, stem


def _test(site: Site) -> Hashable:
    return site.test_at and (site.test_at, stem(site.name))


def _uses(state: State, site: Site) -> int:
    value = state.line_at(site.offset).split(maxsplit=1)[0]
    return len(re.findall(rf"{re.escape(value)}(?![\w.])", state.text))


def loans(
    old: State, new: State, matching: Matching, inlined: Collection[Site]
) -> Iterator[tuple[Site, Site]]:
    """Each is an old site, and the new one that reads its test in place of its result."""
    changed = defaultdict(list)
    for site, parent in matching.parents.items():
        if site.form is not Form.ARITHMETIC and site.test_at and site.test_at != parent.test_at:
            changed[_test(site)].append(site)
    if not changed:
        return
    heirs = {parent: site for site, parent in matching.parents.items()}
    for lender in (site for site in old.sites if site.form is not Form.BRANCH):
        for site in changed.get(_test(lender), ()):
            heir = heirs.get(lender)
            is_passed_on = lender.form is Form.ARITHMETIC or matching.parents[site] in inlined
            # Where equal tests are merely shared, a select's result keeps its users.
            if is_passed_on or not heir or _uses(new, heir) < _uses(old, lender):
                yield lender, site
