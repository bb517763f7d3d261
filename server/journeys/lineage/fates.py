"""What became of a site that has no heir of its own, or whose heir only feeds another site."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from ....ir.llvm.locations import Location
from ..model import Form
from .evidence import stays_in_place
from .ir_sites import IRState
from .machine_sites import MachineState
from .pairing import Pairing
from .sites import MOST_STEPS, Argument, Pointer, Site, State, stem

Homes = Mapping[Site, tuple[State, Location]]
"""For sites that inlining has just brought: the callee, and the call."""


class Relation(Enum):
    PART = auto()
    """The old test is now one part of the host's."""
    SAME_TEST = auto()
    HANDED_OVER = auto()
    """See `hands_over`."""


class Host(NamedTuple):
    """The new site that took an old one in."""

    site: Site
    relation: Relation = Relation.PART
    is_sure: bool = True


def _is_same_test(site: Site, other: Site) -> bool:
    if site.name == other.name != "" and site.at[1:] == other.at[1:]:
        return True
    a, b = site.inputs, other.inputs
    return bool(site.bound and a.roots) and (site.bound, a.roots, a.constants) == (
        other.bound,
        b.roots,
        b.constants,
    )


class Fates:
    def __init__(self, old: State, new: State, pairing: Pairing, homes: Homes, is_coarse: bool) -> None:
        """A coarse step spans many passes, so it leaves less evidence."""
        self._old, self._new, self._pairing, self._homes, self._is_coarse = (
            old,
            new,
            pairing,
            homes,
            is_coarse,
        )

    @cached_property
    def _index(self) -> dict[Hashable, list[Site]]:
        """The new sites, by what may tie an old one to them."""
        found, scored = defaultdict(list), set(self._pairing.scored)
        for site in self._new.sites:
            parent = self._pairing.parents.get(site)
            keys: set[Hashable] = {site.test_at, ("targets", site.targets), ("user", site.at)}
            # One that a pass has left alone cannot have taken in another's inputs.
            if site in scored or self._is_coarse:
                keys |= site.inputs.roots | site.inputs.steps
            elif parent and site.members:
                keys |= parent.inputs.roots
            if parent:
                keys |= {("group", parent.group), ("name", parent.name), parent.test_at}
                keys |= {("label", label) for label in (parent.label, *parent.targets)}
            for key in keys - {(), ("targets", ()), ("name", ""), ("user", ())}:
                found[key].append(site)
        return found

    @cached_property
    def _groups(self) -> dict[Hashable, list[Site]]:
        groups = defaultdict(list)
        for site in (*self._old.sites, *self._homes):
            groups[site.group].append(site)
        return groups

    def _candidates(self, site: Site) -> list[tuple[Site, Site | None]]:
        """New sites that may have taken this one in, with their parents.

        Those sharing an input come first.
        """
        keys: list[Hashable] = [
            ("group", site.group),
            ("name", site.name),
            ("targets", site.targets),
            site.test_at,
        ]
        keys += [("user", site.at)]
        keys += (("label", label) for label in (site.label, *site.targets))
        found = {new for key in (*keys, *site.inputs.roots) for new in self._index.get(key, ())}
        ordered = sorted(
            found,
            key=lambda new: (
                site.inputs.roots.isdisjoint(new.inputs.roots),
                list(Form).index(new.form),
                new.offset,
                new.name,
            ),
        )
        return [(new, self._pairing.parents.get(new)) for new in ordered]

    def host_of(self, site: Site) -> Host | None:
        """For a site without an heir.

        Over many passes it is sure only by an input that no other test reads.
        """
        host = self._likeliest_host(site)
        if not (host and self._is_coarse) or self._new.is_machine:
            return host
        parent = self._pairing.parents.get(host.site)
        if parent and (hands_over(site, parent, host.site) or hands_over(parent, site, host.site)):
            return host
        shared = site.inputs.roots & host.site.inputs.roots
        return host._replace(is_sure=any(len(self._readers[root]) == 1 for root in shared))

    @cached_property
    def _readers(self) -> dict[Hashable, set[Location]]:
        """The places in the source whose tests start from each root."""
        readers = defaultdict(set)
        for site in (*self._old.sites, *self._homes):
            for root in site.inputs.roots if site.form is not Form.ARITHMETIC else ():
                readers[root].add(site.at + site.test_at)
        return readers

    def _likeliest_host(self, site: Site) -> Host | None:
        candidates, is_machine = self._candidates(site), self._new.is_machine
        for new, parent in candidates:
            if parent and self._has_taken_in(new, parent, site):
                return Host(new)
        for new, parent in candidates:
            if not parent:
                continue
            if is_machine:
                # Selects on one test become one branch, and equal tails are merged with their jumps.
                is_tail = (
                    site.form is parent.form is new.form is Form.BRANCH and site.targets == parent.targets
                )
                is_near = site.label == parent.label or site.form is parent.form
                if is_tail or (is_near and _is_same_test(site, parent)):
                    return Host(new, Relation.SAME_TEST)
            elif hands_over(site, parent, new) or hands_over(parent, site, new):
                return Host(new, Relation.HANDED_OVER)
            # LLVM gives two equal instructions that it merges a location of neither.
            elif site.form is new.form and parent.at and not new.at and _is_same_test(site, parent):
                return Host(new, Relation.SAME_TEST)
        # Its instruction is still there, and now reads the tests that its own was computed from.
        if not any(self._pairing.heirs[other] for other in self._groups[site.group]):
            readers = (new for new, _ in candidates if stays_in_place(site, new))
            fed = (new for new in readers if new.test_at in site.inputs.steps or not new.test_at)
            return next((Host(new, Relation.HANDED_OVER) for new in fed), None)
        return None

    def fed_by(self, site: Site) -> Iterable[Host]:
        """The jumps that a test steers through the machine code of its own, as in `cmp; it; cmpne; bne`."""
        heirs = self._pairing.heirs[site]
        if any(heir.form.jumps for heir in heirs):
            return
        for new in dict.fromkeys(
            n for label in (site.label, *site.targets) for n in self._index.get(("label", label), ())
        ):
            if new.form.jumps and self._has_taken_in(new, self._pairing.parents[new], site):
                if any(not new.inputs.feeders.isdisjoint((*h.members, *h.inputs.compares)) for h in heirs):
                    yield Host(new)

    def _has_taken_in(self, new: Site, parent: Site, site: Site) -> bool:
        """Whether `new` tests what `site` did besides what its parent did."""
        had, has = parent.inputs, new.inputs
        is_sibling = site.group == parent.group
        if not site.inputs.roots.isdisjoint(has.roots - had.roots - had.steps) and had.roots.isdisjoint(
            site.inputs.roots
        ):
            is_near = site.label == parent.label or (
                site.form is Form.BRANCH and self._are_neighbours(site, parent)
            )
            if self._new.is_machine:
                return is_near
            # The front end's IR hides inputs in memory, so a test may only seem to have gained one.
            return not self._is_coarse or (is_near and bool(had.roots))
        if self._new.is_machine:
            # AArch64 chains the tests of two blocks with CCMP, and the first block's jump goes.
            is_chained = site.form is parent.form is Form.BRANCH and self._is_short_circuit(site, parent)
            if not is_sibling:
                return is_chained and site.test_at in has.steps
            # A back end may split a select on two tests, and make arithmetic of one half.
            return site.form is Form.BRANCH or self._may_feed(site, new)
        # Merging two tests makes a new value. If the parent's test is unchanged, this one was only removed.
        is_changed = stem(new.name) != stem(parent.name) or not stem(new.name) or new.bound != parent.bound
        if new.opcode == "switch":
            has_same_input = had.roots & site.inputs.roots or had.steps & site.inputs.steps
            return bool(
                is_changed
                and (
                    is_sibling
                    or self._is_short_circuit(site, parent)
                    or (has_same_input and self._are_neighbours(site, parent))
                )
            )
        return is_changed and (is_sibling or self._is_short_circuit(site, parent))

    def _may_feed(self, site: Site, new: Site) -> bool:
        """False only where all that `new` starts from is known, and none of it is this test's."""
        siblings = (other.inputs for other in self._groups[site.group] if other is not site)
        others = {mark for inputs in siblings for mark in inputs.roots | inputs.steps}
        own = site.inputs.roots or site.inputs.steps
        is_cut_short = len(new.inputs.feeders) >= MOST_STEPS
        return not own or is_cut_short or any(s & own or not s & others for s in new.inputs.starts)

    def _are_neighbours(self, site: Site, other: Site) -> bool:
        is_linked = site.label == other.label or site.label in other.targets or other.label in site.targets
        return is_linked and self._homes.get(site) == self._homes.get(other)

    def _is_short_circuit(self, site: Site, other: Site) -> bool:
        """The halves of `a && b` follow each other, and lead to one block."""
        # Where clang needs the value, both halves lead to the block that acts on it.
        is_value = any(one.label.startswith(("land.end", "lor.end")) for one in (site, other))
        return self._are_neighbours(site, other) and (
            is_value or not set(site.targets).isdisjoint(other.targets)
        )

    def form_of(self, site: Site) -> Form:
        """The form that a site ends in, where it has neither an heir nor a host."""
        new = self._new
        if isinstance(new, MachineState):
            code = new.code
            is_obscure = any(mi.desc.number < 0 for mi in code.instrs) and not code.backend
            if site.form is Form.BRANCH:
                return Form.UNKNOWN if self._is_coarse or is_obscure else Form.GONE
            return Form.UNKNOWN if is_obscure and site.form is not Form.ARITHMETIC else Form.ARITHMETIC
        assert isinstance(new, IRState)
        # In one step over many passes, any test of the same value may have taken this one's place.
        inputs = site.inputs
        is_shared = any(root in self._index for root in inputs.roots)
        if self._is_coarse and (is_shared or (not inputs.roots and site.at[1:] in self._calls_with_sites)):
            return Form.UNKNOWN if site.form is not Form.ARITHMETIC else Form.GONE
        if not new.mask_marks.isdisjoint((site.at, site.test_at, stem(site.result))):
            return Form.ARITHMETIC
        if (
            not new.is_located
            and site.form is Form.SELECT
            and any(self._is_alive(r, new) for r in site.inputs.roots)
        ):
            return Form.UNKNOWN
        return Form.UNKNOWN if self._is_coarse and self._may_both_arms_live(site, new) else Form.GONE

    @cached_property
    def _calls_with_sites(self) -> set[Location]:
        return {site.at[1:] for site in self._new.sites}

    def may_return(self, site: Site) -> bool:
        """Whether a later site may still descend from one that has ended, as a select does from a mask."""
        if site.form is Form.ARITHMETIC and any(
            _is_same_test(site, new) or new.at == site.at for new, _ in self._candidates(site)
        ):
            return False
        # A pass that removes a branch leaves nothing that could become one again.
        return site.form is not Form.BRANCH or self._is_coarse

    def has_left_nothing(self, site: Site) -> bool:
        """Whether later passes have also removed the arithmetic that a site had become."""
        new = self._new
        assert isinstance(new, IRState)
        is_dead = bool(site.inputs.roots) and not any(self._is_alive(root, new) for root in site.inputs.roots)
        return is_dead and new.is_located and new.mask_marks.isdisjoint((site.at, site.test_at))

    def _is_alive(self, root: Hashable, new: IRState) -> bool:
        if isinstance(root, Argument):
            return root in new.used_arguments
        return root.stem in self._stems if isinstance(root, Pointer) else root in new.locations

    @cached_property
    def _stems(self) -> set[Hashable]:
        assert isinstance(self._new, IRState)
        return set(map(stem, self._new.definition.values))

    def _may_both_arms_live(self, site: Site, new: IRState) -> bool:
        """Whether code of both arms is left. Then the test may be gone, or may live on unrecognised."""
        state, call = self._homes.get(site, (self._old, ()))
        labels: Sequence[str] = state.successors(site.label) if site.form is Form.BRANCH else ()
        arms = ({at + call for _, at in state.located(label)} - {site.at} for label in labels)
        alive = [not arm.isdisjoint(new.locations) for arm in arms if arm]
        return all(alive) and bool(alive)


def hands_over(giver: Site, taker: Site, new: Site) -> bool:
    """Whether `taker` tested a value that `giver` made from its test, and `new` reads that test directly.

    So it is with a `bool` variable, and with the `Some` or `None` of Rust's `v.get(i).unwrap_or(7)`.
    """
    # The giver may also be the last test of a callee whose result the taker tested.
    if taker.at == new.at and any(
        giver.at[depth:] in taker.inputs.roots for depth in range(1, len(giver.at))
    ):
        return True
    is_read = giver.test_at == new.test_at != () or (stem(giver.name) and stem(giver.name) == stem(new.name))
    fed = taker.inputs.steps | taker.inputs.roots
    return bool(is_read) and giver.form is not Form.BRANCH and not fed.isdisjoint((giver.test_at, giver.at))
