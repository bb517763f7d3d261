"""`mirls opt`."""

import gc

from ...passes.options import Arguments, OptionError
from ..configuration.config import RUN_PASS, make_pass
from ..features.transform import AS_LLC, SIMPLIFY, transform
from .files import FUNCTION, OUTPUT, chosen_functions, input_names, read_input, write_output

OPTIONS = (OUTPUT, FUNCTION, AS_LLC, SIMPLIFY)


def run(arguments: Arguments) -> int:
    # Each function is run once and kept, so a collection would find next to nothing.
    gc.set_threshold(500_000)
    options = arguments.options
    (name,) = input_names(arguments, only_one=True)
    if not options[RUN_PASS]:
        raise OptionError("name the passes with -run-pass=; `mirls passes` lists them")
    passes = [make_pass(pass_name) for pass_name in options[RUN_PASS] if pass_name != "none"]
    file = read_input(name, options)
    text = transform(file.snapshot, passes, name, chosen_functions(name, file.snapshot, options))
    write_output(options[OUTPUT], file.source._replace(text=text).encode(), file)
    return 0
