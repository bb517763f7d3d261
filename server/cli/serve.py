"""`mirls serve`."""

from ...passes.options import Arguments, flag, integer
from ..lsp.server import serve

STDIO = flag("stdio", "accepted for the clients that pass it; there is no other transport")
CLIENT = integer("clientProcessId", 0, "accepted too; the server ends when its input does")
OPTIONS = (STDIO, CLIENT)


def run(arguments: Arguments) -> int:
    return serve(arguments.options.without(*OPTIONS))
