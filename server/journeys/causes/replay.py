"""Asks the user's `opt` why SimplifyCFG keeps branches. Nothing here knows LLVM's costs or analyses.

SimplifyCFG repeats until nothing changes, so its output is the very IR on which it last declined. It is run
on that IR again, first as it is, to see that it still declines, and then with one thing changed:

- If the branch goes when the limits are lifted, cost keeps it, and the least limit is searched for.
- If it goes when every suspect is taken out too, but stays with just one of them left in, that one keeps it.

Each run holds all the branches that are still in doubt, so their number hardly depends on the branches'.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import NamedTuple

from ....ir.llvm.blocks import IRDefinition
from ....ir.llvm.hammocks import Hindrance, hammock_at, hindrances
from ....ir.llvm.module import Module
from ....ir.llvm.probes import Probe, probed, surroundings, surviving_probes, with_jump_table
from ...toolchain.control import Control
from ...toolchain.opt import Opt
from ..model import Margin
from .limits import NO_LIMIT, UNLIMITED, least_values, limits_in

_MOST_SUSPECTS = 12
_MOST_FAILURES = 12


class BranchPlace(NamedTuple):
    function: str
    label: str
    """The block that it ends."""


@dataclass
class Refusal:
    """What is confirmed about a branch that SimplifyCFG keeps. It may be nothing."""

    is_too_costly: bool = False
    margin: Margin | None = None
    """None where it takes more than one limit to be raised."""
    last_margin: Margin | None = None
    """That of SimplifyCFG's last run, where the whole compile's was not found."""
    hindrances: list[Hindrance] = field(default_factory=list)
    """Each keeps it at any limit. The most telling first."""
    is_of_an_earlier_run: bool = False
    """A higher limit removes it in the whole compile, though not in the last run."""
    is_sole: bool = False
    """Whether it goes without the first of them, at the present limits."""


class Replay:
    def __init__(
        self, opt: Opt, module: Module, passes: str, options: Sequence[str], control: Control
    ) -> None:
        """`passes` is SimplifyCFG with its parameters, and `options` are the build's."""
        self._opt, self._module, self._passes, self._control = opt, module, passes, control
        self._options, self._limits = options, limits_in(options)
        self._surroundings, self._surrounded = "", set[str]()
        self._failures = 0

    def _definition(self, name: str) -> IRDefinition:
        return self._module.definition(name) or IRDefinition("")

    def kept(
        self, probes: Mapping[BranchPlace, Probe], limits: Mapping[str, int] = {}
    ) -> dict[BranchPlace, bool]:
        """Whether each branch stays. Those of a function that opt refuses are left out."""
        if not probes or self._failures > _MOST_FAILURES:
            return {}
        grouped: dict[str, list[Probe]] = {}
        for number, (place, probe) in enumerate(probes.items()):
            grouped.setdefault(place.function, []).append(probe._replace(number=number))
        copies = [
            probed(self._definition(f), own, f"mirls.copy.{own[0].number}") for f, own in grouped.items()
        ]
        # Later probes only take code out, so the declarations of the first run serve them too.
        if not self._surrounded.issuperset(grouped):
            self._surroundings, self._surrounded = surroundings(self._module, copies), set(grouped)
        options = [*self._options, *(f"{option}={value}" for option, value in limits.items())]
        text = "".join([self._surroundings, *map(with_jump_table, copies)])
        finished = self._opt.run(text, self._passes, options, self._control)
        if not finished.status:
            left = surviving_probes(finished.output)
            return {place: number in left for number, place in enumerate(probes)}
        self._failures += 1
        if len(grouped) == 1:
            return {}
        half = set(list(grouped)[::2])
        halves = ({k: p for k, p in probes.items() if (k.function in half) is side} for side in (True, False))
        return {place: stays for part in halves for place, stays in self.kept(part, limits).items()}

    def kept_as_they_are(
        self, places: Collection[BranchPlace], limits: Mapping[str, int] = {}
    ) -> dict[BranchPlace, bool]:
        return self.kept({place: Probe(0, place.label) for place in places}, limits)

    def removed(self, places: Collection[BranchPlace], limits: Mapping[str, int] = {}) -> list[BranchPlace]:
        return [place for place, stays in self.kept_as_they_are(places, limits).items() if not stays]

    def without(
        self, removed: Mapping[BranchPlace, Collection[Hindrance]], limits: Mapping[str, int] = {}
    ) -> dict[BranchPlace, bool]:
        return self.kept({place: Probe(0, place.label, gone) for place, gone in removed.items()}, limits)

    def margins(self, places: Collection[BranchPlace]) -> dict[BranchPlace, Margin]:
        """For kept branches, the first limit that removes each by itself."""
        found: dict[BranchPlace, Margin] = {}
        for option, limit in self._limits.items():
            removed_at = partial(self._removed_at, option)
            enough = removed_at(NO_LIMIT, [place for place in places if place not in found])
            found |= least_values(option, limit, removed_at, dict.fromkeys(enough, NO_LIMIT))
        return found

    def _removed_at(self, option: str, value: int, places: Collection[BranchPlace]) -> list[BranchPlace]:
        return self.removed(places, {option: value})

    def refusals(
        self, places: Collection[BranchPlace], wants_all: bool = False
    ) -> dict[BranchPlace, Refusal]:
        """For triangles and diamonds that are seen to stay. Only the first hindrance, unless `wants_all`."""
        found = {place: Refusal() for place in places}
        costly = self.removed(places, UNLIMITED)
        margins = self.margins(costly)
        for place in costly:
            found[place] = Refusal(is_too_costly=True, margin=margins.get(place))
        hammocks = {p: hammock_at(self._definition(p.function), p.label) for p in places if p not in costly}
        suspects = {place: own for place, h in hammocks.items() if h and (own := hindrances(h))}
        suspects = {p: suspects[p] for p, stays in self.without(suspects, UNLIMITED).items() if not stays}
        for index in count():
            suspects = {
                place: own
                for place, own in suspects.items()
                if index < min(len(own), _MOST_SUSPECTS) and (wants_all or not found[place].hindrances)
            }
            if not suspects:
                break
            others = {place: own[:index] + own[index + 1 :] for place, own in suspects.items() if own[1:]}
            # A lone suspect needs no run: the branch has stayed with it and without limits already.
            stays = dict.fromkeys(suspects.keys() - others.keys(), True) | self.without(others, UNLIMITED)
            for place in filter(stays.get, suspects):
                found[place].hindrances.append(suspects[place][index])
        firsts = {place: refusal.hindrances[:1] for place, refusal in found.items() if refusal.hindrances}
        for place, does_stay in self.without(firsts).items():
            found[place].is_sole = not does_stay
        return found
