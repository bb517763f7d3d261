"""`mirls explain`."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ...ir.problem import did_you_mean
from ...ir.text.document import Document
from ...ir.text.source import NotText, Source, decode
from ...passes.options import Arguments, Options, flag, integer, string
from ..errors import InputError
from ..explain.cross_check import Check, Status
from ..explain.report import file_json
from ..explain.wording.catalogue import catalogue
from ..explain.wording.manual import entry_page
from ..toolchain.choice import LONGEST_TIMEOUT, Toolchain, is_source
from ..workspace.config import RUN_LINE
from ..workspace.snapshot import Snapshot
from .explain_text import Origin, file_text
from .files import Input, for_each_input, input_names, read_input, write_output
from .summary import summarize
from .terminal import paint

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
    return for_each_input(names, lambda name: _explain(name, options, clang_flags))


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
        for line in file_text(file, with_what_ifs, checks, origin):
            print(line)
        if origin and SAVE_MIR not in options:
            print(paint(f"Other line numbers are those of {file.name}; --save-mir=OUT keeps it.", "dim"))
    file.snapshot.instruments.report()
    return any(check.status is Status.DIFFERS for check in checks)


def _compiled(name: str, options: Options, clang_flags: Sequence[str]) -> Input:
    # Imported late: asyncio alone would slow down every `explain`.
    import asyncio

    from ..toolchain.compile import compile_to_mir

    toolchain = Toolchain(options[LLC], options[CLANG], options[TIMEOUT])
    source = Source(asyncio.run(compile_to_mir(toolchain, Path(name), clang_flags, options)), "utf-8")
    if SAVE_MIR in options:
        write_output(options[SAVE_MIR], source.encode())
    # Naming a target would void the RUN line, and with it what clang's flags implied.
    snapshot = Snapshot(Document.parse(source.text), options.with_value(RUN_LINE, 1))
    return Input(options[SAVE_MIR] or "<mir>", source, snapshot)


def _checks(snapshot: Snapshot, options: Options) -> list[Check]:
    import asyncio

    from ..toolchain.tools import find
    from ..toolchain.verify import verify

    async def check_all() -> list[Check]:
        llc = await find("llc", options[VERIFY_WITH], options[TIMEOUT])
        return [await verify(llc, options[TIMEOUT], snapshot, analysis) for analysis in snapshot.functions()]

    return asyncio.run(check_all())


def _origin(name: str) -> Origin:
    with suppress(OSError, NotText):
        return Origin(name, Document.parse(decode(Path(name).read_bytes()).text))
    return Origin(name, None)
