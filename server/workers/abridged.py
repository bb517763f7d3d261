"""The part of a file of dumps that a job needs. Sending all of 100 MB would take seconds."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice

from ...ir.text.document import SAMPLED_FUNCTIONS, Document
from ...ir.text.dump_reader import DumpSection
from ...ir.text.section import Section
from ..workspace.snapshot import Snapshot


class Gap(Section):
    """Stands for lines that were left out, so that the others keep their numbers."""

    def __init__(self, line_count: int) -> None:
        super().__init__("")
        self.line_count = line_count


def abridged(snapshot: Snapshot, about: Iterable[Section], reach: int | None = None) -> Document:
    """`reach` is how many of a function's dumps count, on either side of each that is asked about."""
    document = snapshot.document
    if not document.is_dump or snapshot.is_sequential:
        return document
    # The first dump, the first functions and the IR module tell the worker the file's kind and target.
    kept = {next(s for s in document.sections if s.is_dump), *islice(document.functions(), SAMPLED_FUNCTIONS)}
    kept.update(filter(None, [document.module_section]))
    for section in about:
        kept.add(section)
        if isinstance(section, DumpSection):
            dumps, place = document.dumps_of[section.name], document.dump_places[section]
            kept.update(dumps if reach is None else dumps[max(place - reach, 0) : place + reach + 1])
    sections: list[Section] = []
    end = 0
    for section in sorted(kept, key=document.start_of):
        start = document.start_of(section)
        sections += [Gap(start - end)] * (start > end)
        sections.append(section)
        end = start + section.line_count
    return Document(sections)
