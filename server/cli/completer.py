"""Answers a shell's request for completions. argcomplete reads argparse, so it gets a mirror of OPTIONS."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable
from functools import partial
from importlib import import_module
from typing import Any

from argcomplete.completers import DirectoriesCompleter, FilesCompleter
from argcomplete.finders import CompletionFinder

from ...ir.target.backend import Backend, TargetError, backend_for, built_in_backend
from ...ir.target.tables import BUILT_IN
from ...passes.framework.registry import PASSES
from ...passes.hooks.table import TARGETS
from ...passes.options import Option, Options
from ..configuration.config import MARCH, MTRIPLE, llc_options, make_pass, triple_of
from ..explain.wording.catalogue import catalogue
from .completion import SHELLS
from .dispatch import COMMANDS, WITHOUT_LLC_OPTIONS


def _backends(given: Namespace) -> list[Backend]:
    """The one that the line names so far, or else all that have a model."""
    options = Options(tuple((o.name, getattr(given, o.name, None) or "") for o in (MTRIPLE, MARCH)))
    try:
        return [backend_for(triple_of(options, ""))]
    except TargetError:
        return list(filter(None, map(built_in_backend, TARGETS.names())))


# By an option's placeholder.
_VALUES: dict[str, Callable[[Namespace], Iterable[str]]] = {
    "PASS,...": lambda _: PASSES.names(),
    "TYPE,...": lambda _: (make_pass(name).debug_type for name in PASSES.names()),
    "ARCH": lambda _: BUILT_IN.index["marches"],
    "TRIPLE": lambda _: BUILT_IN.index["arches"],
    "CPU": lambda given: (cpu for backend in _backends(given) for cpu in backend.cpus),
    "+A,-B": lambda given: (
        sign + feature for backend in _backends(given) for feature in backend.features for sign in "+-"
    ),
}
_FILES = ("OUT", "PATH", "BUILD", "LLC", "CLANG", "RUSTC")


def _values(option: Option[Any], prefix: str, parsed_args: Namespace, **_: object) -> Iterable[str]:
    if option.placeholder in _FILES:
        return FilesCompleter()(prefix)
    if option.placeholder == "FOLDER":
        return DirectoriesCompleter()(prefix)
    if "|" in option.placeholder:
        return option.placeholder.split("|")
    if option.name == "code":
        return list(catalogue().reasons)
    if option.placeholder not in _VALUES:
        return []
    earlier = prefix[: prefix.rfind(",") + 1] if isinstance(option.default, tuple) else ""
    return [earlier + value for value in _VALUES[option.placeholder](parsed_args)]


def _operands(command: str, prefix: str, **_: object) -> Iterable[str]:
    if command == "completion":
        return SHELLS
    if command == "tables":
        return TARGETS.names()
    return FilesCompleter()(prefix) if COMMANDS[command][0] else []


def _add(parser: ArgumentParser, completer: object, *spellings: str, **settings: Any) -> None:
    vars(parser.add_argument(*spellings, **settings))["completer"] = completer


def _mirror(parser: ArgumentParser, command: str, words: int) -> set[str]:
    """Every option takes one dash or two. Returns the spellings that `--help` does not show."""
    own = import_module(f"{__package__}.{command.replace('-', '_')}").OPTIONS
    shared = () if command in WITHOUT_LLC_OPTIONS else llc_options()
    operands, others = partial(_operands, command), set()
    for name, option in {option.name: option for option in (*shared, *own)}.items():
        spellings = f"-{name}", f"--{name}"
        others.add(spellings[option not in own or len(name) == 1])
        about = {"dest": name, "help": option.help.replace("%", "%%")}
        if option.placeholder:
            _add(parser, partial(_values, option), *spellings, **about)
        else:
            # A switch may have `=value`, but the word after it is an operand.
            _add(parser, operands, *spellings, nargs="?", **about)
    # argparse would end a list of operands at the first option.
    for position in range(words):
        _add(parser, operands, f"operand {position}")
    return others


def complete() -> None:
    parser = ArgumentParser("mirls")
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers()
    typed = os.environ.get("COMP_LINE", "").split()
    others: set[str] = set()
    for name, (_, text) in COMMANDS.items():
        mirror = commands.add_parser(name, help=text)
        # Importing every command would make each Tab wait.
        if name in typed[1:2]:
            others = _mirror(mirror, name, len(typed))
    CompletionFinder()(parser, always_complete_options=False, exclude=others if typed[-1:] == ["-"] else ())
