"""`mirls explain`."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...ir.document import Document, Position
from ...ir.source import NotText, Source, decode
from ...ir.target.backend import did_you_mean
from ...passes.options import Arguments, Options, flag, integer, string
from ..config import RUN_LINE
from ..errors import InputError
from ..explanation import Explanation, explanations
from ..features.lenses import lens_title
from ..features.ranges import Range, statement_range
from ..llc.check import Check, Status
from ..llc.toolchain import LONGEST_TIMEOUT, Toolchain, is_source
from ..report import file_json
from ..snapshot import Snapshot
from ..what_if import what_ifs
from ..wording.catalogue import catalogue
from ..wording.manual import entry_page
from ..wording.text import plain, printable
from .files import Input, input_names, read_input, report_error, write_output
from .summary import summarize
from .terminal import excerpt, paint, place, remark

JSON = flag("json", "print one JSON object for each file")
NO_WHAT_IF = flag("no-what-if", "skip the search for changes that would convert a branch")
SUMMARY = flag("summary", "rank the reasons and near misses of all files")
CODE = string("code", "NAME", "print the manual's entry for a reason")
VERIFY_WITH = string("verify-with", "LLC", "cross-check each function with this llc; exit 1 if it differs")
SAVE_MIR = string("save-mir", "OUT", "keep the MIR of a .c, .cpp or .ll file; FLAGS are clang's")
LLC = string("llc", "LLC", "the llc that compiles it (default: search PATH)")
CLANG = string("clang", "CLANG", "the clang that compiles it (default: search PATH)")
TIMEOUT = integer("llc-timeout", int(Toolchain().timeout), "seconds for each run of llc or clang")
OPTIONS = (JSON, NO_WHAT_IF, SUMMARY, CODE, VERIFY_WITH, SAVE_MIR, LLC, CLANG, TIMEOUT)
_MOST_EXCERPTS = 8


class Origin(NamedTuple):
    """The file that some MIR was compiled from."""

    name: str
    document: Document | None


def run(arguments: Arguments, clang_flags: Sequence[str] = ()) -> int:
    options = arguments.options
    if CODE in options:
        code, reasons = options[CODE], catalogue().reasons
        if code not in reasons:
            raise InputError(f"unknown reason code '{code}'{did_you_mean(code, reasons)}")
        print(entry_page(code, reasons[code]).removeprefix("### "), end="")
        return 0
    names = input_names(arguments)
    _check_usage(names, options, clang_flags)
    if options[SUMMARY]:
        return summarize(names, options, as_json=options[JSON])
    status = 0
    for name in names:
        try:
            status = max(status, _explain(name, options, clang_flags))
        except InputError as error:
            status = max(status, report_error(error))
    return status


def _check_usage(names: Sequence[str], options: Options, clang_flags: Sequence[str]) -> None:
    sources = sum(map(is_source, names))
    if clang_flags and not sources:
        raise InputError("what follows `--` is for clang, but no input is a .c, .cpp or .ll file")
    if SAVE_MIR in options and sources != 1:
        raise InputError("--save-mir needs exactly one .c, .cpp or .ll file")
    if SAVE_MIR in options and (options[SAVE_MIR] in ("", "-") or is_source(options[SAVE_MIR])):
        raise InputError("--save-mir needs the name of a MIR file to write")
    if options[SUMMARY] and (sources or VERIFY_WITH in options):
        raise InputError("--summary takes only MIR files, and no --verify-with")
    if not 0 < options[TIMEOUT] <= LONGEST_TIMEOUT:
        raise InputError(f"--llc-timeout takes 1 to {LONGEST_TIMEOUT} seconds")


def _explain(name: str, options: Options, clang_flags: Sequence[str]) -> int:
    file = _compiled(name, options, clang_flags) if is_source(name) else read_input(name, options)
    checks = _checks(file.snapshot, options) if VERIFY_WITH in options else []
    with_what_ifs = not options[NO_WHAT_IF]
    if options[JSON]:
        mir = {"mir": options[SAVE_MIR] or None} if is_source(name) else {}
        print(json.dumps(file_json(name, file.snapshot, with_what_ifs, checks, forking=not checks) | mir))
    else:
        origin = _origin(name) if is_source(name) else None
        for line in _file_text(file, with_what_ifs, checks, origin):
            print(line)
        if origin and SAVE_MIR not in options:
            print(paint(f"Other line numbers are those of {file.name}; --save-mir=OUT keeps it.", "dim"))
    file.snapshot.instruments.report()
    return any(check.status is Status.DIFFERS for check in checks)


def _compiled(name: str, options: Options, clang_flags: Sequence[str]) -> Input:
    # Imported late: asyncio alone would slow down every `explain`.
    import asyncio

    from ..llc.compile import compile_to_mir

    toolchain = Toolchain(options[LLC], options[CLANG], options[TIMEOUT])
    source = Source(asyncio.run(compile_to_mir(toolchain, Path(name), clang_flags, options)), "utf-8")
    if SAVE_MIR in options:
        write_output(options[SAVE_MIR], source.encode())
    # Naming a target would void the RUN line, and with it what clang's flags implied.
    snapshot = Snapshot(Document.parse(source.text), options.with_value(RUN_LINE, 1))
    return Input(options[SAVE_MIR] or "<mir>", source, snapshot)


def _checks(snapshot: Snapshot, options: Options) -> list[Check]:
    import asyncio

    from ..llc.tools import find
    from ..llc.verify import verify

    async def check_all() -> list[Check]:
        llc = await find("llc", options[VERIFY_WITH], options[TIMEOUT])
        return [await verify(llc, options[TIMEOUT], snapshot, analysis) for analysis in snapshot.functions()]

    return asyncio.run(check_all())


def _origin(name: str) -> Origin:
    with suppress(OSError, NotText):
        return Origin(name, Document.parse(decode(Path(name).read_bytes()).text))
    return Origin(name, None)


def _file_text(
    file: Input, with_what_ifs: bool, checks: Sequence[Check], origin: Origin | None
) -> Iterator[str]:
    name = origin.name if origin else file.name
    for index, analysis in enumerate(file.snapshot.functions()):
        summary = lens_title(file.snapshot, analysis)
        yield paint(printable(f"{name}: in function '{analysis.function.name}': {summary}"), "bold")
        for explanation in explanations(file.snapshot, analysis):
            yield from ("", *_branch_text(file, explanation, with_what_ifs, origin))
        if checks:
            yield from ("", *_check_text(checks[index]))
        yield ""


def _check_text(check: Check) -> Iterator[str]:
    style = {Status.CONFIRMED: "converted", Status.DIFFERS: "error", Status.NOT_CHECKED: "note"}
    yield paint(check.message, style[check.status])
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
    yield from (remark("assumed", plain(text), gutter) for text in e.assumptions)
    if with_what_ifs:
        yield from (
            remark(f"would {plain(e.speaker.phrase('would'))}", plain(change.text), gutter)
            for change in what_ifs(e)
        )
