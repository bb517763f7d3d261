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
from ..toolchain.choice import Language, is_compiled, language_of
from ..workers.sections import map_sections
from ..workspace.problems import unchecked
from .files import for_each_input, input_names, read_input, report_error
from .sarif import SarifLog
from .source.matrix import CheckedBuild, check_table, in_builds, merged_diagnostics, merged_notes
from .source.options import COMPILER_MADE, COMPILERS, JSON, NO_WHAT_IF, check_compilers
from .terminal import paint, place

FORMAT = string("format", "text|json|sarif", "SARIF is one log for all files, for code scanning")
OPTIONS = (JSON, FORMAT, COMPILER_MADE, NO_WHAT_IF, *COMPILERS)


def _json(diagnostic: Diagnostic) -> dict[str, object]:
    start, end = diagnostic.range
    path = [
        {"file": file, "line": at.start.line + 1, "column": at.start.column + 1, "message": text}
        for file, at, text in diagnostic.steps
    ]
    return {
        "line": start.line + 1,
        "column": start.column + 1,
        "end_column": end.column + 1,
        "severity": diagnostic.severity.value,
        "code": diagnostic.code,
        "message": diagnostic.message,
        **({"file": diagnostic.file} if diagnostic.file else {}),
        **({"path": path} if path else {}),
    }


def _check_text(name: str, options: Options) -> CheckedBuild:
    snapshot = read_input(name, options).snapshot
    each = map_sections(snapshot, snapshot.document.sections, partial(problems, snapshot))
    return CheckedBuild("", list(chain.from_iterable(each)), [*filter(None, [unchecked(snapshot.document)])])


def _report(name: str, results: Sequence[CheckedBuild], form: str, log: SarifLog) -> None:
    found, note = merged_diagnostics(results), " ".join(merged_notes([r for r in results if not r.error]))
    if form == "json":
        diagnostics = [_json(d) | ({"builds": builds} if builds else {}) for d, builds in found.items()]
        rows = [
            {"name": r.name, "passed": not (r.failures or r.error), "error": r.error or None} for r in results
        ]
        about = {"unchecked": note or None} | ({"builds": rows} if results[0].name else {})
        print(json.dumps({"file": name, "diagnostics": diagnostics} | about))
        return
    for plain, builds in found.items():
        d = plain._replace(message=f"{plain.message} {in_builds(builds)}") if builds else plain
        if form == "text":
            severity = paint(f"{d.severity}:", d.severity)
            print(f"{place(d.file or name, d.range)} {severity} {printable(d.message)}")
            # Only errors get their path printed. Warnings can be many, so theirs are only in the JSON.
            for file, at, text in d.steps if d.severity is Severity.ERROR else ():
                print(f"  {place(file, at)} {printable(text)}")
        else:
            log.add(name, d)
    if note and form == "text":
        print(printable(f"{name}: note: {note}"))
    elif note:
        log.note(name, note)


def run(arguments: Arguments, flags: Sequence[str] = ()) -> int:
    options, names = arguments.options, input_names(arguments)
    form = options[FORMAT] or ("json" if options[JSON] else "text")
    if form not in FORMAT.placeholder.split("|") or (options[JSON] and form != "json"):
        raise OptionError("choose one --format: text, json or sarif")
    check_compilers(names, options, flags)
    if options[COMPILER_MADE] and not any(map(is_compiled, names)):
        raise OptionError("--compiler-made needs a C, C++, Rust or .ll file")
    log, checked = SarifLog(), dict[str, Sequence[CheckedBuild]]()
    if any(map(is_compiled, names)):
        # Imported late, since MIR needs no compiler.
        from .source.check import SourceChecks
        from .source.check_ir import check_ir

        sources = SourceChecks(names, options, flags)

    def check(name: str) -> int:
        try:
            if language_of(name) is Language.IR:
                results = check_ir(name, options, sources)
            else:
                results = sources.check(name) if is_compiled(name) else [_check_text(name, options)]
        except InputError as error:
            log.note(name, str(error), "error")
            raise
        checked[name] = results
        _report(name, results, form, log)
        status = int(any(result.failures for result in results))
        for message in (f"{result.error} {in_builds([result.name])}" for result in results if result.error):
            log.note(name, message, "error")
            status = report_error(InputError(message))
        return status

    status = for_each_input(names, check)
    for row in check_table(checked) if form == "text" else ():
        print(row)
    if form == "sarif":
        print(json.dumps(log.json()))
    return status
