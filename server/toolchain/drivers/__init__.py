"""How to ask clang, rustc and llc for each stage of the user's own build."""

from __future__ import annotations

from ...errors import InputError
from ..build import Build
from ..choice import Language
from ..tools import Tool, blocking, find, find_rustc
from .base import CompileError, CompileRequest, CompileStage, Crash, Driver, Output
from .clang import Clang
from .llc import Llc
from .rustc import Rustc

__all__ = [
    "CompileError",
    "CompileRequest",
    "CompileStage",
    "Crash",
    "Driver",
    "Output",
    "driver_for",
    "find_driver",
]


async def _compiler_of(build: Build) -> Tool:
    if build.language is not Language.RUST:
        return await find(build.language.compiler, build.compiler, build.timeout)
    named = "".join(flag[1:] for flag in build.flags[:1] if flag.startswith("+"))
    return await find_rustc(build.compiler, build.timeout, build.path.parent, build.own_compiler, named)


async def find_driver(build: Build) -> Driver:
    try:
        build.path.open("rb").close()
    except (OSError, ValueError) as error:
        raise InputError(f"{build.file}: {getattr(error, 'strerror', None) or error}") from None
    tool = await _compiler_of(build)
    drivers: dict[str, type[Driver]] = {"clang": Clang, "rustc": Rustc, "llc": Llc}
    return drivers[tool.kind](build, tool)


def driver_for(build: Build) -> Driver:
    return blocking(find_driver(build))
