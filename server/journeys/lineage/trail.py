"""A condition while it is being followed."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from ....ir.llvm.locations import Location, SourceLocation
from ..model import NO_CLUES, Clues, Event, Form, MachinePlace
from .ir_sites import IRState
from .machine_sites import MachineState
from .sites import Site

SOME_CALL = SourceLocation("", 0, 0)
"""Stands for a call whose location a dump does not tell."""


class Sighting(NamedTuple):
    state: IRState
    sites: list[Site]


@dataclass(eq=False, slots=True)
class Trail:
    where: Location
    function: str
    is_written: bool
    start: Form
    form: Form
    clues: Clues = NO_CLUES
    events: list[Event] = field(default_factory=list)
    places: set[Location] = field(default_factory=set)
    """The source locations of its test, and of the branch or select on it, in the last IR that had them."""
    rivals: set[Trail] = field(default_factory=set)
    """The conditions that it may have been confused with."""
    optimised: Sighting | None = None
    """In the IR that the back end gets."""
    before: dict[str, list[Site]] = field(default_factory=dict)
    """By machine pass, its sites just before."""
    machine_places: dict[str, MachinePlace] = field(default_factory=dict)
    rows: list[int] = field(default_factory=list)

    def note_before(self, pass_name: str, state: MachineState, sites: list[Site]) -> None:
        self.before[pass_name] = sites
        if sites:
            label, opcode = sites[0].label, sites[0].opcode
            earlier = state.code.instrs[state.block(label).start : sites[0].offset]
            count = sum(mi.opcode == opcode for mi in earlier)
            self.machine_places[pass_name] = MachinePlace(pass_name, label, opcode, count)

    def inlined(self, call: Location) -> Trail:
        where = self.where + call if self.where else ()
        copy = Trail(where, self.function, self.is_written, self.start, self.form, self.clues)
        copy.events, copy.places = list(self.events), {at + call for at in self.places}
        return copy
