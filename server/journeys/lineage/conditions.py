"""Trails as the plain conditions that a trace reports."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ....ir.llvm.locations import Location, SourceLocation
from ....ir.model.instr import MachineInstr
from ....ir.target import mcid
from ....ir.target.backend import Backend
from ....ir.target.control import holds_condition
from ..model import FRONT_END, UNKNOWN_PASS, Event, Form, SourceCondition
from .claims import Holding
from .listing import Listing
from .machine_sites import MachineState
from .track import Track
from .trail import SOME_CALL, Trail

_VISIBLE = (Form.BRANCH, Form.EXIT, Form.PREDICATED, Form.SELECT)
_MOST_ARITHMETIC = 8
_FAMILY = re.compile(r"c?f?cmov|isel|loc|sel|czero|v?p?blendv")
_IT_STATE = "$itstate"


def _is_worth_telling(trail: Trail, holdings: Sequence[Holding]) -> bool:
    if any(holding.site.form in _VISIBLE for holding in holdings):
        return True
    if SOME_CALL in trail.where:
        return False
    steps = [event for event in trail.events if event.is_step]
    if trail.is_written or any(event.is_machine and event.form.jumps for event in steps):
        return True
    if trail.form is Form.GONE or not trail.where:
        return False
    return any(event.form in _VISIBLE for event in steps) or bool(trail.optimised and trail.clues.anchor)


def decider(start: Form, events: Sequence[Event]) -> str:
    """The last pass that turned it from a branch to anything else, or back."""
    found, form = FRONT_END, start
    for event in events:
        if (event.form is Form.BRANCH) != (form is Form.BRANCH):
            found = event.pass_name
        form = event.form
    return found


def _in_doubt(track: Track) -> set[Trail]:
    """Conditions that may have been confused keep their forms only if all of them end alike."""

    def ending(trail: Trail) -> Form:
        holdings = track.holdings.get(trail)
        return holdings[0].site.form if holdings else trail.form

    doubted, seen = set[Trail](), set[Trail]()
    for first in (trail for trail in track.trails if trail not in seen):
        circle, pending = {first}, [first]
        while pending:
            trail = pending.pop()
            found = (trail.rivals | track.machine_rivals.get(trail, set())) - circle
            circle |= found
            pending += found
        seen |= circle
        if len(set(map(ending, circle))) > 1:
            doubted |= circle
    return doubted


def conditions_of(
    track: Track, listing: Listing | None, quick: Sequence[SourceCondition] = ()
) -> Iterator[tuple[Trail, SourceCondition]]:
    """In the order of the source. With `listing`, the track must have come to the final machine code.

    The `quick` tier pairs other dumps, so where it is sure of the form that is likeliest here, that settles a
    doubt.
    """
    confirmed = {(condition.key, condition.form) for condition in quick}
    doubted, ordinals = _in_doubt(track), Counter[Location]()
    code = _Code(track, listing) if listing else None
    trails = [trail for trail in track.trails if _is_worth_telling(trail, track.holdings.get(trail, ()))]
    for trail in sorted(trails, key=lambda t: (not t.where, t.where[::-1], not t.is_written)):
        place, *calls = [at for at in trail.where if at != SOME_CALL] or [SourceLocation("", 0, 0)]
        holdings = track.holdings.get(trail, [])
        shown = [holding for holding in holdings if holding.site.form in _VISIBLE]
        condition = SourceCondition(
            *place,
            inlined_at=tuple(calls),
            ordinal=ordinals[trail.where],
            function=trail.function,
            is_written=trail.is_written,
            start=trail.start,
            form=trail.form,
            decided_by=decider(trail.start, trail.events) if track.is_detailed else "",
            events=tuple(trail.events) if track.is_detailed else (),
            rows=tuple(trail.rows),
            copies=tuple(holding.form for holding in sorted(shown, key=lambda holding: holding.site.offset)),
            joined_to=holdings[0].site.form if trail.form is Form.CHAINED else None,
            machine_places=tuple(trail.machine_places.values()),
            clues=trail.clues,
        )
        ordinals[trail.where] += 1
        condition = code.shown(condition, trail, holdings) if code else condition
        is_unsure = trail in doubted and (condition.key, condition.form) not in confirmed
        yield trail, _unsure(condition) if is_unsure else condition


def _unsure(condition: SourceCondition) -> SourceCondition:
    """The condition as `unknown`. It keeps its instructions, so that each jump is still listed somewhere."""
    decided_by = condition.decided_by and UNKNOWN_PASS
    return replace(
        condition, form=Form.UNKNOWN, joined_to=None, copies=(), mnemonic="", decided_by=decided_by, events=()
    )


def _sets_condition(mi: MachineInstr, backend: Backend | None) -> bool:
    return any(op.is_def and holds_condition(backend.name if backend else "", op.reg) for op in mi.operands)


class _Code:
    """Gives each condition its lines of the assembly."""

    def __init__(self, track: Track, listing: Listing) -> None:
        assert isinstance(track.state, MachineState)
        self._state, self._listing = track.state, listing
        self._deciding = {
            index for site in track.state.sites if site.form in _VISIBLE for index in site.members
        }
        self._listed_jumps: set[int] = set()
        self._at: Mapping[Location, list[int]] = defaultdict(list)
        for index, at in enumerate(track.state.code.locations):
            self._at[at].append(index)

    def shown(self, condition: SourceCondition, trail: Trail, holdings: Sequence[Holding]) -> SourceCondition:
        indices = {index for holding in holdings for index in self._indices(trail, holding)}
        if not indices and trail.form is Form.ARITHMETIC:
            code = self._state.code
            found = sorted(index for at in trail.places for index in self._at.get(at, ()))
            plain = [i for i in found if i not in self._deciding and not code.instrs[i].has(mcid.TERMINATOR)]
            indices = set(plain[:_MOST_ARITHMETIC])
        rows = self._rows(sorted(indices))
        word = ""
        if trail.form in (Form.SELECT, Form.PREDICATED):
            first = self._rows([holdings[0].site.offset])
            word = self._listing.instructions[first[0]].partition(" ")[0] if len(first) == 1 else ""
            is_it = any(re.match(r"it[te]* ", self._listing.instructions[row]) for row in rows)
            word = "it" if is_it else word * (trail.form is Form.SELECT and word[:1].isalpha())
        return replace(
            condition,
            instructions=tuple(self._listing.instructions[row] for row in rows),
            rows=tuple(rows),
            mnemonic=family[0] if (family := _FAMILY.match(word)) else word,
            jumps=tuple(sorted({site.offset for site, _ in holdings if site.form.jumps})),
        )

    def _indices(self, trail: Trail, holding: Holding) -> Iterator[int]:
        site, code = holding.site, self._state.code
        if holding.is_chained:
            yield from (
                i
                for i in site.inputs.feeders
                if i >= 0 and code.locations[i] in trail.places and i not in self._deciding
            )
            return
        if site.form.jumps:
            if site.offset in self._listed_jumps:
                return
            self._listed_jumps.add(site.offset)
        yield from site.members
        for index in site.inputs.compares:
            mi = code.instrs[index]
            is_test = mi.has(mcid.COMPARE) or _sets_condition(mi, code.backend) or site.form is Form.SELECT
            is_own = is_test or (
                code.locations[index] in trail.places and not mi.has(mcid.MAY_LOAD | mcid.CALL)
            )
            if is_own and not mi.has(mcid.TERMINATOR | mcid.CALL):
                yield index
        for index in site.members:
            if any(op.reg == _IT_STATE for op in code.instrs[index].operands):
                yield from (i for i in self._state.reaching.definitions(index, _IT_STATE) if i >= 0)

    def _rows(self, indices: Sequence[int]) -> list[int]:
        return sorted({row for index in indices for row in self._listing.rows.get(index, ())})
