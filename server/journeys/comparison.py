"""The conditions whose form differs between two builds of one file, and the pass at which they part."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from ...ir.llvm.locations import SourceLocation
from ..toolchain.control import Control
from .causes.histories import histories, parting
from .lineage.machine_sites import MachineState
from .model import FRONT_END, UNKNOWN_PASS, Form, Function, SourceCondition
from .tracer import Tracer

_Place = tuple[str, int, int]


class Difference(NamedTuple):
    function: Function
    one: SourceCondition | None
    """None where that build has no such condition."""
    other: SourceCondition | None
    ir_parting: tuple[str, int | None] | None = None
    """Where the optimiser leaves the two builds with different IR around the condition."""

    @property
    def condition(self) -> SourceCondition:
        found = self.one or self.other
        assert found
        return found

    @property
    def forms(self) -> tuple[Form, Form]:
        absent = Form.GONE if self.condition.is_written else Form.ARITHMETIC
        return self.one.form if self.one else absent, self.other.form if self.other else absent

    @property
    def parting(self) -> tuple[str, int | None]:
        """The first pass after which the condition's code differs, and in which build it acted: 0 or 1."""
        return self.ir_parting or self.form_parting

    @property
    def form_parting(self) -> tuple[str, int | None]:
        """The first pass after which its form does."""
        sides = self.one, self.other
        if self.one and self.other and self.one.start is not self.other.start:
            return FRONT_END if self.one.is_written and self.other.is_written else UNKNOWN_PASS, None
        for pair in zip_longest(*(condition.steps if condition else () for condition in sides)):
            if not all(pair) or pair[0].form is not pair[1].form:
                steps = [(step.is_machine, side, step.pass_name) for side, step in enumerate(pair) if step]
                _, side, name = min(steps)
                return name, side
        return UNKNOWN_PASS, None


def differences(one: Tracer, other: Tracer, control: Control, with_journeys: bool = True) -> list[Difference]:
    """Only the functions whose forms differ are followed through the passes."""
    tracers = one, other
    quick = [tracer.quick(None, control) for tracer in tracers]
    code = [_final_code(tracer, control) for tracer in tracers]
    found = [d for d in _differences(tracers, quick) if _shows_in(d, code)]
    if not (found and with_journeys):
        return found
    differing = {difference.function.display_name for difference in found}
    followed = []
    for tracer, functions in zip(tracers, quick, strict=True):
        names = [function.name for function in functions if function.display_name in differing]
        journeys = {function.name: function for function in tracer.journeys(names, control)}
        followed.append([journeys.get(function.name, function) for function in functions])
    found = [d for d in _differences(tracers, followed) if d.function.display_name in differing]
    return _with_ir_partings([d for d in found if _shows_in(d, code)], tracers, followed, control)


def _with_ir_partings(
    found: Sequence[Difference],
    tracers: Sequence[Tracer],
    builds: Sequence[Sequence[Function]],
    control: Control,
) -> list[Difference]:
    homes = [{id(c): function for function in functions for c in function.conditions} for functions in builds]
    pairs = {index: (d.one, d.other) for index, d in enumerate(found) if d.one and d.other}
    compiles = [tracer.compiles(control) for tracer in tracers]
    told = [
        histories(
            compiles[side], [(homes[side][id(pair[side])], pair[side]) for pair in pairs.values()], control
        )
        for side in (0, 1)
    ]
    partings = dict(zip(pairs, map(parting, *told), strict=True))
    # The front end writes other IR for each target, which says nothing about the form.
    unhelpful = [(FRONT_END, None)] * (compiles[0].triple != compiles[1].triple)
    return [
        d if partings.get(n) in unhelpful else d._replace(ir_parting=partings.get(n))
        for n, d in enumerate(found)
    ]


def _final_code(tracer: Tracer, control: Control) -> Counter[tuple[str, int, Form]]:
    """How many jumps, selects and predicated instructions the assembly has from each source line."""
    code = tracer.compiles(control).code
    states = (MachineState(code.machine(name)) for name in code.texts)
    sites = (
        (site.at, site.form) for state in states for site in state.sites if site.form is not Form.ARITHMETIC
    )
    return Counter((Path(at[0].file).name, at[0].line, form) for at, form in sites if at)


def _shows_in(difference: Difference, code: Sequence[Counter[tuple[str, int, Form]]]) -> bool:
    """A form without an instruction of its own may be a slip in following. The assembly must agree."""
    if not {Form.GONE, Form.CHAINED, Form.UNKNOWN}.intersection(difference.forms):
        return True
    at = difference.condition.chain[0]
    one, other = ([counts[Path(at.file).name, at.line, form] for form in Form] for counts in code)
    return one != other


def _place(tracer: Tracer, at: SourceLocation) -> _Place:
    """Each compiler has its own headers, so only a file's name counts."""
    return (tracer.build.folder / at.file).name, at.line, at.column


def _differences(tracers: Sequence[Tracer], builds: Sequence[Iterable[Function]]) -> Iterator[Difference]:
    keyed: list[dict[object, tuple[Function, SourceCondition]]] = [{}, {}]
    at_line: list[defaultdict[object, list[SourceCondition]]] = [defaultdict(list), defaultdict(list)]
    for side, (tracer, functions) in enumerate(zip(tracers, builds, strict=True)):
        for function in functions:
            for condition in (c for c in function.conditions if c.line):
                chain = tuple(_place(tracer, at) for at in condition.chain)
                keyed[side][function.display_name, chain, condition.ordinal] = function, condition
                at_line[side][chain[0][:2]].append(condition)
    for key in keyed[0] | keyed[1]:
        entries = [keyed[0].get(key), keyed[1].get(key)]
        side = int(entries[0] is None)
        function, condition = keyed[side][key]
        pair = [entry and entry[1] for entry in entries]
        # What one build inlined or left out, the other has in another function, or at another column.
        if not all(pair):
            there = at_line[1 - side][_place(tracers[side], condition.chain[0])[:2]]
            if condition.form is Form.GONE or any(c.form is condition.form for c in there):
                continue
            pair[1 - side] = next(
                (c for c in there if c.column == condition.column and c.form is not Form.GONE), None
            )
        difference = Difference(function, pair[0], pair[1])
        if len(forms := set(difference.forms)) > 1 and forms != {Form.ARITHMETIC, Form.GONE}:
            yield difference
