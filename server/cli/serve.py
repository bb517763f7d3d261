"""`mirls serve`."""

from ...passes.options import Arguments, flag
from ..lsp.server import serve

STDIO = flag("stdio", "accepted for the clients that pass it; there is no other transport")
OPTIONS = (STDIO,)


def run(arguments: Arguments) -> int:
    return serve(arguments.options.without(STDIO))
