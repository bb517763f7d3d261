"""Compiles variants of a build, each with other flags or some edits, as cheaply as gives the real result.

A large module is cut down to the functions in question and what they call. That cut is compiled once
unchanged and checked against the real build, and all variants then share it: an edit runs the front end on
the file and the rest on the cut, and an option starts at the stage that reads it. A function for which the
cut gives other forms than the real build, a small module, and a compiler that takes no IR get the real
command instead.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from ....ir.llvm.module import Module
from ...toolchain.control import Control
from ...toolchain.drivers import CompileRequest, CompileStage, Output
from ...toolchain.process import ToolError
from ..capture.back_end import can_cut
from ..capture.compiles import Compiles
from ..capture.excerpts import cut_out, excerpt
from ..capture.final_code import FinalCode, compile_finally
from ..capture.optimiser import only
from ..capture.parallel import each
from ..forms import QuickTier
from ..lineage.listing import Listing
from ..model import Function, SourceCondition
from .sizes import function_sizes

_NUMBERED = re.compile(r"[!#]\d+")
_WEIGHTS = re.compile(r"!prof (!\d+)")
# A block's label holds its function's number in the module.
_FUNCTION_NUMBER = re.compile(r"(?<=BB|PI|TI)\d+_")


class ChangedBuild(NamedTuple):
    flags: tuple[str, ...] = ()
    files: tuple[tuple[Path, bytes], ...] = ()
    """What the edited files hold."""
    stage: CompileStage = CompileStage.FRONT_END
    """As for a `Proposal`."""

    def request(self, stage: CompileStage, module: str = "") -> CompileRequest:
        return CompileRequest(
            stage, flags=self.flags, module=module, edits={} if module else dict(self.files)
        )


@dataclass(eq=False)
class CompiledModule:
    request: CompileRequest
    ir: str
    assembly: str
    sizes: Mapping[str, int] = field(default_factory=dict)
    """In bytes, by function. That takes a compile, so it is empty until `Bench.measure`."""


@dataclass(frozen=True, eq=False)
class CompiledFunction:
    name: str
    conditions: Sequence[SourceCondition]
    instructions: tuple[str, ...]
    module: CompiledModule

    @property
    def bytes(self) -> int | None:
        return self.module.sizes.get(self.name)

    @cached_property
    def jumps(self) -> int:
        return len({index for condition in self.conditions for index in condition.jumps})


class Bench:
    def __init__(self, compiles: Compiles, functions: Sequence[Function], control: Control) -> None:
        """`functions` are the quick tier's."""
        self._compiles, self._driver, self._control = compiles, compiles.driver, control
        self._outlines = {function.name: function for function in functions}
        self.front = lru_cache(maxsize=16)(self._front)
        module = _module(ChangedBuild().request(CompileStage.ASSEMBLY), compiles)
        self.real = {
            f.name: CompiledFunction(f.name, f.conditions, _instructions(compiles.code, f.name), module)
            for f in functions
        }
        self.cut: dict[str, CompiledFunction] = {}
        """The unchanged functions as the cut gives them, where that is as in the real build."""
        self.is_excerpt = False
        """Whether the optimiser too sees only a part of the module."""
        self._unchanged: Compiles | None = None
        self.size_of = compiles.size_of
        if can_cut(compiles):
            self._check_cut()

    def _check_cut(self) -> None:
        is_small = self._driver.optimises and self._excerpt(self._compiles, self._outlines)
        for self.is_excerpt in (True, False) if is_small else (False,):
            with suppress(ToolError):
                self._unchanged = None
                self._unchanged, found = self._on_cut(
                    ChangedBuild(), self._outlines, self._control, self.real
                )
                self.cut = {name: f for name, f in found.items() if _forms(f) == _forms(self.real[name])}
            if len(self.cut) == len(self.real):
                return

    def _excerpt(self, compiles: Compiles, names: Collection[str]) -> str:
        return excerpt(compiles.front, names, len(compiles.front.text) // 3)

    def _front(self, variant: ChangedBuild) -> Output:
        if not (variant.flags or variant.files) or variant.stage is not CompileStage.FRONT_END:
            return self._compiles.outputs[0]
        return self._driver.compile(variant.request(CompileStage.FRONT_END), self._control)

    def base(self, name: str) -> CompiledFunction:
        """What `build` is to be compared with."""
        return self.cut.get(name) or self.real[name]

    def build(
        self, variant: ChangedBuild, names: Collection[str], control: Control
    ) -> dict[str, CompiledFunction]:
        """A function is absent if it no longer has code of its own. Raises `ToolError`."""
        on_cut = [name for name in names if name in self.cut]
        if len(on_cut) < len(names):
            found = self._build_really(variant, [name for name in names if name not in self.cut], control)
        else:
            found = {}
        return found | (self._on_cut(variant, on_cut, control, self.cut)[1] if on_cut else {})

    def confirm(
        self, variant: ChangedBuild, names: Collection[str], control: Control
    ) -> dict[str, CompiledFunction]:
        """Runs the real command, up to the back end, which works on one function at a time anyway."""
        optimised = self._driver.compile(variant.request(CompileStage.OPTIMISED), control)
        staged = self._with(self.front(variant), optimised, optimised)
        return self._lowered(variant, staged, names, control, self.real)[1]

    def _build_really(
        self, variant: ChangedBuild, names: Collection[str], control: Control
    ) -> dict[str, CompiledFunction]:
        driver, (front, optimised, _) = self._driver, self._compiles.outputs
        request = variant.request(CompileStage.ASSEMBLY)
        # A link or a crate may have thousands of functions, and printing them takes longer than compiling.
        printed = only(names) * (not driver.takes_modules)
        code = compile_finally(driver, request._replace(llvm=printed, functions=names), control)
        # Most changes leave most functions alone, and then the assembly says all.
        final = self._compiles.code_of(code)
        listings = {name: _instructions(final, name) for name in names if name in final.texts}
        same = {name: self.real[name] for name in listings if listings[name] == self.real[name].instructions}
        if len(same) == len(listings):
            return same
        if driver.optimises and variant.stage is not CompileStage.ASSEMBLY:
            front = self.front(variant)
            wanted = variant.request(CompileStage.OPTIMISED)._replace(functions=names)
            optimised = driver.compile(wanted, control)
        compiles = self._with(front, optimised, code)
        return same | self._followed(compiles, listings.keys() - same.keys(), request, {})

    def _on_cut(
        self,
        variant: ChangedBuild,
        names: Collection[str],
        control: Control,
        bases: Mapping[str, CompiledFunction],
    ) -> tuple[Compiles, dict[str, CompiledFunction]]:
        driver, unchanged, same = self._driver, self._unchanged, {}
        if unchanged and (variant.stage is CompileStage.ASSEMBLY or not driver.optimises):
            staged = unchanged
        else:
            front = optimised = self.front(variant)
            if driver.optimises:
                whole = self._with(front, front, front)
                module = (self.is_excerpt and self._excerpt(whole, names)) or front.text
                front = front._replace(text=module)
                optimised = driver.compile(variant.request(CompileStage.OPTIMISED, module), control)
            staged = self._with(front, optimised, optimised)
        # Other flags change attributes, which a body shows only by number.
        if unchanged and (variant.stage is CompileStage.OPTIMISED or variant.files):
            same = {name: bases[name] for name in names if _has_same_body(staged, unchanged, name)}
        compiles, found = self._lowered(variant, staged, [n for n in names if n not in same], control, bases)
        return compiles, same | found

    def _lowered(
        self,
        variant: ChangedBuild,
        staged: Compiles,
        names: Collection[str],
        control: Control,
        bases: Mapping[str, CompiledFunction],
    ) -> tuple[Compiles, dict[str, CompiledFunction]]:
        """Runs the back end on some functions of an optimised module."""
        if not (names := [name for name in names if staged.optimised.module.defines(name)]):
            return staged, {}
        request = variant.request(CompileStage.ASSEMBLY, cut_out(staged.optimised.module, names))
        code = compile_finally(self._driver, request, control)
        compiles = self._with(staged.outputs[0], staged.outputs[1], code, staged)
        return compiles, self._followed(compiles, names, request, bases)

    def _with(
        self, front: Output, optimised: Output, code: Output, earlier: Compiles | None = None
    ) -> Compiles:
        """A module that the real build or `earlier` has indexed is not indexed again."""
        known = [source for c in (self._compiles, earlier) if c for source in (c.front, c.optimised)]
        return Compiles(
            self._driver,
            front,
            optimised,
            code,
            lambda text: (
                next((source for source in known if source.text is text), None) or type(known[0])(text)
            ),
        )

    def _followed(
        self,
        compiles: Compiles,
        names: Collection[str],
        request: CompileRequest,
        bases: Mapping[str, CompiledFunction],
    ) -> dict[str, CompiledFunction]:
        """The one place where a variant's forms are read."""
        listings = {name: _instructions(compiles.code, name) for name in names if name in compiles.code.texts}
        found = {n: bases[n] for n in listings if n in bases and bases[n].instructions == listings[n]}
        module = _module(request, compiles)
        tier = QuickTier(compiles.front, compiles.optimised)
        for name in [name for name in listings if name not in found]:
            self._control.check()
            conditions = tier.function(self._outlines[name], compiles.code).conditions
            found[name] = CompiledFunction(name, conditions, listings[name], module)
        return found

    def measure(self, functions: Iterable[CompiledFunction], control: Control) -> None:
        def work(module: CompiledModule, control: Control) -> None:
            module.sizes = function_sizes(self._driver, module.request, module.ir, module.assembly, control)

        list(each(work, list(dict.fromkeys(function.module for function in functions)), control))


def _module(request: CompileRequest, compiles: Compiles) -> CompiledModule:
    _, optimised, code = compiles.outputs
    return CompiledModule(request, request.module or optimised.text, code.text)


def _instructions(code: FinalCode, name: str) -> tuple[str, ...]:
    return tuple(_FUNCTION_NUMBER.sub("", text) for text in Listing(code.texts[name]).instructions.values())


def _forms(function: CompiledFunction) -> object:
    return [(condition.key, condition.form) for condition in function.conditions]


def _has_same_body(one: Compiles, other: Compiles, name: str) -> bool:
    """Metadata is renumbered, and of what it holds only branch weights can change a form."""

    def body(module: Module) -> object:
        text = definition.text if (definition := module.definition(name)) else ""
        return _NUMBERED.sub("", text), list(map(module.metadata.text, _WEIGHTS.findall(text)))

    return body(one.optimised.module) == body(other.optimised.module)
