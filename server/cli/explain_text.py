"""What `mirls explain` prints for people."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ...ir.text.document import Document, Position
from ...ir.text.section import Section
from ..explain.cross_check import CheckStatus, CrossCheck
from ..explain.explanation import Explanation, explanations
from ..explain.what_if.search import afterword, what_ifs
from ..explain.wording.costs import unit_of
from ..explain.wording.text import plain
from ..features.lenses import lens_title
from ..printable import printable
from ..ranges import Range, statement_range
from ..workers.sections import map_sections
from .files import Input
from .terminal import excerpt, paint, place, remark

_MOST_EXCERPTS = 8


class Origin(NamedTuple):
    """The file that some MIR was compiled from."""

    name: str
    document: Document | None


def file_text(
    file: Input, with_what_ifs: bool, checks: Sequence[CrossCheck], origin: Origin | None, only: str = ""
) -> Iterator[str]:
    sections = [analysis.section for analysis in file.snapshot.functions(only)]
    work = partial(_function_text, file, with_what_ifs, origin)
    # The checks have run the passes in this process already.
    texts = map(work, sections) if checks or origin else map_sections(file.snapshot, sections, work)
    for index, lines in enumerate(texts):
        yield from lines
        if checks:
            yield from ("", *_check_text(checks[index]))
        yield ""


def _function_text(file: Input, with_what_ifs: bool, origin: Origin | None, section: Section) -> list[str]:
    name, analysis = origin.name if origin else file.name, file.snapshot.function(section)
    summary = lens_title(file.snapshot, analysis)
    lines = [paint(printable(f"{name}: in function '{analysis.function.name}': {summary}"), "bold")]
    for explanation in explanations(file.snapshot, analysis):
        lines += ("", *_branch_text(file, explanation, with_what_ifs, origin))
    return lines


def _check_text(check: CrossCheck) -> Iterator[str]:
    is_confirmed = check.status is CheckStatus.CONFIRMED
    style = "error" if check.is_fault or check.llc_failed else "converted" if is_confirmed else "note"
    yield paint(check.message, style)
    yield from check.path
    yield from check.diff.splitlines()


def _lead(file: Input, e: Explanation, origin: Origin | None, gutter: int) -> Iterator[str]:
    """The verdict, at the line of the source where the user gave one, and else at that of the MIR."""
    at = statement_range(file.snapshot.document, e.line)
    tag = f" [{', '.join(dict.fromkeys((e.category, e.causes[0].code)))}]" if e.category else ""
    headline = f"{paint(plain(e.headline), e.verdict)}{tag}"
    if origin and e.source:
        point = Position(e.source.line - 1, max(e.source.column - 1, 0))
        yield f"{place(e.source.file, Range(point, point))} {headline}"
        # clang shortens a path that lies under the working directory.
        if origin.document and Path(e.source.file).absolute() == Path(origin.name).absolute():
            yield from excerpt(origin.document, Range(point, point), e.verdict, gutter)
        yield f"{place(file.name, at)} the branch in MIR"
    else:
        yield f"{place(file.name, at)} {headline}"
    yield from excerpt(file.snapshot.document, at, e.verdict, gutter)
    if e.source and not origin:
        yield remark("from", printable("{}:{}:{}".format(*e.source)), gutter)


def _branch_text(file: Input, e: Explanation, with_what_ifs: bool, origin: Origin | None) -> Iterator[str]:
    document = file.snapshot.document
    gutter = len(str(document.line_count)) + 1
    yield from _lead(file, e, origin, gutter)
    if e.chain and e.chain is not e:
        yield remark("", plain(e.chain.speaker.phrase("other-pass", headline=e.chain.headline)), gutter)
    if e.result:
        yield remark("", plain(e.result), gutter)
    shown = e.line
    for index, note in enumerate((*e.invalid_output, *e.reasons)):
        if note.line not in (e.line, shown) and index < _MOST_EXCERPTS:
            yield from excerpt(document, statement_range(document, shown := note.line), "note", gutter)
        yield remark("", plain(note.text), gutter)
    if with_what_ifs:
        found, would = what_ifs(e, in_bulk=True), f"would {plain(e.speaker.phrase('would'))}"
        yield from (remark(would, plain(change.text), gutter) for change in found)
        if last_word := afterword(e, found, in_bulk=True):
            yield remark("", plain(last_word), gutter)
    yield from _detail(e, gutter)


def _detail(e: Explanation, gutter: int) -> Iterator[str]:
    if e.heat_note:
        yield remark("", plain(e.heat_note), gutter)
    yield remark("pass", f"`{e.finding.pass_name}`", gutter)
    if table := e.cost_table:
        rows = [(plain(text), total) for text, total in table.rows]
        width = max(len(text) + len(total) for text, total in rows) + 3
        yield from (
            f"{'':{gutter}}     {text}{total:>{width - len(text)}} {unit_of(total, table.unit)}"
            for text, total in rows
        )
        if table.notes:
            yield remark("", " ".join(map(plain, table.notes)), gutter)
    yield from (remark("earlier", plain(note.text), gutter) for note in e.history)
    yield from (remark("also tried", plain(note.text), gutter) for note in e.other_shapes)
    for other in e.other_passes:
        yield remark("", plain(other.speaker.phrase("other-pass", headline=other.headline)), gutter)
    if e.outlook:
        yield remark("", plain(e.outlook), gutter)
    yield from (remark("assumed", plain(text), gutter) for text in e.assumptions)
