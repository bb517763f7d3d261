"""Which site of an earlier state each site descends from, and where that is in doubt.

No one mark survives every pass: values are renamed, blocks merged, and locations dropped or shared. So each
kind of likeness in `evidence.py` adds its weight to the score of a pair, and the sites are assigned all
together, best first. An earlier site that gets its first heir adds `_SURVIVAL`, since passes keep far more
tests than they copy or remove.

The invariant: every site has at most one parent, and each other choice of parent, or of none, that would cost
the assignment less than `MARGIN` is among the `doubts`. A caller that honours the doubts reports no guess.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from heapq import heapify, heappop, heappush
from typing import NamedTuple

from .evidence import Scene, keys, score
from .sites import Site, stem

MARGIN = 2
_SURVIVAL = 4
# With a lower score, it is likelier that the compiler made the site.
_LEAST_FOR_AN_HEIR, _LEAST_FOR_A_COPY = 3, 5
# A mark that more sites share tells nothing, and would make the search quadratic.
_MOST_ALIKE = 48


def untouched(
    old: Sequence[Site], new: Sequence[Site], marks: Callable[[Site], Hashable]
) -> dict[Site, Site]:
    """Sites that a pass has left alone need no score. Those with equal marks pair in order."""
    olds, news = (defaultdict[Hashable, list[Site]](list) for _ in range(2))
    for sites, alike in ((old, olds), (new, news)):
        for site in sites:
            alike[marks(site)].append(site)
    pairs = (
        zip(sites, olds[key], strict=True)
        for key, sites in news.items()
        if key and len(sites) == len(olds[key])
    )
    return {site: parent for alike in pairs for site, parent in alike}


class Doubt(NamedTuple):
    site: Site
    other: Site
    """A parent that it may have in place of its own, or of none."""


class Pairing:
    def __init__(
        self, old: Sequence[Site], new: Sequence[Site], dormant: Sequence[Site], settled: Mapping[Site, Site]
    ) -> None:
        """`dormant` sites ended in earlier steps. One comes back when its mask becomes a select."""
        self.parents: dict[Site, Site] = {}
        self.heirs: dict[Site, list[Site]] = defaultdict(list)
        self.doubts: list[Doubt] = []
        self._live = set(old)
        for site, parent in settled.items():
            self._adopt(site, parent)
        self.scored = rest = [site for site in new if site not in settled]
        self._scores: dict[Site, dict[Site, int]] = dict(self._score([*old, *dormant], new)) if rest else {}
        self._assign(rest, {site: number for number, site in enumerate([*old, *dormant])})
        self.doubts = [doubt for site in rest for doubt in self._doubts_about(site)]
        self.lost = [site for site in old if not self.heirs[site]]

    def _adopt(self, site: Site, parent: Site) -> None:
        self.parents[site] = parent
        self.heirs[parent].append(site)

    def _score(self, old: Sequence[Site], new: Sequence[Site]) -> Iterator[tuple[Site, dict[Site, int]]]:
        index = defaultdict(list)
        for site in old:
            # A site that is untouched can be a parent only of copies, which keep a name or a location.
            is_kept = bool(self.heirs[site])
            for key in {site.at, site.test_at, ("name", stem(site.name))} if is_kept else keys(site):
                index[key].append(site)
        scene = Scene.of(old, new, self.scored)
        for site in self.scored:
            lists = (index.get(key, ()) for key in keys(site) | site.inputs.steps)
            parents = {parent for alike in lists if len(alike) <= _MOST_ALIKE for parent in alike}
            yield site, {parent: score(parent, site, scene) for parent in parents}

    def _bonus(self, parent: Site, heirs: int) -> int:
        """What another heir adds to the score, for a parent that already has this many."""
        return _SURVIVAL * (heirs == 0 and parent in self._live)

    def _assign(self, new: Sequence[Site], order: dict[Site, int]) -> None:
        """Equal scores pair in the order of the text."""
        queue = [
            (-points - self._bonus(parent, 0), number, order[parent], parent)
            for number, site in enumerate(new)
            for parent, points in self._scores[site].items()
            if points >= _LEAST_FOR_AN_HEIR
        ]
        heapify(queue)
        while queue:
            hoped, number, rank, parent = heappop(queue)
            if (site := new[number]) not in self.parents:
                worth = self._scores[site][parent] + self._bonus(parent, len(self.heirs[parent]))
                if worth < -hoped:
                    heappush(queue, (-worth, number, rank, parent))
                elif worth >= _LEAST_FOR_A_COPY:
                    self._adopt(site, parent)

    def _doubts_about(self, site: Site) -> Iterator[Doubt]:
        scores = self._scores[site]
        if (parent := self.parents.get(site)) is None:
            for other, points in scores.items():
                # A new site would be reported at its location, which LLVM may have taken from `other`.
                is_borrowed = not site.members and other.at == site.at != ()
                is_free = self._bonus(other, len(self.heirs[other]))
                if is_borrowed or points > (_LEAST_FOR_AN_HEIR if is_free else _LEAST_FOR_A_COPY) - MARGIN:
                    yield Doubt(site, other)
            return
        worth = scores[parent] + self._bonus(parent, len(self.heirs[parent]) - 1)
        for other, points in scores.items():
            if other is not parent and points > _LEAST_FOR_AN_HEIR - MARGIN:
                moved = worth - points - self._bonus(other, len(self.heirs[other]))
                theirs = (self._scores[heir] for heir in self.heirs[other] if heir in self._scores)
                swapped = (scores[parent] + own[other] - points - own.get(parent, 0) for own in theirs)
                if min([moved, *swapped]) < MARGIN:
                    yield Doubt(site, other)
