"""The three plain compiles of the real build: its IR before and after the optimiser, and its assembly."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

from ....ir.target.backend import Backend, TargetError, backend_for
from ...toolchain.control import Control
from ...toolchain.drivers import CompileRequest, CompileStage, Driver, Output
from ..lineage.follower import DumpSource
from .final_code import FinalCode, compile_finally, pipeline_in
from .parallel import each

# Up to this many characters of IR, printing after every pass takes about a second.
SMALL_MODULE = 150_000
_FEW_FUNCTIONS = 600
_WITH_LOCATIONS = 22
_TRIPLE = re.compile(r"--?mtriple=(.*)")


def backend_name(triple: str) -> str:
    """Empty for a fork's own."""
    with suppress(TargetError):
        return backend_for(triple).name
    return ""


class Compiles:
    def __init__(
        self,
        driver: Driver,
        front: Output,
        optimised: Output,
        assembly: Output,
        read: Callable[[str], DumpSource] = DumpSource,
    ) -> None:
        self.driver, self.outputs = driver, (front, optimised, assembly)
        self.front = read(front.text)
        self.optimised = self.front if optimised is front else read(optimised.text)
        self.pipeline = pipeline_in(assembly.errors)
        """The back end's passes, in order."""

    @cached_property
    def triple(self) -> str:
        given = [match[1] for flag in self.driver.flags if (match := _TRIPLE.fullmatch(flag))]
        return given[-1] if given else self.front.module.triple

    @property
    def backend(self) -> str:
        return backend_name(self.triple)

    @cached_property
    def tables(self) -> Backend | None:
        """None for a fork's own back end."""
        return backend_for(self.triple) if self.backend else None

    @cached_property
    def code(self) -> FinalCode:
        return self.code_of(self.outputs[2])

    def code_of(self, output: Output) -> FinalCode:
        """For a result of `compile_finally`, on this module or a part of it."""
        return FinalCode(output, set(self.optimised.module.defined_names), self.tables)


def prints_locations(driver: Driver) -> bool:
    return driver.tool.major >= _WITH_LOCATIONS


def needs_log(driver: Driver, front: str) -> bool:
    return len(front) > SMALL_MODULE and bool(driver.pass_log_flags) and prints_locations(driver)


def log_request(driver: Driver) -> CompileRequest:
    return CompileRequest(CompileStage.OPTIMISED, ["-print-pass-numbers"], driver.pass_log_flags)


def compile_plainly(driver: Driver, control: Control) -> Compiles:
    """The assembly takes longest, so the IR is made and read meanwhile. The front end's errors come first."""
    sources: dict[str, DumpSource] = {}

    def ir(control: Control) -> list[Output]:
        front = optimised = driver.compile(CompileRequest(CompileStage.FRONT_END), control)
        if driver.optimises:
            # With few functions the log costs little, and spares the journeys a compile.
            is_logged = needs_log(driver, front.text) and front.text.count("\ndefine ") <= _FEW_FUNCTIONS
            optimised = driver.compile(
                log_request(driver) if is_logged else CompileRequest(CompileStage.OPTIMISED), control
            )
        for output in (front, optimised):
            sources[output.text] = DumpSource(output.text).indexed()
        return [front, optimised]

    def assembly(control: Control) -> list[Output]:
        return [compile_finally(driver, CompileRequest(CompileStage.ASSEMBLY), control)]

    (front, optimised), (code,) = each(
        lambda work, control: work(control), [ir, assembly], control, "Compiling"
    )
    return Compiles(driver, front, optimised, code, sources.__getitem__)
