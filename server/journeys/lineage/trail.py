"""A condition while it is being followed."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from ....ir.llvm.locations import SourceLocation
from ..dumps.state import Location, Site, State
from ..model import NO_CLUES, Clues, Event, Form, MachinePlace

SOME_CALL = SourceLocation("", 0, 0)
"""Stands for a call whose location a dump does not tell."""


class Sighting(NamedTuple):
    state: State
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
    """Where its last sites were."""
    partner: Trail | None = None
    """The condition whose code it has become part of."""
    shares_from: int | None = None
    """Set where it shares the partner's very instruction: how many events the partner had by then."""
    borrower: Trail | None = None
    """The condition that tested this one's result, and now reads its test."""
    optimised: Sighting | None = None
    """In the IR that the back end gets."""
    before: dict[str, list[Site]] = field(default_factory=dict)
    """By machine pass, its sites just before."""
    machine_places: dict[str, MachinePlace] = field(default_factory=dict)
    rows: list[int] = field(default_factory=list)

    def note_before(self, pass_name: str, state: State, sites: list[Site]) -> None:
        self.before[pass_name] = sites
        if sites and (block := state.blocks.get(sites[0].label)):
            opcode, offset = sites[0].opcode, sites[0].offset
            earlier = state.text.count(f" {opcode} ", block.start, offset)
            self.machine_places[pass_name] = MachinePlace(pass_name, sites[0].label, opcode, earlier)

    def inlined(self, call: Location) -> Trail:
        places = {at + call for at in self.places}
        where = self.where + call if self.where else ()
        copy = Trail(where, self.function, self.is_written, self.start, self.form, self.clues)
        copy.events, copy.places, copy.shares_from = list(self.events), places, self.shares_from
        return copy
