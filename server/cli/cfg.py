"""`mirls cfg`."""

from ...passes.options import Arguments
from ..features.cfg import dot
from .files import FUNCTION, OUTPUT, chosen_functions, input_names, read_input, write_output

OPTIONS = (FUNCTION, OUTPUT)


def run(arguments: Arguments) -> int:
    options = arguments.options
    (name,) = input_names(arguments, only_one=True)
    snapshot = read_input(name, options).snapshot
    wanted = chosen_functions(name, snapshot, options)
    chosen = (a for a in snapshot.functions() if not wanted or a.section.name in wanted)
    write_output(options[OUTPUT], "".join(dot(snapshot, analysis) for analysis in chosen).encode())
    return 0
