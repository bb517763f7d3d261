"""How to ask clang, rustc and llc for each stage of the user's own build."""

from __future__ import annotations

import re
from dataclasses import replace

from ...errors import InputError
from ..build import Build, link_time_mode
from ..choice import Language
from ..process import ToolError, run_async
from ..tools import Tool, blocking, find, find_beside, find_rustc
from .base import CompileError, CompileRequest, CompileStage, Crash, Driver, Output
from .clang import Clang
from .llc import Llc
from .lto import ClangLto
from .memo import Memo
from .rust_alone import RustWithPublic, real_rustc

__all__ = [
    "CompileError",
    "CompileRequest",
    "CompileStage",
    "Crash",
    "Driver",
    "Memo",
    "Output",
    "driver_for",
    "find_driver",
]
_NOT_ELF = re.compile(r"apple|darwin|macho|windows|uefi|wasm|aix|zos|nvptx|spirv|dxil")


async def _compiler_of(build: Build) -> Tool:
    if build.language is not Language.RUST:
        return await find(build.language.compiler, build.compiler, build.timeout)
    named = "".join(flag[1:] for flag in build.flags[:1] if flag.startswith("+"))
    return await find_rustc(build.compiler, build.timeout, build.path.parent, build.own_compiler, named)


async def find_driver(build: Build, memo: Memo | None = None) -> Driver:
    """Drivers that get the same `memo` share the files that they link."""
    try:
        build.path.open("rb").close()
    except (OSError, ValueError) as error:
        raise InputError(f"{build.file}: {getattr(error, 'strerror', None) or error}") from None
    tool = await _compiler_of(build)
    if tool.kind == "clang" and link_time_mode(build.flags):
        return await _linking_driver(build, tool, memo or Memo())
    if tool.kind == "rustc":
        return RustWithPublic(build, tool) if build.shown else real_rustc(build, tool)
    return (Clang if tool.kind == "clang" else Llc)(build, tool)


async def _linking_driver(build: Build, clang: Tool, memo: Memo) -> Driver:
    plain = Clang(build, clang)
    asking = plain.invocation([*plain.flags, "-print-effective-triple"], build.timeout)
    triple = (await run_async(asking)).output.strip()
    if _NOT_ELF.search(triple):
        doubt = f"mirls follows LTO only for ELF, so for {triple} this is the file compiled without it."
        return Clang(replace(build, doubts=(*build.doubts, doubt)), clang)
    if not (linker := await find_beside(clang, "lld", "ld.lld", build.timeout)):
        raise ToolError(f"LTO needs lld {clang.major}, but no such ld.lld is beside {clang.path} or on PATH")
    return ClangLto(build, clang, linker, memo)


def driver_for(build: Build, memo: Memo | None = None) -> Driver:
    return blocking(find_driver(build, memo))
