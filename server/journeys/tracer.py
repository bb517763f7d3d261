"""Where the command line and the editors start: one build, and all that can be asked about it."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple, TypeVar

from ...passes.hooks.table import pipeline_of
from ...passes.options import Options
from ..configuration.config import RUN_PASS
from ..crosscheck.compile import first_mir, first_pass, with_run_line
from ..errors import InputError
from ..toolchain.build import Build
from ..toolchain.control import Control
from ..toolchain.drivers import CompileRequest, CompileStage, Memo, Output, driver_for
from .assemble import journeys_of
from .capture.back_end import mir_before, part_for
from .capture.compiles import Compiles, backend_name, compile_plainly
from .capture.deferred_code import DeferredCode
from .capture.forks import each_forked
from .capture.names import display_names, source_name
from .capture.parallel import in_turn
from .capture.printed import PrintedCode, print_final_code
from .capture.store import Store
from .causes.models import row_in_mir
from .forms import QuickTier, outline_of, too_deep, unclassified
from .lineage.follower import DumpSource
from .lineage.holders import possible_holders
from .model import Function, SourceCondition, Trace
from .remedies.experiments import Laboratory

T = TypeVar("T")
_MOST_TRIES = 5


class MirFile(NamedTuple):
    text: str
    """A MIR file, with a `RUN:` line."""
    row: int
    """Of the condition's instruction, or else of its function, from 0."""


class Tracer:
    """Answers are of the files as they were at the first question. Make a new tracer when `is_current` fails.

    Methods block, raise `InputError` for the user's mistakes, and `Cancelled` when `control` asks for it.
    """

    def __init__(self, build: Build, memo: Memo | None = None, is_whole: bool = True) -> None:
        """`is_whole` says that most of the file's functions will be asked about. It changes only the cost."""
        self._memo, self._is_whole = memo or Memo(), is_whole
        self.build, self.driver = build, driver_for(build, self._memo)
        self._store = Store(self.driver)
        self._compiles: Compiles | None = None
        self._front: Output | None = None
        self._printed: PrintedCode | None = None
        self._outline: Trace | None = None
        self._tier: QuickTier | None = None
        self._quick: dict[str, Function] = {}

    def is_current(self) -> bool:
        return self._store.is_current()

    def compiles(self, control: Control) -> Compiles:
        """They are never taken from the cache, and are made again if a file is saved meanwhile."""
        for _ in range(_MOST_TRIES):
            if self._compiles:
                if isinstance(self._compiles.code, DeferredCode):
                    self._compiles.code.control = control
                return self._compiles
            compiles = compile_plainly(self.driver, control, self._is_whole, self._read_ahead)
            if self._store.begin(compiles.outputs, self._memo.started):
                self._compiles = compiles
            else:
                self._memo = Memo()
                self.driver = driver_for(self.build, self._memo)
        raise InputError(f"{self.build.file} or a file that it includes keeps changing while it is compiled")

    def _read_ahead(self, front: DumpSource, optimised: DumpSource) -> Iterator[None]:
        self._tier = tier = QuickTier(front, optimised)
        for name in optimised.module.defined_names if self._is_whole else ():
            tier.follow_optimiser(name)
            yield

    def front(self, control: Control) -> Output:
        """The front end's IR and inputs, without the other compiles."""
        if self._compiles:
            return self._compiles.outputs[0]
        self._front = self._front or self.driver.compile(CompileRequest(CompileStage.FRONT_END), control)
        return self._front

    def printed(self, control: Control) -> PrintedCode:
        self._printed = self._printed or print_final_code(self.driver, control)
        return self._printed

    def consistently(self, work: Callable[[Tracer], T], control: Control) -> T:
        """For work that reads files itself. It starts again, with a new tracer, if one is saved meanwhile."""
        tracer = self
        for _ in range(_MOST_TRIES):
            started, result = tracer._memo.started, work(tracer)
            if not (tracer._front or tracer._compiles) or Store(tracer.driver).begin(
                [tracer.front(control)], started
            ):
                return result
            tracer = Tracer(self.build, is_whole=self._is_whole)
        raise InputError(f"{self.build.file} or a file that it includes keeps changing while it is checked")

    def outline(self, control: Control | None = None) -> Trace:
        """The file's functions, without their conditions or what is inlined into them."""
        control = control or Control()
        compiles = self.compiles(control)
        if (trace := self._outline or self._store.get("outline")) is None:
            symbols = {*compiles.front.module.defined_names, *compiles.code.texts}
            symbols |= {
                g.name for g in compiles.optimised.module.globals if g.keyword and g.name[:2] in ("_Z", "_R")
            }
            names = display_names(compiles, symbols, control)
            outlines = {name: outline_of(compiles, name, names[name]) for name in compiles.code.texts}
            trace = Trace(
                str(self.driver.tool),
                compiles.triple,
                f"-O{self.driver.level}",
                (),
                tuple(filter(None, outlines.values())),
                tuple(dict.fromkeys(compiles.outputs[0].inputs)),
                {symbol: (names[symbol], source_name(compiles.front, symbol)) for symbol in symbols},
                tuple(name for name, outline in outlines.items() if not outline),
            )
            self._store.put("outline", trace)
        left_out = (f"{too_deep(trace.names[name][0])}." for name in trace.left_out)
        self._outline = replace(
            trace, notes=(*self.driver.notes, *self.driver.doubts, *unclassified(compiles), *left_out)
        )
        return self._outline

    def quick(self, names: Iterable[str] | None = None, control: Control | None = None) -> list[Function]:
        """The quick tier, for these symbols or for all."""
        control = control or Control()
        wanted = None if names is None else set(names)
        outline = self.outline(control)
        for name in outline.left_out:
            if wanted and name in wanted:
                raise InputError(f"{self.build.file}: {too_deep(outline.names[name][0])}")
        functions = [f for f in outline.functions if wanted is None or f.name in wanted]
        self._quick = self._quick or self._store.get("forms") or {}
        if missing := {function.name: function for function in functions if function.name not in self._quick}:
            self._quick |= {function.name: function for function in self._read_forms(missing, control)}
            self._store.put("forms", self._quick)
        return [self._quick[function.name] for function in functions]

    def _read_forms(self, outlines: dict[str, Function], control: Control) -> Iterator[Function]:
        compiles = self.compiles(control)
        compiles.code.require(outlines)
        tier, self._tier = self._tier or QuickTier(compiles.front, compiles.optimised), None

        def read(names: Sequence[str], _: Control) -> list[Function]:
            return [tier.function(outlines[name], compiles.code) for name in names]

        parts = compiles.parts_of(outlines)
        return chain.from_iterable(each_forked(read, parts, compiles.size_of, control, "Reading", in_turn))

    def forms(self, control: Control | None = None) -> Trace:
        """The quick tier, for the whole file."""
        return replace(self.outline(control), functions=tuple(self.quick(None, control)))

    def is_file(self, spelled: str, path: Path) -> bool:
        """Whether a condition's `file` is this one."""
        return bool(spelled) and os.path.realpath(self.build.folder / spelled) == os.path.realpath(path)

    def functions_at(self, path: Path, line: int, control: Control | None = None) -> list[str]:
        """The function that holds a line, and those that a condition on it is inlined into."""

        def holds(function: Function) -> bool:
            if function.line <= line <= function.last_line and self.is_file(function.file, path):
                return True
            places = {place for condition in function.conditions for place in condition.chain}
            return any(place.line == line and self.is_file(place.file, path) for place in places)

        control = control or Control()
        compiles = self.compiles(control)
        near = {f.name for f in self.outline(control).functions if holds(f)}
        near |= possible_holders(compiles.front, compiles.optimised, compiles.front.functions_on(line))
        return [function.name for function in self.quick(near, control) if holds(function)]

    def holders_of(self, symbols: Collection[str], control: Control) -> list[str]:
        """The functions that any of these is inlined into."""
        compiles = self.compiles(control)
        near = possible_holders(compiles.front, compiles.optimised, symbols)
        held = {f.name: {*f.inlined, *(c.function for c in f.conditions)} for f in self.quick(near, control)}
        return [name for name, own in held.items() if not own.isdisjoint(symbols)]

    def journeys(
        self, names: Iterable[str] | None = None, control: Control | None = None
    ) -> Iterator[Function]:
        """For these symbols or for all, in the order of the file, each as soon as it is ready."""
        control = control or Control()
        functions = self.quick(names, control)
        known = self.outline(control).names

        def spell(symbol: str) -> str:
            return known[symbol][0] if symbol in known else symbol

        missing = [f for f in functions if not self._store.has(("journeys", f.name))]
        fresh = journeys_of(self.compiles(control), missing, spell, control) if missing else iter(())
        for function in functions:
            if missing and function is missing[0]:
                found = next(fresh)
                del missing[0]
                self._store.put(("journeys", function.name), found)
            elif (found := self._store.get(("journeys", function.name))) is None:
                (found,) = journeys_of(self.compiles(control), [function], spell, control)
            yield found

    def experiments(
        self,
        functions: Sequence[Function],
        wanted: Callable[[SourceCondition], bool] = lambda condition: not condition.routine,
        control: Control | None = None,
    ) -> list[Function]:
        """Functions from `journeys`, with remedies for the wanted conditions, which share compiles."""
        control = control or Control()
        quick = self.quick([function.name for function in functions], control)
        return Laboratory(self.compiles(control), self._store, quick).run(functions, wanted, control)

    def has_if_conversion(self, control: Control | None = None) -> bool:
        return bool(pipeline_of(backend_name(self.outline(control).triple)))

    def first_mir(self, given: Options, control: Control | None = None, function: str = "") -> str:
        """One function or the file, before the target's first if-conversion or what `-run-pass` names."""
        control, key = control or Control(), ("mir", given[RUN_PASS], function)
        triple = self.outline(control).triple
        if (text := self._store.get(key)) is None:
            if function:
                text = self._mir_of(function, first_pass(triple, given), control)
            else:
                text = first_mir(self.driver, given, control, triple)
            self._store.put(key, text)
        return str(text)

    def _mir_of(self, function: str, pass_name: str, control: Control) -> str:
        compiles = self.compiles(control)
        mir = mir_before(compiles, part_for(compiles, function, control), pass_name, control)
        return with_run_line(self.driver, mir, pass_name, control)

    def mir_before(
        self, function: str, condition: SourceCondition, pass_name: str, control: Control | None = None
    ) -> MirFile:
        """What the compiler really has before a machine pass."""
        text = self._mir_of(function, pass_name, control or Control())
        return MirFile(text, row_in_mir(text, function, condition, pass_name))
