"""Heights: each instruction must issue early enough for the most pressing of its readers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from ....ir.model.instr import MachineInstr
from ..schedule import Usage
from .dependences import Dependences
from .routes import Leg


class Reader(NamedTuple):
    height: int
    instr: MachineInstr | None
    operand: int


class Heights(NamedTuple):
    """Of one block, with what it and the code below ask of the code above."""

    own: list[int]
    live_ins: dict[str, int]
    """The height that each virtual register's definition needs."""
    units: dict[int, Reader]
    """The highest reader of each live register unit."""


Downward: TypeAlias = Leg[Heights]


class Demand:
    """What the code below a point asks of the code above it. The point moves up a trace."""

    def __init__(self, dependences: Dependences, below: Heights | None, keeps_passing: bool) -> None:
        """Unless it `keeps_passing`, a value that was live into `below` is listed in no block above."""
        self._dependences = dependences
        self._values = dict(below.live_ins) if below else {}
        self._unlisted = set() if keeps_passing else set(self._values)
        self._units = {unit: Reader(r.height, None, 0) for unit, r in below.units.items()} if below else {}

    def ask(self, needs: Iterable[tuple[str, int]]) -> None:
        for reg, height in needs:
            if height >= self._values.get(reg, 0):
                self._values[reg] = height

    def climb(self, instrs: Sequence[MachineInstr]) -> Heights:
        own = [self._step(mi) for mi in reversed(instrs)][::-1]
        listed = {reg: height for reg, height in self._values.items() if reg not in self._unlisted}
        return Heights(own, listed, dict(self._units))

    def leap(self, digest: Digest) -> None:
        """Over all that it stands for."""
        kept = self._values.items()
        self._values = {reg: h for reg, h in kept if reg not in digest.defines or reg in self._unlisted}
        self._units = dict(digest.units)
        self.ask(digest.needs(self._dependences))

    def _step(self, mi: MachineInstr) -> int:
        dependences, units, height = self._dependences, self._units, 0
        access = dependences[mi]
        for reg in access.defines:
            height = max(height, self._values.pop(reg, 0))
            self._unlisted.discard(reg)
        for operand, written, _ in access.unit_writes:
            for waiting, reader, read in filter(None, (units.pop(unit, None) for unit in written)):
                height = max(height, waiting + dependences.schedule.delay(mi, operand, reader, read))
        for operand, read_units in access.unit_reads:
            for unit in read_units:
                rival = units.get(unit)
                if rival is None or (rival.height <= height and rival.instr is not mi):
                    units[unit] = Reader(height, mi, operand)
        self.ask([(reg, height + dependences.delay(reg, mi, operand)) for operand, reg in access.reads])
        return height


@dataclass(slots=True, eq=False, repr=False)
class Digest:
    """The end of a long block, reduced to what the code before it can feel.

    A row of diamonds grows into one block, and measuring that anew each time would be quadratic.
    """

    followed_by: Downward | None
    usage: Usage = field(default_factory=list)
    length: int = 0
    height: int = 0
    defines: set[str] = field(default_factory=set)
    readers: dict[str, dict[object, Reader]] = field(default_factory=dict)
    """For each register from outside, the highest reader of each kind."""
    units: dict[int, Reader] = field(default_factory=dict)

    def prepend(self, code: Sequence[tuple[MachineInstr, int]], dependences: Dependences) -> None:
        """Take in the instructions before it, each with its height."""
        self.length += len(code)
        for mi, height in reversed(code):
            self.height = max(self.height, height)
            access = dependences[mi]
            self.defines.update(access.defines)
            for reg in access.defines:
                self.readers.pop(reg, None)
            for operand, reg in access.reads:
                readers = self.readers.setdefault(reg, {})
                kind = mi.desc, dependences.schedule.sched_class(mi), operand
                if kind not in readers or readers[kind].height < height:
                    readers[kind] = Reader(height, mi, operand)

    def needs(self, dependences: Dependences) -> Iterator[tuple[str, int]]:
        for reg, readers in self.readers.items():
            yield reg, max(height + dependences.delay(reg, mi, read) for height, mi, read in readers.values())
