"""`mirls passes`."""

from ...passes.framework.registry import PASSES
from ...passes.options import Arguments
from ..configuration.config import make_pass
from .dispatch import option_lines

OPTIONS = ()


def run(arguments: Arguments) -> int:
    for pass_ in map(make_pass, PASSES.names()):
        print(f"{pass_.name}: {pass_.title} ({pass_.scope} pass, -debug-only={pass_.debug_type})")
        for line in option_lines(pass_.options):
            print(line)
    return 0
