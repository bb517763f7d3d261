"""The three plain compiles of the real build: its IR before and after the optimiser, and its assembly."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from threading import Event

from ....ir.target.backend import Backend, TargetError, backend_for
from ...toolchain.control import Control, Progress
from ...toolchain.drivers import CompileRequest, CompileStage, Driver, Output
from ..lineage.follower import DumpSource
from .deferred_code import DeferredCode
from .final_code import LIST_PASSES, FinalCode, compile_finally, pipeline_in
from .parallel import together, width

# Up to this many characters of IR, printing after every pass takes about a second.
SMALL_MODULE = 150_000
_FEW_FUNCTIONS = 600
_LINES_A_PART = 700
_WITH_LOCATIONS = 22
_TRIPLE = re.compile(r"--?mtriple=(.*)")
Meanwhile = Callable[[DumpSource, DumpSource], Iterator[object]]
"""Steps of work on the IR before and after the optimiser, for as long as the assembly is not ready."""


def backend_name(triple: str) -> str:
    """Empty where mirls has no tables for the triple, as for a back end that only a fork of LLVM has."""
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
        """None where mirls has no tables for the back end."""
        return backend_for(self.triple) if self.backend else None

    @cached_property
    def code(self) -> FinalCode:
        return self.code_of(self.outputs[2])

    def size_of(self, names: Iterable[str]) -> int:
        """In lines of optimised IR."""
        return sum(len(found.rows) for found in map(self.optimised.module.definition, names) if found)

    def parts_of(self, names: Iterable[str]) -> list[list[str]]:
        """Runs of functions, each worth a compile or a process of its own."""
        parts: list[list[str]] = []
        lines = 0
        for name in names:
            size = self.size_of([name])
            lines += size
            if not parts or lines > _LINES_A_PART:
                parts, lines = [*parts, []], size
            parts[-1].append(name)
        return parts

    def code_of(self, output: Output) -> FinalCode:
        """For a result of `compile_finally`, on this module or a part of it."""
        return FinalCode(output, set(self.optimised.module.defined_names), self.tables)


def prints_locations(driver: Driver) -> bool:
    return driver.tool.major >= _WITH_LOCATIONS


def needs_log(driver: Driver, front: str) -> bool:
    return len(front) > SMALL_MODULE and bool(driver.pass_log_flags) and prints_locations(driver)


def log_request(driver: Driver) -> CompileRequest:
    return CompileRequest(CompileStage.OPTIMISED, ["-print-pass-numbers"], driver.pass_log_flags)


def compile_plainly(driver: Driver, control: Control, is_whole: bool, meanwhile: Meanwhile) -> Compiles:
    """`is_whole` says that most functions' final code will be wanted. The front end's errors come first."""
    sources: dict[str, DumpSource] = {}
    is_deferred, is_assembled = driver.takes_modules and not is_whole, Event()

    def ir(control: Control) -> tuple[Output, Output]:
        front = optimised = driver.compile(CompileRequest(CompileStage.FRONT_END), control)
        if driver.optimises:
            # The log of passes is cheap unless there are many functions, and saves the journeys a compile.
            is_logged = needs_log(driver, front.text) and front.text.count("\ndefine ") <= _FEW_FUNCTIONS
            optimised = driver.compile(
                log_request(driver) if is_logged else CompileRequest(CompileStage.OPTIMISED), control
            )
        for output in (front, optimised):
            sources[output.text] = DumpSource(output.text).indexed()
        # With one core the two compiles run in turn, so there is no idle time to use.
        for _ in meanwhile(sources[front.text], sources[optimised.text]) if width() > 1 else ():
            control.check()
            if is_assembled.is_set():
                break
        return front, optimised

    def assembly(control: Control) -> Output:
        request = CompileRequest(CompileStage.ASSEMBLY)
        try:
            if is_deferred:
                return driver.compile(request._replace(llvm=[LIST_PASSES]), control)
            return compile_finally(driver, request, control)
        finally:
            is_assembled.set()

    control.progress(Progress("Compiling", 0, 1))
    modules, code = together(ir, assembly, control)
    compiles = Compiles(driver, *modules, code, sources.__getitem__)
    if is_deferred:
        compiles.code = DeferredCode(driver, code, compiles.optimised.module, compiles.tables, control)
    return compiles
