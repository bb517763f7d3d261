"""`mirls update-checks`."""

import asyncio
import sys
from contextlib import suppress

from ...passes.options import Arguments, OptionError, flag, string
from ..errors import InputError
from ..printable import printable
from ..regression.refresh import Miscompiled, refreshed
from ..toolchain.choice import Toolchain
from ..toolchain.process import ToolError
from ..toolchain.tools import Tool, find
from .files import OUTPUT, for_each_input, input_names, read_input, write_output

LLC = string("llc", "LLC", "the llc whose output is to be checked (default: search PATH)")
NO_LLC = flag("no-llc", "use mirls's own passes, even if there is an llc")
NO_VALIDATE = flag("no-validate", "write the checks even of a miscompile")
OPTIONS = (LLC, NO_LLC, NO_VALIDATE, OUTPUT)
_SECONDS = Toolchain().timeout


def run(arguments: Arguments) -> int:
    options = arguments.options
    if options.without(*OPTIONS).given:
        raise OptionError("llc's options come from the `RUN:` lines alone")
    llc: Tool | None = None
    with suppress(*[ToolError] * (not options[LLC])):
        llc = None if options[NO_LLC] else asyncio.run(find("llc", options[LLC], _SECONDS))

    def update(name: str) -> int:
        file = read_input(name, options.without(*OPTIONS))
        document = file.snapshot.document
        try:
            refresh = asyncio.run(refreshed(file.snapshot, llc, _SECONDS, not options[NO_VALIDATE]))
        except Miscompiled as error:
            print(printable(f"{name}: error: {error}"), file=sys.stderr)
            return 1
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        for (start, end), text in sorted(refresh.edits, reverse=True):
            document = document.edit(start, end, text)
        if refresh.edits or OUTPUT in options or name == "-":
            write_output(options[OUTPUT] or name, file.source._replace(text=document.text).encode(), file)
        print(printable(f"{name}: {refresh.summary}"), file=sys.stderr)
        for line, warning in refresh.warnings:
            print(f"{name}:{line + 1}: warning: {warning}", file=sys.stderr)
        return 0

    return for_each_input(input_names(arguments, only_one=OUTPUT in options), update)
