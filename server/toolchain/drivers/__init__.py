"""How to ask clang, rustc and llc for each stage of the user's own build."""

from __future__ import annotations

import asyncio
from concurrent.futures import ThreadPoolExecutor

from ...errors import InputError
from ..build import Build
from ..tools import Tool, find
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
    "driver_of",
]


def driver_of(build: Build, tool: Tool) -> Driver:
    try:
        build.path.open("rb").close()
    except (OSError, ValueError) as error:
        raise InputError(f"{build.file}: {getattr(error, 'strerror', None) or error}") from None
    drivers: dict[str, type[Driver]] = {"clang": Clang, "rustc": Rustc, "llc": Llc}
    return drivers[tool.kind](build, tool)


def driver_for(build: Build) -> Driver:
    # In a thread, since the caller's may already run an event loop.
    with ThreadPoolExecutor(1) as thread:
        finding = find(build.language.compiler, build.compiler, build.timeout)
        return driver_of(build, thread.submit(asyncio.run, finding).result())
