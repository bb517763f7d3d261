"""Values as terms over what a function starts with. Equal terms are one object."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from .estimates import Estimate


@dataclass(frozen=True, slots=True, eq=False)
class Operator:
    """A function of values. Without `evaluate`, all that is known is that it is one."""

    name: str
    evaluate: Callable[..., int] | None = None
    opcode: str = ""
    """Of the instruction that it stands for."""
    commutes: bool = False
    is_wiring: bool = False
    """It only takes a register apart or puts one together."""
    parts: tuple[Operator, ...] = ()
    """Those whose results it puts together again."""
    estimate: Estimate | None = None


class Symbolic:
    __slots__ = ("args", "number", "operator", "varies")

    def __init__(self, operator: Operator, args: tuple[Symbolic, ...] = (), number: int = 0) -> None:
        self.operator, self.args, self.number = operator, args, number
        self.varies: bool = operator is INPUT or any(arg.varies for arg in args)
        """Whether it depends on what the function is given."""

    def __repr__(self) -> str:
        if self.operator in (CONSTANT, VARIABLE):
            return f"{self.operator.name}{self.number}"
        return f"{self.operator.name}({', '.join(map(repr, self.args))})"


CONSTANT, VARIABLE = Operator("#"), Operator("v")
INPUT = Operator("input")
"""What a location holds on entry. The term's number is the location."""
EFFECT = Operator("effect")
"""Memory after an effect, from memory before it and the effect."""
UNDEFINED = Symbolic(Operator("undef"))


@cache
def result(name: str) -> Operator:
    """One of the further results of an instruction."""
    return Operator(f"result {name}")


class Terms:
    """The terms of one validation."""

    def __init__(self) -> None:
        self._applied: dict[tuple[Operator, tuple[Symbolic, ...]], Symbolic] = {}
        self._leaves: dict[tuple[Operator, int], Symbolic] = {}

    def leaf(self, operator: Operator, number: int) -> Symbolic:
        found = self._leaves.get((operator, number))
        return found or self._leaves.setdefault((operator, number), Symbolic(operator, (), number))

    def apply(self, operator: Operator, args: tuple[Symbolic, ...]) -> Symbolic:
        found = self._applied.get((operator, args))
        return found or self._applied.setdefault((operator, args), self._make(operator, args))

    def _make(self, operator: Operator, args: tuple[Symbolic, ...]) -> Symbolic:
        if operator.evaluate and all(arg.operator is CONSTANT for arg in args):
            return self.leaf(CONSTANT, operator.evaluate(*(arg.number for arg in args)))
        if operator.is_wiring and all(arg is UNDEFINED for arg in args):
            return UNDEFINED
        if operator.parts and all(
            arg.operator is part and arg.args == args[0].args
            for arg, part in zip(args, operator.parts, strict=True)
        ):
            return args[0].args[0]
        return Symbolic(operator, args)


def refines(old: Symbolic, new: Symbolic, depth: int = 3) -> bool:
    """Whether `new` is `old`, but for values that `old` leaves undefined."""
    if old is new or old is UNDEFINED:
        return True
    if old.operator is not new.operator or not (depth and old.args) or len(old.args) != len(new.args):
        return False
    return all(refines(a, b, depth - 1) for a, b in zip(old.args, new.args, strict=True))
