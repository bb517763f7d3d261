"""All that an editor shows of a section without being asked, and when that still holds after an edit."""

from __future__ import annotations

import logging
import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from ...ir.problem import Severity
from ...ir.text.document import SAMPLED_FUNCTIONS, Document, Position
from ...ir.text.dump_reader import DumpSection
from ...ir.text.section import Section
from ..configuration.config import triple_of
from ..configuration.dump_history import passes_after
from ..errors import USER_ERRORS
from ..printable import printable
from ..ranges import Range, statement_range
from ..workspace.snapshot import Snapshot
from .diagnostics import Diagnostic, Hints, hints, problems
from .inlay_hints import InlayHint, inlay_hints
from .lenses import lens


class Survey(NamedTuple):
    start: int
    """The section's first line, when this was found."""
    diagnostics: Sequence[Diagnostic] = ()
    inlay_hints: Sequence[InlayHint] = ()
    lens: tuple[int, str] | None = None

    def moved(self, start: int) -> Survey | None:
        """None where its words name a line."""
        if not (by := start - self.start):
            return self
        texts = [*(d.message for d in self.diagnostics), *(hint.tooltip for hint in self.inlay_hints)]
        if re.search(r"\blines? \d", "\n".join(texts)):
            return None

        def position(at: Position) -> Position:
            return Position(at.line + by, at.column)

        def place(at: Range) -> Range:
            return Range(position(at.start), position(at.end))

        diagnostics = [
            d._replace(range=place(d.range), related=tuple((place(at), text) for at, text in d.related))
            for d in self.diagnostics
        ]
        inlays = [hint._replace(position=position(hint.position)) for hint in self.inlay_hints]
        return Survey(start, diagnostics, inlays, self.lens and (self.lens[0] + by, self.lens[1]))


def surroundings(snapshot: Snapshot) -> object:
    """All that a section's survey depends on, but for its own text and place."""
    document = snapshot.document
    if document.is_dump or snapshot.is_sequential:
        return snapshot.given, document
    has_target = triple_of(snapshot.options, document.module.triple)
    samples = () if has_target else tuple(islice(document.functions(), SAMPLED_FUNCTIONS))
    outline = [section.name if section.is_function else section for section in document.sections]
    return snapshot.given, [run._replace(line=0) for run in document.run_lines], outline, samples


def is_idle(document: Document, section: Section) -> bool:
    """Whether its survey is sure to be empty, as for most of a file of dumps."""
    if isinstance(section, DumpSection):
        return passes_after(document, section) == () and not any(section.complaints())
    return document.is_dump and not section.is_function


def failed(snapshot: Snapshot, section: Section, code: str, message: str) -> Survey:
    start = snapshot.document.start_of(section)
    return Survey(
        start, [Diagnostic(statement_range(snapshot.document, start), Severity.WARNING, code, message)]
    )


def survey(snapshot: Snapshot, section: Section, level: Hints) -> Survey:
    """A failure stays with its section."""
    start = snapshot.document.start_of(section)
    try:
        found = sorted([*problems(snapshot, section), *hints(snapshot, section, level)])
        if not section.is_function or snapshot.function(section).inputs.in_other_dump:
            return Survey(start, found)
        inlays = list(inlay_hints(snapshot, start, start + section.line_count - 1))
        return Survey(start, found, inlays, lens(snapshot, snapshot.function(section)))
    except USER_ERRORS as error:
        return failed(snapshot, section, "not-analysed", printable(str(error)))
    except Exception as error:
        logging.exception("analysing a function failed")
        return failed(snapshot, section, "internal-error", f"mirls failed on this function: {error!r}")


def surveys(starts: Sequence[int], level: Hints, is_last: bool, snapshot: Snapshot) -> list[Survey]:
    """Of the sections that start on these lines."""
    found = [
        survey(snapshot, section, level)
        for section in filter(None, map(snapshot.document.section_at, starts))
    ]
    if is_last:
        snapshot.instruments.report()
    return found
