"""From a source file to the MIR that the compiler really has before the target's if-conversion."""

from __future__ import annotations

import asyncio
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ...ir.llvm.module import Module
from ...ir.target.backend import backend_for
from ...passes.framework.registry import PASSES, declared_options
from ...passes.hooks.table import pipeline_of
from ...passes.options import Option, Options, parse_arguments
from ..configuration.config import MARCH, MATTR, MCPU, MTRIPLE, OPT_LEVEL, RUN_PASS, triple_of
from ..toolchain.build import Build, build_of
from ..toolchain.choice import Language, Toolchain
from ..toolchain.control import Control
from ..toolchain.drivers import CompileRequest, CompileStage, Driver, find_driver
from ..toolchain.process import ToolError
from .arguments import option_words

_GENERAL = ("early-ifcvt", "if-converter")
_UNREGISTERED = ("thumb2-it",)
# For a target without if-conversion: where its control flow starts to be final.
_LAST_RESORT = "branch-folder"


async def compile_to_mir(
    toolchain: Toolchain, path: Path, flags: Sequence[str], given: Options, folder: Path | None = None
) -> str:
    """`flags` are the compiler's, and `given` llc's. A `RUN:` line on top keeps the options with the text."""
    build = with_options(build_of(path, flags, toolchain, folder), given)
    driver, control = await find_driver(build), Control()
    try:
        return await asyncio.to_thread(first_mir, driver, given, control)
    finally:
        control.stopping.set()


def with_options(build: Build, given: Options) -> Build:
    """Hands llc's options to the compiler. Its own flags have the last word on the target."""
    if build.language is Language.IR:
        return build.adding(option_words(given, ""))
    words = option_words(given.without(MTRIPLE, MARCH, MCPU, MATTR, OPT_LEVEL), "")
    words = [word for word in words if not word.startswith("-mcpu=")]
    level = [given[OPT_LEVEL]] * (OPT_LEVEL in given)
    if build.language is Language.RUST:
        features = [f"-Ctarget-feature={','.join(given[MATTR])}"] * bool(given[MATTR])
        return build.adding(
            [*features, *(f"-Copt-level={n}" for n in level), *(f"-Cllvm-args={w}" for w in words)]
        )
    target = [f"--target={triple_of(given, '')}"] if given[MTRIPLE] or given[MARCH] else []
    flags = [*target, *build.flags, *(f"-O{n}" for n in level)]
    for feature in given[MATTR]:
        flags += ["-Xclang", "-target-feature", "-Xclang", feature]
    return replace(build, flags=(*flags, *(part for word in words for part in ("-mllvm", word))))


def first_pass(triple: str, given: Options) -> str:
    """The one that `-run-pass` names, else the target's first general if-conversion."""
    pipeline = pipeline_of(backend_for(triple).name)
    named = [name for name in given[RUN_PASS] if PASSES.get(name) and name not in _UNREGISTERED]
    usual = [name for name in pipeline if name in _GENERAL]
    return (named or usual or pipeline or [_LAST_RESORT])[0]


def first_mir(driver: Driver, given: Options, control: Control, triple: str = "") -> str:
    if not triple:
        front = driver.compile(CompileRequest(CompileStage.FRONT_END), control)
        triple = triple_of(_known_options(driver, control), Module([front.text]).triple)
    stop = first_pass(triple, given)
    request = CompileRequest(CompileStage.ASSEMBLY, [f"-stop-before={stop}"], own_debug_info=True)
    return with_run_line(driver, driver.compile(request, control).text, stop, control)


def _known_options(driver: Driver, control: Control) -> Options:
    known: dict[str, Option[object]] = {o.name: o for o in (*declared_options(), MTRIPLE, MARCH, MCPU, MATTR)}
    level = int(driver.level) if driver.level.isdecimal() else 2
    return parse_arguments(driver.llvm_options(control), known.get).options.with_value(OPT_LEVEL, level)


def model_flags(driver: Driver, control: Control) -> list[str]:
    """Those of the build's options that mirls's passes know."""
    return option_words(_known_options(driver, control), "")


def with_run_line(driver: Driver, mir: str, next_pass: str, control: Control) -> str:
    if not mir.startswith("---"):
        raise ToolError(f"{driver.tool} printed no MIR")
    # clang hands this to its back end directly, and leaves only a trace in the module.
    model = ["-relocation-model=pic"] * ('"PIC Level"' in mir)
    words = [*model_flags(driver, control), *model, f"-start-before={next_pass}"]
    return f"# RUN: llc {shlex.join(words)} %s -o -\n{mir}"
