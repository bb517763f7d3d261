"""Values as terms over what a function starts with. Equal terms are one object."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import Enum
from functools import cache
from itertools import count

from .integers import Number


class OperatorRole(Enum):
    """The detail of an operator that has no formula, but of which something is known."""

    SLOT = "the address of a stack slot"
    SYMBOL = "the address of a global, a pooled constant or a jump table"
    CALL = "a call, whose callee may do anything"
    LEAVES_MEMORY = "an instruction that does not store"


@dataclass(frozen=True, slots=True, eq=False)
class Operator:
    """A function of values. Without `evaluate` it is uninterpreted: all that is known is that it is one."""

    name: str
    evaluate: Callable[..., Number] | None = None
    """Its exact meaning, in the style of `integers`. The result is never negative."""
    opcode: str = ""
    """Of the instruction that an uninterpreted one stands for."""
    commutes: bool = False
    is_wiring: bool = False
    """It only takes a register apart or puts one together."""
    is_wide: bool = False
    """It takes or gives more than 64 bits."""
    simplify: Callable[[Terms, tuple[Symbolic, ...]], Symbolic | None] | None = None
    detail: object = None
    """Its parameters, for the module that made it."""


_serials = count()


class Symbolic:
    __slots__ = ("args", "number", "operator")

    def __init__(self, operator: Operator, args: tuple[Symbolic, ...] = (), number: int = 0) -> None:
        self.operator, self.args = operator, args
        self.number = next(_serials) if args else number
        """A constant's value, a variable's index or an input's location. Of other terms, their age."""

    def __repr__(self) -> str:
        if self.operator in (CONSTANT, VARIABLE, INPUT):
            return f"{self.operator.name}{self.number}"
        return f"{self.operator.name}({', '.join(map(repr, self.args))})"


CONSTANT, VARIABLE = Operator("#"), Operator("v")
INPUT = Operator("input")
"""What memory or a register holds on entry."""
EFFECT = Operator("effect")
"""The world after an effect, from memory before it and the effect."""
UNDEFINED = Symbolic(Operator("undef"))


@cache
def result(name: str) -> Operator:
    """One of the further results of an instruction."""
    return Operator(f"result {name}")


class Terms:
    """The terms of one attempt at a validation."""

    def __init__(self, folds: bool = True, commutes: bool = False) -> None:
        """Whether arithmetic on constants is worked out, and whether `a + b` and `b + a` are one term.

        Either finds more terms equal, but hides their shape from `relation.join`.
        """
        self.folds, self.commutes = folds, commutes
        self._applied: dict[tuple[Operator, tuple[Symbolic, ...]], Symbolic] = {}
        self._leaves: dict[tuple[Operator, int], Symbolic] = {}

    def variant(self, folds: bool, commutes: bool) -> Terms:
        """An empty table under other rules. It shares the leaves, since the steps already hold constants."""
        other = Terms(folds, commutes)
        other._leaves = self._leaves
        return other

    def leaf(self, operator: Operator, number: int) -> Symbolic:
        found = self._leaves.get((operator, number))
        return found or self._leaves.setdefault((operator, number), Symbolic(operator, (), number))

    def apply(self, operator: Operator, args: tuple[Symbolic, ...]) -> Symbolic:
        found = self._applied.get((operator, args))
        return found or self._applied.setdefault((operator, args), self._make(operator, args))

    def _make(self, operator: Operator, args: tuple[Symbolic, ...]) -> Symbolic:
        if operator.is_wiring and all(arg is UNDEFINED for arg in args):
            return UNDEFINED
        if self.folds or operator.is_wiring:
            if operator.evaluate and all(arg.operator is CONSTANT for arg in args):
                return self.leaf(CONSTANT, int(operator.evaluate(*(arg.number for arg in args))))
            if operator.simplify and (simpler := operator.simplify(self, args)):
                return simpler
        if self.commutes and operator.commutes:
            if twin := self._applied.get((operator, (*args[1::-1], *args[2:]))):
                return twin
        return Symbolic(operator, args)


def refines(old: Symbolic, new: Symbolic, depth: int = 4) -> bool:
    """Whether `new` is `old`, but for values that `old` leaves undefined."""
    if old is new or old is UNDEFINED:
        return True
    if old.operator is not new.operator or not (depth and old.args) or len(old.args) != len(new.args):
        return False
    return all(refines(a, b, depth - 1) for a, b in zip(old.args, new.args, strict=True))


def bottom_up(
    root: Symbolic, done: Callable[[Symbolic], bool], needs: Callable[[Symbolic], Iterable[Symbolic]]
) -> Iterator[Symbolic]:
    """The terms to work out for `root`, each after those that it needs. Terms are too deep for recursion."""
    work = [root]
    while work:
        if done(work[-1]):
            work.pop()
        elif missing := [term for term in needs(work[-1]) if not done(term)]:
            work += missing
        else:
            yield work.pop()
