"""Holds a file's expectations to its trace. One that cannot be decided does not hold."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ....ir.llvm.locations import SourceLocation
from ...toolchain.control import Control
from ..model import FRONT_END, UNKNOWN_PASS, Form, Function, SourceCondition, Trial
from ..report import headline
from ..tracer import Tracer
from .comments import Expectation, expectations_in

UNMET, UNDECIDED, MISSPELT = "expectation-unmet", "expectation-undecided", "expectation-misspelt"
_NO_CONDITION = frozenset({Form.ARITHMETIC, Form.GONE})


class Failure(NamedTuple):
    expectation: Expectation
    code: str
    message: str
    condition: SourceCondition | None = None
    function: str = ""
    """The symbol whose code has the condition."""


class Judgement(NamedTuple):
    expectations: list[Expectation]
    failures: list[Failure]


def judge(tracer: Tracer, path: Path, text: str, control: Control, with_remedies: bool = True) -> Judgement:
    """`text` is the file at `path`: the build's own, or one that it brings in."""
    expectations = expectations_in(text, tracer.build.language)
    sound = [e for e in expectations if not e.mistake]
    failures = [Failure(e, MISSPELT, e.mistake) for e in expectations if e.mistake]
    if sound:
        court = _Court(tracer, path, sound, control)
        found = [failure for expectation in sound for failure in court.failures(expectation)]
        failures += court.with_remedies(found) if with_remedies else found
    # Each inlined or unrolled copy would say the same.
    distinct = {(f.expectation, f.message): f for f in reversed(failures)}.values()
    return Judgement(expectations, sorted(distinct, key=lambda f: (f.expectation.line, f.message)))


def _allows(expectation: Expectation, form: Form) -> bool:
    return form in expectation.forms if expectation.forms else not form.jumps and form is not Form.UNKNOWN


def _meets(expectation: Expectation, condition: SourceCondition) -> bool:
    if condition.form is Form.CHAINED:
        return Form.CHAINED in expectation.forms or _allows(expectation, condition.joined_to or Form.UNKNOWN)
    return all(_allows(expectation, form) for form in (condition.form, *condition.copies))


class _Court:
    def __init__(
        self, tracer: Tracer, path: Path, expectations: Sequence[Expectation], control: Control
    ) -> None:
        self.tracer, self.expectations, self.control = tracer, expectations, control
        self.is_ours = cache(lambda file: tracer.is_file(file, path))
        self.compiles = tracer.compiles(control)
        self.written = {name: self._lines_of(name) for name in self.compiles.front.module.defined_names}
        quick = tracer.quick(None, control)
        self.holders = {e: [f.name for f in quick if self._holds_code_of(f, e)] for e in expectations}
        names = {name for holders in self.holders.values() for name in holders}
        self.functions = {function.name: function for function in tracer.journeys(names, control)}

    def _lines_of(self, name: str) -> range:
        """Those that a function spans in the file, going by the front end's IR."""
        front = self.compiles.front
        definition = front.module.definition(name)
        frames = front.module.frames(definition.attachments.get("dbg", "")) if definition else ()
        if not (definition and frames and self.is_ours(frames[0].location.file)):
            return range(0)
        places = [
            frames[0].location,
            *(at for line in definition.text.split("\n") for at in front.locate(line)),
        ]
        lines = [at.line for at in places if at.line and self.is_ours(at.file)]
        return range(min(lines, default=0), max(lines, default=-1) + 1)

    def _holds_code_of(self, function: Function, expectation: Expectation) -> bool:
        spans = (self.written.get(name, range(0)) for name in (function.name, *function.inlined))
        if any(span.start < expectation.lines.stop and expectation.lines.start < span.stop for span in spans):
            return True
        return any(self._lies_in(expectation, condition.chain) for condition in function.conditions)

    def _lies_in(self, expectation: Expectation, places: Iterable[SourceLocation | None]) -> bool:
        return any(at and at.line in expectation.lines and self.is_ours(at.file) for at in places)

    def _inputs(self, function: Function, condition: SourceCondition) -> Iterator[SourceLocation]:
        """Where the values that it tests come from. The compiler puts a select where a mask is used."""
        source = self.compiles.optimised
        if not (definition := source.module.definition(function.name)):
            return
        choices = (i for i in definition.instructions() if i.opcode in ("select", "br"))
        work = [
            name
            for i in choices
            if source.locate(i.text) == condition.key.chain
            for name in i.operation.uses[:1]
        ]
        for name in work:
            if made := definition.values.get(name):
                at = source.locate(made.text)
                if at and at[0].line not in (0, condition.key.chain[0].line):
                    yield from at
                elif made.opcode != "load":
                    work += (operand for operand in made.operation.uses if operand not in work)

    def _subjects(self, expectation: Expectation, function: Function) -> Iterator[SourceCondition]:
        """A condition may have its place on one line, and its jump on another."""
        locations = self.compiles.code.machine(function.name).locations
        is_whole = expectation.is_function and self._lies_in(
            expectation, [SourceLocation(function.file, function.line, 0)]
        )
        finer = [
            e
            for e in self.expectations
            if expectation.is_function
            and e.lines.start > expectation.lines.start
            and e.lines.stop <= expectation.lines.stop
        ]
        for condition in function.conditions:
            places = (*condition.chain, condition.clues.anchor)
            by_its_jump = not expectation.forms and any(
                self._lies_in(expectation, locations[index]) for index in condition.jumps
            )
            by_its_mask = not condition.is_written and self._lies_in(
                expectation, self._inputs(function, condition)
            )
            if is_whole or by_its_jump or by_its_mask or self._lies_in(expectation, places):
                if not any(self._lies_in(other, places) for other in finer):
                    yield condition

    def failures(self, expectation: Expectation) -> Iterator[Failure]:
        def undecided(why: str) -> Failure:
            return Failure(expectation, UNDECIDED, f"cannot tell whether this is {expectation}: {why}")

        holders = [self.functions[name] for name in self.holders[expectation]]
        if not holders:
            yield undecided(
                "this build has no code for it. Is it unused, never instantiated, or compiled out?"
                + self.tracer.build.language.missing_code
            )
            return
        subjects = [(f, condition) for f in holders for condition in self._subjects(expectation, f)]
        if expectation.forms - _NO_CONDITION:
            live = [(f, c) for f, c in subjects if _counts(expectation, c)]
            if not (subjects := live or subjects) and not expectation.forms & _NO_CONDITION:
                yield Failure(expectation, UNMET, f"expected {expectation}, but there is no condition here")
        for function, condition in subjects:
            if not _meets(expectation, condition):
                yield _failure(expectation, condition, function.name)
        for function in holders if not _allows(expectation, Form.BRANCH) else ():
            strays = (c for c in function.conditions if not c.line and c.is_branchless is not True)
            if any((function, condition) not in subjects for condition in strays):
                yield undecided(f"'{function.display_name}' has a jump for which the compiler kept no line")

    def with_remedies(self, failures: Sequence[Failure]) -> Iterator[Failure]:
        wanted = {failure.condition for failure in failures if failure.code == UNMET}
        functions = [f for f in self.functions.values() if wanted.intersection(f.conditions)]
        tried = self.tracer.experiments(functions, wanted.__contains__, self.control) if functions else ()
        results = {(f.name, condition.key): condition for f in tried for condition in f.conditions}
        for failure in failures:
            if failure.code == UNMET and failure.condition:
                condition = results[failure.function, failure.condition.key]
                remedy = next((t for t in condition.remedies if _allows(failure.expectation, t.form)), None)
                failure = _failure(failure.expectation, condition, failure.function)
                failure = failure._replace(message=f"{failure.message} {_advice(remedy)}")
            yield failure


def _counts(expectation: Expectation, condition: SourceCondition) -> bool:
    """`expect` is not about a copy that folded away, a comparison used as a value, or a function's loops."""
    is_value = condition.form is Form.ARITHMETIC and not condition.is_written
    return not (
        is_value or condition.form is Form.GONE or (expectation.is_function and condition.routine == "loop")
    )


def _failure(expectation: Expectation, condition: SourceCondition, function: str) -> Failure:
    where = f"{condition.file}:{condition.line}" if condition.line else "a condition without a line"
    why = f" {condition.reasons[0].message}" if condition.reasons else ""
    if Form.UNKNOWN in (condition.form, condition.joined_to):
        message = f"cannot tell whether this is {expectation}: the trail of {where} is lost.{why}"
        return Failure(expectation, UNDECIDED, message, condition, function)
    other = next((form for form in condition.copies if not _allows(expectation, form)), None)
    if other and _allows(expectation, condition.form):
        # The journey and its reasons are about the other copies.
        message = f"expected {expectation}, but some copies of {where} have the form `{other}`."
        return Failure(expectation, UNMET, message, condition, function)
    deciders = {FRONT_END: "as the front end left it", UNKNOWN_PASS: "by a pass that the dumps do not show"}
    by = deciders.get(condition.decided_by, f"decided by {condition.decided_by}")
    what = headline(condition)
    message = f"expected {expectation}, but {where} is {what[0].lower()}{what[1:]}, {by}.{why}"
    return Failure(expectation, UNMET, message, condition, function)


def _advice(remedy: Trial | None) -> str:
    if not remedy:
        return "No remedy that mirls tried meets it."
    return f"This was tried, and gives {remedy.form}: {remedy.message}."
