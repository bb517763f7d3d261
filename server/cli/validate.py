"""`mirls validate`."""

import json
from collections import Counter
from collections.abc import Iterable

from ...ir.problem import did_you_mean
from ...passes.options import Arguments, flag, string
from ...passes.validation import Status
from ..errors import InputError
from ..explain.validation import Validated, path_lines, validate_dump, validate_files, validation_json
from ..printable import printable
from .files import Input, input_names, read_input
from .terminal import paint

JSON = flag("json", "print one JSON object")
FUNCTION = string("function", "NAME", "validate only this function")
OPTIONS = (JSON, FUNCTION)
_STYLES = {Status.EQUIVALENT: "converted", Status.DIFFERS: "error", Status.UNKNOWN: "note"}


def run(arguments: Arguments) -> int:
    names, only = input_names(arguments), arguments.options[FUNCTION]
    if len(names) > 2 or names == ["-", "-"]:
        raise InputError("give two files, the one before a pass and the one after it, or one dump")
    files = [read_input(name, arguments.options) for name in names]
    _check_usable(files, only)
    before, after = files[0].snapshot, files[-1].snapshot
    results = validate_dump(before, only) if len(files) == 1 else validate_files(before, after, only)
    if not arguments.options[JSON]:
        return _print(results, names * (3 - len(names)))
    found = list(results)
    functions = [
        {"name": name, **validation_json(validation)}
        | ({"pass": by or None, "unjudged": unjudged} if len(files) == 1 else {})
        for name, validation, by, unjudged in found
    ]
    print(json.dumps({"functions": functions}))
    return any(result.validation.status is Status.DIFFERS for result in found)


def _check_usable(files: list[Input], only: str) -> None:
    for file in files:
        document = file.snapshot.document
        if not document.first_named:
            raise InputError(f"{file.name}: there is no machine function to validate")
        if len(files) == 1 and not document.is_dump:
            raise InputError(
                f"{file.name} is no dump of -print-after-all; give the MIR after the pass as well"
            )
        if len(files) == 2 and len(document.first_named) < len(list(document.functions())):
            raise InputError(f"{file.name} has a function more than once; give a dump by itself")
    known = [name for file in files for name in file.snapshot.document.first_named]
    if only and only not in known:
        raise InputError(f"no function '{only}'{did_you_mean(only, known)}")


def _print(results: Iterable[Validated], names: list[str]) -> int:
    counts: Counter[Status] = Counter()
    unjudged: dict[str, None] = {}
    for name, validation, _, passes in results:
        unjudged |= dict.fromkeys(passes)
        status = validation.status
        counts[status] += 1
        print(f"{printable(name)}: {paint(f'{status}:', _STYLES[status])} {printable(validation.message)}")
        for line in path_lines(validation, (f"the input, {names[0]}", f"the output, {names[1]}")):
            print(f"  {printable(line)}")
    if unjudged:
        print(f"Not judged, although they changed the code: {', '.join(unjudged)}.")
    if counts.total() > 1:
        print(", ".join(f"{counts[status]} {status}" for status in Status if counts[status]))
    return bool(counts[Status.DIFFERS])
