"""`mirls check`."""

import json
from collections.abc import Sequence
from functools import partial
from itertools import chain

from ...ir.problem import Severity
from ...passes.options import Arguments, OptionError, Options, string
from ..errors import InputError
from ..features.diagnostics import Diagnostic, problems
from ..printable import printable
from ..toolchain.choice import is_compiled
from ..workers.sections import map_sections
from ..workspace.problems import unchecked
from .files import for_each_input, input_names, read_input
from .sarif import SarifLog
from .source.options import COMPILERS, JSON, check_compilers
from .terminal import paint, place

FORMAT = string("format", "text|json|sarif", "SARIF is one log for all files, for code scanning")
OPTIONS = (JSON, FORMAT, *COMPILERS)


def _json(diagnostic: Diagnostic) -> dict[str, object]:
    start, end = diagnostic.range
    return {
        "line": start.line + 1,
        "column": start.column + 1,
        "end_column": end.column + 1,
        "severity": diagnostic.severity.value,
        "code": diagnostic.code,
        "message": diagnostic.message,
    }


def _check(name: str, options: Options, flags: Sequence[str]) -> tuple[list[Diagnostic], str]:
    """With a sentence on what was not checked."""
    if is_compiled(name):
        from .source.check import check_source  # MIR needs no compiler

        return check_source(name, options, flags)
    snapshot = read_input(name, options).snapshot
    each = map_sections(snapshot, snapshot.document.sections, partial(problems, snapshot))
    return list(chain.from_iterable(each)), unchecked(snapshot.document)


def run(arguments: Arguments, flags: Sequence[str] = ()) -> int:
    options, names = arguments.options, input_names(arguments)
    form = options[FORMAT] or ("json" if options[JSON] else "text")
    if form not in FORMAT.placeholder.split("|") or (options[JSON] and form != "json"):
        raise OptionError("choose one --format: text, json or sarif")
    check_compilers(names, options, flags)
    log = SarifLog()

    def check(name: str) -> int:
        try:
            found, note = _check(name, options, flags)
        except InputError as error:
            log.note(name, str(error), "error")
            raise
        if form == "json":
            print(
                json.dumps({"file": name, "diagnostics": list(map(_json, found)), "unchecked": note or None})
            )
        elif form == "text":
            for d in found:
                print(f"{place(name, d.range)} {paint(f'{d.severity}:', d.severity)} {printable(d.message)}")
            if note:
                print(printable(f"{name}: note: {note}"))
        else:
            for d in found:
                log.add(name, d)
            if note:
                log.note(name, note)
        return any(d.severity is Severity.ERROR for d in found)

    status = for_each_input(names, check)
    if form == "sarif":
        print(json.dumps(log.json()))
    return status
