"""From a project's compile command, whatever its compiler, to one for clang."""

from __future__ import annotations

import re
import shutil
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from ...errors import InputError
from ..build import Build
from ..choice import Language, Toolchain, language_of
from ..drivers.clang import helper_in
from ..tools import Tool, find
from .database import Command
from .vetting import command_line, note_on_dropped, vet_clang

_DRIVER = re.compile(
    r"(?:(\w[\w.]*(?:-[\w.]+)*)-)?(gcc|g\+\+|cc|c\+\+|clang|clang\+\+)(?:-[\d.]+)?(?:\.exe)?"
)
_REFUSAL = re.compile(
    r"error: (?:unknown argument|unsupported|invalid value|the clang compiler does not support)\b(.*)"
)
Flags = Sequence[tuple[str, ...]]
_refusals: dict[object, Flags] = {}


async def clang_build(command: Command, toolchain: Toolchain, own_compiler: bool) -> Build:
    name = Path(command.compiler).name
    if name.lower().removesuffix(".exe") in ("cl", "clang-cl") or "--driver-mode=cl" in command.flags:
        raise InputError(
            f"{command.file.name} is built with MSVC's options, which mirls cannot read; give clang's"
        )
    if command.file.name.startswith("@"):
        raise InputError(
            f"{command.file.name}: clang would read a name that starts with `@` as a file of options"
        )
    # A fresh checkout may lack the build folder.
    folder = command.folder if command.folder.is_dir() else command.file.parent
    program = _program(command)
    real = program.resolve().name if program else name
    is_clang = "clang" in name or "clang" in real
    uses_own = own_compiler and is_clang and not toolchain.clang
    clang = await find(
        "clang", str(program or command.compiler) if uses_own else toolchain.clang, toolchain.timeout
    )
    implied = _implied(name, program, vet_clang(command.flags).options)
    vetted = vet_clang([*chain.from_iterable(implied), *command.flags])
    wanted = vetted.options
    # The files of one link differ in little but `-D`, `-U` and `-I`. Leaving those out lets them share one
    # question to clang.
    doubtful = tuple(option for option in wanted if option[0][:2] not in ("-D", "-U", "-I"))
    if (refused := _refusals.get((clang, doubtful, folder))) is None:
        refused = _refusals[clang, doubtful, folder] = await _refused(
            clang, doubtful, folder, toolchain.timeout
        )
    notes = [*filter(None, [command.note]), *note_on_dropped(vetted.dropped)]
    if refused:
        notes.append(f"Left out, since {clang} does not take them: {', '.join(map(' '.join, refused))}.")
    if name and not is_clang:
        other = "GCC" if re.search(r"gcc|g\+\+", name + real) else name
        notes.insert(
            0, f"The project builds with {other}, whose code may differ. This is what {clang} makes."
        )
    elif name and not (program and program.resolve() == Path(clang.path).resolve()):
        notes.insert(
            0,
            f"The project names {command.compiler}, which runs only if you allow it. This is {clang}.",
        )
    flags = command_line(option for option in wanted if option not in refused)
    language = language_of(command.file.name) or Language.C
    as_cpp = "++" in name or "--driver-mode=g++" in command.flags
    if as_cpp and language is Language.C and not any(flag.startswith("-x") for flag in flags):
        language, flags = Language.CPP, ("-xc++", *flags)
    return Build(command.file, language, flags, folder, clang.path, toolchain.timeout, notes=tuple(notes))


def _program(command: Command) -> Path | None:
    has_folder = Path(command.compiler).name != command.compiler
    found = "\0" not in command.compiler and shutil.which(
        command.folder / command.compiler if has_folder else command.compiler
    )
    return Path(found) if found else None


def _implied(name: str, program: Path | None, given: Flags) -> Flags:
    """A cross compiler has its target in its name, and its C library beside it."""
    triple = match[1] if (match := _DRIVER.fullmatch(name)) else None
    if not triple or "-" not in triple + "-" * (triple == "avr") or any("target" in o[0][:8] for o in given):
        return []
    sysroot = program and program.resolve().parent.parent / triple
    is_bare_metal = "linux" not in triple and sysroot and (sysroot / "include").is_dir()
    return [(f"--target={triple}",), *[(f"--sysroot={sysroot}",)] * bool(is_bare_metal)]


async def _refused(clang: Tool, wanted: Flags, folder: Path, seconds: float) -> Flags:
    """Those that the driver names in its errors. It names some only once others are gone."""
    refused: list[tuple[str, ...]] = []
    while True:
        left = [option for option in wanted if option not in refused]
        errors = (
            await clang.run(["-###", "-S", "-xc", "-", *command_line(left)], "", seconds, folder)
        ).errors
        complaints = [re.findall(r"'([^']*)'", found.partition(";")[0]) for found in _REFUSAL.findall(errors)]
        named = {word for quoted in complaints for word in quoted[:2] if word.startswith("-")}
        more = [option for option in left if {option[0], "".join(option[0].partition("=")[:2])} & named]
        if not more:
            if helper := helper_in(errors):
                raise InputError(f"for the project's target clang would run {helper}; give flags after --")
            return refused
        refused += more
