"""Whose test a site is, and the form that this gives each condition."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from ..model import Form
from .sites import Site
from .trail import Trail

ORDER = list(Form)


class Claim(NamedTuple):
    """A condition's share in a site. A site has several where a pass has merged tests."""

    trail: Trail
    test: object
    """Equal for conditions that are the same test. The others are chained to the one that carries the site.
    """


Claims = dict[Site, list[Claim]]


class Holding(NamedTuple):
    site: Site
    is_chained: bool

    @property
    def form(self) -> Form:
        return Form.CHAINED if self.is_chained else self.site.form

    @property
    def rank(self) -> tuple[bool, int, int]:
        """A condition with several sites has the form of the lowest. Whatever steers a jump comes first."""
        return not self.site.form.jumps, ORDER.index(self.form), ORDER.index(self.site.form)


def holdings_of(claims: Claims) -> dict[Trail, list[Holding]]:
    """Where one instruction acts on several tests, one gets its form and the others are `chained`.

    The choice goes by source locations and not by history, so that both tiers make the same.
    """
    groups: dict[Hashable, list[tuple[Site, Claim]]] = defaultdict(list)
    for site, own in claims.items():
        groups[site.group] += ((site, claim) for claim in own)

    def precedence(pair: tuple[Site, Claim]) -> tuple[object, ...]:
        site, (trail, _) = pair
        is_elsewhere = site.at[:1] != (trail.clues.anchor,)
        return not trail.is_written, is_elsewhere, not trail.where, trail.where[::-1]

    found: dict[Trail, dict[Hashable, Holding]] = defaultdict(dict)
    for pairs in groups.values():
        _, carrier = min(pairs, key=precedence) if len(pairs) > 1 else pairs[0]
        for site, (trail, test) in pairs:
            is_chained = (
                test is not carrier.test and trail is not carrier.trail and site.form is not Form.ARITHMETIC
            )
            found[trail][site] = Holding(site, is_chained)
    return {
        trail: sorted(own.values(), key=lambda holding: holding.rank) if len(own) > 1 else list(own.values())
        for trail, own in found.items()
    }
