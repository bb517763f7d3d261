"""Edits of the syntax tree that may change a condition's form, one module for each.

A module only proposes. The tree knows no types and no macros, so a proposal may fail to compile, change
nothing, or change the program; `experiments` and `meaning` find that out before anything is offered.
"""

from __future__ import annotations

from collections.abc import Iterator

from ..candidate import Proposal
from . import bit_test, cold_arm, hint, join, load, mask_barrier, pragma, redirect, store, table
from .site import EditSite

# The smallest change comes first. Remedies are offered in this order.
_MODULES = (hint, mask_barrier, cold_arm, bit_test, load, store, redirect, join, table, pragma)


def edit_candidates(site: EditSite) -> Iterator[Proposal]:
    for module in _MODULES:
        for proposal in module.propose(site):
            if not proposal.rewrite or site.can_hold(proposal.rewrite):
                yield proposal
