"""The conditions of one function, from dump to dump."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ..dumps.assembly import Listing
from ..dumps.ir import comparison_of, mask_behind
from ..dumps.mir import predecessors_in
from ..dumps.state import Level, Location, Site, State
from ..model import UNKNOWN_PASS, Clues, Event, Form, FormChange, Neighbourhood
from . import matching
from .fates import Fate, Fates
from .lending import loans
from .matching import Matching, Rank
from .trail import SOME_CALL, Sighting, Trail

_ORDER = list(Form)
_NO_REGION = Neighbourhood("llvm", "", (), 0)
_COUNTERS = ("ctlz", "cttz")
# How clang leaves a scope that has something to clean up.
_CLEANUP = "cleanup.dest"


@dataclass
class Arrivals:
    """What inlining has brought since the last dump."""

    owners: dict[Site, Trail] = field(default_factory=dict)
    trails: list[Trail] = field(default_factory=list)
    origins: dict[Trail, Sighting] = field(default_factory=dict)
    homes: dict[Site, tuple[State, Location]] = field(default_factory=dict)


def _form_of(sites: Iterable[Site]) -> Form:
    return min((site.shown_form for site in sites), key=_ORDER.index)


def _marks(state: State) -> list[object]:
    sites = state.sites
    return [
        (s.form, s.at, s.name, s.test_at, s.block, s.targets, s.group == sites[index - 1].group)
        for index, s in enumerate(sites)
    ]


class Track:
    def __init__(self, name: str, state: State, is_detailed: bool = True, keeps_rows: bool = False) -> None:
        self.name, self.state = name, state
        self.is_detailed, self._keeps_rows = is_detailed, keeps_rows
        self.trails: list[Trail] = []
        self.owners: dict[Site, Trail] = {}
        self.inlined: dict[tuple[str, Location], None] = {}
        self.predecessors: dict[str, dict[int, list[int]]] = {}
        """Of each block, before each modelled pass."""
        self.loop_pass = ""
        """One that changed a loop since the last dump, and left no dump of its own."""
        self.find_written: Callable[[Site], Trail | None] = lambda _: None
        at_once = Counter(site.at for site in state.sites)
        for site in state.sites:
            is_written = site.form is not Form.ARITHMETIC and not site.name.startswith(_CLEANUP)
            # clang puts both halves of `a && b` at the operator.
            own = site.test_at if at_once[site.at] > 1 and site.test_at[1:] == site.at[1:] else ()
            where = own or (not is_written and site.test_at) or site.at or site.test_at
            test = comparison_of(state, site) if site.form is Form.ARITHMETIC else ""
            clues = Clues(site.at[0] if site.at else None, test)
            is_written = is_written and (bool(where) or not state.is_located)
            self.owners[site] = self._begin(Trail(where, name, is_written, site.form, site.form, clues))
        self._choose_carriers(state, {})
        for site, trail in self.owners.items():
            trail.start = trail.form = site.shown_form
        self._settle(state, self._sites_by_trail(self.owners))

    def _begin(self, trail: Trail) -> Trail:
        self.trails.append(trail)
        return trail

    @staticmethod
    def _sites_by_trail(owners: Mapping[Site, Trail]) -> dict[Trail, list[Site]]:
        sites = defaultdict(list)
        for site, trail in owners.items():
            sites[trail].append(site)
        return dict(sites)

    @property
    def sites(self) -> dict[Trail, list[Site]]:
        return self._sites_by_trail(self.owners)

    def advance(self, new: State, pass_name: str, arrivals: Arrivals | None = None) -> None:
        """The quick tier's steps span many passes, and name none."""
        old, arrivals = self.state, arrivals or Arrivals()
        if not arrivals.trails and old.level is new.level and _marks(old) == _marks(new):
            pairs = list(zip(old.sites, new.sites, strict=True))
            for was_site, site in pairs:
                site.is_joined = was_site.is_joined
            self.owners = {site: self.owners[was_site] for was_site, site in pairs}
            self.state, self.loop_pass = new, ""
            self._note_rows(new)
            return
        previous = self.owners | arrivals.owners
        self.trails += arrivals.trails
        found = self._match(old, new, previous)
        self.owners = {site: previous[found.parents[site]] for site in new.sites if site in found.parents}
        before = self._sites_by_trail(previous)
        made = self._explain(new, found, before, pass_name)
        if new.level is Level.IR:
            self._choose_carriers(new, found.parents)
            for lender, site in loans(old, new, found, arrivals.owners) if self.is_detailed else ():
                if previous[lender] is not self.owners[site]:
                    previous[lender].borrower = self.owners[site]
        if not new.is_located:
            for site, parent in found.parents.items():
                site.at, site.test_at = parent.at, parent.test_at
        after = self.sites
        step = _Step(self, old, new, pass_name, arrivals)
        for trail in arrivals.trails:
            step.record(trail, FormChange.INLINED, trail.form, before.get(trail, []), after.get(trail, []))
        for trail, sites in after.items():
            form, was = _form_of(sites), before.get(trail, [])
            if trail in made or form is not trail.form:
                step.record(trail, FormChange.MADE if trail in made else FormChange.FORM, form, was, sites)
            elif form is Form.BRANCH and len(sites) > len(was) and trail not in arrivals.origins:
                step.record(trail, FormChange.COPIED, form, was, sites)
        fates = Fates(old, new, found, arrivals.homes, is_coarse=not self.is_detailed)
        for trail, was in before.items():
            if trail not in after:
                self._end(trail, was, fates, step)
        self.state, self.loop_pass = new, ""
        self._settle(new, after)

    def _match(self, old: State, new: State, previous: Mapping[Site, Trail]) -> Matching:
        def rank(site: Site) -> Rank:
            claim = not previous[site].is_written, site.is_joined
            if old.level is Level.IR and new.level is not Level.IR:
                return site.form is Form.ARITHMETIC, *claim, site.maskability
            return claim

        found = Matching(list(previous), new.sites, rank)
        if new.level is Level.IR:
            matching.within_ir(found, new.is_located and old.is_located, not self.is_detailed)
        elif old.level is Level.IR:
            flat = isinstance(new, Listing) and not new.has_calls
            for site in old.sites if flat else ():
                site.at, site.test_at = site.at[:1], site.test_at[:1]
            matching.into_machine_code(found, old, flat, is_listing=isinstance(new, Listing))
        else:
            matching.within_mir(found, old)
        return found

    def _explain(
        self, new: State, found: Matching, before: Mapping[Trail, list[Site]], pass_name: str
    ) -> set[Trail]:
        """Give an owner to each site that descends from none. Returns the conditions that are new."""
        alive = set(self.owners.values())
        # `x ? ctz(x) : 32` becomes part of the count, which is expanded again later.
        for site in (s for s in new.sites if s.opcode in _COUNTERS and s in self.owners):
            guards = (t for t, was in before.items() if t not in alive and was[0].block == site.block)
            if not self.owners[site].is_written and (
                guard := next((t for t in guards if t.is_written), None)
            ):
                self.trails.remove(self.owners[site])
                self.owners[site] = guard
        made: dict[object, Trail] = {}
        dormant: dict[Location, Trail] = {}
        for trail in self.trails if found.unexplained else ():
            if trail not in alive and trail.form is not Form.GONE:
                dormant |= dict.fromkeys(trail.places, trail)
        for site in found.unexplained:
            owner = dormant.get(site.at) or dormant.get(site.test_at)
            is_trip_count = site.opcode[1:] in ("min", "max") and self.is_detailed
            if owner and not (is_trip_count and owner.form in (Form.BRANCH, Form.CHAINED)):
                owner.partner = owner.shares_from = None
            elif not (owner := made.get(site.at or site.group)):
                where = (new.level is Level.IR and site.test_at) or site.at or new.nearest_location(site)
                owner = self.find_written(site) if pass_name == UNKNOWN_PASS else None
                owner = self._begin(owner or Trail(where, self.name, False, Form.ARITHMETIC, Form.ARITHMETIC))
                made[site.at or site.group] = owner
                if self.is_detailed and site.opcode == "select" and site.at and site.test_at in ((), site.at):
                    if mask := mask_behind(self.state, new, site.at):
                        owner.where, owner.clues = mask, Clues(user=site.at[0])
                dormant |= {site.at: owner} if site.at else {}
            self.owners[site] = owner
        self.owners = {site: self.owners[site] for site in new.sites}
        return {trail for trail in made.values() if not trail.is_written}

    def _choose_carriers(self, state: State, parents: Mapping[Site, Site]) -> None:
        """Of the tests in one instruction, one stands for it. It stays the same one from dump to dump."""

        def claim(site: Site) -> tuple[object, ...]:
            parent, trail = parents.get(site, site), self.owners[site]
            was = parent.is_joined, parent.form is not Form.BRANCH, parent.result != site.result
            return not trail.is_written, *was, trail.where[::-1]

        groups = defaultdict(list)
        for site in state.sites if state.level is Level.IR else ():
            groups[site.group].append(site)
        for sites in groups.values():
            if len(sites) > 1 and sites[0].form is not Form.ARITHMETIC:
                carrier = min(sites, key=claim)
                for site in sites:
                    site.is_joined = site is not carrier
                    if site.is_joined and self.owners[site] is not self.owners[carrier]:
                        self.owners[site].partner = self.owners[carrier]

    def _end(self, trail: Trail, was: list[Site], fates: Fates, step: _Step) -> None:
        fate = min(map(fates.of, was), key=lambda fate: _ORDER.index(fate.form))
        if (
            trail.form is Form.CHAINED
            and trail.partner
            and not fate.partner
            and trail.partner not in step.alive
        ):
            fate = Fate(Form.CHAINED)  # it goes the way of its partner
        elif fate.form in (Form.GONE, Form.ARITHMETIC) and trail.borrower and step.new.level is Level.IR:
            tests = {site.test_at for site in was}
            readers = (
                s for s, owner in self.owners.items() if owner is trail.borrower and s.test_at in tests
            )
            fate = next((Fate(Form.CHAINED, site) for site in readers), fate)
        if fate.form is Form.CHAINED and fate.partner and step.old.level is Level.MIR:
            # The jump now tests both, and stays with the one that has had it all along.
            other = self.owners[fate.partner]
            if any(e.is_step for e in other.events) and not any(e.is_step for e in trail.events):
                self.owners[fate.partner], trail = trail, other
                other.before, self.owners[fate.partner].before = (
                    self.owners[fate.partner].before,
                    other.before,
                )
        if fate.partner and (partner := self.owners[fate.partner]) is not trail:
            trail.partner, trail.shares_from = partner, len(partner.events) if fate.shares else None
        if fate.form is not trail.form:
            is_loops = self.loop_pass and fate.form is Form.GONE and _in_cycle(step.old, was[0].label)
            sites = [fate.partner] if fate.partner else []
            step.record(trail, FormChange.FORM, fate.form, was, sites, self.loop_pass if is_loops else "")

    def _settle(self, state: State, sites: Mapping[Trail, list[Site]]) -> None:
        for trail, own in sites.items():
            trail.places = {at for site in own for at in (site.at, site.test_at) if at} or trail.places
            if state.is_located and (not trail.where or SOME_CALL in trail.where):
                at = own[0].at or own[0].test_at or state.nearest_location(own[0])
                known = trail.where[: trail.where.index(SOME_CALL)] if trail.where else ()
                is_same = bool(known and at) and known[0][:2] == at[0][:2]
                trail.where = (*known[:1], *at[1:]) if is_same else at or trail.where
        self._note_rows(state)

    def _note_rows(self, state: State) -> None:
        for site, trail in self.owners.items() if self._keeps_rows else ():
            trail.rows += map(state.row_of, site.offsets)

    def mark_optimised(self) -> None:
        for trail, sites in self.sites.items():
            trail.optimised = Sighting(self.state, sites)

    def mark_before(self, pass_name: str) -> None:
        self.predecessors[pass_name] = predecessors_in(self.state)
        for trail, sites in self.sites.items():
            trail.note_before(pass_name, self.state, sites)

    def attach(self, listing: Listing) -> dict[Trail, list[Site]]:
        """The lines of the assembly that each condition owns."""
        if self.state.level is Level.IR:
            self.advance(listing, UNKNOWN_PASS)
            return self.sites
        found = Matching(self.state.sites, listing.sites, lambda _: ())
        matching.into_listing(found, self.state, listing)
        owners = {site: self.owners[parent] for site, parent in found.parents.items()}
        step = _Step(self, self.state, self.state, "asm-printer", Arrivals())
        for site in found.unexplained:
            if site.form is Form.BRANCH:
                where = site.at or listing.nearest_location(site)
                owners[site] = self._begin(Trail(where, self.name, False, Form.ARITHMETIC, Form.ARITHMETIC))
                step.record(owners[site], FormChange.MADE, Form.BRANCH, [], [])
        return self._sites_by_trail({site: owners[site] for site in listing.sites if site in owners})


class _Step:
    """Words one pass's changes as events."""

    def __init__(self, track: Track, old: State, new: State, pass_name: str, arrivals: Arrivals) -> None:
        self.old, self.new, self._pass_name, self._arrivals = old, new, pass_name, arrivals
        self._is_detailed = track.is_detailed
        self.alive = set(track.owners.values())

    def record(
        self,
        trail: Trail,
        change: FormChange,
        form: Form,
        was: Sequence[Site],
        now: Sequence[Site],
        by: str = "",
    ) -> None:
        trail.form, before, after = form, _NO_REGION, _NO_REGION
        was, now = (sorted(sites, key=lambda site: site.shown_form is not form) for sites in (was, now))
        if self._is_detailed:
            old, new = self.old, self.new
            if trail in self._arrivals.origins:
                old, was = self._arrivals.origins[trail]
            before = old.region([*old.labels_around(was), *_counterparts(new, now, old)], was)
            after = new.region([*new.labels_around(now), *_counterparts(old, was, new)], now)
            if old.level is Level.MIR and self._pass_name not in trail.before:
                trail.note_before(self._pass_name, old, list(was))
        old_opcode, opcode = (sites[0].opcode if sites else "" for sites in (was, now))
        trail.events.append(Event(by or self._pass_name, change, form, before, after, old_opcode, opcode))


def _counterparts(state: State, sites: Sequence[Site], other: State) -> list[str]:
    """The blocks of the other dump that stand for those around these sites."""
    names = {state.blocks[label].name for label in state.labels_around(sites[:2]) if label in state.blocks}
    if state.level is other.level is Level.MIR:
        labels = (label for label in state.labels_around(sites[:2]) if label in other.blocks)
        if same := [label for label in labels if other.blocks[label].name in names]:
            return same
    return [label for label, block in other.blocks.items() if block.name in names and block.name]


def _in_cycle(state: State, label: str) -> bool:
    seen: set[str] = set()
    pending = list(state.blocks[label].successors) if label in state.blocks else []
    while pending and label not in seen:
        if (block := pending.pop()) not in seen and block in state.blocks:
            seen.add(block)
            pending += state.blocks[block].successors
    return label in seen
