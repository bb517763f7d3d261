"""The passes that touched a condition, and what each did to the code around it."""

from __future__ import annotations

from typing import NamedTuple

from ...errors import InputError
from ...trace.model import FRONT_END, UNKNOWN_PASS, Change, Condition, Event
from ...workspace.before_after import Preview

_CHANGES = {Change.INLINED: "inlined", Change.COPIED: "copied"}


class Entry(NamedTuple):
    pass_name: str
    outcome: str
    """The form after the pass, or what else it did."""
    decides: bool
    has_mir: bool
    message: str
    event: Event | None = None


def entries(condition: Condition, start: str = FRONT_END) -> list[Entry]:
    """Its first form, each pass that changed it, and then the machine passes that weighed it and did not."""
    said = {reason.pass_name: reason.message for reason in reversed(condition.reasons)}
    deciding = [step for step in condition.steps if step.pass_name == condition.decided_by][-1:]
    found = [Entry(start, condition.start, condition.decided_by == FRONT_END, False, said.get(FRONT_END, ""))]
    found += [
        Entry(
            event.pass_name,
            _CHANGES.get(event.change, event.form),
            any(event is step for step in deciding),
            event.is_machine and event.pass_name != UNKNOWN_PASS,
            said.get(event.pass_name, "") if event.is_step else "",
            event,
        )
        for event in condition.events
    ]
    acted = {event.pass_name for event in condition.events}
    weighed = dict.fromkeys(name for name, *_ in condition.machine_places if name not in acted)
    return found + [Entry(name, "left it alone", False, True, said.get(name, "")) for name in weighed]


def difference(entry: Entry) -> Preview:
    if (event := entry.event) is None:
        raise InputError(f"{entry.pass_name} changed nothing here")
    return Preview(f"{entry.pass_name}: {entry.outcome}", event.before.text, event.after.text)
