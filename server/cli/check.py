"""`mirls check`."""

import json
from functools import partial
from itertools import chain

from ...ir.problem import Severity
from ...passes.options import Arguments, flag
from ..features.diagnostics import Diagnostic, problems
from ..workers.sections import map_sections
from ..workspace.problems import unchecked
from .files import for_each_input, input_names, read_input
from .terminal import paint, place

JSON = flag("json", "print one JSON object for each file")
OPTIONS = (JSON,)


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


def run(arguments: Arguments) -> int:
    def check(name: str) -> int:
        snapshot = read_input(name, arguments.options).snapshot
        each = map_sections(snapshot, snapshot.document.sections, partial(problems, snapshot))
        found = list(chain.from_iterable(each))
        note = unchecked(snapshot.document)
        if arguments.options[JSON]:
            print(
                json.dumps({"file": name, "diagnostics": list(map(_json, found)), "unchecked": note or None})
            )
        else:
            for d in found:
                print(f"{place(name, d.range)} {paint(f'{d.severity}:', d.severity)} {d.message}")
            if note:
                print(f"{name}: note: {note}")
        return any(d.severity is Severity.ERROR for d in found)

    return for_each_input(input_names(arguments), check)
