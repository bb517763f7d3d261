"""From llc's options, `RUN:` lines and the embedded module to a function's subtarget and passes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

from ...ir.llvm.attributes import IRFunction
from ...ir.problem import did_you_mean
from ...ir.target.backend import TargetError, triple_for_march
from ...ir.target.subtarget import Subtarget, make_subtarget
from ...ir.text.document import Document
from ...ir.text.run_lines import RunLine
from ...passes.framework import instruments
from ...passes.framework.base import Pass
from ...passes.framework.registry import PASSES, declared_options
from ...passes.options import (
    Arguments,
    Option,
    OptionError,
    Options,
    flag,
    integer,
    names,
    parse_arguments,
    string,
)

MTRIPLE = string("mtriple", "TRIPLE", "the target, in place of the file's")
MARCH = string("march", "ARCH", "the architecture, in place of the triple's")
MCPU = string("mcpu", "CPU", "the CPU of functions without a target-cpu attribute")
FORCE_CPU = string("force-cpu", "CPU", "the CPU of every function, whatever its attributes say (not in llc)")
MATTR = names("mattr", "+A,-B", "features, on top of each function's")
OPT_LEVEL = integer("O", 2, "the optimisation level; at 0 the pipeline converts nothing")
RUN_PASS = names("run-pass", "PASS,...", "the passes to run, or none")
RUN_LINE = integer("run-line", 1, "which of the file's llc RUN lines counts (not in llc)")
FORK = flag("fork", "the file is from another LLVM: what the tables lack is no error (not in llc)")
TARGET_OPTIONS: tuple[Option[Any], ...] = (
    MTRIPLE,
    MARCH,
    MCPU,
    FORCE_CPU,
    MATTR,
    OPT_LEVEL,
    RUN_PASS,
    RUN_LINE,
    FORK,
)


class Inputs(NamedTuple):
    """All that a function's results depend on, beside its own text."""

    subtarget: Subtarget | None
    target_error: str
    """Why there is no subtarget."""
    ir: IRFunction
    options: Options
    assumed: tuple[str, ...] = ()
    """The phrases that name what had to be guessed."""
    in_other_dump: bool = False
    """Whether this is a dump that no if-conversion pass follows."""


def llc_options() -> Iterator[Option[Any]]:
    return chain(TARGET_OPTIONS, instruments.OPTIONS, declared_options())


def parse_options(words: Iterable[str], own: Iterable[Option[Any]] = ()) -> Arguments:
    """Read options that the user gave, with a command's `own`. Anything wrong with them is an error."""
    own = tuple(own)
    arguments = parse_arguments(
        words, lambda name: next((o for o in chain(own, llc_options()) if o.name == name), None)
    )
    for word in arguments.unknown:
        known = (f"-{option.name}" for option in chain(own, llc_options()))
        raise OptionError(f"unknown option '{word}'{did_you_mean(word.partition('=')[0], known)}")
    options = arguments.options
    for name in (*options[RUN_PASS], *options[instruments.PRINT_BEFORE], *options[instruments.PRINT_AFTER]):
        if name != "none":
            make_pass(name)
    if options[MTRIPLE] or options[MARCH]:
        make_subtarget(triple_of(options, ""), options[FORCE_CPU] or options[MCPU])
    return arguments


def make_pass(name: str) -> Pass:
    if (found := PASSES.get(name)) is None:
        raise OptionError(
            f"unknown pass '{name}'{did_you_mean(name, PASSES.names()) or '; see `mirls passes`'}"
        )
    return found()


def run_lines_of(document: Document) -> list[RunLine]:
    sections = zip(document.sections, document.starts, strict=True)
    return [run._replace(line=start + run.line) for section, start in sections for run in section.run_lines]


def options_of(run_line: RunLine) -> Options:
    """The options that bear on what the passes decide. Others, and bad values, are passed over."""
    known: dict[str, Option[Any]] = {o.name: o for o in (*TARGET_OPTIONS, *declared_options(plugins=False))}
    return parse_arguments(run_line.arguments, known.get, lenient=True).options


def effective_options(document: Document, given: Options) -> Options:
    """The user's options over those of a `RUN:` line. Naming a target voids the line, unless it is chosen."""
    run_lines = run_lines_of(document)
    if not run_lines or (RUN_LINE not in given and (given[MTRIPLE] or given[MARCH])):
        return given
    # As a setting, one choice serves files with any number of lines.
    chosen = given[RUN_LINE] - 1
    return options_of(run_lines[chosen if 0 <= chosen < len(run_lines) else 0]) | given


def triple_of(options: Options, module_triple: str) -> str:
    triple = options[MTRIPLE] or module_triple
    if options[MARCH]:
        arch, _, system = triple_for_march(options[MARCH]).partition("-")
        return f"{arch}-{triple.partition('-')[2] or system}"
    return triple


def subtarget_of(options: Options, module_triple: str, ir: IRFunction) -> Subtarget:
    """Raises TargetError."""
    if not (triple := triple_of(options, module_triple)):
        raise TargetError(
            "the file names no target, and its opcodes suggest none; give -mtriple=, or add a RUN line"
        )
    features = ",".join([ir.get("target-features") or "", *options[MATTR]])
    if options[FORCE_CPU]:
        return make_subtarget(triple, options[FORCE_CPU], features)
    return make_subtarget(triple, ir.get("target-cpu") or options[MCPU], features, ir.get("tune-cpu") or "")
