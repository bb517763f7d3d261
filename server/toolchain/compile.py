"""From C, C++ or LLVM IR to the MIR that the target's if-conversion gets."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from pathlib import Path

from ...ir.llvm.module import Module
from ...ir.target.backend import backend_for
from ...passes.framework.registry import PASSES, declared_options
from ...passes.hooks.table import pipeline_of
from ...passes.options import Options, parse_arguments
from ..errors import InputError
from ..workspace.config import MARCH, MCPU, MTRIPLE, OPT_LEVEL, RUN_PASS, triple_of
from .arguments import option_words
from .choice import Toolchain, is_source
from .process import ToolError
from .tools import Tool, find

_LEVELS = {"-O": 1, "-Og": 1, "-Os": 2, "-Oz": 2, "-Ofast": 3, "-O4": 3} | {f"-O{n}": n for n in range(4)}


async def compile_to_mir(
    toolchain: Toolchain, path: Path, flags: Sequence[str], given: Options, folder: Path | None = None
) -> str:
    """`flags` are clang's, and `given` llc's. A `RUN:` line on top keeps the options with the text."""
    if not is_source(path.name):
        raise InputError(f"{path}: not a C, C++ or LLVM IR (.ll) file")
    try:
        ir = path.read_bytes().decode(errors="surrogateescape")
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    llc = await find("llc", toolchain.llc, toolchain.timeout)
    for_llvm, flags_left = _split_mllvm(flags)
    clang = None if path.suffix == ".ll" else await find("clang", toolchain.clang, toolchain.timeout)
    if clang is None:
        implied = _options_for_ir(flags_left)
    else:
        # IR is made for one target, so clang must hear of it, and has the last word.
        target = [f"--target={triple_of(given, '')}"] * bool(given[MTRIPLE] or given[MARCH])
        ir = await _emit_ir(clang, toolchain.timeout, path, [*target, *flags], folder)
        given = given.without(MTRIPLE, MARCH)
        implied = Options().with_value(OPT_LEVEL, _level(flags_left) or 0)
    known = parse_arguments(for_llvm, {option.name: option for option in declared_options()}.get)
    options = implied | known.options | given

    module_triple = Module([ir]).triple
    if not (triple := triple_of(options, module_triple)):
        raise InputError(f"{path}: the module names no target; give --target= or -mtriple=")
    stop = _first_pass(backend_for(triple).name, options)
    words = option_words(options, module_triple)
    # clang hands this to its back end directly, and leaves only a trace in the module.
    model = ["-relocation-model=pic"] * ('"PIC Level"' in ir)
    others = [*known.unknown, *known.positional]
    finished = await llc.run(
        ["-x=ir", *words, *model, *others, f"-stop-before={stop}", "-o", "-"], ir, toolchain.timeout, folder
    )
    if finished.status:
        if clang is None:
            finished = finished._replace(errors=finished.errors.replace("<stdin>", str(path)))
        hint = f" (it is older than {clang})" if clang and llc.major < clang.major else ""
        raise ToolError(f"{llc.failure(finished)}{hint}")
    if not finished.output.startswith("---"):
        raise ToolError(f"{llc} printed no MIR")
    return f"# RUN: llc {shlex.join([*words, *model, f'-start-before={stop}'])} %s -o -\n{finished.output}"


async def _emit_ir(clang: Tool, seconds: float, path: Path, flags: Sequence[str], folder: Path | None) -> str:
    name = f"./{path}" if str(path).startswith(("-", "@")) else str(path)
    # Line tables come first, so that the user's own -g wins.
    words = ["-gline-tables-only", "-fno-crash-diagnostics", *flags, "-fno-color-diagnostics"]
    finished = await clang.run([*words, "-S", "-emit-llvm", name, "-o", "-"], "", seconds, folder)
    if finished.status:
        raise clang.failure(finished)
    if not Module([finished.output]).triple:
        raise ToolError(f"{clang} printed no LLVM IR")
    return finished.output


def _split_mllvm(flags: Sequence[str]) -> tuple[list[str], list[str]]:
    for_llvm, others, rest = [], [], iter(flags)
    for flag in rest:
        if flag == "-mllvm":
            for_llvm.append(next(rest, ""))
        elif flag.startswith("-mllvm="):
            for_llvm.append(flag.removeprefix("-mllvm="))
        else:
            others.append(flag)
    return for_llvm, others


def _level(flags: Sequence[str]) -> int | None:
    return next((_LEVELS[flag] for flag in reversed(flags) if flag in _LEVELS), None)


def _options_for_ir(flags: Sequence[str]) -> Options:
    """IR goes straight to llc: clang would optimise it again, and put its own target in."""
    known = {"target": MTRIPLE, "mcpu": MCPU}
    arguments = parse_arguments((flag for flag in flags if flag not in _LEVELS), known.get)
    for flag in (*arguments.unknown, *arguments.positional):
        raise InputError(f"'{flag}' does not apply to LLVM IR; --target=, -mcpu=, -O and -mllvm do")
    level = _level(flags)
    return arguments.options if level is None else arguments.options.with_value(OPT_LEVEL, level)


def _first_pass(backend: str, options: Options) -> str:
    """The one that `-run-pass` names, else the first in the pipeline that mirls can explain."""
    if not (pipeline := pipeline_of(backend)):
        raise InputError(f"LLVM runs no if-conversion pass for {backend}; choose a target with --target=")
    named = [name for name in options[RUN_PASS] if name in pipeline]
    return (named or [name for name in pipeline if PASSES.get(name)] or pipeline)[0]
