"""`mirls explain`."""

from __future__ import annotations

import json
from collections.abc import Sequence

from ...ir.problem import did_you_mean
from ...passes.options import Arguments, Options, flag, string
from ..errors import InputError
from ..explain.cross_check import CrossCheck, exit_status
from ..explain.report import file_json
from ..explain.wording.catalogue import catalogue
from ..explain.wording.manual import entry_page
from ..toolchain.choice import is_compiled
from ..workspace.snapshot import Snapshot
from .explain_text import file_text
from .files import check_functions, for_each_input, input_names, read_input
from .source.options import (
    COMPILERS,
    FUNCTION,
    JSON,
    LINE,
    MIR,
    NO_WHAT_IF,
    OF_SOURCES,
    SAVE_MIR,
    TIMEOUT,
    VERIFY_WITH,
    check_compilers,
)

SUMMARY = flag("summary", "rank the reasons and near misses of all files")
CODE = string("code", "NAME", "print the manual's entry for a reason")
OPTIONS = (JSON, NO_WHAT_IF, SUMMARY, CODE, VERIFY_WITH, FUNCTION, *OF_SOURCES, *COMPILERS)
_SOURCE = "a C, C++, Rust or .ll file"


def run(arguments: Arguments, flags: Sequence[str] = ()) -> int:
    options = arguments.options
    if CODE in options:
        code, reasons = options[CODE], catalogue().reasons
        if code not in reasons:
            raise InputError(f"unknown reason code '{code}'{did_you_mean(code, reasons)}")
        print(entry_page(code, reasons[code]).removeprefix("### "), end="")
        return 0
    names = input_names(arguments)
    _check_usage(names, options, flags)
    if not options[SUMMARY]:
        return for_each_input(names, lambda name: _explain(name, names, options, flags))
    mir, sources = [name for name in names if not is_compiled(name)], list(filter(is_compiled, names))
    from .summary import summarize  # its process pool is slow to import

    status = summarize(mir, options, as_json=options[JSON]) if mir else 0
    if sources:
        from .source.summary import summarize_sources

        status = max(status, summarize_sources(sources, options, flags))
    return status


def _check_usage(names: Sequence[str], options: Options, flags: Sequence[str]) -> None:
    check_compilers(names, options, flags)
    sources = sum(map(is_compiled, names))
    if SAVE_MIR in options and sources != 1:
        raise InputError("--save-mir needs exactly one source file")
    for option in (option for option in OF_SOURCES if option in options and not sources):
        raise InputError(f"--{option.name} needs {_SOURCE}")
    if SAVE_MIR in options and (options[SAVE_MIR] in ("", "-") or is_compiled(options[SAVE_MIR])):
        raise InputError("--save-mir needs the name of a MIR file to write")
    for option in (VERIFY_WITH, FUNCTION, LINE, SAVE_MIR, MIR) if options[SUMMARY] else ():
        if option in options:
            raise InputError(f"--summary takes no --{option.name}")


def _explain(name: str, names: Sequence[str], options: Options, flags: Sequence[str]) -> int:
    if is_compiled(name):
        # Imported late: asyncio alone would slow down every `explain`.
        from .source.explain import explain_source

        return explain_source(name, names, options, flags, lambda snapshot: _checks(snapshot, options))
    file = read_input(name, options)
    if only := options[FUNCTION]:
        check_functions(name, file.snapshot, [only])
    checks = _checks(file.snapshot, options, only) if VERIFY_WITH in options else []
    with_what_ifs = not options[NO_WHAT_IF]
    if options[JSON]:
        print(
            json.dumps(file_json(name, file.snapshot, with_what_ifs, checks, forking=not checks, only=only))
        )
    else:
        for line in file_text(file, with_what_ifs, checks, None, only):
            print(line)
    file.snapshot.instruments.report()
    return exit_status(checks)


def _checks(snapshot: Snapshot, options: Options, only: str = "") -> list[CrossCheck]:
    import asyncio

    from ..crosscheck.verify import verify
    from ..toolchain.tools import WrongProgram, find

    async def check_all() -> list[CrossCheck]:
        llc = await find("llc", options[VERIFY_WITH], options[TIMEOUT])
        return [
            await verify(llc, options[TIMEOUT], snapshot, analysis) for analysis in snapshot.functions(only)
        ]

    try:
        return asyncio.run(check_all())
    except WrongProgram as error:
        raise InputError(f"{error} (--verify-with names the program)") from None
