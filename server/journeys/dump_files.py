"""Journeys through a file of dumps that the user made. No compiler runs."""

from __future__ import annotations

from dataclasses import replace

from ...ir.dumps.stream import Splitter
from .causes.reasons import reasons_of
from .lineage.conditions import conditions_of
from .lineage.follower import Follower
from .model import Function, SourceCondition


def follow_dumps(text: str) -> list[Function]:
    """A condition's `rows` are its lines in `text`, and `frontend` means that it was so in the first dump."""
    follower = Follower(None)
    splitter = Splitter(follower.take)
    splitter.feed_text(text.removeprefix("\ufeff"))
    splitter.close()
    functions = []
    for name, track in follower.tracks.items():
        found = (condition for _, condition in conditions_of(track, None))
        conditions = tuple(replace(c, reasons=reasons_of(c, [], [], [])) for c in found)
        functions.append(Function(name, name, "", 0, 0, conditions))
    return functions


def conditions_on_row(functions: list[Function], row: int) -> list[SourceCondition]:
    """Before inlining, a callee's own comes alone."""
    return [condition for function in functions for condition in function.conditions if row in condition.rows]
