"""One function in one dump, and the places where it acts on a test."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from ....ir.llvm.locations import Location
from ..model import Form

MOST_STEPS = 24
"""How many instructions are followed back from a test, in IR and in machine code alike."""

_INLINED = re.compile(r"\.i\d*(?=\.|$)")
# What inlining, inverting, unrolling and unswitching add to a name.
_SUFFIX = re.compile(r"\.(?:i|not|fr|inv|old|us|peel|epil|prol|neg|phi\.trans\.insert|)\d*(?=\.|$)")


class Argument(NamedTuple):
    position: int


class Pointer(NamedTuple):
    """What a load reads from. MIR names it too, in its memory operands."""

    stem: Hashable


class SiteInputs(NamedTuple):
    """What a test is computed from. It tells apart tests that have lost their names and locations."""

    roots: frozenset[Hashable] = frozenset()
    """The arguments, loads and calls that it starts from, each by `Argument`, `Pointer` or location."""
    steps: frozenset[Hashable] = frozenset()
    """The locations of the instructions in between, and the roots that reach it only on some paths."""
    constants: frozenset[int] = frozenset()
    """The absolute values of the numbers that it is computed from or compared with."""
    compares: tuple[int, ...] = ()
    """In machine code, the instructions that set the registers that decide."""
    starts: tuple[frozenset[Hashable], ...] = ()
    """In machine code, `roots` kept apart: one set for each, which is empty where it has no name."""
    feeders: frozenset[int] = frozenset()
    """In machine code, all the instructions that were followed."""


@lru_cache(maxsize=1 << 14)
def stem(name: str) -> Hashable:
    """What the copies of a value keep of its name: `cmp5.i12.not` is `cmp5`, inlined once. False for a
    number.
    """
    base = _SUFFIX.sub("", name)
    return (base, len(_INLINED.findall(name))) if base and not base.isdecimal() else ()


@lru_cache(maxsize=1 << 14)
def block_stem(name: str) -> str:
    """Without the numbers that tell apart the blocks of several inlined calls."""
    return _INLINED.sub(".i", name)


@dataclass(slots=True, eq=False)
class Site:
    """One test in one branch or select, so `a && b` gives two. In MIR, all that acts on one compare."""

    form: Form
    opcode: str
    offset: int
    """Of its line in the IR's text, or the index of its first machine instruction."""
    label: str
    """Its block, as the state knows it."""
    block: str
    """The IR block that it is in, or came from."""
    at: Location
    group: Hashable
    """Shared by the tests of one instruction."""
    find_inputs: Callable[[], SiteInputs]
    test_at: Location = ()
    name: str = ""
    """The IR value of the test."""
    test: str = ""
    """Such as `icmp ne i16`."""
    bound: Hashable = ()
    """What the test compares with, in a form that inverting the test leaves alone."""
    targets: tuple[str, ...] = ()
    """The IR blocks that it leads to, sorted."""
    result: str = ""
    """The IR value that a select gives."""
    members: tuple[int, ...] = ()
    """Its machine instructions."""
    _inputs: SiteInputs | None = None

    @property
    def inputs(self) -> SiteInputs:
        """Most passes leave most sites alone, so this is found only when it is needed."""
        if self._inputs is None:
            self._inputs, self.find_inputs = self.find_inputs(), SiteInputs
        return self._inputs

    @property
    def marks(self) -> Hashable:
        """Equal where a pass has left the site alone.

        Numbered names are left out, since each dump renumbers.
        """
        names = (name for name in (self.name, self.block, *self.targets) if not name.isdecimal())
        return self.form, self.at, self.test_at, self.bound, *names


class State(ABC):
    is_machine: bool
    text: str
    sites: list[Site]
    is_located: bool
    """Whether the dump shows source locations."""
    row: int
    """Of the text's first line, in the stream that it came in."""

    @property
    @abstractmethod
    def block_names(self) -> dict[str, str]:
        """The IR block for each label, in layout order."""

    @abstractmethod
    def successors(self, label: str) -> Sequence[str]: ...

    @abstractmethod
    def lines(self, label: str) -> Iterator[tuple[int, str]]:
        """A block's lines from its label on, each with the offset that a site on it would have."""

    @abstractmethod
    def located(self, label: str) -> Iterator[tuple[int, Location]]:
        """The offset and location of each instruction of a block that has one."""

    @abstractmethod
    def row_of(self, offset: int) -> int: ...

    def nearest_location(self, site: Site) -> Location:
        """For a site without a location: the last one before it in its block, or else the first after it."""
        if earlier := [at for offset, at in self.located(site.label) if offset <= site.offset]:
            return earlier[-1]
        labels = site.label, *self.successors(site.label)
        return next((at for label in labels for _, at in self.located(label)), ())
