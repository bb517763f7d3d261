"""One function in one dump, and the places where it depends on a condition."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property, lru_cache
from typing import NamedTuple

from ....ir.llvm.locations import SourceLocation, locations_in
from ..model import Form, Neighbourhood

Location = tuple[SourceLocation, ...]
"""With the calls that it is inlined at. Empty for none, and for line 0."""

_LINES_AROUND = 12
_MOST_BLOCKS = 6
_NOISE = re.compile(
    r",? (?:![a-z][\w.]*|debug-location) !\d+|\s+; preds = .*| :: \(.*\)(?=;|$)|<regmask[^>]*>|^\d+B\t|^\t"
)
_BOOKKEEPING = ("; predecessors:", "liveins:", "#dbg_", "DBG_", "uselistorder")


class Level(Enum):
    IR = "llvm"
    MIR = "mir"
    ASSEMBLY = "asm"


@lru_cache(maxsize=1 << 16)
def location_in(comment: str) -> Location:
    chain = locations_in(comment)
    return chain if chain and chain[0].line else ()


def commented_location(line: str) -> Location:
    """Where the compiler ends each instruction with its location."""
    _, found, comment = line.rpartition("; ")
    return location_in(comment) if found and ("!dbg " in line or "debug-location " in line) else ()


@dataclass(slots=True, eq=False)
class Site:
    """One test, in one branch or select. `a && b` gives two."""

    form: Form
    opcode: str
    offset: int
    """Of its line in the state's text."""
    label: str
    """Its block, as the state knows it."""
    block: str
    """The IR block that it is in, or came from."""
    at: Location
    group: int
    """Shared by the tests of one instruction, or by the machine instructions that read the same flags."""
    test_at: Location = ()
    name: str = ""
    """The IR value of the test, unless that is only a number."""
    targets: tuple[str, ...] = ()
    """The IR blocks that it leads to, sorted."""
    result: str = ""
    """The IR value that a select gives, unless that is only a number."""
    maskability: int = 0
    """Of an IR select: the higher, the likelier that a back end turns it into arithmetic."""
    is_joined: bool = False
    """Another test of the same instruction stands for the branch or select."""
    second_half: int | None = None
    """The offset of the instruction that completes a select of two."""

    @property
    def offsets(self) -> tuple[int, ...]:
        return (self.offset,) if self.second_half is None else (self.offset, self.second_half)

    @property
    def shown_form(self) -> Form:
        return Form.CHAINED if self.is_joined else self.form


class DumpedBlock(NamedTuple):
    start: int
    end: int
    name: str
    """The IR block."""
    successors: Sequence[str]
    """Labels."""


@dataclass(eq=False)
class State:
    level: Level
    text: str
    sites: list[Site]
    blocks: dict[str, DumpedBlock]
    """By label, in layout order."""
    locate: Callable[[str], Location] = commented_location
    is_located: bool = True
    row: int = 0
    """Of the text's first line, in the stream that it came in."""
    line_locations: dict[int, Location] = field(default_factory=dict)
    """By offset, for assembly, whose locations have lines of their own."""

    def line_at(self, offset: int) -> str:
        end = self.text.find("\n", offset)
        return self.text[offset:end] if end >= 0 else self.text[offset:]

    def row_of(self, offset: int) -> int:
        return self.row + self.text.count("\n", 0, offset)

    def lines(self, label: str) -> Iterator[tuple[int, str]]:
        """Each with its offset."""
        offset, end = self.blocks[label][:2]
        for line in self.text[offset:end].split("\n"):
            yield offset, line
            offset += len(line) + 1

    def located_lines(self, label: str) -> Iterator[tuple[int, Location]]:
        for offset, line in self.lines(label):
            if at := (self.line_locations.get(offset) if self.level is Level.ASSEMBLY else self.locate(line)):
                yield offset, at

    @cached_property
    def locations(self) -> Counter[Location]:
        """With the number of instructions at each."""
        if self.level is Level.ASSEMBLY:
            return Counter(filter(None, self.line_locations.values()))
        return Counter(filter(None, map(self.locate, self.text.split("\n"))))

    def arms(self, site: Site) -> set[Location]:
        """The locations in the blocks that a branch leads to."""
        labels = (label for label in self.blocks[site.label].successors if label in self.blocks)
        return {at for label in labels for _, at in self.located_lines(label)}

    def nearest_location(self, site: Site) -> Location:
        """For a site without one: the last before it in its block, or else the first after it."""
        own = list(self.located_lines(site.label))
        if earlier := [at for offset, at in own if offset <= site.offset]:
            return earlier[-1]
        after = (label for label in self.blocks[site.label].successors if label in self.blocks)
        later = (at for label in (site.label, *after) for _, at in self.located_lines(label))
        return next(later, ())

    def labels_around(self, sites: Iterable[Site]) -> list[str]:
        labels = []
        for site in sites:
            labels.append(site.label)
            labels += self.blocks[site.label].successors if site.form is Form.BRANCH else ()
        return labels

    def region(self, labels: Iterable[str], sites: Sequence[Site]) -> Neighbourhood:
        marked = {site.offset for site in sites}
        chosen = [label for label in dict.fromkeys(labels) if label in self.blocks][:_MOST_BLOCKS]
        chosen.sort(key=self.blocks.__getitem__)
        shown: list[str] = []
        marks = []
        for label in chosen:
            lines = [(at, s) for at, s in self.lines(label) if s.strip() and not _is_bookkeeping(s)]
            centres = [index for index, (offset, _) in enumerate(lines) if offset in marked] or [0]
            first, last = max(centres[0] - _LINES_AROUND, 1), centres[-1] + _LINES_AROUND
            for index, (offset, line) in enumerate(lines[: last + 1]):
                if index == last or (first > 2 and index == first - 1):
                    shown.append("  ; ...")
                elif index == 0 or index >= first or first <= 2:
                    marks += [len(shown)] * (offset in marked)
                    shown.append(_without_noise(line))
            shown.append("")
        offset = min(marked, default=self.blocks[chosen[0]].start if chosen else 0)
        return Neighbourhood(self.level.value, "\n".join(shown), tuple(marks), self.row_of(offset))


@lru_cache(maxsize=4096)
def _without_noise(line: str) -> str:
    """Each pass shows mostly the lines that the one before did."""
    return _NOISE.sub("", line).rstrip()


def _is_bookkeeping(line: str) -> bool:
    return line.lstrip().startswith(_BOOKKEEPING)
