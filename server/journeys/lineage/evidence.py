"""What speaks for or against a later site being the descendant of an earlier one.

Each rule has a weight and no order. The weights are coarse: about 5 for a mark that few tests share, about 2
for one that many do. `make jumps ARGS=--ablate` shows what leaving out each rule costs.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple, TypeVar

from ..model import Form
from .sites import Site, block_stem, stem

_TRIP_COUNT = re.compile(r"[su]m(?:in|ax)\d*(?:\.|$)")


class Scene(NamedTuple):
    """What the other sites of a step show."""

    old_names: set[Hashable]
    new_names: set[Hashable]
    new_roots: set[Hashable]

    @staticmethod
    def of(old: Sequence[Site], new: Sequence[Site], changed: Sequence[Site]) -> Scene:
        old_names, new_names = ({stem(site.name) for site in sites} - {()} for sites in (old, new))
        return Scene(old_names, new_names, {root for site in changed for root in site.inputs.roots})


Rule = Callable[[Site, Site, Scene], object]
"""Takes the earlier site, then the later."""
_R = TypeVar("_R", bound=Rule)
WEIGHTS: dict[Rule, int] = {}


def _weighs(weight: int) -> Callable[[_R], _R]:
    def register(rule: _R) -> _R:
        WEIGHTS[rule] = weight
        return rule

    return register


def score(old: Site, new: Site, scene: Scene) -> int:
    return sum([weight for rule, weight in WEIGHTS.items() if rule(old, new, scene)])


def keys(site: Site) -> set[Hashable]:
    """Only sites that share one of these are scored. One with no name or location has its form and bound."""
    named = ("name", stem(site.name)), ("result", stem(site.result)), ("block", block_stem(site.block))
    marks = {site.at, site.test_at, *site.inputs.roots, *(key for key in named if key[1])}
    marks |= {site.opcode} if _is_rare(site) else set()
    return marks - {()} | (set() if site.at or stem(site.name) else {site.form, ("bound", site.bound)})


# The test.


@_weighs(6)
def same_name(old: Site, new: Site, _: Scene) -> object:
    return stem(old.name) and stem(old.name) == stem(new.name)


@_weighs(3)
def same_test_location(old: Site, new: Site, _: Scene) -> object:
    return old.test_at and (old.test_at in (new.test_at, new.at) or old.test_at in new.inputs.steps)


@_weighs(2)
def own_test_location(old: Site, new: Site, _: Scene) -> object:
    """LLVM gives a hoisted test its user's location, so any other location is the test's own."""
    return old.test_at and old.test_at == new.test_at != new.at


@_weighs(5)
def shared_input(old: Site, new: Site, _: Scene) -> object:
    return not old.inputs.roots.isdisjoint(new.inputs.roots)


@_weighs(1)
def shared_step(old: Site, new: Site, _: Scene) -> object:
    return not old.inputs.steps.isdisjoint(new.inputs.steps)


@_weighs(1)
def same_bound(old: Site, new: Site, _: Scene) -> object:
    return old.bound and old.bound == new.bound


@_weighs(2)
def shared_constant(old: Site, new: Site, _: Scene) -> object:
    """A back end moves a bound by one to suit its instructions. Nearly every test has a 0 or a 1."""
    return any(k > 1 and not new.inputs.constants.isdisjoint((k - 1, k, k + 1)) for k in old.inputs.constants)


@_weighs(-9)
def inputs_elsewhere(old: Site, new: Site, scene: Scene) -> object:
    """Another site reads the old one's inputs. Different inputs alone prove nothing, as LLVM reuses loads."""
    a, b = old.inputs, new.inputs
    is_apart = b.roots and a.roots.isdisjoint(b.roots | b.steps) and b.roots.isdisjoint(a.steps)
    return is_apart and not a.roots.isdisjoint(scene.new_roots)


@_weighs(-12)
def test_elsewhere(old: Site, new: Site, scene: Scene) -> object:
    """SimplifyCFG lets two known tests trade places, and each branch keeps its location."""
    return stem(new.name) in scene.old_names and stem(new.name) != stem(old.name) in scene.new_names


# The instruction that acts on it.


@_weighs(4)
def same_location(old: Site, new: Site, _: Scene) -> object:
    return old.at and old.at == new.at


@_weighs(1)
def no_location(old: Site, new: Site, _: Scene) -> object:
    return not (old.at or new.at) and _is_same_block(old, new)


@_weighs(3)
def same_branch_location(old: Site, new: Site, _: Scene) -> object:
    """A select that is hoisted gets the location of the branch above it, but a branch keeps its own."""
    return old.form is new.form is Form.BRANCH and old.at and old.at == new.at


@_weighs(-4)
def branch_elsewhere(old: Site, new: Site, _: Scene) -> object:
    return new.form is Form.BRANCH and old.at and new.at and old.at[-1][:2] != new.at[-1][:2]


@_weighs(-3)
def other_call(old: Site, new: Site, _: Scene) -> object:
    """Code moves between a callee and its caller, but seldom from one inlined call to another."""
    shared = min(len(old.at), len(new.at)) - 1
    return shared > 0 and old.at[-shared:] != new.at[-shared:]


@_weighs(5)
def stays_in_place(old: Site, new: Site, _: Scene | None = None) -> object:
    """The same form, location and block or result: the same instruction, even if its test was replaced."""
    is_here = old.form is new.form and old.at and old.at == new.at and not new.members
    return is_here and (_is_same_block(old, new) or _is_same_result(old, new))


@_weighs(8)
def same_rare_opcode(old: Site, new: Site, _: Scene) -> object:
    return old.opcode == new.opcode and _is_rare(old)


@_weighs(2)
def same_result(old: Site, new: Site, _: Scene) -> object:
    return _is_same_result(old, new)


@_weighs(2)
def same_block(old: Site, new: Site, _: Scene) -> object:
    return _is_same_block(old, new)


@_weighs(2)
def same_targets(old: Site, new: Site, _: Scene) -> object:
    return old.targets and old.targets == new.targets and _is_lasting(old.targets[0], new)


@_weighs(1)
def same_form(old: Site, new: Site, _: Scene) -> object:
    return old.form is new.form


# What the compiler adds of its own.


@_weighs(-4)
def carry(old: Site, new: Site, _: Scene) -> object:
    """A back end computes with flags for many reasons, such as the carry of a wide addition."""
    return new.members and new.form is Form.ARITHMETIC and old.inputs.roots.isdisjoint(new.inputs.roots)


@_weighs(-9)
def trip_count(old: Site, new: Site, _: Scene) -> object:
    """The count that a loop pass computes gets the location of the loop's test, and is no copy of it."""
    return old.form is Form.BRANCH and _TRIP_COUNT.match(new.name)


def _is_rare(site: Site) -> bool:
    return site.opcode == "indirectbr" or site.test.startswith("call")


def _is_lasting(block: str, new: Site) -> bool:
    """A numbered block has another number in the next dump of IR, but keeps it in machine code."""
    return bool(block) and (bool(new.members) or not block.isdecimal())


def _is_same_block(old: Site, new: Site) -> bool:
    return block_stem(old.block) == block_stem(new.block) and _is_lasting(old.block, new)


def _is_same_result(old: Site, new: Site) -> bool:
    return bool(stem(old.result)) and stem(old.result) == stem(new.result)
