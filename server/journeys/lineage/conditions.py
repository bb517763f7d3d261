"""Trails as the plain conditions that a trace reports."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ....ir.llvm.locations import SourceLocation
from ..dumps.assembly import Listing
from ..dumps.state import Site
from ..model import FRONT_END, Event, Form, SourceCondition
from .track import Track
from .trail import SOME_CALL, Trail

_VISIBLE = (Form.BRANCH, Form.EXIT, Form.PREDICATED, Form.SELECT)
_MOST_ARITHMETIC = 8
_FAMILY = re.compile(r"c?f?cmov|isel|loc|sel|czero|v?p?blendv")


def _resolve_partners(trails: Sequence[Trail]) -> None:
    """One that has become part of another's code has that one's fate from then on."""
    done: set[Trail] = set()

    def resolve(trail: Trail) -> None:
        if trail in done or not (partner := trail.partner):
            return
        done.add(trail)
        resolve(partner)
        if trail.shares_from is not None:
            trail.events += (event for event in partner.events[trail.shares_from :] if event.is_step)
            trail.form = partner.form
        elif trail.form is Form.CHAINED and partner.form is Form.GONE:
            trail.events += [event for event in partner.events if event.is_step][-1:]
            trail.form = Form.GONE

    for trail in trails:
        resolve(trail)


def _is_worth_telling(trail: Trail) -> bool:
    if trail.form in _VISIBLE:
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


def _joined_to(trail: Trail) -> Form | None:
    seen = [trail]
    while (last := seen[-1]).form is Form.CHAINED and last.partner and last.partner not in seen:
        seen.append(last.partner)
    if trail.form is not Form.CHAINED:
        return None
    return Form.UNKNOWN if seen[-1].form is Form.CHAINED else seen[-1].form


def conditions_of(track: Track, listing: Listing | None) -> Iterator[tuple[Trail, SourceCondition]]:
    """In the order of the source."""
    owned = track.attach(listing) if listing else track.sites
    _resolve_partners(track.trails)
    claimed = {offset for site in listing.sites for offset in site.offsets} if listing else set()
    claimed.update(
        offset for offset, code in (listing.instructions.items() if listing else ()) if "BB" in code
    )
    ordinals: Counter[object] = Counter()
    trails = [trail for trail in track.trails if trail in owned or _is_worth_telling(trail)]
    for trail in sorted(trails, key=lambda t: (not t.where, t.where[::-1], not t.is_written)):
        place, *calls = [at for at in trail.where if at != SOME_CALL] or [SourceLocation("", 0, 0)]
        sites = owned.get(trail, [])
        decided_by = decider(trail.start, trail.events) if track.is_detailed else ""
        condition = SourceCondition(
            *place,
            inlined_at=tuple(calls),
            ordinal=ordinals[trail.where],
            function=trail.function,
            is_written=trail.is_written,
            start=trail.start,
            form=trail.form,
            decided_by=decided_by,
            events=tuple(trail.events) if track.is_detailed else (),
            rows=tuple(trail.rows),
            copies=tuple({(site.group, site.form): site.shown_form for site in sites}.values()),
            joined_to=_joined_to(trail),
            machine_places=tuple(trail.machine_places.values()),
            clues=trail.clues,
        )
        ordinals[trail.where] += 1
        yield trail, _with_assembly(condition, trail, sites, listing, claimed) if listing else condition


def _with_assembly(
    condition: SourceCondition, trail: Trail, sites: Sequence[Site], listing: Listing, claimed: set[int]
) -> SourceCondition:
    offsets = {offset for site in sites for offset in (*listing.setups[site.offset], *site.offsets)}
    if not sites and trail.form in (Form.ARITHMETIC, Form.CHAINED):
        places = trail.places if listing.has_calls else {at[:1] for at in trail.places}
        found = sorted(offset for at in places for offset in listing.offsets.get(at, ()))
        offsets = set([offset for offset in found if offset not in claimed][:_MOST_ARITHMETIC])
    instructions = tuple(listing.instructions[offset] for offset in sorted(offsets))
    word = next((site.opcode for site in sites if site.form in (Form.SELECT, Form.PREDICATED)), "")
    if any(re.match(r"it[te]* ", line) for line in instructions):
        word = "it"
    elif trail.form is Form.PREDICATED or not word[:1].isalpha():
        word = ""
    return replace(
        condition,
        instructions=instructions,
        rows=tuple(map(listing.row_of, sorted(offsets))),
        mnemonic=(family[0] if (family := _FAMILY.match(word)) else word) * (not trail.form.jumps),
    )
