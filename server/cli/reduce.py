"""`mirls reduce`."""

import asyncio
import sys
from contextlib import suppress

from ...passes.options import Arguments, OptionError, Options, integer, string
from ..regression.make_test import reduce_branch, reduce_fault
from ..toolchain.choice import Toolchain
from ..toolchain.process import ToolError
from ..toolchain.tools import MODELLED_VERSION, Tool, find
from .files import OUTPUT, input_names, read_input, write_output

LINE = integer("line", 0, "the line of the branch")
LLC = string("llc", "LLC", "the llc that must take the test (default: LLVM 22's, if PATH has it)")
VERIFY_WITH = string("verify-with", "LLC", "keep this llc's disagreement, miscompile or crash instead")
OPTIONS = (LINE, OUTPUT, LLC, VERIFY_WITH)
_SECONDS = Toolchain().timeout


def _llc(options: Options) -> Tool | None:
    if options[LLC]:
        return asyncio.run(find("llc", options[LLC], _SECONDS))
    with suppress(ToolError):
        if (found := asyncio.run(find("llc", "", _SECONDS))).major == MODELLED_VERSION:
            return found
    return None


def _show(lines: int | None) -> None:
    if sys.stderr.isatty():
        print("\r\x1b[K" + (f"reducing: {lines} lines" if lines else ""), end="", file=sys.stderr, flush=True)


def run(arguments: Arguments) -> int:
    options = arguments.options
    (name,) = input_names(arguments, only_one=True)
    if options[LINE] < 1:
        raise OptionError("name the branch with --line N; `mirls explain` lists them")
    file = read_input(name, options.without(*OPTIONS))
    snapshot = file.snapshot
    try:
        if VERIFY_WITH in options:
            llc = asyncio.run(find("llc", options[VERIFY_WITH], _SECONDS))
            reduced = reduce_fault(snapshot, options[LINE] - 1, llc, _SECONDS, _show)
        else:
            reduced = reduce_branch(snapshot, options[LINE] - 1, _llc(options), _SECONDS, _show)
    finally:
        _show(None)
    write_output(options[OUTPUT], reduced.text.encode(errors="surrogateescape"), file)
    lines = sum("; CHECK" not in line for line in reduced.text.splitlines())
    print(f"{lines} lines and their checks, which keep: {reduced.kept}", file=sys.stderr)
    if reduced.warning:
        print(f"mirls: warning: {reduced.warning}", file=sys.stderr)
    return 0
