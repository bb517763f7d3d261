"""Finds the calls that have become code, and brings each callee's conditions along with their past."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from functools import cache, cached_property
from typing import NamedTuple

from ....ir import limits
from ....ir.llvm.locations import Location, SourceLocation
from ....ir.llvm.operations import IROperation
from ..model import Form
from .claims import Claim, Claims
from .ir_sites import IRState
from .sites import Argument, Pointer, Site, SiteInputs
from .track import Arrivals, Track
from .trail import SOME_CALL

_Lift = Callable[[SiteInputs], SiteInputs]
"""Turns the inputs of a test in a callee into what they are in the function that is followed."""


class Callees(NamedTuple):
    """What is known of the module's other functions."""

    track: Callable[[str], Track | None]
    aliasee: Callable[[str], str]
    owner: Callable[[Iterable[SourceLocation]], str]
    """The function that was written at these places. Empty where that is not certain."""


class Inlining:
    def __init__(self, callees: Callees, track: Track, new: IRState) -> None:
        self._callees, self._track, self._new = callees, track, new
        self._arrivals, self._is_located = Arrivals(), new.is_located
        self._left = Counter((name, at) for name, _, at in self._calls(new))
        self._called = {name for name, _ in self._left}

    def _calls(self, state: object) -> list[tuple[str, IROperation, Location]]:
        """Each with its callee, which is empty for a call through a pointer."""
        calls = state.calls() if isinstance(state, IRState) else ()
        return [
            (self._callees.aliasee(op.callee), op, at if self._is_located else (SOME_CALL,))
            for op, at in calls
        ]

    @cached_property
    def _contexts(self) -> dict[Location, set[SourceLocation]]:
        """For each call that has become code, the places in its callee that the code comes from."""
        found = defaultdict(set)
        for at in self._new.locations:
            for depth in range(1, len(at)):
                found[at[depth:]].add(at[depth - 1])
        return dict(found)

    def run(self) -> Arrivals:
        self._visit(self._track, (), (self._track.name,), lambda inputs: inputs)
        return self._arrivals

    def _visit(self, caller: Track, context: Location, stack: tuple[str, ...], outer: _Lift) -> None:
        for name, op, at in self._calls(caller.state):
            call = at + context if self._is_located else at
            if self._left[name, call] > 0:
                self._left[name, call] -= 1
                continue
            # Only its code tells which function a pointer turned out to be.
            if not (name := name or self._callees.owner(self._contexts.get(call, ()))):
                continue
            if self._is_located:
                is_left = call in self._contexts or (name not in self._called and call in self._new.locations)
                # A call that left no location may still have left a test: hoisting drops the location.
                is_new = (is_left or name not in self._called) and (name, call) not in self._track.inlined
            else:
                is_left = is_new = True
            if (
                is_new
                and ((is_left and self._is_located) or name not in stack)
                and len(stack) <= limits.INLINING_DEPTH
            ):
                if (callee := self._callees.track(name)) and isinstance(caller.state, IRState):
                    inlined = [(name, ()), *callee.inlined]
                    self._track.inlined |= {(inner, c + call): None for inner, c in inlined}
                    lift = _lift(caller.state, op, call, len(stack), outer)
                    self._bring(callee, call, len(stack), lift)
                    self._visit(callee, call, (*stack, name), lift)

    def _bring(self, callee: Track, call: Location, depth: int, lift: _Lift) -> None:
        arrivals = self._arrivals
        wanted = [t for t in callee.trails if t in callee.holdings or t.is_written or t.form is not Form.GONE]
        copies = {trail: trail.inlined(call) for trail in wanted}
        for trail, copy in copies.items():
            copy.rivals = {copies[rival] for rival in trail.rivals if rival in copies}
            arrivals.origins[copy] = callee.state, callee.sites_of(trail)
        tag = object()

        def renamed(name: str) -> str:
            return name if not name or name.isdecimal() else name + ".i" * depth

        def moved(site: Site) -> Site:
            at, test_at = (own + call if own and self._is_located else () for own in (site.at, site.test_at))
            copy = replace(
                site, at=at, test_at=test_at, group=(tag, site.group), block=renamed(site.block), _inputs=None
            )
            copy.name, copy.result, copy.find_inputs = (
                renamed(site.name),
                renamed(site.result),
                lambda: lift(site.inputs),
            )
            arrivals.homes[copy] = callee.state, call
            return copy

        def brought(claims: Claims) -> Claims:
            tests: dict[object, object] = {}
            return {
                moved(site): [
                    Claim(copies[t], tests.setdefault(test, object())) for t, test in own if t in copies
                ]
                for site, own in claims.items()
                if any(claim.trail in copies for claim in own)
            }

        arrivals.claims |= brought(callee.claims)
        arrivals.dormant |= brought(callee.dormant)


def _lift(caller: IRState, op: IROperation, call: Location, depth: int, outer: _Lift) -> _Lift:
    @cache
    def passed(position: int) -> SiteInputs:
        operands = op.operands[position : position + 1]
        return (
            outer(caller.inputs_of(operands[0].name)) if operands and operands[0].is_local else SiteInputs()
        )

    def moved(mark: Hashable) -> Hashable:
        if isinstance(mark, Pointer) and isinstance(mark.stem, tuple):
            return Pointer((mark.stem[0], mark.stem[1] + depth))
        return (*mark, *call) if isinstance(mark, tuple) else mark

    def lift(inputs: SiteInputs) -> SiteInputs:
        roots, steps = ({moved(m) for m in marks if not isinstance(m, Argument)} for marks in inputs[:2])
        for mark in (mark for mark in inputs.roots | inputs.steps if isinstance(mark, Argument)):
            given = passed(mark.position)
            (roots if mark in inputs.roots else steps).update(given.roots)
            steps |= given.steps
        return SiteInputs(frozenset(roots), frozenset(steps), inputs.constants)

    return lift
