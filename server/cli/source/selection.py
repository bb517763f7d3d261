"""Which functions and conditions `--function` and `--line` ask for."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from ....ir.problem import did_you_mean
from ....passes.options import Options
from ...errors import InputError
from ...journeys.model import Function, SourceCondition
from ...journeys.tracer import Tracer
from ...toolchain.control import Control
from .options import FUNCTION, LINE

_ARGUMENTS = re.compile(r"<[^<>]*>|\([^()]*\)( const)?")


def _bare(name: str) -> str:
    """`ns::max` for `int ns::max<int>(int, int)`."""
    while (shorter := _ARGUMENTS.sub("", name)) != name:
        name = shorter
    return name.strip().rpartition(" ")[2]


def _header(tracer: Tracer, name: str, control: Control) -> Path:
    """The one file of the build whose path is `name`, or ends in it."""
    inputs = {path.resolve() for path in tracer.outline(control).inputs}
    parts = Path(name).parts
    found = inputs & {Path(name).resolve()} or {
        p for p in inputs if parts and p.parts[-len(parts) :] == parts
    }
    if len(found) > 1:
        raise InputError(f"--line: '{name}' may be any of {', '.join(sorted(map(str, found)))}")
    if not found:
        hint = did_you_mean(name, {path.name for path in inputs})
        raise InputError(f"--line: {tracer.build.file} does not include '{name}'{hint}")
    return found.pop()


def _renamed(tracer: Tracer, wanted: str, control: Control) -> set[str]:
    """The symbols of the functions that the source calls `wanted`, and that a macro has renamed."""
    front, found = tracer.compiles(control).front.module, set[str]()
    spelled = re.compile(rf"\b{re.escape(wanted)}\s*[()]")
    for definition in (definition for definition in front.definitions() if wanted in definition.name):
        for at in (frame.location for frame in front.frames(definition.attachments.get("dbg", ""))):
            with suppress(OSError, IndexError):
                line = (tracer.build.folder / at.file).read_text(errors="replace").split("\n")[at.line - 1]
                found |= {definition.name} if spelled.search(line) else set()
    return found


class Selection:
    def __init__(self, tracer: Tracer, file: Path, options: Options, control: Control) -> None:
        """`file` is the build's own, or a header or module that it brings in."""
        header, self._line, self._symbols = options[LINE].header, options[LINE].number, set[str]()
        file = _header(tracer, header, control) if header else file
        self._is_own = cache(lambda spelled: tracer.is_file(spelled, file))
        self.is_narrowed = FUNCTION in options or LINE in options
        outline = tracer.outline(control)
        self.names = [function.name for function in outline.functions]
        self._is_part = bool(tracer.build.link) or file.resolve() != tracer.build.path.resolve()
        if self._is_part:
            functions = tracer.quick(None, control)
            front = tracer.compiles(control).front.module
            written = {
                definition.name
                for definition in front.definitions()
                if any(
                    self._is_own(f.location.file) for f in front.frames(definition.attachments.get("dbg", ""))
                )
            }
            self.names = [
                f.name
                for f in functions
                if self._is_own(f.file) or not written.isdisjoint(f.inlined) or self.of(f).conditions
            ]
        if FUNCTION in options:
            wanted = options[FUNCTION]
            for symbol, (full, short) in outline.names.items():
                if wanted in (symbol, full, short) or f"::{_bare(full)}".endswith(f"::{wanted}"):
                    self._symbols.add(symbol)
            self._symbols = self._symbols or _renamed(tracer, wanted, control)
            if not self._symbols:
                known = {_bare(full) for full, _ in outline.names.values()}
                raise InputError(f"{file} has no function '{wanted}'{did_you_mean(wanted, known)}")
            own = [name for name in self.names if name in self._symbols]
            self.names = own or tracer.holders_of(self._symbols, control)
            if not self.names:
                raise InputError(f"{file}: the compiler left no code of '{wanted}'")
        if LINE in options:
            holders = tracer.functions_at(file, self._line, control)
            self.names = [name for name in self.names if name in holders]
            if not self.names:
                raise InputError(f"{file}:{self._line}: no function has code there")

    def of(self, function: Function) -> Function:
        def holds(condition: SourceCondition) -> bool:
            if (
                self._symbols
                and function.name not in self._symbols
                and condition.function not in self._symbols
            ):
                return False
            places = (at for at in condition.places if self._line in (0, at.line))
            return not (self._line or self._is_part) or any(self._is_own(at.file) for at in places)

        return replace(function, conditions=tuple(filter(holds, function.conditions)))
