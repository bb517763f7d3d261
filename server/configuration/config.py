"""From llc's options, `RUN:` lines and the embedded module to a function's subtarget and passes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

from ...ir.llvm.attributes import IRFunction
from ...ir.problem import did_you_mean
from ...ir.target.backend import TargetError, triple_for_march
from ...ir.target.subtarget import Subtarget, make_subtarget
from ...ir.target.tables import Tables, open_tables
from ...ir.text.document import Document
from ...ir.text.dump_reader import DumpSection
from ...ir.text.run_lines import RunLine
from ...ir.text.section import Section
from ...passes.framework import instruments
from ...passes.framework.base import Pass
from ...passes.framework.registry import PASSES, built_in_option, declared_options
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
from . import pipeline_range
from .cpus import forced_features, known_cpu
from .dump_history import passes_after

MTRIPLE = string("mtriple", "TRIPLE", "the target, in place of the file's")
MARCH = string("march", "ARCH", "the architecture, in place of the triple's")
MCPU = string("mcpu", "CPU", "the CPU of functions without a target-cpu attribute")
FORCE_CPU = string("force-cpu", "CPU", "the CPU of every function, whatever its attributes say (not in llc)")
MATTR = names("mattr", "+A,-B", "features, on top of each function's")
OPT_LEVEL = integer("O", 2, "the optimisation level; at 0 the pipeline converts nothing")
RUN_PASS = pipeline_range.RUN_PASS
RUN_LINE = integer("run-line", 1, "which of the file's llc RUN lines counts (not in llc)")
FORK = flag("fork", "the file is from another LLVM: what the tables lack is no error (not in llc)")
TABLES = string(
    "tables", "PATH", "a folder of tables, or an llvm-config that `mirls tables` knows (not in llc)"
)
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
    TABLES,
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
    from_pipeline: bool = False
    """Whether llc printed the function in the middle of a compilation, and no `RUN:` line reads it anew."""
    unknown_cpu: str = ""
    """A CPU that the file names and the target lacks. As in llc, the generic model stands in."""

    def omission(self, pass_name: str) -> pipeline_range.Omission | None:
        """Why the `RUN:` line does not run this pass, if it does not."""
        return pipeline_range.omission(
            self.options, self.subtarget.backend.name if self.subtarget else "", pass_name
        )


def llc_options() -> Iterator[Option[Any]]:
    return chain(TARGET_OPTIONS, instruments.OPTIONS, declared_options())


def parse_options(words: Iterable[str], own: Iterable[Option[Any]] = ()) -> Arguments:
    """Read options that the user gave, with a command's `own`. Anything wrong with them is an error."""
    own = tuple(own)
    common = {option.name: option for option in (*TARGET_OPTIONS, *instruments.OPTIONS, *own)}

    def lookup(name: str) -> Option[Any] | None:
        found = common.get(name) or built_in_option(name)
        return found or next((option for option in declared_options() if option.name == name), None)

    arguments = parse_arguments(words, lookup)
    for word in arguments.unknown:
        known = (f"-{option.name}" for option in chain(own, llc_options()))
        raise OptionError(f"unknown option '{word}'{did_you_mean(word.partition('=')[0], known)}")
    options = arguments.options
    for name in (*options[RUN_PASS], *options[instruments.PRINT_BEFORE], *options[instruments.PRINT_AFTER]):
        if name != "none":
            make_pass(name)
    tables = chosen_tables(options)
    if options[MTRIPLE] or options[MARCH]:
        make_subtarget(triple_of(options, ""), options[FORCE_CPU] or options[MCPU], tables=tables)
    return arguments


def make_pass(name: str) -> Pass:
    if (found := PASSES.get(name)) is None:
        raise OptionError(
            f"unknown pass '{name}'{did_you_mean(name, PASSES.names()) or '; see `mirls passes`'}"
        )
    return found()


def run_lines_of(document: Document) -> list[RunLine]:
    return document.run_lines


def options_of(run_line: RunLine) -> Options:
    """The options that bear on what the passes decide. Others, and bad values, are passed over."""
    common: dict[str, Option[Any]] = {o.name: o for o in (*TARGET_OPTIONS, *pipeline_range.OPTIONS)}
    return parse_arguments(
        run_line.arguments, lambda name: common.get(name) or built_in_option(name), lenient=True
    ).options


def effective_options(document: Document, given: Options) -> Options:
    """The user's options over those of a `RUN:` line. Naming a target voids the line, unless it is chosen."""
    run_lines = run_lines_of(document)
    if not run_lines or (RUN_LINE not in given and (given[MTRIPLE] or given[MARCH])):
        return given
    # As a setting, one choice serves files with any number of lines.
    if RUN_LINE in given and 1 <= given[RUN_LINE] <= len(run_lines):
        return options_of(run_lines[given[RUN_LINE] - 1]) | given
    return options_of(min(run_lines, key=lambda run_line: run_line.fails)) | given


def chosen_tables(options: Options) -> Tables | None:
    """Raises TargetError."""
    return open_tables(options[TABLES])


def triple_of(options: Options, module_triple: str) -> str:
    triple = options[MTRIPLE] or module_triple
    if options[MARCH]:
        arch, _, system = triple_for_march(options[MARCH], chosen_tables(options)).partition("-")
        return f"{arch}-{triple.partition('-')[2] or system}"
    return triple


@lru_cache(maxsize=64)
def _subtarget_of(
    options: Options, triple: str, ir: IRFunction, tables: Tables | None
) -> tuple[Subtarget, str]:
    """With the name of a CPU that had to be ignored. Raises TargetError."""
    if not triple:
        raise TargetError(
            "the file names no target, and its opcodes suggest none; give -mtriple=, or add a RUN line"
        )
    own = ir.get("target-features") or ""
    if cpu := options[FORCE_CPU]:
        features = ",".join([forced_features(triple, cpu, own, tables), *options[MATTR]])
        return make_subtarget(triple, cpu, features, tables=tables), ""
    named = ir.get("target-cpu") or options[MCPU], ir.get("tune-cpu") or ""
    cpu, tune_cpu = (known_cpu(triple, name, tables) for name in named)
    unknown = next((name for name in named if name not in ("", cpu, tune_cpu)), "")
    return make_subtarget(triple, cpu, ",".join([own, *options[MATTR]]), tune_cpu, tables), unknown


def inputs_of(document: Document, section: Section, ir: IRFunction, options: Options) -> Inputs:
    """`options` include those of the `RUN:` line."""
    assumed = []
    if not (triple := triple_of(options, document.module.triple)):
        triple = document.inferred_triple
        assumed.append("assumed-target")
    elif section.is_dump and not (
        document.module.defines(section.name) or options[MCPU] or options[FORCE_CPU]
    ):
        assumed.append("assumed-cpu")
    passes = passes_after(document, section) if isinstance(section, DumpSection) else None
    if isinstance(section, DumpSection) and passes != () and section.has_short_masks:
        assumed.append("assumed-masks")
    options = options.with_value(RUN_PASS, passes) if passes else options
    from_pipeline = not document.run_lines and document.is_printed(section)
    try:
        subtarget, unknown_cpu = _subtarget_of(options, triple, ir, chosen_tables(options))
    except TargetError as error:
        return Inputs(None, str(error), ir, options, from_pipeline=from_pipeline)
    assumed += ["assumed-generic-cpu"] * bool(unknown_cpu)
    return Inputs(subtarget, "", ir, options, tuple(assumed), passes == (), from_pipeline, unknown_cpu)
