"""Symbols as their source spells them."""

from __future__ import annotations

import re
import shutil
from collections.abc import Collection
from contextlib import suppress

from ...toolchain.control import Control
from ...toolchain.drivers import Driver
from ...toolchain.process import Invocation, ToolError, run
from ..lineage.follower import DumpSource
from .compiles import Compiles

_MANGLED = re.compile(r"_[ZR][\w.$]+")
_RUSTS_OWN = re.compile(
    r"^; (?!Function Attrs)(.+)\n(?:; Function Attrs.*\n)?(?:define|declare) [^@\n]*@\"?([^\"(]+)", re.M
)
_LONGEST_COMMAND = 24_000


def source_name(source: DumpSource, symbol: str) -> str:
    """The function's name in the source, without its scope and parameters."""
    definition = source.module.definition(symbol)
    frames = source.module.frames(definition.attachments.get("dbg", "")) if definition else ()
    return frames[0].function if frames and frames[0].function else symbol


def display_names(compiles: Compiles, symbols: Collection[str], control: Control) -> dict[str, str]:
    """Where there is no demangler, the names in the debug information must do."""
    names = demangled(compiles.driver, compiles.front.text, symbols, control)
    return {
        symbol: names.get(symbol) or (source_name(compiles.front, symbol) if symbol[:1] in "_?" else symbol)
        for symbol in symbols
    }


def demangled(driver: Driver, front: str, symbols: Collection[str], control: Control) -> dict[str, str]:
    """rustc writes the names into the front end's IR. C++ takes a demangler, which may be missing."""
    tool = driver.tool
    names = {symbol: said for said, symbol in _RUSTS_OWN.findall(front)} if tool.kind == "rustc" else {}
    mangled = [symbol for symbol in symbols if symbol not in names and _MANGLED.fullmatch(symbol)]
    programs = (f"llvm-cxxfilt-{tool.major}", "llvm-cxxfilt", "c++filt") if mangled else ()
    program = next(filter(None, map(shutil.which, programs)), None)
    while program and mangled:
        batch, size = [], 0
        while mangled and (size := size + len(mangled[-1]) + 1) < max(_LONGEST_COMMAND, len(mangled[-1]) + 2):
            batch.append(mangled.pop())
        with suppress(ToolError):
            lines = run(Invocation([program, "-n", *batch], driver.build.timeout), control).output
            names |= dict(zip(batch, lines.splitlines(), strict=False))
    return names
