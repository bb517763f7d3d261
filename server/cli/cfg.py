"""`mirls cfg`."""

from ...passes.options import Arguments
from ..features.cfg import dot, ir_dot
from .files import FUNCTION, OUTPUT, chosen_functions, input_names, read_input, write_output

OPTIONS = (FUNCTION, OUTPUT)


def run(arguments: Arguments) -> int:
    options = arguments.options
    (name,) = input_names(arguments, only_one=True)
    snapshot = read_input(name, options, takes_ir=True).snapshot
    wanted = chosen_functions(name, snapshot, options)
    chosen = (a for a in snapshot.functions() if not wanted or a.section.name in wanted)
    graphs, module = [dot(snapshot, analysis) for analysis in chosen], snapshot.document.module
    if snapshot.document.is_ir:
        graphs = [ir_dot(module, f) for f in module.definitions() if not wanted or f.name in wanted]
    write_output(options[OUTPUT], "".join(graphs).encode())
    return 0
