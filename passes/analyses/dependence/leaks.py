"""Follows secrets from some nodes of one function, through its callees, to where they can be observed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from ....ir.dumps.printed import PrintedFile
from ....ir.llvm.blocks import IRInstruction
from ....ir.target.control import ControlKind
from ..reaching import steering
from .graph import Site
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
    """The part of a path that lies in one function. It ends at a call, or at the sink."""

    function: str
    sites: tuple[Site, ...]


class Leak(NamedTuple):
    sink: Sink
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
