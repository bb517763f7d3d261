"""The passes that touched a condition, and what each did to the code around it."""

from __future__ import annotations

from itertools import zip_longest
from typing import NamedTuple

from ....ir.llvm.locations import locations_in
from ...errors import InputError
from ...explain.before_after import Preview
from ...journeys.model import FRONT_END, UNKNOWN_PASS, Event, FormChange, Neighbourhood, SourceCondition

_CHANGES = {FormChange.INLINED: "inlined", FormChange.COPIED: "copied"}


class TimelineEntry(NamedTuple):
    pass_name: str
    outcome: str
    """The form after the pass, or what else it did."""
    decides: bool
    has_mir: bool
    message: str
    event: Event | None = None


def entries(condition: SourceCondition, start: str = FRONT_END) -> list[TimelineEntry]:
    """Its first form, each pass that changed it, and the machine passes that weighed it and did not."""
    said = {reason.pass_name: reason.message for reason in reversed(condition.reasons)}
    deciding = [step for step in condition.steps if step.pass_name == condition.decided_by][-1:]
    found = [
        TimelineEntry(
            start, condition.start, condition.decided_by == FRONT_END, False, said.get(FRONT_END, "")
        )
    ]
    found += [
        TimelineEntry(
            event.pass_name,
            _CHANGES.get(event.change, event.form),
            any(event is step for step in deciding),
            event.is_machine and event.pass_name != UNKNOWN_PASS,
            said.get(event.pass_name, "") if event.is_step else "",
            event,
        )
        for event, following in zip_longest(condition.events, condition.events[1:])
        # Of a chain of calls that are inlined one after another, the last tells where it ends up.
        if not (following and event.change is following.change is FormChange.INLINED)
    ]
    acted = {event.pass_name for event in condition.events}
    order = [name for name, *_ in condition.machine_places]
    for place, name in enumerate(order):
        if name not in acted:
            later = (index for index, entry in enumerate(found) if entry.pass_name in order[place:])
            found.insert(
                next(later, len(found)), TimelineEntry(name, "left it alone", False, True, said.get(name, ""))
            )
    return found


def _text(region: Neighbourhood, function: str, is_bare: bool) -> str:
    def without_location(line: str) -> str:
        code, _, comment = line.rpartition(";")
        return code.rstrip() if code.strip() and locations_in(comment) else line

    text = "\n".join(map(without_location, region.text.split("\n"))) if is_bare else region.text
    # So it reads as a dump, in which blocks and registers can be matched.
    return f"# Machine code for function {function}:\n{text}" if region.language == "mir" else text


def difference(entry: TimelineEntry, function: str, is_bare: bool) -> Preview:
    """`is_bare` drops the comments that give source locations."""
    if (event := entry.event) is None:
        raise InputError(f"{entry.pass_name} changed nothing here")
    before, after = (_text(region, function, is_bare) for region in (event.before, event.after))
    return Preview(f"{entry.pass_name}: {entry.outcome}", before, after)
