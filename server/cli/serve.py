"""`mirls serve`."""

import gc

from ...passes.options import Arguments, flag, integer
from ..workers.scheduler import Scheduler

STDIO = flag("stdio", "accepted for the clients that pass it; there is no other transport")
CLIENT = integer("clientProcessId", 0, "accepted too; the server ends when its input does")
OPTIONS = (STDIO, CLIENT)


def _warm_up() -> None:
    from ..features.answers import warm_up

    warm_up()


def run(arguments: Arguments) -> int:
    # Importing the protocol makes many objects and hardly any garbage. `serve` turns the collector on again.
    gc.disable()
    scheduler = Scheduler()
    try:
        # The first worker loads the passes while this process loads the protocol, which takes longer.
        scheduler.main.start().submit(_warm_up)
        from ..lsp.server import serve

        return serve(arguments.options.without(*OPTIONS), scheduler)
    finally:
        scheduler.dismiss()
