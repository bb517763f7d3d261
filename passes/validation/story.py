"""A difference in words, with the path that shows it."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from itertools import product
from typing import NamedTuple

from ...ir.model.instr import MachineInstr
from ...ir.target import mcid
from .integers import signed
from .locations import CLOBBERED, Locations
from .memory import Transfer, footprint_of
from .program import Step, StepKind
from .terms import CONSTANT, EFFECT, INPUT, UNDEFINED, Symbolic
from .walk import IN_MEMORY, Mismatch, Side, TakenStep
from .witness import Witness

Starts = tuple[int | None, int | None]
"""The lines of their files on which two functions start, counted from 0. With None, no line is named."""

_MOST_CONDITIONS = 4
_SAMPLES = list(product((0, 1, 2, -1, -2), repeat=2))
_ORDERS = {"<": operator.lt, "≤": operator.le, ">": operator.gt, "≥": operator.ge}


def _unsigned(holds: Callable[[int, int], bool]) -> Callable[[int, int], bool]:
    return lambda a, b: holds(a % 256, b % 256)


_RELATIONS: dict[str, Callable[[int, int], bool]] = {
    "{} = {}": operator.eq,
    "{} ≠ {}": operator.ne,
    **{f"{{}} {sign} {{}}": holds for sign, holds in _ORDERS.items()},
    **{f"{{}} {sign} {{}} unsigned": _unsigned(holds) for sign, holds in _ORDERS.items()},
    "{} & {} = 0": lambda a, b: not a & b,
    "{} & {} ≠ 0": lambda a, b: bool(a & b),
    "{} & {} < 0": lambda a, b: a & b < 0,
    "{} & {} ≥ 0": lambda a, b: a & b >= 0,
}


class Direction(NamedTuple):
    """How one conditional instruction went. Lines count from 1."""

    line: int | None
    opcode: str
    outcome: str
    condition: str
    """What was true, where it can be put as a comparison."""


class Visit(NamedTuple):
    """One block of a path."""

    side: str
    """`before` or `after`."""
    block: str
    line: int | None
    outcomes: tuple[Direction, ...]


class _Teller:
    def __init__(self, side: Side, name: str, start: int | None, locations: Locations) -> None:
        self.side, self.name, self.start, self.locations = side, name, start, locations
        self.log = side.events()
        computed = (event for event in reversed(self.log) if event.step.kind is StepKind.COMPUTE)
        self.origins = {event.term: event.step.instr for event in computed}

    def line(self, row: int | None) -> int | None:
        return None if row is None or self.start is None else self.start + row + 1

    def at(self, mi: MachineInstr | None) -> str:
        return f" on line {self.line(mi.line)}" if mi and self.line(mi.line) else ""

    def origin(self, term: Symbolic) -> MachineInstr | None:
        while term not in self.origins and term.args:
            term = term.args[-1 if term.operator is EFFECT else 0]
        return self.origins.get(term)

    def value(self, term: Symbolic, briefly: bool = False) -> str:
        if term.operator is CONSTANT:
            return str(signed(term.number, 32 if term.number < 1 << 32 else 64))
        if term is UNDEFINED:
            return "an undefined value"
        if reg := self.locations.initially_in(term):
            return f"{'the initial ' * (not briefly)}{reg}"
        if (lost := _clobbered_part(term)) and (mi := self.origin(lost)):
            return f"bits that {mi.opcode}{self.at(mi)} clobbers"
        if (mi := self.origin(term)) is None:
            return self.value(term.args[0], briefly) if term.args else term.operator.name
        if isinstance(term.operator.detail, Transfer) and not (mi.operands and mi.operands[0].is_def):
            return f"what {mi.opcode}{self.at(mi)} loads"
        if briefly and mi.operands and mi.operands[0].is_def and not mi.operands[0].is_implicit:
            return f"{mi.operands[0].reg} of line {self.line(mi.line)}" if self.at(mi) else mi.operands[0].reg
        return f"the result of {mi.opcode}{self.at(mi)}"

    def condition(self, event: TakenStep) -> str:
        assert event.step.test
        outer, term = [], event.term
        while term.operator.is_wiring and term.operator.evaluate and len(term.args) == 1:
            outer.append(term.operator.evaluate)
            term = term.args[0]
        if not term.operator.evaluate or term.operator.name not in ("compare", "compare-negated", "test"):
            return ""
        first, second = (self.value(arg, briefly=True) for arg in term.args)
        sign = -1 if term.operator.name == "compare-negated" else 1
        if sign < 0:
            second = second[1:] if second[0] == "-" else f"-{second}"
        truth = {}
        for a, b in _SAMPLES:
            number = term.operator.evaluate(a, sign * b)
            for evaluate in reversed(outer):
                number = evaluate(number)
            # Nothing carries when 0 is added.
            if sign > 0 or b:
                truth[a, b] = bool(event.step.test.holds >> number & 1) == event.choice
        for text, holds in _RELATIONS.items():
            if all(holds(*pair) == value for pair, value in truth.items()):
                return text.format(first, second).replace(f"{first} & {first} ", f"{first} ")
        return ""

    def outcome(self, event: TakenStep) -> Direction:
        step, choice = event.step, event.choice
        assert step.instr
        if not step.test:
            how = "goes on" if not isinstance(choice, tuple) else _way(*choice)
        elif step.instr.has(mcid.BRANCH | mcid.RETURN):
            how = "taken" if choice else "not taken"
        else:
            how = "holds" if choice else "does not hold"
        return Direction(
            self.line(step.instr.line), step.instr.opcode, how, self.condition(event) if step.test else ""
        )

    def path(self) -> Iterator[Visit]:
        visits: list[tuple[Step, list[Direction]]] = []
        for event in self.log:
            if event.step.is_label:
                visits.append((event.step, []))
            elif event.step.test or event.step.targets:
                visits[-1][1].append(self.outcome(event))
        for step, outcomes in visits:
            yield Visit(self.name, str(step.block), self.line(step.block.line), tuple(outcomes))

    def conditions(self) -> list[str]:
        events = (e for e in self.log if e.step.test and e.term.operator is not CONSTANT)
        return list(dict.fromkeys(self.condition(e) or self._decision(e) for e in events))

    def _decision(self, event: TakenStep) -> str:
        found = self.outcome(event)
        if found.outcome.endswith("taken"):
            return f"the {found.opcode}{self.at(event.step.instr)} {found.outcome}"
        return f"the condition{self.at(event.step.instr)} {'true' if event.choice else 'false'}"

    def deed(self) -> str:
        step = self.side.step
        if step.kind is StepKind.UNREACHABLE:
            return f"runs off the end of {step.block}"
        if (mi := step.instr) is None:
            return f"loops for ever in {step.block}"
        callee = next((op.text for op in mi.operands if op.text[:1] in ("@", "&")), "")
        if mi.is_call and callee:
            return f"calls {callee}{self.at(mi)}"
        return (
            f"returns{self.at(mi)}" if mi.is_return and not mi.is_call else f"runs {mi.opcode}{self.at(mi)}"
        )


def _clobbered_part(term: Symbolic) -> Symbolic | None:
    if term.operator.is_wiring:
        return next(filter(None, map(_clobbered_part, term.args)), None)
    return term if CLOBBERED in term.operator.name and not term.operator.opcode else None


def _way(kind: str, index: int) -> str:
    if kind.startswith("%jump-table"):
        return f"takes entry {index} of {kind}"
    return {"unwind": "unwinds", "taken": "taken"}.get(kind, "jumps")


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), words[-1])))


def _root(old: Symbolic, new: Symbolic, ours: _Teller, theirs: _Teller) -> str:
    """Names the inputs that differ, where both values come from the same kind of instruction."""
    first = (
        old.args[1] if isinstance(old.operator.detail, Transfer) and not old.operator.detail.loads else old
    )
    while old.operator is new.operator and not ours.locations.initially_in(old):
        pairs = zip(old.args, new.args, strict=False)
        if not (pair := next(((a, b) for a, b in pairs if a is not b and a is not UNDEFINED), None)):
            break
        old, new = pair
    if footprint_of(old) or footprint_of(new) or old.operator is EFFECT or new.operator is EFFECT:
        return ". The two loads see different stores"
    if old is first or (ours.origin(old) is not None and ours.origin(old) is ours.origin(first)):
        return ""
    return f". The first stems from {ours.value(old)}, and the second from {theirs.value(new)}"


def _store(teller: _Teller, store: Symbolic) -> str:
    mi = teller.origins.get(store)
    what = f" {teller.value(store.args[1])}" if not store.operator.opcode else ""
    return f"stores{what} with {mi.opcode}{teller.at(mi)}" if mi else f"stores{what}"


def _difference(mismatch: Mismatch, ours: _Teller, theirs: _Teller) -> str:
    if mismatch.load and (mi := mismatch.load.step.instr):
        return f"the output runs {mi.opcode}{theirs.at(mi)}, a load that may trap, and the input does not"
    if mismatch.is_adrift:
        return f"the input {ours.deed()}, where the output loops for ever in {theirs.side.step.block}"
    if not mismatch.values:
        return f"the input {ours.deed()}, where the output {theirs.deed()}"
    place, old, new = mismatch.values[0]
    if place == IN_MEMORY and (footprint_of(old) or old.operator is EFFECT or old.operator is INPUT):
        return f"the input {ours.deed()} with other contents in memory than the output"
    new = new or UNDEFINED
    if place == IN_MEMORY and old is UNDEFINED:
        return f"the output {_store(theirs, new)}, and the input does not store there"
    if place == IN_MEMORY and new is UNDEFINED:
        return f"the input {_store(ours, old)}, and the output does not store there"
    if place == IN_MEMORY:
        root = _root(old, new, ours, theirs)
        return f"the input {_store(ours, old)}, where the output {_store(theirs, new)}{root}"
    return (
        f"the input {ours.deed()} with {ours.value(old)}{f' in {place}' * bool(place)}, "
        f"and the output {theirs.deed()} with {theirs.value(new)}{_root(old, new, ours, theirs)}"
    )


class Story(NamedTuple):
    sentence: str
    path: tuple[Visit, ...]
    lines: tuple[int | None, int | None]
    """Of the instructions at which the input and the output differ."""
    results: dict[str, int]


def _culprit(teller: _Teller, mismatch: Mismatch, index: int) -> int | None:
    mi = teller.side.step.instr
    if mismatch.load and index:
        mi = mismatch.load.step.instr
    elif mismatch.values and mismatch.values[0].place == IN_MEMORY:
        mi = teller.origins.get((mismatch.values[0].old, mismatch.values[0].new or UNDEFINED)[index], mi)
    return teller.line(mi.line if mi else teller.side.step.block.line)


def tell(mismatch: Mismatch, witness: Witness | None, starts: Starts, locations: Locations) -> Story:
    ours = _Teller(mismatch.walk.before, "before", starts[0], locations)
    theirs = _Teller(mismatch.walk.after, "after", starts[1], locations)
    conditions = ours.conditions()
    tested = {event.term for event in ours.log if event.step.test}
    extra = (
        e for e in theirs.log if e.step.test and e.term not in tested and e.term.operator is not CONSTANT
    )
    conditions += dict.fromkeys(f"{theirs.condition(e) or theirs._decision(e)} in the output" for e in extra)
    if (hidden := len(conditions) - _MOST_CONDITIONS) > 1:
        conditions = [f"{hidden} earlier conditions", *conditions[hidden:]]
    lead = f"With {_listed(conditions)}," if conditions else "For some arguments,"
    results = {
        ours.value(term)
        + term.operator.name.removeprefix("result").replace(" $", " in $")
        * ("$" in term.operator.name): value
        for term, value in (witness.results if witness else {}).items()
        if ours.origin(term) and not _clobbered_part(term)
    }
    lines = _culprit(ours, mismatch, 0), _culprit(theirs, mismatch, 1)
    return Story(
        f"{lead} {_difference(mismatch, ours, theirs)}.", (*ours.path(), *theirs.path()), lines, results
    )
