"""Which site of the dump before each site descends from.

No one mark survives every pass: values are renamed, blocks merged, locations dropped or shared. So sites are
paired in rounds, from the strongest likeness to the weakest, and each round sees only what is left.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence

from ..dumps.assembly import Listing
from ..dumps.ir import HIDING
from ..dumps.state import Level, Location, Site, State
from ..model import Form

Key = Callable[[Site], Hashable]
"""Something false where the site lacks the mark."""
Rank = tuple[int, ...]

JUST_INLINED = ".i0"
_SUFFIXES = re.compile(r"\.(?:i|not|fr|inv)\d*(?=\.|$)")
_TRIP_COUNT = re.compile(r"[su]m(?:in|ax)\d*(?:\.|$)")
_DESTINATION = re.compile(r".*%bb\.(\d+)")


def stem(name: str) -> str:
    """Without what inlining and inverting add."""
    return _SUFFIXES.sub("", name)


def _home(site: Site) -> str:
    """A numbered IR block has another number in the next dump."""
    return "" if site.block.isdecimal() else site.block


def _jumps(site: Site) -> bool:
    return site.form is Form.BRANCH


def _chooses(site: Site) -> bool:
    return site.form is not Form.ARITHMETIC


def _line(at: Location) -> Hashable:
    return at and (at[0][:2], at[1:])


class Matching:
    def __init__(self, old: Sequence[Site], new: Sequence[Site], rank: Callable[[Site], Rank]) -> None:
        """Of several that are equally alike, those of the lowest `rank` live on."""
        self.old, self._rank = old, rank
        self.parents: dict[Site, Site] = {}
        self.lost, self.unexplained = list(old), list(new)
        self._changed: set[Site] = set()

    def _note(self, found: dict[Site, Site]) -> None:
        if found:
            self.parents |= found
            self._changed.update(parent for site, parent in found.items() if site.form is not parent.form)
            taken = set(found.values())
            self.lost = [site for site in self.lost if site not in taken]
            self.unexplained = [site for site in self.unexplained if site not in found]

    def pair(self, key: Key, new_key: Key | None = None) -> None:
        """One to one, in order."""
        if not (self.lost and self.unexplained):
            return
        olds, found = _grouped(self.lost, key), dict[Site, Site]()
        for mark, sites in _grouped(self.unexplained, new_key or key).items():
            alike = olds.get(mark, [])
            if len(alike) > len(sites):
                best = sorted(alike, key=self._rank)[: len(sites)]
                alike = [site for site in alike if site in best]
            found |= dict(zip(sites, alike, strict=False))
        self._note(found)

    def copy(self, key: Key, new_key: Key | None = None) -> None:
        """From any site, even one that lives on. One that this pass changed is the likelier."""
        if not self.unexplained:
            return
        olds, lost, found = _grouped(self.old, key), set(self.lost), dict[Site, Site]()
        for mark, sites in _grouped(self.unexplained, new_key or key).items():
            alike = olds.get(mark, [])
            alike.sort(key=lambda site: (site not in self._changed and site not in lost, self._rank(site)))
            found |= dict.fromkeys(sites, alike[0]) if alike else {}
        self._note(found)

    def by_neighbour(self) -> None:
        """Tests of one instruction, and instructions on the same flags, belong together."""
        known = {(site.group, site.form): parent for site, parent in self.parents.items()}
        self._note({s: known[s.group, s.form] for s in self.unexplained if (s.group, s.form) in known})

    def by_own_test(self) -> None:
        """In assembly, a select without a location seems to have that of the instruction before it.

        It is known by having flags of its own. Its block tells nothing, since blocks have been merged.
        """
        taken = {site.group for site in self.parents}
        firsts = {site.group: site for site in reversed(self.unexplained) if site.group not in taken}
        self.pair(
            lambda s: s.form is Form.SELECT and not (s.at or s.is_joined),
            lambda s: s.form is Form.SELECT and firsts.get(s.group) is s,
        )

    def by_prefix(self) -> None:
        """A clone's name is the original's with something added."""
        named = {site.name: site for site in self.old if site.name} if self.unexplained else {}
        found = {}
        for site in self.unexplained:
            prefixes = (site.name[:end] for end in range(len(site.name), 2, -1))
            if parent := next((named[prefix] for prefix in prefixes if prefix in named), None):
                found[site] = parent
        self._note(found)

    def by_arms(self, state: State, flat: bool) -> None:
        """A predicated instruction keeps its own location, so it is known by the arm that it stood in."""
        sites = [site for site in self.unexplained if site.form in (Form.PREDICATED, Form.EXIT)]
        branches = (
            [site for site in self.lost if _jumps(site) and site.label in state.blocks] if sites else []
        )
        arms = {site: {at[:1] if flat else at for at in state.arms(site)} for site in branches}
        found: dict[Site, Site] = {}
        claimed: dict[Site, int] = {}

        def likeness(site: Site, branch: Site) -> int:
            same_test = bool(site.test_at) and site.test_at in (branch.at, branch.test_at)
            in_arm = site.at in arms[branch] or (bool(site.at) and site.at == branch.at)
            is_free = claimed.get(branch, site.group) == site.group
            return 4 * same_test + 4 * in_arm + 2 * (site.block == branch.block != "") + is_free

        for site in sites if branches else ():
            best = max(branches, key=lambda branch, site=site: likeness(site, branch))  # type: ignore[misc]
            if likeness(site, best) > (state.level is Level.IR):
                found[site], claimed[best] = best, site.group
        self._note(found)


def _grouped(sites: Iterable[Site], key: Key) -> dict[Hashable, list[Site]]:
    groups = defaultdict(list)
    for site in sites:
        if mark := key(site):
            groups[mark].append(site)
    return groups


def _vague(site: Site) -> bool:
    """Whether its location cannot speak against a match."""
    return not (site.at and site.at[0].column)


def within_ir(m: Matching, is_located: bool, is_coarse: bool) -> None:
    m.pair(lambda s: s.name and (s.name, s.block, s.form, s.at if is_located else ()))
    m.pair(lambda s: s.name and s.at and (s.name, s.at))

    def position(site: Site) -> Hashable:
        return _home(site) and (site.block, site.form, site.targets, site.at if is_located else ())

    # An instruction that stays where it was is the same one, even if it now reads another's equal test.
    m.pair(lambda s: _jumps(s) and position(s))
    taken = {site.name for site in m.parents}
    m.pair(position, lambda s: s.name in taken and position(s))
    m.pair(lambda s: s.name and s.at and (stem(s.name), s.at, s.test_at))
    m.pair(lambda s: s.test_at and (s.test_at, s.at, _home(s), s.form))
    # A test that is moved loses its location, and must not be taken for the one whose location it gets.
    m.pair(lambda s: s.name and s.at and _chooses(s) and (stem(s.name), s.at[1:], s.at[0].file, s.form))
    m.pair(lambda s: s.test_at and s.at and (s.test_at, s.at, s.form))
    m.pair(lambda s: s.test_at and s.at and (s.test_at, s.at))
    # A trip count gets the location of the loop's test, and is no copy of it.
    m.pair(lambda s: _TRIP_COUNT.match(s.name) and (s.opcode, s.at))
    m.copy(lambda s: _TRIP_COUNT.match(s.name) and (s.opcode, s.at))
    counts = [site for site in m.unexplained if _TRIP_COUNT.match(site.name)]
    m.unexplained = [site for site in m.unexplained if site not in counts]
    m.pair(lambda s: s.name and s.at and (stem(s.name), s.at))
    m.pair(lambda s: s.name and s.test_at and (stem(s.name), s.test_at, s.form))
    m.pair(lambda s: s.name and not s.at and (s.name, s.form))
    # A select of two arms' values is at line 0, and inlining may give it the caller's test.
    m.pair(lambda s: s.result and not s.at and s.test_at and (stem(s.result), s.test_at))
    # A test that moves to another's branch keeps its name, and must not take the place of that branch's own.
    m.pair(lambda s: s.name and _jumps(s) and s.name)
    # An intrinsic that is hoisted out of an arm gets the branch's location.
    m.pair(lambda s: s.opcode in HIDING and (s.opcode, s.at))
    m.pair(lambda s: s.opcode in HIDING and s.opcode)
    m.pair(lambda s: s.at and _home(s) and (s.at, s.block, s.form))
    # A comparison that is first widened, as for `__builtin_expect`, belongs to the branch that it ends up in.
    m.pair(lambda s: _chooses(s) and s.name)
    m.pair(lambda s: _chooses(s) and s.name, lambda s: s.name)
    m.copy(lambda s: s.test_at and s.at and (s.test_at, s.at))
    m.pair(lambda s: _chooses(s) and s.test_at)
    m.pair(lambda s: _chooses(s) and s.at and (s.at, s.form))
    # No one pass turns a branch into a minimum, so one that has a loop test's location is a trip count too.
    tests = {site.at for site in m.old if _jumps(site) and site.at and not is_coarse}
    counts += (site for site in m.unexplained if site.opcode[1:] in ("min", "max") and site.at in tests)
    m.unexplained = [site for site in m.unexplained if site not in counts]
    m.pair(lambda s: _chooses(s) and s.at)
    m.pair(lambda s: s.name)
    m.pair(lambda s: s.at and (s.at, s.form))
    m.pair(lambda s: s.at)
    m.pair(lambda s: s.test_at)
    m.pair(lambda s: s.test_at, lambda s: s.at)
    m.pair(lambda s: s.name and (stem(s.name), s.form))
    m.pair(lambda s: not s.at and s.result and stem(s.result))
    m.pair(lambda s: is_located and not (is_coarse or s.at or _chooses(s)) and s.opcode)
    # Without locations, only its name could tell what has just been inlined.
    m.lost = [site for site in m.lost if is_located or not site.name.endswith(JUST_INLINED)]
    m.pair(lambda s: s.name and stem(s.name))
    m.copy(lambda s: s.name)
    m.copy(lambda s: s.at and (s.at, s.form))
    m.copy(lambda s: s.test_at)
    m.pair(lambda s: _jumps(s) and all(not name.isdecimal() for name in s.targets) and s.targets)
    m.copy(lambda s: s.at)
    m.pair(lambda s: _home(s) and (s.block, s.form), lambda s: _vague(s) and (s.block, s.form))
    m.pair(lambda s: _home(s) and s.at and (s.block, _line(s.at)))
    m.pair(lambda s: _home(s), lambda s: _vague(s) and s.block)
    if not is_located:
        m.by_prefix()
        m.pair(lambda s: s.form)
        m.pair(lambda s: True)
    m.by_neighbour()
    m.unexplained += counts


def into_machine_code(m: Matching, old: State, flat: bool, is_listing: bool) -> None:
    """From IR to its first MIR, or in the quick tier straight to assembly."""
    m.pair(lambda s: s.at and s.block and (s.at, s.block, _jumps(s)))
    m.pair(lambda s: s.at and (s.at, _jumps(s)))
    m.pair(lambda s: s.at and not _jumps(s) and (s.at, s.block), lambda s: (s.at, s.block))
    m.pair(lambda s: s.at)
    m.pair(lambda s: s.test_at and (s.test_at, s.block), lambda s: (s.at, s.block))
    m.pair(lambda s: s.test_at, lambda s: s.at)
    m.pair(lambda s: _jumps(s) and not s.at and s.block, lambda s: _jumps(s) and s.block)
    if is_listing:
        m.by_own_test()
    m.copy(lambda s: s.at and (s.at, s.block, _jumps(s)))
    m.copy(lambda s: s.at and (s.at, _jumps(s)))
    m.by_arms(old, flat)
    m.copy(lambda s: s.at and (s.at, s.block))
    m.copy(lambda s: s.at)
    m.copy(lambda s: s.test_at, lambda s: s.at)
    m.pair(lambda s: s.test_at, lambda s: s.test_at)
    m.pair(lambda s: s.block and not s.is_joined and (s.block, _jumps(s)))
    m.pair(lambda s: s.block and (s.block, _jumps(s)), lambda s: _vague(s) and (s.block, _jumps(s)))
    m.pair(lambda s: not (_jumps(s) or s.is_joined) and s.block, lambda s: _vague(s) and s.block)
    m.copy(
        lambda s: s.block and not s.is_joined and (s.block, _jumps(s)),
        lambda s: not s.at and (s.block, _jumps(s)),
    )
    m.by_neighbour()
    # rustc's assembly does not name its blocks.
    m.pair(lambda s: not (s.at or s.is_joined) and s.form, lambda s: not (s.at or s.block) and s.form)


def within_mir(m: Matching, old: State) -> None:
    m.pair(lambda s: (s.label, s.block, s.at, s.form, s.targets))
    m.pair(lambda s: (s.block, s.at, s.form, s.targets))
    # When blocks merge, the second branch ends up in the first one's block, and only its targets tell.
    m.pair(lambda s: not s.at and _jumps(s) and all(s.targets) and s.targets)
    m.pair(lambda s: (s.label, s.block, s.at, s.form))
    m.pair(lambda s: s.at and (s.block, s.at, s.form))
    m.pair(lambda s: s.at and (s.at, s.form, s.targets))
    m.pair(lambda s: s.at and (s.at, s.form))
    m.copy(lambda s: s.at and _jumps(s) and (s.at, s.targets))
    m.pair(lambda s: _jumps(s) and any(s.targets) and s.targets)
    m.pair(lambda s: not _jumps(s) and (s.label, s.block, s.form))
    m.pair(lambda s: s.at and s.form is Form.SELECT and s.at, lambda s: s.at)
    m.pair(lambda s: s.form is Form.PREDICATED and s.at, lambda s: _jumps(s) and s.at)
    m.by_arms(old, flat=False)
    m.pair(lambda s: s.at)
    m.copy(lambda s: s.at and (s.at, s.form))
    m.pair(lambda s: (s.label, s.block, s.form))
    m.pair(lambda s: s.test_at and (s.test_at, s.form))
    m.pair(lambda s: s.block and (s.block, s.form))
    m.pair(lambda s: (s.label, s.block))
    m.by_neighbour()
    m.copy(lambda s: s.at)
    m.copy(lambda s: _jumps(s) and any(s.targets) and s.targets)
    m.pair(lambda s: s.form, lambda s: not s.at and s.form)
    m.copy(lambda s: s.block and (s.block, s.form), lambda s: not s.at and (s.block, s.form))


def into_listing(m: Matching, old: State, listing: Listing) -> None:
    """From the last MIR to the same code as text, whose locations may lack the calls."""

    def destination(site: Site) -> str:
        found = _jumps(site) and _DESTINATION.match(old.line_at(site.offset))
        return found[1] if found else ""

    m.pair(
        lambda s: (destination(s), s.label, s.form),
        lambda s: (listing.destinations[s.offset], s.label, s.form),
    )
    m.pair(destination, lambda s: listing.destinations[s.offset])
    for key in (lambda s: (s.label, _jumps(s)), lambda s: s.at and (s.at[0], _jumps(s))):
        m.pair(key)
    m.pair(_jumps)
    m.by_neighbour()
    # rustc's assembly labels only the blocks that a jump leads to.
    m.pair(lambda s: s.form)
    m.copy(lambda s: s.at and (s.at[0], s.label, _jumps(s)))
    m.copy(lambda s: (s.label, _jumps(s)))
