"""Adds the `pub` functions of which rustc makes no code, because it leaves them to their callers.

That holds for any `#[inline]` function of a library, and for a small one. A second compile, with
`-Clink-dead-code`, makes code of all functions. Only the missing ones are taken from it, since the option
changes the others.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

from ....ir.llvm.extract import extract
from ....ir.llvm.merge import functions_defined, merged_mir, merged_modules
from ....ir.llvm.module import Module
from ..build import Build
from ..control import Control
from ..tools import Tool
from .base import FILTER, CompileRequest, CompileStage, Output, filtered
from .memo import Memo
from .rust_units import RustUnits
from .rustc import Rustc

# Only a guess at which names to look for: a generic function has no code of its own in any case.
_PUBLIC = re.compile(r'\bpub\s+(?:(?:const|unsafe|extern(?:\s*"\w+")?)\s+)*fn\s+(\w+)\s*(?:\(|<[\s\w,:\']*>)')
_MOST_NAMED = 3


def real_rustc(build: Build, tool: Tool) -> Rustc:
    simple = Rustc(build, tool)
    return simple if simple.is_one_unit and not build.link else RustUnits(build, tool)


class RustWithPublic(Rustc):
    def __init__(self, build: Build, tool: Tool) -> None:
        super().__init__(build, tool)
        self.real = real_rustc(build, tool)
        self._eager = Rustc(replace(build, link=None).adding(["-Clink-dead-code"]), tool)
        self.notes, self.doubts = self.real.notes, self.real.doubts
        self._memo = Memo()

    def compile(self, request: CompileRequest, control: Control) -> Output:
        if request == CompileRequest(CompileStage.FRONT_END):
            real = self._front(self.real, control)
        else:
            real = self.real.compile(request, control)
        if not (names := self._memo.get("names", lambda: self._missing(control))):
            return real
        if request.stage is CompileStage.FRONT_END:
            is_plain = not (request.flags or request.edits)
            alone = self._front(self._eager, control) if is_plain else self._eager.compile(request, control)
            return real._replace(text=merged_modules([real.text, alone.text]))
        if request.stage is CompileStage.OPTIMISED:
            wanted = filtered(request.llvm, lambda name: [name] * (name not in self._real_names(control)))
            if request.listen and wanted:
                self._eager.compile(request._replace(llvm=wanted), control)
            module = Module(self._eager.compile(request._replace(llvm=(), listen=None), control).text)
            return real._replace(text=merged_modules([real.text, extract(module, names)]))
        everything = [*request.llvm, FILTER + ",".join(names)]
        has_filter = any(option.startswith(FILTER) for option in request.llvm)
        wanted = filtered(request.llvm, lambda name: [name] * (name in names)) if has_filter else everything
        if not wanted:
            return real
        alone = self._eager.compile(request._replace(llvm=wanted), control)
        if any(option.startswith("-stop-") for option in request.llvm):
            return real._replace(text=merged_mir([real.text, _only_functions(alone.text, names)]))
        # Of two functions of one name, readers take the later.
        return Output(alone.text + real.text, real.errors + alone.errors, ())

    def _front(self, driver: Rustc, control: Control) -> Output:
        return self._memo.get(driver, lambda: driver.compile(CompileRequest(CompileStage.FRONT_END), control))

    def _real_names(self, control: Control) -> set[str]:
        text = self._front(self.real, control).text
        return self._memo.get("real", lambda: {function.name for function in functions_defined(text)})

    def _written(self, driver: Rustc, control: Control) -> dict[str, tuple[str, int]]:
        """The name and line of each function of the file, by symbol."""
        assert self.build.shown
        text, file = self._front(driver, control).text, self.build.shown.resolve()
        module = Module(text)
        frames = ((f.name, frame) for f in functions_defined(text) for frame in module.frames(f.subprogram))
        own = (pair for pair in frames if (self.build.folder / pair[1].location.file).resolve() == file)
        return {symbol: (frame.function, frame.location.line) for symbol, frame in own}

    def _missing(self, control: Control) -> list[str]:
        assert self.build.shown
        text = self.build.shown.read_text("utf-8", "replace")
        public = {(match[1], text.count("\n", 0, match.start(1)) + 1) for match in _PUBLIC.finditer(text)}
        if not (absent := public - set(self._written(self.real, control).values())):
            return []
        found = {s: place[0] for s, place in self._written(self._eager, control).items() if place in absent}
        if found:
            self.alone = list(found)
            named = ", ".join(f"`{name}`" for name in [*found.values()][:_MOST_NAMED])
            more = f" and {len(found) - _MOST_NAMED} more" * (len(found) > _MOST_NAMED)
            self.notes.append(
                f"Shown compiled alone: {named}{more}. rustc leaves a small or `#[inline]` function to its "
                "callers, where its code may differ."
            )
        return list(found)


def _only_functions(mir: str, names: Iterable[str]) -> str:
    module, *documents = re.split(r"^(?=---\nname:)", mir, flags=re.MULTILINE)
    wanted = set(names)
    return module + "".join(text for text in documents if text.split(None, 3)[2].strip("'") in wanted)
