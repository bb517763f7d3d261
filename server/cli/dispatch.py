"""`mirls COMMAND`: dispatch, help, and one clear line for whatever goes wrong."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any

from ... import __version__

if TYPE_CHECKING:
    from ...passes.options import Option

# Each is a module here, with OPTIONS and run(arguments), and then the FLAGS if its usage has any.
COMMANDS = {
    "explain": ("[--json] FILE... [-- FLAGS]", "the outcome of every conditional branch, and why"),
    "check": (
        "[--json] FILE... [-- FLAGS]",
        "mistakes in MIR and IR, and `mirls:` comments that do not hold",
    ),
    "compare": ("FILE... [-- FLAGS]", "the conditions or verdicts that differ between two builds"),
    "opt": ("-run-pass=A[,B] FILE [-o OUT]", "MIR after those passes"),
    "reduce": ("FILE --line N [-o TEST]", "the smallest test that keeps a branch's verdict"),
    "update-checks": ("FILE...", "refresh a test's CHECK lines"),
    "validate": ("[--json] BEFORE AFTER | DUMP", "whether a pass kept the meaning; exit 1 if not"),
    "cfg": ("FILE [--function NAME]", "the control-flow graph, as DOT"),
    "passes": ("", "list the passes and their options"),
    "tables": ("--llvm-config PATH [BACK-END...]", "describe your own LLVM, for -tables"),
    "serve": ("", "the language server, over standard input and output"),
    "completion": ("bash|zsh|fish", "the script with which a shell completes these commands"),
}
_HELP = ("-h", "-help", "--help")
WITHOUT_LLC_OPTIONS = ("completion", "passes", "tables", "update-checks")


def option_lines(options: Iterable[Option[Any]], dashes: str = "-") -> list[str]:
    spelled = {
        f"{'-' if len(o.name) == 1 else dashes}{o.name}{'=' * bool(o.placeholder)}{o.placeholder}": o.help
        for o in options
    }
    return [f"  {name:34} {text}" for name, text in spelled.items()]


def _overview() -> str:
    texts = {f"{name} {usage}": text for name, (usage, text) in COMMANDS.items()}
    rows = (f"  mirls {usage:{max(map(len, texts))}}  {text}" for usage, text in texts.items())
    return "\n".join(
        [
            "Explains why LLVM keeps, removes or makes a branch, in C, C++, Rust, IR or Machine IR.",
            "",
            *rows,
            "",
            "`mirls COMMAND --help` lists the options.",
        ]
    )


def _run(words: Sequence[str]) -> int:
    if not words and "_ARGCOMPLETE" in os.environ:
        # The script of `mirls completion` is asking. This ends the process.
        return _reporting(lambda: import_module(f"{__package__}.completer").complete())
    if not words or words[0] in (*_HELP, "help"):
        print(_overview(), file=sys.stdout if words else sys.stderr)
        return 0 if words else 2
    name, *rest = words
    if name in ("--version", "-version"):
        print(f"mirls {__version__}")
        return 0
    return _reporting(lambda: _run_command(name, rest))


def _reporting(work: Callable[[], int]) -> int:
    """Runs a command, and reports a user's error. Its imports are late so that `--help` stays quick."""
    from ...passes.plugins import blaming
    from ..errors import USER_ERRORS

    try:
        with blaming():
            return work()
    except USER_ERRORS as error:
        return _report(error)


def _report(error: object) -> int:
    from .files import report_error

    return report_error(error)


def _run_command(name: str, rest: list[str]) -> int:
    from ...ir.problem import did_you_mean
    from ..configuration.config import llc_options, parse_options
    from ..errors import InputError

    if name not in COMMANDS:
        raise InputError(f"unknown command '{name}'{did_you_mean(name, COMMANDS) or '; see `mirls --help`'}")
    command = import_module(f"{__package__}.{name.replace('-', '_')}")
    split = rest.index("--") if "-- FLAGS" in COMMANDS[name][0] and "--" in rest else len(rest)
    rest, tail = rest[:split], [rest[split + 1 :]] * (split < len(rest))
    if any(word in _HELP for word in rest):
        usage, text = COMMANDS[name]
        print(f"usage: mirls {name} {usage}", "", text, "", *option_lines(command.OPTIONS, "--"), sep="\n")
        if name not in WITHOUT_LLC_OPTIONS:
            print("", "llc's options, with one dash or two:", *option_lines(llc_options()), sep="\n")
        return 0
    status: int = command.run(parse_options(rest, command.OPTIONS), *tail)
    return status


def dispatch(words: Sequence[str]) -> int:
    try:
        try:
            return _run(words)
        finally:
            # The language server closes it as it exits.
            if not sys.stdout.closed:
                sys.stdout.flush()
    except BrokenPipeError:
        return 141
    except OSError as error:
        # Standard error may be what failed.
        with suppress(OSError):
            _report(": ".join(map(str, filter(None, (error.filename, error.strerror or error)))))
        return 2
