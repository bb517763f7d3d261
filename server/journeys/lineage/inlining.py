"""Finds the calls that have become code, and brings each callee's conditions along with their past."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cache, cached_property

from ....ir import limits
from ....ir.llvm.locations import Location
from ....ir.llvm.operations import IROperation
from ..model import Form
from .claims import Claim, Claims
from .ir_sites import IRState
from .sites import Argument, Pointer, Site, SiteInputs
from .track import Arrivals, Track
from .trail import SOME_CALL

_Lift = Callable[[SiteInputs], SiteInputs]
"""Turns the inputs of a test in a callee into what they are in the function that is followed."""


class Inlining:
    def __init__(self, find_callee: Callable[[str], Track | None], track: Track, new: IRState) -> None:
        self._find_callee, self._track, self._new = find_callee, track, new
        self._arrivals, self._is_located = Arrivals(), new.is_located
        self._left = Counter((op.callee, at) for op, at in self._calls(new))
        self._called = {name for name, _ in self._left}

    def _calls(self, state: object) -> list[tuple[IROperation, Location]]:
        calls = state.calls() if isinstance(state, IRState) else ()
        return [(op, at if self._is_located else (SOME_CALL,)) for op, at in calls]

    @cached_property
    def _contexts(self) -> set[Location]:
        return {at[depth:] for at in self._new.locations for depth in range(1, len(at))}

    def run(self) -> Arrivals:
        self._visit(self._track, (), (self._track.name,), lambda inputs: inputs)
        return self._arrivals

    def _visit(self, caller: Track, context: Location, stack: tuple[str, ...], outer: _Lift) -> None:
        for op, at in self._calls(caller.state):
            name, call = op.callee, at + context if self._is_located else at
            if self._left[name, call] > 0:
                self._left[name, call] -= 1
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
                if (callee := self._find_callee(name)) and isinstance(caller.state, IRState):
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
