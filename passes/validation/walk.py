"""Executes one path through both functions at once, symbolically.

Each function is a `Side`, whose locations hold terms. Pure steps may run in any order, but effects (calls,
returns, volatile accesses) must come in the same order, with the same operands and the same memory. `advance`
stops at a test that could go either way, at a point where `proof` can merge paths, or at a mismatch.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Hashable
from copy import copy
from typing import NamedTuple, TypeAlias

from .memory import Memory
from .program import MEMORY, RESULT, Apply, Expression, Step, StepKind, Undecided, locations
from .prover import Prover
from .terms import CONSTANT, EFFECT, UNDEFINED, Symbolic, Terms, refines

Trail: TypeAlias = "tuple[Trail, Step, Hashable] | None"
"""The choices made so far, the last one outermost."""


class Budget:
    def __init__(self, steps: int, stride: int) -> None:
        """`stride` is how many a walk may take with neither a fork nor a meeting."""
        self.steps, self.stride = steps, stride


class OutOfBudget(Undecided):
    def __init__(self) -> None:
        super().__init__("the functions have too many paths that do not meet again")


class _Adrift(Exception):
    pass


class TakenStep(NamedTuple):
    """A step that was taken, with the term that it computed or tested, and the way that it went."""

    step: Step
    term: Symbolic
    choice: Hashable = None
    address: Symbolic = UNDEFINED


Log: TypeAlias = "tuple[Log, TakenStep] | tuple[()]"


class Side:
    """Where one function stands, and what its locations hold."""

    __slots__ = ("address", "has_joined", "has_moved", "log", "step", "store", "term")

    def __init__(self, step: Step, store: dict[int, Symbolic], log: Log | None = None) -> None:
        self.step, self.store, self.log = step, store, log
        self.term = UNDEFINED
        """What `step` is about to compute or test."""
        self.address = UNDEFINED
        """Where it is about to load or store."""
        self.has_joined = self.has_moved = False

    def fork(self) -> Side:
        other = Side(self.step, self.store.copy(), self.log)
        other.term, other.address = self.term, self.address
        other.has_joined, other.has_moved = self.has_joined, self.has_moved
        return other

    def touched(self) -> Hashable:
        """A key for the access that the side stands at. Of two with equal keys, both or neither trap."""
        assert self.step.access
        if self.address is UNDEFINED or not self.step.access.footprint.size:
            return self.term.operator, self.term.args[:-1]
        return self.address, self.step.access.footprint.size

    def events(self) -> list[TakenStep]:
        """The steps taken since the entry. Empty unless the walk keeps a log."""
        found, log = [], self.log
        while log:
            log, event = log
            found.append(event)
        return found[::-1]

    def go(self, step: Step | None, choice: Hashable = None) -> None:
        assert step
        if self.log is not None:
            self.log = self.log, TakenStep(self.step, self.term, choice, self.address)
        self.step, self.has_moved = step, True
        self.has_joined |= step.is_join


class Unequal(NamedTuple):
    """Two values that an effect sees."""

    place: str
    """A register, IN_MEMORY, or empty for the effects' own terms."""
    old: Symbolic
    new: Symbolic | None


IN_MEMORY = "memory"


class Mismatch(NamedTuple):
    """The functions do different things where the walk stands."""

    walk: Walk
    values: tuple[Unequal, ...] = ()
    """Where both stand at the same kind of effect: the values on which they disagree."""
    load: TakenStep | None = None
    """A load that may trap, and that only the output runs."""
    is_adrift: bool = False
    """Whether the walk merely gave up, after too many steps without a matching point."""


class Meeting:
    """Both functions are about to do the same, after paths have joined in the input."""


class PathSplit(NamedTuple):
    step: Step
    walks: dict[Hashable, Walk]
    """The walks that go on, by the choice made. Empty where the path has ended without a mismatch."""
    subject: Symbolic | None = None


class WalkRules(NamedTuple):
    """How the walks of one attempt go."""

    terms: Terms
    memory: Memory
    meets_anywhere: bool = True
    """If false, matching points are only at tests and effects, since a scheduler reorders all between."""
    prover: Prover | None = None


class Walk:
    def __init__(
        self, before: Side, after: Side, facts: dict[Symbolic, int], rules: WalkRules, budget: Budget
    ) -> None:
        self.before, self.after, self.rules, self.budget = before, after, rules, budget
        self.terms = rules.terms
        self.facts = facts
        """The outcomes that each tested term may still have."""
        self.trail: Trail = None
        self.ahead: set[Symbolic] = set()
        """What the output has computed alone, and the input may yet."""
        self.loaded: set[Hashable] = set()
        """What the input has loaded or stored since the last effect."""
        self.held: Callable[[], Container[Symbolic]] = tuple
        """What the input had computed before this walk began. It is worked out only when a load needs it."""
        self.risked: dict[Hashable, TakenStep] = {}
        """The output's loads that may trap, from addresses that are not in `loaded`."""
        self.forks = self.meetings = 0
        self._has_met, self._limit = False, 0

    def fork(self) -> Walk:
        other = copy(self)
        other.before, other.after, other.facts = self.before.fork(), self.after.fork(), self.facts.copy()
        other.ahead, other.loaded, other.risked = self.ahead.copy(), self.loaded.copy(), self.risked.copy()
        other.forks += 1
        self.budget.steps -= 4 + (len(self.before.store) + len(self.facts) + len(self.ahead)) // 32
        return other

    def evaluate(self, expression: Expression, store: dict[int, Symbolic]) -> Symbolic:
        if type(expression) is int:
            return store.get(expression, UNDEFINED)
        if type(expression) is Apply:
            args = [
                store.get(a, UNDEFINED) if type(a) is int else self.evaluate(a, store)
                for a in expression.args
            ]
            return self.terms.apply(expression.operator, tuple(args))
        assert isinstance(expression, Symbolic)
        return expression

    def _write(self, side: Side) -> None:
        store = side.store
        store.update([(to, self.evaluate(value, store)) for to, value in side.step.writes])

    def _settle(self, side: Side) -> None:
        """Goes on to the next computation, or to a test that could go either way."""
        while True:
            self.budget.steps -= 1
            if self.budget.steps < self._limit:
                raise OutOfBudget if self.budget.steps < 0 else _Adrift
            step = side.step
            if step.kind is StepKind.MOVE:
                if step.writes:
                    self._write(side)
                side.go(step.next)
                continue
            side.term = term = self.evaluate(step.value, side.store)
            if access := step.access:
                side.address = self.evaluate(access.address, side.store)
                if access.loads and not step.is_effect:
                    seen = self.rules.memory.seen_by(side.address, access.footprint, term.args[-1])
                    side.term = self.terms.apply(term.operator, (*term.args[:-1], seen))
            if step.test is None:
                return
            holds, possible = step.test.holds, step.test.possible
            if side.term.operator is CONSTANT:
                if side.term.number >= 32:
                    raise Undecided("the flags are set from a number")
                left = 1 << side.term.number
            else:
                left = self.facts[side.term] = self.facts.pop(side.term, possible) & possible
            if not left or (left & holds and left & ~holds):
                return
            self._choose(side, bool(left & holds))

    def _choose(self, side: Side, holds: bool) -> None:
        self.trail = self.trail, side.step, holds
        side.go(side.step.taken if holds else side.step.next, holds)

    def _split(self, side: Side) -> PathSplit:
        step, subject = side.step, side.term
        assert step.test
        walks: dict[Hashable, Walk] = {}
        for holds in (True, False):
            if left := self.facts[subject] & (step.test.holds if holds else ~step.test.holds):
                walk = walks[holds] = self.fork()
                walk.facts[subject] = left
                walk._choose(walk.before if side is self.before else walk.after, holds)
        return PathSplit(step, walks, subject)

    def _compute(self, side: Side, result: Symbolic) -> None:
        side.store[RESULT] = result
        self._write(side)

    def _run(self, side: Side, term: Symbolic) -> None:
        """A step that is neither a test nor an effect."""
        step = side.step
        if access := step.access:
            if side is self.before:
                self.loaded.add(touched := side.touched())
                self.risked.pop(touched, None)
            elif step.may_trap and (touched := side.touched()) not in self.loaded and term not in self.held():
                self.risked[touched] = TakenStep(step, term, None, side.address)
            if access.stores:
                old = side.store.get(access.memory, UNDEFINED)
                side.store[access.memory] = self.rules.memory.after_store(
                    old, side.address, access.footprint, term
                )
        side.term = term
        self._compute(side, term)
        side.go(step.next)

    def _alone(self, side: Side) -> None:
        if side is self.after:
            self.ahead.add(side.term)
        self._run(side, side.term)
        self._settle(side)

    def advance(self) -> PathSplit | Meeting | Mismatch:
        self._limit = max(self.budget.steps - self.budget.stride, 0)
        try:
            return self._advance()
        except _Adrift:
            if self.before.step.kind is StepKind.UNREACHABLE:
                return PathSplit(self.before.step, {})
            if not self.risked and self._spins(self.before.fork()) and self._spins(self.after.fork()):
                return PathSplit(self.before.step, {})
            return Mismatch(self, is_adrift=True)

    def _advance(self) -> PathSplit | Meeting | Mismatch:
        """The functions keep step where they can. Else the one that merely computes goes ahead."""
        before, after = self.before, self.after
        self._settle(before)
        self._settle(after)
        while True:
            ours, theirs = before.step, after.step
            if ours.kind is StepKind.UNREACHABLE:
                return PathSplit(ours, {})
            # Within a schedule, an undefined operand must not take the value of an unrelated instruction's.
            is_fixed = self.rules.meets_anywhere or ours.is_effect or ours.test
            can_meet = is_fixed and ours.kind is theirs.kind and refines(before.term, after.term)
            in_step = can_meet or (before.term is after.term and ours.kind is theirs.kind)
            if can_meet and before.has_joined and after.has_moved and not self._has_met:
                self._has_met = True
                self.meetings += 1
                return Meeting()
            self._has_met = False
            if ours.kind is StepKind.TEST:
                # The functions fork in turns, or one could go round a loop for ever while the other waits.
                is_theirs = theirs.kind is StepKind.TEST and not in_step and self.forks % 2
                return self._split(after if is_theirs else before)
            is_alike = theirs.is_effect and before.term.operator is after.term.operator
            if ours.is_effect and (in_step or is_alike):
                if stop := self._effect():
                    return stop
            elif in_step and not (theirs.targets or theirs.next is None):
                self._run(before, after.term)
                self._run(after, after.term)
            elif not ours.is_effect and (
                before.term in self.ahead or (theirs.may_be_ordered and not ours.access)
            ):
                self._alone(before)
                continue
            elif theirs.kind is StepKind.COMPUTE and not theirs.is_effect:
                self._alone(after)
                continue
            elif not ours.is_effect:
                self._alone(before)
                continue
            else:
                return (
                    self._split(after) if theirs.kind is StepKind.TEST else Mismatch(self, load=self.risk())
                )
            self._settle(before)
            self._settle(after)

    def never_ends(self) -> bool:
        """Whether the input stands at an effect, which the output never comes to."""
        return self.before.step.is_effect and self._spins(self.after, may_load=True)

    def _spins(self, side: Side, may_load: bool = False) -> bool:
        """Whether it comes round to the very same state, with no effect on the way."""
        seen = set()
        for _ in range(self.budget.stride):
            step = side.step
            if step.is_join:
                state = step, *(side.store.get(location) for location in locations(step.live))
                if state in seen:
                    return True
                seen.add(state)
            term, holds = self.evaluate(step.value, side.store), False
            stores = step.access and step.access.stores
            if step.is_effect or stores or not step.next or (step.may_trap and not may_load):
                return False
            if step.test:
                left = 1 << min(term.number, 32) if term.operator is CONSTANT else self.facts.get(term, -1)
                if (holds := bool(left & step.test.holds)) and left & ~step.test.holds:
                    return False
            self._compute(side, term)
            side.step = step.taken if holds and step.taken else step.next
        return False

    def risk(self) -> TakenStep | None:
        return next(iter(self.risked.values()), None)

    def _unequal(self) -> tuple[Unequal, ...]:
        before, after = self.before, self.after
        handed = after.step.passed or {}
        values = [Unequal("", before.term, after.term)]
        for register, expression in (before.step.passed or {}).items():
            new = self.evaluate(handed[register], after.store) if register in handed else None
            values.append(Unequal(register, self.evaluate(expression, before.store), new))
        values.append(Unequal(IN_MEMORY, before.store[MEMORY], after.store[MEMORY]))
        found = tuple(value for value in values if not refines(value.old, value.new or UNDEFINED))
        if found and self.rules.prover and self.rules.prover.are_equal(self.facts, found):
            return ()
        return found

    def _effect(self) -> PathSplit | Mismatch | None:
        before, after = self.before, self.after
        ours, theirs = before.step, after.step
        if ours.access:
            self.risked.pop(before.touched(), None)
        if (unequal := self._unequal()) or self.risked:
            return Mismatch(self, unequal, self.risk())
        ways = {None: ours.next, **(ours.targets or {})}
        other_ways = {None: theirs.next, **(theirs.targets or {})}
        pairs = {(step, other_ways.get(label)): label for label, step in reversed(ways.items()) if step}
        if any(other is None for _, other in pairs) or (theirs.targets and not ours.targets):
            raise Undecided(f"the ways on from {ours.block} do not correspond")
        memory = self.terms.apply(EFFECT, (before.store[MEMORY], after.term))
        for side in (before, after):
            self._compute(side, memory)
            side.store[MEMORY] = memory
        self.loaded.clear()
        self.ahead.clear()
        walks = {label: self.fork() if ours.targets else self for label in pairs.values()}
        for (step, other), label in pairs.items():
            walk = walks[label]
            if ours.targets:
                walk.trail = walk.trail, ours, label
            walk.before.go(step, label)
            walk.after.go(other, label)
        return PathSplit(ours, walks) if ours.targets or not pairs else None
