"""One build, as the checks see it: its jumps, what they depend on, and the conditions that steer them.

Jumps and their inputs come from two cheap compiles, which is enough to pass most comments. Conditions take
the quick tier's compiles, and the pass that made a jump takes a journey, so each is fetched only when asked
for. A jump is the same in all of them by its place in the order of its function's jumps.
"""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path

from ....ir.dumps.machine import MachineCode
from ....ir.dumps.printed import PrintedFile
from ....ir.llvm.blocks import IRInstruction
from ....ir.llvm.debug_info import Scopes
from ....ir.llvm.locations import Location, SourceLocation
from ....ir.llvm.module import Module
from ....ir.target.control import ControlKind
from ....passes.analyses.dependence.arrays import SourceArrays
from ....passes.analyses.dependence.calls import CallKind, has_fixed_targets, kind_of
from ....passes.analyses.dependence.idioms import runtime_routine, symbol_called
from ....passes.analyses.dependence.leaks import FunctionFlow, LeakFinder
from ....passes.analyses.dependence.values import Input, ProgramFlow
from ....passes.analyses.reaching import steering
from ...toolchain.control import Control
from ..model import Function, SourceCondition
from ..tracer import Tracer
from .comments import Comment, Verb
from .findings import PathStep, Undecidable
from .jumps import Jump, jumps_in

# Their arguments arrive in no register and no stack slot.
_WITHOUT_ARGUMENTS = ("AMDGPU", "NVPTX", "R600", "SPIRV")


class BuildFacts:
    def __init__(self, tracer: Tracer, control: Control) -> None:
        self.tracer, self.control = tracer, control
        self.path_of = cache(self._path_of)
        self.jumps = cache(self._jumps)
        self._lines = cache(self._lines_in)
        self.flow = cache(self._flow)
        self.inputs_of = cache(self._inputs_of)
        self._real_indices = cache(self._indices)
        self._is_faithful = cache(self._has_same_jumps)
        self._functions: dict[str, Function] = {}
        self.followed: set[str] = set()
        self.comments: list[Comment] = []
        """Those of every file that the build reads."""
        self._by_line: dict[tuple[Path, int], list[Comment]] = defaultdict(list)

    def add(self, comments: Sequence[Comment]) -> None:
        self.comments += comments
        for comment in comments:
            for line in comment.lines:
                self._by_line[comment.file, line].append(comment)

    # Places in the source

    def _path_of(self, spelled: str) -> Path:
        return Path(os.path.realpath(self.tracer.build.folder / spelled))

    @cached_property
    def inputs(self) -> set[Path]:
        return {self.path_of(str(path)) for path in self.tracer.front(self.control).inputs}

    def comments_on(self, place: SourceLocation | None) -> list[Comment]:
        return self._by_line.get((self.path_of(place.file), place.line), []) if place else []

    def covers(self, comment: Comment, places: Iterable[SourceLocation | None]) -> bool:
        return any(at and at.line in comment.lines and self.path_of(at.file) == comment.file for at in places)

    def step(self, place: SourceLocation, message: str) -> PathStep:
        return PathStep(self.path_of(place.file), place.line, max(place.column, 1), message)

    def own_place(self, location: Location) -> SourceLocation | None:
        """The innermost place that has a line in one of the build's inputs, so not in Rust's library."""
        return next((at for at in location if at.line and self.path_of(at.file) in self.inputs), None)

    def is_public(self, location: Location) -> bool:
        return any(comment.verb is Verb.PUBLIC for comment in self.comments_on(self.own_place(location)))

    @cached_property
    def front_module(self) -> Module:
        return Module(self.tracer.front(self.control).text)

    # The final code

    @cached_property
    def file(self) -> PrintedFile:
        return PrintedFile(self.tracer.printed(self.control).with_variables)

    @cached_property
    def _plain(self) -> PrintedFile:
        return PrintedFile(self.tracer.printed(self.control).plain)

    @cached_property
    def _plain_names(self) -> dict[str, str]:
        """Without debug information, only their order tells linked static functions of one name apart."""
        ours, plain = list(self.file.names), list(self._plain.names)
        is_same_order = [n.partition(".")[0] for n in ours] == [n.partition(".")[0] for n in plain]
        return dict(zip(ours if is_same_order else plain, plain, strict=True))

    @property
    def names(self) -> Collection[str]:
        """The symbols of the functions that have code."""
        return self._plain_names.keys()

    def _has_same_jumps(self, name: str) -> bool:
        """Whether a function has the same jumps with and without debug information."""
        return self.file.jumps_of(name) == self._plain.jumps_of(self._plain_names.get(name, name))

    @cached_property
    def scopes(self) -> Scopes:
        return Scopes(self.file.module.metadata)

    def _lines_in(self, name: str) -> set[tuple[str, int]]:
        definition = self.file.module.definition(name)
        return self.scopes.lines_in(definition) if definition else set()

    def shows(self, name: str, comment: Comment) -> bool:
        """Whether a function's debug locations name one of the comment's lines."""
        return any(n in comment.lines and self.path_of(file) == comment.file for file, n in self._lines(name))

    def _real(self, name: str) -> MachineCode:
        code = self.tracer.compiles(self.control).code
        if name not in code.texts:
            raise _changed(name)
        return code.machine(name)

    def _code(self, name: str) -> tuple[MachineCode, Callable[[int], Location]]:
        if self._is_faithful(name):
            return self.file.function(name).code, self.file.function(name).location
        return (code := self._real(name)), code.locations.__getitem__

    def _jumps(self, name: str) -> list[Jump]:
        definition = self.file.module.definition(name) if self._is_faithful(name) else None

        def locate_branch(block: str) -> Location:
            found = definition.block_named.get(block) if definition else None
            branch = found.terminator if found and len(found.successors) > 1 else None
            return self.file.location(branch.attachments.get("dbg", "")) if branch else ()

        return list(jumps_in(name, *self._code(name), locate_branch))

    def calls(self, name: str) -> Iterator[tuple[str, Location]]:
        """Its calls of the functions that have code in this build."""
        (code, locate), aliasee = self._code(name), self.file.module.aliasee
        named = {
            index: callee
            for index, mi in enumerate(code.instrs)
            if (mi.is_call or mi.is_terminator) and (callee := aliasee(symbol_called(mi))) in self.names
        }
        yield from ((callee, locate(index)) for index, callee in named.items())
        # A far call goes through a register, and only the IR names its callee.
        unnamed = set(self.names) - set(named.values())
        for call, location in self.ir_calls(name):
            if (callee := aliasee(call.operation.callee)) in unnamed:
                yield callee, location

    def ir_calls(self, name: str) -> Iterator[tuple[IRInstruction, Location]]:
        definition = self.file.module.definition(name)
        for call in definition.instructions_with("call", "invoke", "callbr") if definition else ():
            if kind_of(call.operation) is CallKind.FUNCTION:
                yield call, self.file.location(call.attachments.get("dbg", ""))

    def unseen_calls(self, name: str) -> Iterator[tuple[IRInstruction, Location]]:
        """The calls that pass a non-constant argument to a function whose code is not in this build."""
        module = self.file.module
        for call, location in self.ir_calls(name):
            is_given = any(operand.is_local for operand in call.operation.operands)
            if is_given and module.aliasee(call.operation.callee) not in self.names:
                yield call, location

    def invented_calls(self, name: str) -> Iterator[tuple[str, Location]]:
        """The calls that the back end added, such as of `__aeabi_uidiv`."""
        code, locate = self._code(name)
        routines = ((runtime_routine(mi), index) for index, mi in enumerate(code.instrs) if mi.is_call)
        return ((routine, locate(index)) for routine, index in routines if routine)

    def is_plain_call(self, jump: Jump) -> bool:
        """Whether it only calls through a pointer that its function is given, and does not pick."""
        definition = self._plain.module.definition(self._plain_names[jump.function])
        return (
            jump.decision is ControlKind.INDIRECT
            and jump.is_call
            and bool(definition and has_fixed_targets(definition))
        )

    # What jumps depend on

    @property
    def can_follow(self) -> bool:
        """Whether inputs can be followed. An IR file names no variables, and a GPU has no places for them."""
        backend = self.file.backend
        return self.tracer.driver.optimises and bool(backend and backend.name not in _WITHOUT_ARGUMENTS)

    @cached_property
    def finder(self) -> LeakFinder:
        if not self.can_follow:
            what = f"code for {self.file.module.triple}" if self.tracer.driver.optimises else "an IR file"
            raise Undecidable(f"mirls cannot follow a parameter through {what}")

        def is_declassified(branch: IRInstruction) -> bool:
            return has_public and self.is_public(self.file.location(branch.attachments.get("dbg", "")))

        has_public = any(comment.verb is Verb.PUBLIC for comment in self.comments)
        # It takes a second analysis, and only a secret is followed far enough through memory to need it.
        has_secret = any(comment.verb is Verb.SECRET for comment in self.comments)
        bound = SourceArrays(self.front_module, self.file.location).bounded if has_secret else None
        return LeakFinder(self.file, ProgramFlow(self.file.module, is_declassified, bound))

    def _flow(self, name: str) -> FunctionFlow:
        if not self._is_faithful(name):
            raise _changed(name)
        flow = self.finder.function(name)
        for opcode in (*sorted(flow.code.unknown_opcodes), *flow.values.unread):
            raise Undecidable(f"'{name}' has an instruction that mirls does not know, {opcode}")
        return flow

    def jump_at(self, name: str, index: int) -> Jump:
        return self.jumps(name)[list(self.flow(name).jumps).index(index)]

    def _inputs_of(self, jump: Jump, with_pointers: bool = False) -> list[Input]:
        """The inputs that a jump depends on.

        Pointers are left out by default, since the optimiser often replaces a loop's counter with one.
        """
        if not self.can_follow:
            return []
        flow = self.flow(jump.function)
        inputs = flow.values.inputs_behind([list(flow.jumps.values())[jump.ordinal]])
        return [input_ for input_ in inputs if with_pointers or input_ not in flow.values.pointer_inputs]

    # Conditions

    def function(self, name: str) -> Function:
        """With the quick tier's conditions, unless it has been followed."""
        if name not in self._functions:
            self._real(name)
            (self._functions[name],) = self.tracer.quick([name], self.control)
        return self._functions[name]

    def follow(self, names: Collection[str]) -> bool:
        """Gives their conditions the full tier's forms and passes. False if all have them already."""
        if missing := set(names) - self.followed:
            self._functions |= {f.name: f for f in self.tracer.journeys(missing, self.control)}
            self.followed |= missing
        return bool(missing)

    def _indices(self, name: str) -> list[int]:
        """The index of each jump in the code that conditions refer to, which may have been outlined."""
        real = list(steering(self._real(name)))
        is_same = [decision for _, decision, _ in real] == [jump.decision for jump in self.jumps(name)]
        return [index for index, _, _ in real] if is_same else []

    def conditions(self, jump: Jump) -> list[SourceCondition]:
        """The conditions that steer a jump. None are known where line tables reorder the jumps."""
        function, indices = self.function(jump.function), self._real_indices(jump.function)
        return [c for c in function.conditions if indices and indices[jump.ordinal] in c.jumps]

    def assembly_of(self, jump: Jump) -> str:
        listing = self.tracer.compiles(self.control).code.listing(jump.function)
        indices = self._real_indices(jump.function)
        rows = listing.rows.get(indices[jump.ordinal], ()) if indices else ()
        return "; ".join(" ".join(listing.instructions[row].split()) for row in rows)


def _changed(name: str) -> Undecidable:
    return Undecidable(f"debug information, which mirls needs, changes the jumps of '{name}'")
