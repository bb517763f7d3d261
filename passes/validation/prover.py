"""Asks the solver what the walk cannot see: that a path's conditions conflict, or that two terms are equal.

Whatever has no formula, memory and vectors included, is an uninterpreted function. That allows more than the
processor does, so "cannot happen" is always true. "Can happen" proves nothing: see `execution` for that.
"""

from __future__ import annotations

from collections.abc import Iterable

from .integers import Number, low
from .locations import Locations
from .smt import Solver
from .terms import CONSTANT, UNDEFINED, Operator, Symbolic, bottom_up
from .wiring import WORD


class Prover:
    def __init__(self, locations: Locations) -> None:
        self._solver, self._locations = Solver(), locations
        self._values: dict[Symbolic, Number] = {}
        self._functions: dict[tuple[Operator, int], str] = {}

    def can_hold(self, facts: dict[Symbolic, int], *further: Number) -> bool:
        conditions = [
            self._solver.is_among(self._value(subject), outcomes) for subject, outcomes in facts.items()
        ]
        return self._solver.can_hold([*conditions, *further])

    def are_equal(
        self, facts: dict[Symbolic, int], pairs: Iterable[tuple[str, Symbolic, Symbolic | None]]
    ) -> bool:
        """Each pair comes after the register that holds it, if one does."""
        differs: Number = 0
        for place, old, new in pairs:
            if new is None:
                return False
            bits = self._locations.bits(place) or WORD
            differs |= low(self._value(old), bits) != low(self._value(new), bits)
        return not self.can_hold(facts, differs)

    def _value(self, root: Symbolic) -> Number:
        for term in bottom_up(root, self._values.__contains__, lambda term: term.args):
            self._values[term] = self._work_out(term)
        return self._values[root]

    def _work_out(self, term: Symbolic) -> Number:
        operator, args = term.operator, [self._values[arg] for arg in term.args]
        if operator is CONSTANT and term.number < 1 << WORD:
            return term.number
        if not args:
            return self._solver.unknown(WORD)
        # Two undefined values need not be equal, although they are one term.
        if operator.evaluate and not operator.is_wide and UNDEFINED not in term.args:
            return operator.evaluate(*args)
        if (key := (operator, len(args))) not in self._functions:
            self._functions[key] = self._solver.function(len(args), WORD)
        return self._solver.call(self._functions[key], args, WORD)
