"""Long answers as plain JSON. lsprotocol's objects take ten times as long to send, while requests wait."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable
from typing import NamedTuple, TypeVar

from ...ir.text.document import Position
from ..explain.report import Json
from ..ranges import Range
from .positions import Positions

T = TypeVar("T")
_ITEMS_A_TURN = 50


class Plain(NamedTuple):
    """A handler's result that is to be sent as it is."""

    json: object


def position_json(positions: Positions, at: Position) -> Json:
    return {"line": at.line, "character": positions.column(at)}


def range_json(positions: Positions, at: Range) -> Json:
    return {"start": position_json(positions, at.start), "end": position_json(positions, at.end)}


async def gathered(items: Iterable[T]) -> list[T]:
    """Collects the items, and yields to the event loop now and then, so that other requests are answered."""
    found: list[T] = []
    for item in items:
        found.append(item)
        if len(found) % _ITEMS_A_TURN == 0:
            await asyncio.sleep(0)
    return found
