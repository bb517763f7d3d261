"""The action that numbers a function's blocks in the order in which they stand."""

from __future__ import annotations

from ..workspace.snapshot import Snapshot
from .actions import Action
from .language.search import places_in
from .language.sections import blocks_of
from .language.symbols import Space


def renumber_action(snapshot: Snapshot, line: int) -> Action | None:
    """Offered on a block's label and on the function's keys. It changes nothing but digits.

    `callSites` and `calledGlobals` stay as they are, since llc reads their `bb` as a place in the layout.
    """
    document = snapshot.document
    section = document.section_at(line)
    if section is None or section.is_dump or not section.is_function:
        return None
    blocks, row = blocks_of(section), line - document.start_of(section)
    if row in section.body_rows and all(block.rows.start != row for block in blocks):
        return None
    numbers = {block.id: str(number) for number, block in enumerate(blocks)}
    if len(numbers) < len(blocks) or all(old == new for old, new in numbers.items()):
        return None
    rows = (row for row, text in enumerate(section.lines) if "bb." in text)
    places = [p for p in places_in(document, section, rows) if p.symbol.space is Space.BLOCK]
    # A reference to a missing block must not come to mean another one.
    if not {p.symbol.name for p in places}.difference(numbers).isdisjoint(numbers.values()):
        return None
    edits = [p.renamed(new) for p in places if (new := numbers.get(p.symbol.name)) and new != p.symbol.name]
    return Action("Renumber blocks", "refactor.rewrite", edits)
