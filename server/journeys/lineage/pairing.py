"""Which site of an earlier state each site descends from, and where that is in doubt.

No one mark survives every pass: values are renamed, blocks merged, and locations dropped or shared. So each
kind of likeness in `EVIDENCE` adds its weight to the score of a pair, and the sites are assigned all
together, best first. An earlier site that gets its first heir adds `_SURVIVAL`, since passes keep far more
tests than they copy or remove.

The invariant: every site has at most one parent, and each other choice of parent, or of none, that would cost
the assignment less than `MARGIN` is among the `doubts`. A caller that honours the doubts reports no guess.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from heapq import heapify, heappop, heappush
from typing import NamedTuple

from ..model import Form
from .sites import Site, block_stem, stem

MARGIN = 2
_SURVIVAL = 2
_FLOOR = 3
"""What it is worth to say that the compiler made the site. A parent must beat that by the margin."""
_TRADED = -12
"""Where a pass has put one known test in another's place, and that other lives on elsewhere."""
# A mark that more sites share tells nothing, and would make the search quadratic.
_MOST_ALIKE = 48
_TRIP_COUNT = re.compile(r"[su]m(?:in|ax)\d*(?:\.|$)")


class Evidence(NamedTuple):
    name: str
    weight: int
    holds: Callable[[Site, Site], object]
    """Takes the earlier site, then the later."""


def _named(block: str, new: Site) -> bool:
    """A numbered block has another number in the next dump of IR, but keeps it in machine code."""
    return bool(block) and (bool(new.members) or not block.isdecimal())


def _in_same_block(old: Site, new: Site) -> bool:
    return block_stem(old.block) == block_stem(new.block) and _named(old.block, new)


def stays_in_place(old: Site, new: Site) -> bool:
    """Such an instruction is the same one, even if it now reads another's equal test."""
    is_same_user = _in_same_block(old, new) or (
        bool(stem(old.result)) and stem(old.result) == stem(new.result)
    )
    return old.form is new.form and old.at == new.at != () and is_same_user and not new.members


def _test_location(old: Site, new: Site) -> bool:
    return bool(old.test_at) and (old.test_at in (new.test_at, new.at) or old.test_at in new.inputs.steps)


def _constant(old: Site, new: Site) -> bool:
    """A back end moves a bound by one to suit its instructions. Nearly every test has a 0 or a 1."""
    return any(k > 1 and not new.inputs.constants.isdisjoint((k - 1, k, k + 1)) for k in old.inputs.constants)


def _in_other_calls(old: Site, new: Site) -> bool:
    """Code moves between a callee and its caller, but seldom from one inlined call to another."""
    return any(a != b for a, b in zip(old.at[:0:-1], new.at[:0:-1], strict=False))


def _is_another_test(old: Site, new: Site) -> bool:
    return () != stem(old.name) != stem(new.name) != () and _disjoint_inputs(old, new)


def _disjoint_inputs(old: Site, new: Site) -> bool:
    a, b = old.inputs, new.inputs
    return bool(a.roots and b.roots) and a.roots.isdisjoint(b.roots | b.steps) and b.roots.isdisjoint(a.steps)


EVIDENCE = [
    Evidence("the test's name", 5, lambda old, new: stem(old.name) and stem(old.name) == stem(new.name)),
    Evidence("the whole name", 2, lambda old, new: stem(old.name) and old.name == new.name),
    Evidence("the test's location", 3, _test_location),
    Evidence("a shared input", 5, lambda old, new: old.inputs.roots & new.inputs.roots),
    Evidence("another test", -3, _is_another_test),
    Evidence("no shared input", -2, _disjoint_inputs),
    Evidence("a shared step", 1, lambda old, new: old.inputs.steps & new.inputs.steps),
    Evidence("the bound", 1, lambda old, new: old.bound and old.bound == new.bound),
    Evidence("a constant", 2, _constant),
    Evidence("the user's location", 3, lambda old, new: old.at and old.at == new.at),
    # A select that is hoisted gets the location of the branch above it, but a branch keeps its own.
    Evidence(
        "a branch's location",
        3,
        lambda old, new: old.form is new.form is Form.BRANCH and old.at == new.at != (),
    ),
    Evidence(
        "a branch elsewhere", -3, lambda old, new: new.form is Form.BRANCH and () != old.at != new.at != ()
    ),
    Evidence("the intrinsic", 8, lambda old, new: old.opcode == new.opcode and old.test.startswith("call")),
    Evidence("the same instruction", 5, stays_in_place),
    Evidence(
        "the result's name", 2, lambda old, new: stem(old.result) and stem(old.result) == stem(new.result)
    ),
    Evidence("the block", 2, _in_same_block),
    Evidence(
        "the targets",
        2,
        lambda old, new: old.targets == new.targets and old.targets and _named(old.targets[0], new),
    ),
    Evidence("the form", 1, lambda old, new: old.form is new.form),
    Evidence("another call", -3, _in_other_calls),
    Evidence("the line", 1, lambda old, new: old.at and new.at and old.at[-1][:2] == new.at[-1][:2]),
    # A back end computes with flags for many reasons, such as the carry of a wide addition.
    Evidence(
        "a carry",
        -4,
        lambda old, new: (
            new.members and new.form is Form.ARITHMETIC and not old.inputs.roots & new.inputs.roots
        ),
    ),
    # The trip count that a loop pass computes gets the location of the loop's test, and is no copy of it.
    Evidence("a trip count", -9, lambda old, new: old.form is Form.BRANCH and _TRIP_COUNT.match(new.name)),
]


def _keys(site: Site) -> set[Hashable]:
    """Sites that share none of these get no score. Nameless code is known only by what it does."""
    named = ("name", stem(site.name)), ("result", stem(site.result)), ("block", block_stem(site.block))
    marks = {site.at, site.test_at, *site.inputs.roots, *(key for key in named if key[1])}
    return marks - {()} | ({site.form, ("bound", site.bound)} if not (site.at or stem(site.name)) else set())


def untouched(
    old: Sequence[Site], new: Sequence[Site], marks: Callable[[Site], Hashable]
) -> dict[Site, Site]:
    """Sites that a pass has left alone need no score: as many have these marks as before, and they pair in
    order.
    """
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
        self._live, self._names = set(old), {stem(site.name) for site in new} - {()}
        for site, parent in settled.items():
            self._adopt(site, parent)
        self.scored = rest = [site for site in new if site not in settled]
        self._scores: dict[Site, dict[Site, int]] = dict(self._score([*old, *dormant], rest)) if rest else {}
        self._assign(rest, {site: number for number, site in enumerate([*old, *dormant])})
        self.doubts = [doubt for site in rest for doubt in self._doubts_about(site)]
        self.lost = [site for site in old if not self.heirs[site]]

    def _adopt(self, site: Site, parent: Site) -> None:
        self.parents[site] = parent
        self.heirs[parent].append(site)

    def _score(self, old: Sequence[Site], new: Iterable[Site]) -> Iterator[tuple[Site, dict[Site, int]]]:
        index = defaultdict(list)
        for site in old:
            # One that lives on untouched can only have been copied, and a copy keeps some name or location.
            is_kept = bool(self.heirs[site])
            for key in {site.at, site.test_at, ("name", stem(site.name))} if is_kept else _keys(site):
                index[key].append(site)
        known = {stem(site.name) for site in old} - {()}
        for site in new:
            lists = (
                alike
                for key in _keys(site) | site.inputs.steps
                if len(alike := index.get(key, ())) <= _MOST_ALIKE
            )
            parents = {parent for alike in lists for parent in alike}
            scores = {p: sum(rule.weight for rule in EVIDENCE if rule.holds(p, site)) for p in parents}
            if (name := stem(site.name)) in known:
                for parent in parents:
                    scores[parent] += _TRADED * (name != stem(parent.name) in self._names)
            yield site, scores

    def _bonus(self, parent: Site, heirs: int) -> int:
        """For a further heir of a site that has this many."""
        return _SURVIVAL * (heirs == 0 and parent in self._live)

    def _assign(self, new: Sequence[Site], order: dict[Site, int]) -> None:
        """Equal scores pair in the order of the text."""
        queue = [
            (-score - self._bonus(parent, 0), number, order[parent], parent)
            for number, site in enumerate(new)
            for parent, score in self._scores[site].items()
            if score + _SURVIVAL >= _FLOOR + MARGIN
        ]
        heapify(queue)
        while queue:
            hoped, number, rank, parent = heappop(queue)
            if (site := new[number]) not in self.parents:
                worth = self._scores[site][parent] + self._bonus(parent, len(self.heirs[parent]))
                if worth < -hoped:
                    heappush(queue, (-worth, number, rank, parent))
                elif worth >= _FLOOR + MARGIN:
                    self._adopt(site, parent)

    def _doubts_about(self, site: Site) -> Iterator[Doubt]:
        scores = self._scores[site]
        if (parent := self.parents.get(site)) is None:
            worths = (
                (other, score + self._bonus(other, len(self.heirs[other]))) for other, score in scores.items()
            )
            yield from (Doubt(site, other) for other, worth in worths if worth > _FLOOR)
            return
        worth = scores[parent] + self._bonus(parent, len(self.heirs[parent]) - 1)
        for other, score in scores.items():
            if other is not parent:
                moved = worth - score - self._bonus(other, len(self.heirs[other]))
                theirs = (self._scores[heir] for heir in self.heirs[other] if heir in self._scores)
                swapped = (scores[parent] + own[other] - score - own.get(parent, 0) for own in theirs)
                if min([moved, *swapped]) < MARGIN:
                    yield Doubt(site, other)
