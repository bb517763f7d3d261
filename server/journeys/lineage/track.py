"""The conditions of one function, from dump to dump.

Each site has claims, which say whose test it is. A step pairs the new dump's sites with earlier ones and
hands the claims on. A dump of IR is paired with the one before. Every dump of machine code is paired with the
last IR, so the final form rests on the final code alone, and a slip in one machine pass cannot spread to the
next.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from ....ir.llvm.locations import Location
from ..model import UNKNOWN_PASS, Clues, Event, Form, FormChange, Neighbourhood
from .claims import Claim, Claims, Holding, holdings_of
from .fates import Fates
from .ir_sites import IRState
from .machine_sites import MachineState
from .neighbourhood import neighbourhood
from .pairing import Pairing, untouched
from .sites import Site, State, stem
from .step import Handover
from .trail import SOME_CALL, Sighting, Trail

_NOWHERE = Neighbourhood("llvm", "", (), 0)
_UNSWITCH = "simple-loop-unswitch"
# How clang leaves a scope that has something to clean up.
_CLEANUP = "cleanup.dest"


@dataclass
class Arrivals:
    """What inlining has brought since the last dump."""

    claims: Claims = field(default_factory=dict)
    dormant: Claims = field(default_factory=dict)
    origins: dict[Trail, tuple[State, list[Site]]] = field(default_factory=dict)
    homes: dict[Site, tuple[State, Location]] = field(default_factory=dict)


class Track:
    def __init__(self, name: str, state: State, is_detailed: bool = True, keeps_rows: bool = False) -> None:
        self.name, self.state = name, state
        self.is_detailed, self._keeps_rows = is_detailed, keeps_rows
        self.trails: list[Trail] = []
        self.claims: Claims = {}
        self.dormant: Claims = {}
        """The last sites of the conditions that have none now."""
        self.holdings: dict[Trail, list[Holding]] = {}
        self.machine_rivals: dict[Trail, set[Trail]] = {}
        """Like `Trail.rivals`, but found afresh for each dump of machine code."""
        self.inlined: dict[tuple[str, Location], None] = {}
        self.predecessors: dict[str, dict[int, list[int]]] = {}
        """For each modelled pass, each block's predecessors in LLVM's order, just before that pass."""
        self.is_optimised = False
        self.loop_pass = ""
        """A pass that changed a loop since the last dump, and left no dump of its own."""
        self.find_written: Callable[[Site], Trail | None] = lambda _: None
        self._base: tuple[State, Claims] | None = None
        self._parents: dict[Site, Site] = {}
        """For each site of the latest machine code, its parent in the last IR."""
        self._selection: tuple[str, State] | None = None
        """The pass that made the first machine code, and that code."""
        self._selected: dict[Site, Site] = {}
        """The sites of the latest machine code that have been there since, each as it was then."""
        self._made: dict[Hashable, Trail] = {}
        self._without_past: set[Trail] = set()
        """Found as written in this step, so nothing tells which pass gave them their form."""
        at_once = Counter(site.at for site in state.sites)
        for site in state.sites:
            is_written = site.form is not Form.ARITHMETIC and not site.name.startswith(_CLEANUP)
            # clang puts both halves of `a && b` at the operator.
            own = site.test_at if at_once[site.at] > 1 and site.test_at[1:] == site.at[1:] else ()
            where = own or (not is_written and site.test_at) or site.at or site.test_at
            clues = Clues(site.at[0] if site.at else None, site.test * (site.form is Form.ARITHMETIC))
            is_written = is_written and (bool(where) or not state.is_located)
            self.trails.append(trail := Trail(where, name, is_written, site.form, site.form, clues))
            self.claims[site] = [Claim(trail, trail)]
        self._settle(state, self.claims)
        for trail, (holding,) in self.holdings.items():
            trail.start = trail.form = holding.form

    @property
    def selected_from(self) -> IRState | None:
        """The IR that the machine code is paired with."""
        state = self._base[0] if self._base else self.state
        return state if isinstance(state, IRState) else None

    def sites_of(self, trail: Trail) -> list[Site]:
        return [holding.site for holding in self.holdings.get(trail, ())]

    def advance(self, new: State, pass_name: str, arrivals: Arrivals | None = None) -> None:
        """Takes every condition to the next dump. `pass_name` is unknown where the step spans many passes."""
        old, arrivals = self.state, arrivals or Arrivals()
        is_final = new.is_machine and pass_name == UNKNOWN_PASS
        if (
            not (arrivals.origins or is_final)
            and old.is_machine is new.is_machine
            and _marks(old) == _marks(new)
        ):
            twins = dict(zip(old.sites, new.sites, strict=True))
            self._parents = {twins[site]: parent for site, parent in self._parents.items()}
            self._selected = {twins[site]: first for site, first in self._selected.items()}
            self._settle(new, {twins[site]: claims for site, claims in self.claims.items()})
            return
        if new.is_machine and not self._base:
            self._base, self._selection = (old, self.claims), (pass_name, new)
        base, known = self._base or (old, self.claims | arrivals.claims)
        self._without_past.clear()
        self.trails += arrivals.origins
        self.dormant |= arrivals.dormant
        were, loop_pass = {trail: self.sites_of(trail) for trail in self.holdings}, self.loop_pass
        if not new.is_machine:
            settled = untouched(
                list(known), new.sites, lambda site: (stem(site.name) or site.test_at) and site.marks
            )
        else:
            same = untouched(old.sites if old.is_machine else (), new.sites, lambda s: s.at and _place(s))
            settled = {} if is_final else _through(same, self._parents)
            self._selected = _through(same, self._selected) if old.is_machine else {s: s for s in new.sites}
        pairing = Pairing(list(known), new.sites, list(self.dormant), settled)
        fates = Fates(base, new, pairing, arrivals.homes, is_coarse=not self.is_detailed)
        step = Handover(
            new, known, self.dormant, pairing, fates, partial(self._made_at, base, new, pass_name)
        )
        if new.is_machine:
            self.machine_rivals = step.rivals
        else:
            self.dormant = step.dormant
            for trail, rivals in step.rivals.items():
                trail.rivals |= rivals
        self._parents = pairing.parents if new.is_machine else {}
        self._settle(new, step.claims)

        def record(trail: Trail, change: FormChange, form: Form, by: str = pass_name) -> None:
            state, was = arrivals.origins.get(trail) or (old, were.get(trail, []))
            trail.form = form
            trail.events.append(self._event(trail, by, change, state, was))

        for trail in arrivals.origins:
            record(trail, FormChange.INLINED, trail.form)
        for trail, holdings in self.holdings.items():
            form = holdings[0].form
            is_unswitched = "loop" in pass_name and _is_split(self.sites_of(trail), were.get(trail, ()))
            by = UNKNOWN_PASS if trail in self._without_past else _UNSWITCH if is_unswitched else pass_name
            if is_final and form is not trail.form and (event := self._missed_at_selection(trail, holdings)):
                trail.form = form
                trail.events.append(event)
            elif trail in step.made or form is not trail.form:
                record(trail, FormChange.MADE if trail in step.made else FormChange.FORM, form, by)
            elif is_unswitched or (form is Form.BRANCH and len(holdings) > len(were.get(trail, holdings))):
                record(trail, FormChange.COPIED, form, by)
        for trail in dict.fromkeys(
            [*were, *(t for t, (_, sites) in arrivals.origins.items() if sites), *step.ended]
        ):
            if trail not in self.holdings and (form := step.ended.get(trail, Form.GONE)) is not trail.form:
                is_loops = loop_pass and form is Form.GONE and _in_cycle(old, were.get(trail, []))
                record(trail, FormChange.FORM, form, loop_pass if is_loops else pass_name)

    def _missed_at_selection(self, trail: Trail, holdings: Sequence[Holding]) -> Event | None:
        """For a chained test that turns out to have a jump of its own, which instruction selection made.

        That pass splits `a && b` into two jumps with one location. Whose each is may show only in later code.
        """
        first = self._selected.get(holdings[0].site)
        if not (self.is_detailed and self._base and self._selection and first and first.form is Form.BRANCH):
            return None
        (ir, claims), (pass_name, code) = self._base, self._selection
        was = holdings_of(claims).get(trail, [])
        is_split = trail.form is Form.CHAINED and was and was[0].is_chained and was[0].site.at == first.at
        if not is_split or holdings[0].is_chained or any(event.is_machine for event in trail.events):
            return None
        old = [was[0].site]
        before, after = neighbourhood(ir, old, code, [first]), neighbourhood(code, [first], ir, old)
        return Event(pass_name, FormChange.FORM, Form.BRANCH, before, after, old[0].opcode, first.opcode)

    def _event(self, trail: Trail, pass_name: str, change: FormChange, old: State, was: list[Site]) -> Event:
        new, now, before, after = self.state, self.sites_of(trail), _NOWHERE, _NOWHERE
        if self.is_detailed:
            before, after = neighbourhood(old, was, new, now), neighbourhood(new, now, old, was)
            if isinstance(old, MachineState) and pass_name not in trail.before:
                trail.note_before(pass_name, old, was)
        old_opcode, opcode = (sites[0].opcode if sites else "" for sites in (was, now))
        return Event(pass_name, change, trail.form, before, after, old_opcode, opcode)

    def _settle(self, state: State, claims: Claims) -> None:
        self.state, self.claims, self.loop_pass = state, claims, ""
        self.holdings = holdings_of(claims)
        for trail, holdings in self.holdings.items():
            site = holdings[0].site
            if not state.is_machine and (site.at or site.test_at):
                trail.places = {site.at, site.test_at} - {()}
            if state.is_located and (not trail.where or SOME_CALL in trail.where):
                at = site.at or site.test_at or state.nearest_location(site)
                known = trail.where[: trail.where.index(SOME_CALL)] if trail.where else ()
                is_same = bool(known and at) and known[0][:2] == at[0][:2]
                trail.where = (*known[:1], *at[1:]) if is_same else at or trail.where
            if self._keeps_rows:
                trail.rows += (
                    state.row_of(at) for site, _ in holdings for at in site.members or [site.offset]
                )

    def _made_at(self, old: State, new: State, pass_name: str, site: Site) -> tuple[Trail, bool]:
        """The condition for a site that descends from none, and whether it is new."""
        key = (site.at or site.block or site.label) if new.is_machine else (site.at or site.group, new)
        if key in self._made:
            return self._made[key], False
        where = (not new.is_machine and site.test_at) or site.at or new.nearest_location(site)
        written = self.find_written(site) if pass_name == UNKNOWN_PASS or "inline" in pass_name else None
        self._without_past |= {written} if written else set()
        trail = self._made[key] = written or Trail(where, self.name, False, Form.ARITHMETIC, Form.ARITHMETIC)
        self.trails.append(trail)
        if (
            isinstance(old, IRState)
            and isinstance(new, IRState)
            and self.is_detailed
            and site.opcode == "select"
        ):
            if site.at and site.test_at in ((), site.at) and (mask := old.mask_behind(site.at, new)):
                trail.where, trail.clues = mask, Clues(user=site.at[0])
        return trail, not written

    def mark_optimised(self) -> None:
        assert isinstance(self.state, IRState)
        self._made.clear()
        self.is_optimised = True
        for trail in self.holdings:
            trail.optimised = Sighting(self.state, self.sites_of(trail))

    def mark_before(self, pass_name: str) -> None:
        state = self.state
        assert isinstance(state, MachineState)
        blocks = (block for block in state.code.blocks if block.predecessors)
        self.predecessors[pass_name] = {int(b.label): [int(p.label) for p in b.predecessors] for b in blocks}
        for trail in self.holdings:
            trail.note_before(pass_name, state, self.sites_of(trail))


def _through(twins: Mapping[Site, Site], known: Mapping[Site, Site]) -> dict[Site, Site]:
    return {site: known[twin] for site, twin in twins.items() if twin in known}


def _marks(state: State) -> list[Hashable]:
    sites = state.sites
    if state.is_machine:
        return list(map(_place, sites))
    return [(site.marks, site.group == sites[index - 1].group) for index, site in enumerate(sites)]


def _place(site: Site) -> Hashable:
    """Machine passes move and merge blocks, so only a site that has a location is known without its block."""
    return site.form, site.at or site.block, site.block * (not site.form.jumps)


def _is_split(sites: Iterable[Site], earlier: Iterable[Site]) -> bool:
    """LLVM prints nothing after unswitching, which replaces its loop. The names of its blocks tell."""
    now, before = (
        any(".split" in target for site in own for target in site.targets) for own in (sites, earlier)
    )
    return now and not before


def _in_cycle(state: State, sites: Sequence[Site]) -> bool:
    seen: set[str] = set()
    pending = list(state.successors(sites[0].label)) if sites else []
    while pending and sites[0].label not in seen:
        if (label := pending.pop()) not in seen:
            seen.add(label)
            pending += state.successors(label)
    return bool(sites) and sites[0].label in seen
