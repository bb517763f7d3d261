"""Compares the two versions of one edited span, on every path through both."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import z3

from .....ir.llvm.locations import SourceLocation
from ..rewrite import Rewrite
from .arithmetic import DIVISIONS
from .execution import Execution
from .memory import SharedAccess
from .versions import FunctionVersion, NotShown, Point

_MOST_PATHS = 100
# The limit for a proof, in z3's own units of work, so that a verdict does not depend on the machine's speed.
# It is about a second.
_EFFORT = 4_000_000
# The limit for all other queries, where giving up only adds a path or an assumption.
_LESSER_EFFORT = 150_000


class Assumption(NamedTuple):
    """Something that only the new code does, and that the program must allow."""

    kind: str
    """`read`, `write`, or the opcode that may be undefined."""
    at: SourceLocation | None


class SpanPath(NamedTuple):
    old: Execution
    new: Execution
    exits: tuple[Point, Point] | None
    known: list[z3.ExprRef]
    """The conditions that hold on this path."""


def is_possible(facts: Iterable[z3.ExprRef], effort: int = _LESSER_EFFORT) -> bool:
    """Whether the facts can all hold. It is true also where the solver gives up."""
    if z3.is_false(whole := z3.simplify(z3.And(*facts))) or z3.is_true(whole):
        return bool(z3.is_true(whole))
    solver = z3.SimpleSolver()
    solver.set(rlimit=effort)
    solver.add(whole)
    return bool(solver.check() != z3.unsat)


def are_equal(
    known: list[z3.ExprRef], a: z3.ExprRef | None, b: z3.ExprRef | None, effort: int = _EFFORT
) -> bool:
    if a is None or b is None or a.sort() != b.sort():
        return a is b
    if a.eq(b):
        return True
    return not z3.is_true(differ := z3.simplify(a != b)) and not is_possible([*known, differ], effort)


class _Decisions:
    """Replays a path's given decisions. Each new one that could go both ways queues the other path."""

    def __init__(self, given: list[bool], pending: list[list[bool]]) -> None:
        self._given, self._pending = given, pending
        self._taken: list[bool] = []
        self._by_term: dict[int, bool] = {}
        self.tests: list[z3.ExprRef] = []
        self.known: list[z3.ExprRef] = []

    def __call__(self, test: z3.ExprRef) -> bool:
        if z3.is_true(simple := z3.simplify(test)) or z3.is_false(simple):
            return bool(z3.is_true(simple))
        if simple.get_id() in self._by_term:
            return self._by_term[simple.get_id()]
        if len(self._taken) < len(self._given):
            holds = self._given[len(self._taken)]
        elif (holds := is_possible([*self.known, simple])) and is_possible([*self.known, z3.Not(simple)]):
            self._pending.append([*self._taken, False])
        self._taken.append(holds)
        self._by_term[simple.get_id()] = holds
        self.tests.append(test)
        self.known.append(simple if holds else z3.Not(simple))
        return holds


class SpanComparison:
    def __init__(
        self,
        rewrite: Rewrite,
        versions: tuple[FunctionVersion, FunctionVersion],
        symbols: tuple[Callable[[str], str], Callable[[str], str]],
        starts: tuple[Point, Point],
    ) -> None:
        """Compares the span, or raises `NotShown`.

        Calls are followed only if treating them as opaque fails.
        """
        self.rewrite, self._versions, self._symbols, self._starts = rewrite, versions, symbols, starts
        self.assumptions: dict[Assumption, None] = {}
        self._has_calls = False
        try:
            self.paths = list(self._paths(follows_calls=False))
        except NotShown:
            if not self._has_calls:
                raise
            self.assumptions = {}
            self.paths = list(self._paths(follows_calls=True))

    def _paths(self, follows_calls: bool) -> Iterator[SpanPath]:
        pending: list[list[bool]] = [[]]
        for _ in range(_MOST_PATHS):
            decisions = _Decisions(pending.pop(), pending)
            old, new = (
                Execution(version, symbol, decisions, follows_calls)
                for version, symbol in zip(self._versions, self._symbols, strict=True)
            )
            old_exit = old.run(self._starts[0], self.rewrite)
            tests = list(decisions.tests)
            # Where the old code is undefined, the new may do anything.
            if old.effects or not old.is_unreachable:
                new_exit = new.run(self._starts[1], self.rewrite)
                self._has_calls |= bool(old.effects or new.effects)
                if (old_exit is None) != (new_exit is None) or old.is_unreachable != new.is_unreachable:
                    raise NotShown("it could change where the function goes next")
                known = [*decisions.known, *old.facts, *new.facts]
                self._compare(old, new, known, goes_on=old_exit is not None)
                self._speculate(old, new, known, tests)
                yield SpanPath(old, new, (old_exit, new_exit) if old_exit and new_exit else None, known)
            if not pending:
                return
        raise NotShown("the edited code has too many paths to compare")

    def _compare(self, old: Execution, new: Execution, known: list[z3.ExprRef], goes_on: bool) -> None:
        if [effect.what for effect in old.effects] != [effect.what for effect in new.effects]:
            has_calls = any(e.opcode in ("call", "invoke") for e in (*old.effects, *new.effects))
            raise NotShown(f"it would change which {'calls' if has_calls else 'volatile accesses'} are made")
        for before, after in zip(old.effects, new.effects, strict=True):
            pairs = zip((before.memory, *before.arguments), (after.memory, *after.arguments), strict=True)
            if not all(are_equal(known, a, b) for a, b in pairs):
                raise NotShown("it could change what a call is given")
        if not are_equal(known, old.returned, new.returned):
            raise NotShown("it could change the value returned")
        if not are_equal(known, old.memory.shared, new.memory.shared):
            raise NotShown("it could change what is stored")
        for key in old.variables.keys() | new.variables.keys() if goes_on else ():
            written = old.variables.get(key, new.variables.get(key))
            unchanged = z3.Const(f"variable {key}", written.sort())  # type: ignore[union-attr]
            if not are_equal(known, old.variables.get(key, unchanged), new.variables.get(key, unchanged)):
                raise NotShown("it could change a variable")

    def _speculate(
        self, old: Execution, new: Execution, known: list[z3.ExprRef], tests: list[z3.ExprRef]
    ) -> None:
        """Turns each unsafe thing that only the new code does on this path into an assumption, or raises."""
        before, after = self._versions
        already = {before.keys[slot] for slot in old.read}
        if any(after.keys[s] not in already and after.may_be_unset(s, self._starts[1]) for s in new.read):
            raise NotShown("it would read a variable that may not be set")
        old_hazards = [*(hazard.when for hazard in old.hazards), *old.memory.out_of_bounds]
        defined, seen = [*known, *map(z3.Not, old_hazards)], {when.get_id() for when in old_hazards}
        if any(w.get_id() not in seen and is_possible([*defined, w]) for w in new.memory.out_of_bounds):
            raise NotShown("it could read past the end of a table")
        for hazard in new.hazards:
            if hazard.when.get_id() not in seen and is_possible([*defined, hazard.when]):
                if hazard.opcode in DIVISIONS:
                    raise NotShown("it would divide where the test now rules that out")
                if hazard.opcode == "assume":
                    raise NotShown("it would rely on something that holds only after the test")
                self.assumptions[Assumption(hazard.opcode, hazard.at)] = None
        tested = {leaf for test in tests for leaf in _inputs(test)}
        for access in new.memory.accesses:
            if types := {other.alias_type for other in _covering(known, old.memory.accesses, access)}:
                # A union's member may alias anything, but the same access through a plain pointer gets a TBAA
                # type, and may then be reordered.
                if access.alias_type not in ("", *types):
                    raise NotShown("it would change what a load or a store may alias")
                continue
            inputs = _inputs(access.address)
            # Every byte of a stack slot can be read.
            if not access.is_write and all(name.startswith("slot ") for name in inputs.values()):
                continue
            was_read = access.is_write and _covering(
                known, old.memory.accesses, access._replace(is_write=False)
            )
            if not was_read and tested & inputs.keys():
                raise NotShown("the test may be what makes the memory safe to use")
            # A new store lies in the edit's own text, so its assumption takes the location of a read of the
            # same address.
            reads = [a._replace(is_write=True) for a in new.memory.accesses if not a.is_write]
            at = (_covering(known, reads, access) or [access])[0].at if access.is_write else access.at
            self.assumptions[Assumption("write" if access.is_write else "read", at)] = None


def _covering(
    known: list[z3.ExprRef], made: Iterable[SharedAccess], wanted: SharedAccess
) -> list[SharedAccess]:
    """Accesses that are shown to include the wanted one. To miss one only makes the verdict stricter.

    Most have the very same address. Telling two others apart is the solver's slowest work here, so it is
    asked only where there is no such access, and not for long.
    """
    enough = [
        access
        for access in made
        if access.is_write >= wanted.is_write and access.size >= wanted.size and access.epoch == wanted.epoch
    ]
    return [access for access in enough if access.address.eq(wanted.address)] or [
        access for access in enough if are_equal(known, access.address, wanted.address, _LESSER_EFFORT)
    ]


def _inputs(term: z3.ExprRef) -> dict[object, str]:
    """The symbols and loaded bytes that a term is computed from. A load's address is not looked into."""
    found: dict[object, str] = {}
    seen, pending = set(), [term]
    while pending:
        if (part := pending.pop()).get_id() in seen:
            continue
        seen.add(part.get_id())
        if z3.is_select(part):
            # Whatever was stored in between, the same address counts as the same input.
            found[z3.simplify(part.arg(1)).sexpr()] = "memory"
        elif z3.is_const(part) and part.decl().kind() == z3.Z3_OP_UNINTERPRETED:
            found[part.get_id()] = part.decl().name()
        else:
            pending += part.children()
    return found
