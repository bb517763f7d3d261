"""`mirls cfg`."""

from ...ir.problem import did_you_mean
from ...passes.options import Arguments, names
from ..errors import InputError
from ..features.cfg import dot
from .files import OUTPUT, input_names, read_input, write_output

FUNCTION = names("function", "NAME,...", "only these functions (default: one graph for each)")
OPTIONS = (FUNCTION, OUTPUT)


def run(arguments: Arguments) -> int:
    options = arguments.options
    (name,) = input_names(arguments, only_one=True)
    snapshot = read_input(name, options).snapshot
    known = [section.name for section in snapshot.document.functions()]
    for missing in (function for function in options[FUNCTION] if function not in known):
        raise InputError(f"{name}: no function '{missing}'{did_you_mean(missing, known)}")
    chosen = (a for a in snapshot.functions() if a.section.name in (options[FUNCTION] or known))
    write_output(options[OUTPUT], "".join(dot(snapshot, analysis) for analysis in chosen).encode())
    return 0
