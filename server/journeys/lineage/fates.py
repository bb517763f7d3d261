"""What became of a site that has no descendant."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from ..dumps.ir import tested_at
from ..dumps.opcodes import CHAINING
from ..dumps.state import Level, Location, Site, State
from ..model import Form
from .matching import Matching, stem

_ASSUME = re.compile(r"@llvm\.assume\(.*")

Homes = Mapping[Site, tuple[State, Location]]
"""For sites that inlining has just brought: the callee, and the call."""


class Fate(NamedTuple):
    form: Form
    partner: Site | None = None
    """The new site that took it in."""
    shares: bool = False
    """It is that very instruction, not just one of its tests."""


class Fates:
    def __init__(self, old: State, new: State, matching: Matching, homes: Homes, is_coarse: bool) -> None:
        """A coarse step spans many passes, so it leaves less evidence."""
        self._old, self._new, self._matching, self._is_coarse = old, new, matching, is_coarse
        self._homes = homes
        self._heirs: dict[Site, Site] = {}
        for site, parent in matching.parents.items():
            self._heirs.setdefault(parent, site)

    def of(self, site: Site) -> Fate:
        if self._new.level is Level.IR:
            fate = self._joined_in_ir(site)
        else:
            fate = self._joined(site) if self._old.level is Level.IR else None
        if site.form is Form.BRANCH:
            in_ir = self._new.level is Level.IR
            return fate or (self._ir_branch(site) if in_ir else self._machine_branch(site))
        return fate or self._select(site)

    @cached_property
    def _by_block(self) -> dict[str, list[Site]]:
        blocks = defaultdict(list)
        for site in self._matching.old:
            blocks[site.label].append(site)
        return blocks

    def _line_of(self, site: Site) -> str:
        return self._homes.get(site, (self._old, ()))[0].line_at(site.offset)

    def _siblings(self, site: Site) -> list[Site]:
        """The other tests of its instruction that live on."""
        return [s for s in self._by_block[site.label] if s.group == site.group and s in self._heirs]

    def _joined(self, site: Site) -> Fate | None:
        siblings = self._siblings(site)
        return Fate(Form.CHAINED, self._heirs[siblings[0]]) if siblings and site.is_joined else None

    def _joined_in_ir(self, site: Site) -> Fate | None:
        """Two tests that are merged get a new value. Where the other is untouched, this one was redundant."""
        siblings = self._siblings(site)
        for sibling in siblings:
            if (heir := self._heirs[sibling]).name != sibling.name or not heir.name:
                return Fate(Form.CHAINED, heir)
        return Fate(Form.GONE) if siblings and not self._is_coarse else None

    def _is_still_computed(self, site: Site) -> bool:
        """Whether its test is left, as a value that no site reads."""
        new = self._new
        if any(other.name == site.name != "" or other.test_at == site.test_at != () for other in new.sites):
            return False
        name = f"%{site.name}"
        if site.name and f"{name} = " in new.text:
            uses = sum(new.text.count(f" {name}{end}") for end in (",", ")", "\n", " ]", " to "))
            return uses > new.text.count(f"@llvm.assume(i1 {name})")
        # In a macro everything has the one location.
        if self._is_coarse:
            return site.at != site.test_at in new.locations
        return not site.name and site.at != site.test_at in self._tests

    @cached_property
    def _tests(self) -> set[Location]:
        """The load that feeds a test may have its location, and outlive it."""
        return tested_at(self._new)

    def _ir_branch(self, site: Site) -> Fate:
        old, new = self._old, self._new
        for switch in (s for s in new.sites if s.opcode == "switch"):
            parent = self._matching.parents.get(switch)
            has_grown = not parent or parent.opcode != "switch" or len(parent.targets) < len(switch.targets)
            if has_grown and (site.label.isdecimal() or _have_a_common_target(site, switch)):
                return Fate(Form.CHAINED, switch)
        is_table = site.opcode == "switch" and new.text.count("%switch.") > old.text.count("%switch.")
        if is_table and (site.at in new.locations or not new.is_located):
            return Fate(Form.ARITHMETIC)
        if self._is_coarse:
            # The halves of `a && b` lead to one block, and become one test.
            for other, heir in self._heirs.items():
                is_near = bool(site.at and other.at) and site.at[1:] == other.at[1:]
                is_linked = other.label in site.targets or site.label in other.targets
                if (
                    is_near
                    and is_linked
                    and set(site.targets) & set(other.targets)
                    and heir.name != other.name
                ):
                    return Fate(Form.CHAINED, heir)
        if not self._is_assumed(site) and self._is_still_computed(site):
            return Fate(Form.ARITHMETIC)
        return Fate(Form.UNKNOWN if self._is_coarse and self._do_both_arms_live(site) else Form.GONE)

    def _is_assumed(self, site: Site) -> bool:
        """A branch to code that cannot run is left as a promise."""
        if self._is_coarse:
            return False
        before, now = (_ASSUME.findall(state.text) for state in (self._old, self._new))
        return len(now) > len(before) or (bool(site.at) and site.at in map(self._new.locate, now))

    def _do_both_arms_live(self, site: Site) -> bool:
        """If so, the test may have been unrolled or threaded away, or may live on unrecognised."""
        state, call = self._homes.get(site, (self._old, ()))
        if site.label not in state.blocks or not (site.at or site.test_at):
            return False
        arms = (
            {at + call for _, at in state.located_lines(label)} - {site.at}
            for label in state.blocks[site.label].successors
            if label in state.blocks
        )
        alive = [any(at in self._new.locations for at in arm) for arm in arms if arm]
        return all(alive) and bool(alive)

    def _machine_branch(self, site: Site) -> Fate:
        old, new = self._old, self._new
        here = [s for s in new.sites if s.block == site.block != "" or s.label == site.label]
        if len(CHAINING.findall(new.text)) > len(CHAINING.findall(old.text)):
            following = old.blocks[site.label].successors if site.label in old.blocks else ()
            heirs = [self._heirs[s] for label in following for s in self._by_block[label] if s in self._heirs]
            partner = next((s for s in reversed(here) if s in heirs), None)
            if partner or not self._is_coarse:
                return Fate(Form.CHAINED, partner or next(iter(here), None))
        # Equal tails are merged, with the jumps that end them.
        for other, heir in self._heirs.items():
            if other.form is Form.BRANCH and other.targets == site.targets and any(site.targets):
                return Fate(heir.form, heir, shares=True)
        for other in here:
            parent = self._matching.parents.get(other)
            if parent and parent.form is Form.BRANCH and other.form in (Form.PREDICATED, Form.EXIT):
                return Fate(other.form, other, shares=True)
        for other in new.sites:
            if other.form is not Form.BRANCH and other.test_at and other.test_at in (site.test_at, site.at):
                return Fate(other.form, other, shares=True)
        return Fate(Form.UNKNOWN if self._is_coarse else Form.GONE)

    def _select(self, site: Site) -> Fate:
        old, new = self._old, self._new
        # A row of selects on one test becomes one branch.
        expanded = [
            (other, heir)
            for other in self._by_block[site.label]
            if other.form is not Form.BRANCH and (heir := self._heirs.get(other)) and heir.form is Form.BRANCH
        ]
        for other, heir in sorted(expanded, key=lambda pair: abs(pair[0].offset - site.offset)):
            if old.level is Level.MIR or _have_one_test(site, other):
                return Fate(Form.BRANCH, heir, shares=True)
        # Equal tails are merged, with the selects in them.
        for other, heir in self._heirs.items() if old.level is Level.MIR else ():
            ends = old.blocks[other.label].successors, old.blocks[site.label].successors
            has_moved = (heir.block, heir.at) != (other.block, other.at) or heir.label in ends[1]
            is_tail = other.label != site.label and other.opcode == site.opcode and ends[0] == ends[1]
            if is_tail and (has_moved or site.at not in new.locations):
                return Fate(heir.form, heir, shares=True)
        if old.level is Level.IR and new.level is not Level.IR:
            return Fate(Form.ARITHMETIC)
        # An earlier branch has decided it on each path.
        if site.result and f" %{site.result} = phi " in new.text:
            return Fate(Form.GONE)
        if not (new.is_located and site.at):
            is_constant = site.opcode == "select" and re.search(r"i1 (?:true|false),", self._line_of(site))
            return Fate(Form.GONE if is_constant else Form.ARITHMETIC)
        if old.level is Level.MIR:
            return Fate(Form.ARITHMETIC if site.at in new.locations else Form.GONE)
        # It now reads the test that once only fed it, and so counts as that test's select.
        for other in new.sites:
            parent = self._matching.parents.get(other)
            if other.at == site.at and other.form is site.form and parent and parent.at != site.at:
                return Fate(other.form, other, shares=True)
        # What takes a select's place gets its name or its location, which its neighbours may have too.
        state, call = self._homes.get(site, (old, ()))
        neighbours = state.locations[site.at[: len(site.at) - len(call)]] - 1
        result = self._line_of(site).strip().partition(" = ")[0]
        has_heir = state is old and not result[1:].isdecimal() and f" {result} = " in new.text
        is_replaced = has_heir or new.locations[site.at] > neighbours
        return Fate(Form.ARITHMETIC if is_replaced or self._is_still_computed(site) else Form.GONE)


def _have_a_common_target(site: Site, other: Site) -> bool:
    is_same_call = not (site.at and other.at) or site.at[1:] == other.at[1:]
    return is_same_call and not set(map(stem, site.targets)).isdisjoint(map(stem, other.targets))


def _have_one_test(site: Site, other: Site) -> bool:
    """Names come first, since a hoisted test gets the location of the branch above it."""
    return site.name == other.name if site.name and other.name else site.test_at == other.test_at != ()
