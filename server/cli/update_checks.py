"""`mirls update-checks`."""

import asyncio
import sys
from contextlib import suppress

from ...passes.options import Arguments, OptionError, flag, string
from ..errors import InputError
from ..regression.refresh import foreign_checks, refreshed
from ..toolchain.choice import Toolchain
from ..toolchain.process import ToolError
from ..toolchain.tools import Tool, find
from .files import OUTPUT, for_each_input, input_names, read_input, write_output

LLC = string("llc", "LLC", "the llc whose output is to be checked (default: search PATH)")
NO_LLC = flag("no-llc", "use mirls's own passes, even if there is an llc")
OPTIONS = (LLC, NO_LLC, OUTPUT)
_SECONDS = Toolchain().timeout


def run(arguments: Arguments) -> int:
    options = arguments.options
    if options.without(*OPTIONS).given:
        raise OptionError("llc's options come from the `RUN:` lines alone")
    llc: Tool | None = None
    with suppress(*[ToolError] * (not options[LLC])):
        llc = None if options[NO_LLC] else asyncio.run(find("llc", options[LLC], _SECONDS))

    def update(name: str) -> int:
        _, source, snapshot = read_input(name, options.without(*OPTIONS))
        document = snapshot.document
        try:
            edits = asyncio.run(refreshed(snapshot, llc, _SECONDS))
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        for (start, end), text in sorted(edits, reverse=True):
            document = document.edit(start, end, text)
        if edits or OUTPUT in options or name == "-":
            write_output(options[OUTPUT] or name, source._replace(text=document.text).encode())
        print(
            f"{name}: {'updated from' if edits else 'current, by'} {llc or 'the passes of mirls'}",
            file=sys.stderr,
        )
        for line in foreign_checks(document)[:1]:
            print(
                f"{name}:{line + 1}: warning: checks outside a function's body stay as they are",
                file=sys.stderr,
            )
        return 0

    return for_each_input(input_names(arguments, only_one=OUTPUT in options), update)
