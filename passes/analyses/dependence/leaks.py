"""Follows secrets from some nodes of one function, through its callees, to where they can be observed."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from ....ir.dumps.printed import PrintedFile
from ....ir.llvm.blocks import IRInstruction
from ....ir.target.control import ControlKind
from ..reaching import steering
from .graph import Site
from .leftovers import Leftovers
from .machine import MachineFlow
from .values import ProgramFlow


class Exposure(Enum):
    JUMP = auto()
    ADDRESS = auto()
    UNSEEN = auto()
    """It goes into code that is not in the module."""


class Sink(NamedTuple):
    exposure: Exposure
    node: int
    site: IRInstruction | int
    callee: str = ""
    """Of unseen code. Empty for an indirect call or for `asm`."""


class Stretch(NamedTuple):
    """The part of a path that lies in one function. It ends at a call, a store or the sink."""

    function: str
    sites: tuple[Site, ...]
    has_returned: bool = False
    """Whether the function ends with the secret in memory, for a later call to read."""


class Leak(NamedTuple):
    sink: Sink
    seed: int
    path: tuple[Stretch, ...]


class _Origin(NamedTuple):
    """How a secret came into a later call."""

    seed: int
    path: tuple[Stretch, ...]


class FunctionFlow:
    """Both layers of a function's graph, with a node for each place that shows a value."""

    def __init__(self, file: PrintedFile, program: ProgramFlow, name: str) -> None:
        self.machine = MachineFlow(file.function(name), program, name)
        self.values, self.code = self.machine.values, self.machine.code

    @cached_property
    def jumps(self) -> dict[int, int]:
        """For the index of each instruction that steers, in order, the node of what it goes by."""
        return {
            index: self.machine.reading(index, registers, with_memory=control is ControlKind.INDIRECT)
            for index, control, registers in steering(self.code)
        }

    @cached_property
    def sinks(self) -> list[Sink]:
        machine, values = self.machine, self.values
        found = [Sink(Exposure.JUMP, node, index) for index, node in self.jumps.items()]
        found += (Sink(Exposure.ADDRESS, node, access) for access, node in values.addresses)
        found += (Sink(Exposure.ADDRESS, node, index) for index, node in machine.invented_addresses())
        for call, _, given in values.calls:
            found += [] if given is None else [Sink(Exposure.UNSEEN, given, call, call.operation.callee)]
        invented = machine.invented_calls()
        return found + [Sink(Exposure.UNSEEN, machine.call_arguments(i), i, name) for i, name in invented]


class LeakFinder:
    def __init__(self, file: PrintedFile, program: ProgramFlow) -> None:
        self.file, self.program = file, program
        self._functions: dict[str, FunctionFlow] = {}
        self._known: dict[tuple[str, frozenset[int]], tuple[list[Leak], set[str]]] = {}

    def function(self, name: str) -> FunctionFlow:
        if name not in self._functions:
            self._functions[name] = FunctionFlow(self.file, self.program, name)
        return self._functions[name]

    def leaks(self, name: str, seeds: Iterable[int]) -> tuple[list[Leak], set[str]]:
        """One path to each sink for each call here, and the functions that the secret enters."""
        if (key := (name, frozenset(seeds))) not in self._known:
            # A recursive call with the same secrets adds nothing.
            self._known[key] = [], {name}
            entered = {name}
            self._known[key] = list(self._search(*key, entered)), entered
        return self._known[key]

    def later_leaks(
        self,
        name: str,
        seeds: Iterable[int],
        contexts: Collection[str],
        is_own: Callable[[IRInstruction], bool],
    ) -> tuple[list[Leak], set[str]]:
        """Like `leaks`, for the calls that follow this one and read what its own instructions have stored."""
        leaks, entered, seen = list[Leak](), set[str](), set[tuple[str, int]]()
        pending = deque([(name, {seed: _Origin(seed, ()) for seed in seeds})])
        while pending:
            writer, origins = pending.popleft()
            graph = self.program.of(writer).graph
            reached, is_marked = graph.reach(sorted(origins)), writer == name
            left = Leftovers(
                self.program.of(writer),
                reached,
                contexts if is_marked else None,
                is_own if is_marked else bool,
            )
            for reader, given in self._readers(writer, left) if left else ():
                further = {}
                for node, write in given.items():
                    if (reader, node) not in seen:
                        seen.add((reader, node))
                        path = graph.path(reached, write)
                        seed, before = origins[path[0]]
                        own = Stretch(writer, tuple(graph.sites[step] for step in path), has_returned=True)
                        further[node] = _Origin(seed, (*before, own))
                if further:
                    inner, functions = self.leaks(reader, further)
                    entered |= functions
                    leaks += (
                        Leak(sink, further[n].seed, (*further[n].path, *rest)) for sink, n, rest in inner
                    )
                    pending.append((reader, further))
        return leaks, entered

    def _readers(self, writer: str, left: Leftovers) -> Iterator[tuple[str, dict[int, int]]]:
        """The writer, the functions that name a variable with its secret, and callers that they give it."""
        variables, names = left.variables(self.program), self.file.names
        users = self.program.users if variables else {}
        readers = sorted({writer, *(user for v in variables for user in users.get(v, ()) if user in names)})
        for reader in readers:
            given = left.read_by(flow := self.program.of(reader), variables)
            if given and reader != writer and flow.passes_on(given):
                readers += sorted(
                    user for user in users.get(reader, ()) if user in names and user not in readers
                )
            yield reader, given

    def _search(self, name: str, seeds: frozenset[int], entered: set[str]) -> Iterator[Leak]:
        function = self.function(name)
        sinks, values, graph = function.sinks, function.values, function.values.graph
        reached = graph.reach(sorted(seeds))

        def stretch(node: int, last: Site) -> tuple[int, Stretch]:
            path = graph.path(reached, node)
            return path[0], Stretch(name, (*(graph.sites[step] for step in path), last))

        for sink in sinks:
            if sink.node in reached:
                seed, own = stretch(sink.node, sink.site)
                yield Leak(sink, seed, (own,))
        for call, callee_name, _ in values.calls:
            if not callee_name:
                continue
            callee, given = self.program.of(callee_name), dict[int, int]()
            for input_, node in callee.inputs.items():
                for source in filter(reached.__contains__, values.passed(input_, callee, call)):
                    given.setdefault(node, source)
            if given and callee_name not in self.file.names:
                # Its body is here only for inlining.
                seed, own = stretch(node := min(given.values()), call)
                yield Leak(Sink(Exposure.UNSEEN, node, call, callee_name), seed, (own,))
            elif given:
                inner, further = self.leaks(callee_name, given)
                entered |= further
                for leak in {(leak.path[-1].function, leak.sink): leak for leak in reversed(inner)}.values():
                    seed, own = stretch(given[leak.seed], call)
                    yield Leak(leak.sink, seed, (own, *leak.path))
