"""Hands the claims on the sites of one state to those of the next, and notes who may have been confused."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable

from ..model import Form
from .claims import ORDER, Claim, Claims
from .fates import Fates, Host, Relation, hands_over
from .pairing import Pairing
from .sites import Site, State
from .trail import Trail


class Handover:
    def __init__(
        self,
        new: State,
        known: Claims,
        dormant: Claims,
        pairing: Pairing,
        fates: Fates,
        make: Callable[[Site], tuple[Trail, bool]],
    ) -> None:
        """`make` gives the condition for a site that descends from none, and whether that is new."""
        self._new, self._known, self._pairing = new, dormant | known, pairing
        self.dormant = dormant
        self.rivals: dict[Trail, set[Trail]] = defaultdict(set)
        self.claims: Claims = {}
        self.made: set[Trail] = set()
        self.ended: dict[Trail, Form] = {}
        for site in new.sites:
            if parent := pairing.parents.get(site):
                self.claims[site] = list(self._known[parent])
                if not (new.is_located or new.is_machine):
                    site.at, site.test_at = parent.at, parent.test_at
            # A back end computes with flags for many reasons, such as a wide addition.
            elif not (new.is_machine and site.form is Form.ARITHMETIC):
                trail, is_new = make(site)
                self.claims[site] = [Claim(trail, trail)]
                self.made |= {trail} if is_new else set()
        self._hosted: set[Site] = set()
        self._find_hosts(fates, known)
        self._note_doubts()

    def _trails(self, site: Site) -> list[Trail]:
        return [claim.trail for claim in self._known[site]]

    def _is_written(self, *sites: Site) -> bool:
        return any(trail.is_written for site in sites for trail in self._trails(site))

    def _note_doubts(self) -> None:
        pairing, rivals = self._pairing, self.rivals
        doubted = {doubt.site for doubt in pairing.doubts}

        def has_another(parent: Site, site: Site) -> bool:
            """Whether the parent's form would be the same without this heir."""
            rank = ORDER.index(site.form)
            return site.form is Form.ARITHMETIC or any(
                heir not in doubted and ORDER.index(heir.form) <= rank for heir in pairing.heirs[parent]
            )

        def is_one_condition(site: Site, parent: Site, other: Site) -> bool:
            """Whether both parents are one condition: a widened compare and its user, or one mask."""
            is_mask = bool(other.inputs.roots & parent.inputs.roots) and not self._is_written(parent, other)
            is_pair = parent.group == other.group and parent.form is Form.BRANCH
            is_here = {t.where for t in self._trails(parent)} == {t.where for t in self._trails(other)}
            return (
                is_mask
                or is_pair
                or (is_here and not self._is_written(other))
                or hands_over(parent, other, site)
                or hands_over(other, parent, site)
            )

        for site, other in pairing.doubts:
            if parent := pairing.parents.get(site):
                is_harmless = has_another(parent, site) and has_another(other, site)
                is_harmless = is_harmless or is_one_condition(site, parent, other)
            else:
                # In IR, an heir of the same form may still end otherwise than this site does.
                is_harmless = other in self._hosted or (self._new.is_machine and has_another(other, site))
            for claim in () if is_harmless else self.claims.get(site, ()):
                for trail in self._trails(other):
                    rivals[trail].add(claim.trail)
                    rivals[claim.trail].add(trail)

    def _find_hosts(self, fates: Fates, known: Claims) -> None:
        is_machine = self._new.is_machine
        alive = {claim.trail for claims in self.claims.values() for claim in claims}
        ended: list[Site] = []
        for site in self._pairing.lost:
            if is_machine or not alive.issuperset(self._trails(site)):
                if (host := fates.host_of(site)) and host.site in self.claims:
                    self._join(site, host)
                    self._hosted.add(site)
                else:
                    ended.append(site)
        for site in known if is_machine else ():
            for host in fates.fed_by(site) if self._pairing.heirs[site] else ():
                self._join(site, host)
        alive = {claim.trail for claims in self.claims.values() for claim in claims}
        for site in ended:
            if trails := [trail for trail in self._trails(site) if trail not in alive]:
                form = fates.form_of(site)
                for trail in trails:
                    self.ended[trail] = min(form, self.ended.get(trail, form), key=ORDER.index)
        if not is_machine:
            for site, claims in self.dormant.items():
                computed = [
                    trail for trail, _ in claims if trail.form is Form.ARITHMETIC and trail not in alive
                ]
                if any(trail.is_written for trail in computed) and fates.has_left_nothing(site):
                    self.ended |= dict.fromkeys(computed, Form.GONE)
            waiting = {site: known[site] for site in ended if fates.may_return(site)}
            self.dormant = {
                site: asleep
                for site, claims in (self.dormant | waiting).items()
                if (asleep := [claim for claim in claims if claim.trail not in alive])
            }

    def _join(self, site: Site, host: Host) -> None:
        claims, guests = self.claims[host.site], self._known[site]
        # A comparison that was only widened on its way belongs to the condition that acts on it.
        if host.relation is Relation.HANDED_OVER:
            written = [claim for claim in (*claims, *guests) if claim.trail.is_written]
            claims[:], guests = (
                [c for c in claims if c in written or not written],
                [c for c in guests if c in written],
            )
        elif host.relation is Relation.SAME_TEST:
            guests = [g._replace(test=claims[0].test) if g.test is guests[0].test else g for g in guests]
        if not host.is_sure and (written := [guest for guest in guests if guest.trail.is_written]):
            lost = Trail((), "", False, Form.UNKNOWN, Form.UNKNOWN)
            for trail, _ in (*claims, *written):
                self.rivals[trail].add(lost)
        present = {claim.trail for claim in claims}
        claims += (guest for guest in guests if guest.trail not in present)
