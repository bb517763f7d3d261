"""The exact operators that targets share: integer arithmetic, the flags that it sets, and comparisons."""

import operator
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

from .integers import Number, bit, extended, low, pick, shifted, signed
from .terms import CONSTANT, Operator, Symbolic, Terms

# The bits of a flags value. x86 adds parity.
V, C, Z, N, P = 1, 2, 4, 8, 16

BINARY: dict[str, Callable[[Number, Number], Number]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "& ~": lambda a, b: a & ~b,
    "| ~": lambda a, b: a | ~b,
    "^ ~": lambda a, b: a ^ ~b,
}
_FRACTION_BITS = {16: 10, 32: 23, 64: 52}


class Formula(NamedTuple):
    """The first result of an opcode."""

    bits: int
    compute: Callable[..., Number]
    """From the explicit sources in order. Immediates, which come as they are written, are always `int`."""


def outcomes(count: int, holds: Callable[[int], object]) -> int:
    """The set of the values below `count` for which something holds, with one bit for each."""
    return sum(1 << value for value in range(count) if holds(value))


class Addition(NamedTuple):
    bits: int


@cache
def binary(name: str, bits: int) -> Operator:
    """Both operands must have just that width."""
    compute = BINARY[name]

    def simplify(terms: Terms, args: tuple[Symbolic, ...]) -> Symbolic | None:
        rest = [arg for arg in args if arg.operator is not CONSTANT or arg.number]
        if len(rest) == 1:
            return rest[0]
        # (a + 64) + 8 is a + 72, as when machine-sink folds an addition into an address.
        inner, outer = args
        if terms.commutes and name == "+" and inner.operator is add(bits):
            if inner.args[1].operator is outer.operator is CONSTANT:
                total = terms.leaf(CONSTANT, low(inner.args[1].number + outer.number, bits))
                return terms.apply(inner.operator, (inner.args[0], total))
        return None

    return Operator(
        name,
        lambda a, b: low(compute(a, b), bits),
        commutes=name in "+*&|^",
        simplify=simplify if name in "+|^" else None,
        detail=Addition(bits) if name == "+" else None,
    )


def add(bits: int) -> Operator:
    return binary("+", bits)


def subtract(bits: int) -> Operator:
    return binary("-", bits)


@cache
def shift(kind: str, bits: int, amount_bits: int = 8) -> Operator:
    return Operator(kind, lambda value, amount: shifted(kind, value, low(amount, amount_bits), bits))


@cache
def sign_extension(width: int, bits: int) -> Operator:
    return Operator(f"sign-extend {width}", lambda value: low(signed(value, width), bits))


def binary_formula(name: str, bits: int) -> Formula:
    return Formula(bits, BINARY[name])


def extension_formula(width: int, is_signed: bool, bits: int) -> Formula:
    return Formula(bits, lambda value: extended(value, width, is_signed))


def _flags(value: Number, carry: Number, overflow: Number, bits: int, x86: bool) -> Number:
    flags = bit(value, bits - 1) * N | (low(value, bits) == 0) * Z | carry * C | overflow * V
    if not x86:
        return flags
    odd = low(value ^ value >> 4, 4)
    odd ^= odd >> 2
    return flags | (~(odd ^ odd >> 1) & 1) * P


def _flags_of_sum(bits: int, x86: bool, subtracts: bool, a: Number, b: Number, carry: Number) -> Number:
    """On x86 the carry of a subtraction is a borrow."""
    a, b, borrows = low(a, bits), low(~b if subtracts else b, bits), int(subtracts and x86)
    total = a + b + (carry & 1 ^ borrows)
    return _flags(total, bit(total, bits) ^ borrows, bit((a ^ total) & (b ^ total), bits - 1), bits, x86)


@cache
def compare(bits: int, x86: bool = False) -> Operator:
    """The flags of a subtraction."""
    return Operator("compare", lambda a, b: _flags_of_sum(bits, x86, True, a, b, int(not x86)))


@cache
def compare_negated(bits: int, x86: bool = False) -> Operator:
    """The flags of an addition."""
    return Operator("compare-negated", lambda a, b: _flags_of_sum(bits, x86, False, a, b, 0), commutes=True)


@cache
def with_carry(subtracts: bool, bits: int, x86: bool = False) -> tuple[Operator, Operator]:
    """The result and the flags of an addition or subtraction whose third operand is the carry flag."""

    def total(a: Number, b: Number, carry: Number) -> Number:
        return low(a + (~b if subtracts else b) + (carry & 1 ^ (subtracts and x86)), bits)

    return Operator("with carry", total), Operator("flags", partial(_flags_of_sum, bits, x86, subtracts))


@cache
def common_bits(bits: int, x86: bool = False) -> Operator:
    """The flags of a conjunction, with the carry and the overflow clear."""
    return Operator("test", lambda a, b: _flags(a & b, 0, 0, bits, x86), commutes=True)


@cache
def order(bits: int, is_signed: bool, less: int, equal: int, greater: int) -> Operator:
    """A comparison that gives one of three codes."""

    def evaluate(a: Number, b: Number) -> Number:
        a, b = extended(a, bits, is_signed), extended(b, bits, is_signed)
        return pick(a < b, less, pick(a == b, equal, greater))

    return Operator("compare", evaluate)


@cache
def float_order(bits: int, less: int, equal: int, greater: int, unordered: int) -> Operator:
    """A comparison of two IEEE 754 numbers, which gives one of four codes. Both zeros are equal."""
    infinity = (1 << bits - 1) - (1 << _FRACTION_BITS[bits])

    def evaluate(a: Number, b: Number) -> Number:
        sizes = low(a, bits - 1), low(b, bits - 1)
        x, y = (pick(bit(whole, bits - 1), -size, size) for whole, size in zip((a, b), sizes, strict=True))
        is_nan = (sizes[0] > infinity) | (sizes[1] > infinity)
        return pick(is_nan, unordered, pick(x < y, less, pick(x == y, equal, greater)))

    return Operator("compare floats", evaluate)


def nzcv_of_floats(bits: int) -> Operator:
    return float_order(bits, N, Z | C, C, C | V)


@cache
def choice(holds: int) -> Operator:
    """A select as one term: from the subject of its test, and its two values."""
    return Operator(
        "choice", lambda subject, true, false: pick(bit(holds, low(subject, 5)), true, false), is_wide=True
    )


LOW_BIT = Operator("bit", lambda value: value & 1, is_wiring=True)


def _arm_condition(code: int, flags: int) -> bool:
    n, z, c, v = (bool(flags & flag) for flag in (N, Z, C, V))
    holds = (z, c, n, v, c and not z, n == v, n == v and not z, True)[code >> 1]
    return holds != (code & 1 and code != 15)


NZCV_CONDITIONS = tuple(outcomes(16, partial(_arm_condition, code)) for code in range(16))
"""ARM's and AArch64's, by condition code."""


@cache
def flags_read(holds: int, count: int) -> tuple[int, ...]:
    """The indices of the flags that a condition depends on."""
    values = range(1 << count)
    return tuple(i for i in range(count) if any(bit(holds, v) != bit(holds, v ^ 1 << i) for v in values))
