"""`mirls explain`."""

from __future__ import annotations

import json
from collections.abc import Iterator

from ...ir.target.backend import did_you_mean
from ...passes.options import Arguments, flag, string
from ..errors import InputError
from ..explanation import Explanation, explanations
from ..features.lenses import lens_title
from ..features.ranges import statement_range
from ..report import file_json
from ..what_if import what_ifs
from ..wording.catalogue import catalogue
from ..wording.manual import entry_page
from ..wording.text import plain, printable
from .files import Input, for_each_input, input_names
from .summary import summarize
from .terminal import excerpt, paint, place, remark

JSON = flag("json", "print one JSON object for each file")
NO_WHAT_IF = flag("no-what-if", "skip the search for changes that would convert a branch")
SUMMARY = flag("summary", "rank the reasons and near misses of all files")
CODE = string("code", "NAME", "print the manual's entry for a reason")
OPTIONS = (JSON, NO_WHAT_IF, SUMMARY, CODE)
_MOST_EXCERPTS = 8


def run(arguments: Arguments) -> int:
    options = arguments.options
    if CODE in options:
        code, reasons = options[CODE], catalogue().reasons
        if code not in reasons:
            raise InputError(f"unknown reason code '{code}'{did_you_mean(code, reasons)}")
        print(entry_page(code, reasons[code]).removeprefix("### "), end="")
        return 0
    if options[SUMMARY]:
        return summarize(input_names(arguments), options, as_json=options[JSON])

    def explain(file: Input) -> int:
        if options[JSON]:
            print(json.dumps(file_json(file.name, file.snapshot, not options[NO_WHAT_IF])))
        else:
            for line in _file_text(file, not options[NO_WHAT_IF]):
                print(line)
        file.snapshot.instruments.report()
        return 0

    return for_each_input(arguments, explain)


def _file_text(file: Input, with_what_ifs: bool) -> Iterator[str]:
    for analysis in file.snapshot.functions():
        summary = lens_title(file.snapshot, analysis)
        yield paint(printable(f"{file.name}: in function '{analysis.function.name}': {summary}"), "bold")
        for explanation in explanations(file.snapshot, analysis):
            yield from ("", *_branch_text(file, explanation, with_what_ifs))
        yield ""


def _branch_text(file: Input, e: Explanation, with_what_ifs: bool) -> Iterator[str]:
    document = file.snapshot.document
    gutter, at = len(str(document.line_count)) + 1, statement_range(document, e.line)
    tag = f" [{', '.join(dict.fromkeys((e.category, e.causes[0].code)))}]" if e.category else ""
    yield f"{place(file.name, at)} {paint(plain(e.headline), e.verdict)}{tag}"
    yield from excerpt(document, at, e.verdict, gutter)
    if e.source:
        yield remark("from", printable("{}:{}:{}".format(*e.source)), gutter)
    if e.result:
        yield remark("", plain(e.result), gutter)
    for index, note in enumerate(e.reasons):
        if note.line != e.line and index < _MOST_EXCERPTS:
            yield from excerpt(document, statement_range(document, note.line), "note", gutter)
        yield remark("", plain(note.text), gutter)
    if table := e.cost_table:
        rows = [(plain(text), total) for text, total in table.rows]
        width = max(len(text) + len(total) for text, total in rows) + 3
        yield from (
            f"{'':{gutter}}     {text}{total:>{width - len(text)}} {table.unit}" for text, total in rows
        )
        if table.notes:
            yield remark("", " ".join(map(plain, table.notes)), gutter)
    yield from (remark("earlier", plain(note.text), gutter) for note in e.history)
    yield from (remark("", plain(note.text), gutter) for note in e.other_shapes)
    if with_what_ifs:
        yield from (remark("would convert", plain(change.text), gutter) for change in what_ifs(e))
