"""Names for memory, as one function sees it. Regions with different roots are assumed not to overlap."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from enum import IntEnum, auto
from functools import lru_cache
from itertools import product
from typing import NamedTuple, TypeVar

FAR = 1 << 62
"""An offset beyond any object."""
ANYWHERE = -FAR, FAR
ONWARD = "..."
"""Ends the path of a region that stands for all that can be reached from there."""
_DEEPEST = 2
_T = TypeVar("_T")


class Root(IntEnum):
    ARGUMENT = auto()
    """What an argument points to."""
    LOCAL = auto()
    """An `alloca`."""
    GLOBAL = auto()
    """A variable, or what a function without a body returns a pointer to."""
    HEAP = auto()
    """What one call allocates. It is never an input, since its name is an IR value's, which passes change."""


class MemoryRegion(NamedTuple):
    root: Root
    name: str
    path: tuple[int | str | None, ...] = ()
    """The offsets of the pointers that lead here from the root, as the function found them on entry.

    None stands for any offset, as when an array of pointers is indexed or a whole struct is copied.
    """

    def may_be(self, other: MemoryRegion) -> bool:
        if self == other:
            return True
        if self[:2] != other[:2] or len(self.path) != len(other.path):
            return False
        return all(a == b or a is None or b is None for a, b in zip(self.path, other.path, strict=True))

    def behind(self, offset: int | None) -> MemoryRegion:
        step = offset if len(self.path) < _DEEPEST else ONWARD
        return MemoryRegion(self.root, self.name, (*self.path[:_DEEPEST], step))


class Cell(NamedTuple):
    """The bytes from `start` up to `end`."""

    region: MemoryRegion
    start: int = -FAR
    end: int = FAR
    type: str = ""
    """Its TBAA type."""

    def overlaps(self, other: Cell) -> bool:
        return self.meets(other) and self.region.may_be(other.region)

    def meets(self, other: Cell) -> bool:
        """Whether they overlap if their regions are the same.

        Types only keep an index from reaching the members after its array. Accesses that are seen to be to
        the same bytes overlap whatever their types, since programs do break the rules on aliasing.
        """
        if self.start >= other.end or other.start >= self.end:
            return False
        if self.type == other.type or not (self.type and other.type):
            return True
        return self.start == other.start or not (self.is_indexed or other.is_indexed)

    @property
    def is_indexed(self) -> bool:
        return self.start == -FAR or self.end == FAR


Targets = dict[MemoryRegion, tuple[int, int]]
"""Where a pointer may point: the least and the greatest offset in each region. Shared, so never mutated."""
FrozenTargets = tuple[tuple[MemoryRegion, tuple[int, int]], ...]
"""The items of a `Targets`, in a form that can be hashed."""


class RegionTable(dict[MemoryRegion, dict[Cell, _T]]):
    """Something for each cell, by its region."""

    def __init__(self) -> None:
        self._alike: dict[tuple[str, int], list[MemoryRegion]] = {}

    def __missing__(self, region: MemoryRegion) -> dict[Cell, _T]:
        self._alike.setdefault((region.name, len(region.path)), []).append(region)
        return self.setdefault(region, {})

    def entries_for(self, region: MemoryRegion) -> Iterator[tuple[Cell, _T]]:
        """The entries of the region, and of every other that may be the same memory."""
        for other in self._alike.get((region.name, len(region.path)), ()):
            if region.may_be(other):
                yield from self[other].items()


@lru_cache(maxsize=1 << 14)
def _wider(region: MemoryRegion) -> tuple[MemoryRegion, ...]:
    """The regions that include it, since they have any offset where it has one."""
    steps = ((step, None) if isinstance(step, int) else (step,) for step in region.path)
    return tuple(region._replace(path=path) for path in product(*steps))[1:]


def _is_included(region: MemoryRegion, low: int, high: int, targets: Targets) -> bool:
    for wider in _wider(region):
        if (span := targets.get(wider)) and span[0] <= low and high <= span[1]:
            return True
    return False


def _pruned(targets: Targets) -> Targets:
    """Drops each target that a wider one includes, or an indexed struct would list every path through it."""
    if len(targets) < 2:
        return targets
    return {r: span for r, span in targets.items() if not (r.path and _is_included(r, *span, targets))}


def _sum(offset: int, step: int) -> int:
    return offset if abs(offset) == FAR else max(-FAR, min(FAR, step if abs(step) == FAR else offset + step))


def moved(targets: Targets, least: int, most: int) -> Targets:
    return {region: (_sum(low, least), _sum(high, most)) for region, (low, high) in targets.items()}


def cells(targets: Targets, start: int, end: int, type_: str = "") -> list[Cell]:
    """The bytes at these distances from the pointer."""
    return [Cell(region, _sum(low, start), _sum(high, end), type_) for region, (low, high) in targets.items()]


def union(parts: Iterable[Targets]) -> Targets:
    found: Targets = {}
    for part in parts:
        for region, span in part.items():
            known = found.setdefault(region, span)
            if known != span:
                found[region] = min(known[0], span[0]), max(known[1], span[1])
    return _pruned(found)


def joined(old: Targets, new: Targets, widens: bool = False) -> Targets:
    """The union, and `old` itself if `new` adds nothing. With `widens`, a bound that moves becomes `FAR`."""
    if not old or old is new:
        return new or old
    merged = old
    for region, (low, high) in new.items():
        if (known := old.get(region)) is not None:
            low = known[0] if known[0] <= low else -FAR if widens else low
            high = known[1] if known[1] >= high else FAR if widens else high
        if (low, high) != known and not (region.path and _is_included(region, low, high, old)):
            merged = dict(old) if merged is old else merged
            merged[region] = low, high
    return old if merged is old else _pruned(merged)
