"""The few operations that are more than uninterpreted: those that conditions and selects are made of."""

from collections.abc import Callable
from functools import cache, partial

from .estimates import Estimate, extension, signed
from .terms import Operator

# The bits of a flags value. x86 adds parity.
V, C, Z, N, P = 1, 2, 4, 8, 16


def outcomes(count: int, holds: Callable[[int], object]) -> int:
    """The set of the values below `count` for which something holds, with one bit for each."""
    return sum(1 << value for value in range(count) if holds(value))


@cache
def add(bits: int) -> Operator:
    return Operator("+", lambda a, b: (a + b) % (1 << bits), commutes=True)


@cache
def subtract(bits: int) -> Operator:
    return Operator("-", lambda a, b: (a - b) % (1 << bits))


@cache
def bitwise_and(bits: int) -> Operator:
    return Operator("&", lambda a, b: a & b % (1 << bits), commutes=True)


@cache
def or_not(bits: int) -> Operator:
    return Operator("| ~", lambda a, b: (a | ~b) % (1 << bits))


def _flags(exact: int, exact_signed: int, carry: bool, bits: int, x86: bool) -> int:
    value = signed(exact, bits)
    parity = x86 and (value & 0xFF).bit_count() % 2 == 0
    return N * (value < 0) | Z * (value == 0) | C * carry | V * (value != exact_signed) | P * parity


@cache
def compare(bits: int, x86: bool = False) -> Operator:
    """The flags of a subtraction. On x86 the carry is a borrow."""

    def evaluate(a: int, b: int) -> int:
        carry = (a % (1 << bits) >= b % (1 << bits)) != x86
        return _flags(a - b, signed(a, bits) - signed(b, bits), carry, bits, x86)

    return Operator("compare", evaluate)


@cache
def compare_negated(bits: int, x86: bool = False) -> Operator:
    """The flags of an addition."""

    def evaluate(a: int, b: int) -> int:
        carry = a % (1 << bits) + b % (1 << bits) >= 1 << bits
        return _flags(a + b, signed(a, bits) + signed(b, bits), carry, bits, x86)

    return Operator("compare-negated", evaluate, commutes=True)


@cache
def common_bits(bits: int, x86: bool = False) -> Operator:
    """The flags of a conjunction, which clears the carry and the overflow."""
    return Operator("test", lambda a, b: _flags(a & b, signed(a & b, bits), False, bits, x86), commutes=True)


@cache
def order(bits: int, is_signed: bool, less: int, equal: int, greater: int) -> Operator:
    """A comparison that gives one of three codes."""

    def evaluate(a: int, b: int) -> int:
        a, b = (signed(x, bits) if is_signed else x % (1 << bits) for x in (a, b))
        return less if a < b else equal if a == b else greater

    return Operator("compare", evaluate)


LOW_BIT = Operator("bit", lambda value: value & 1, is_wiring=True)


def _arm_condition(code: int, flags: int) -> bool:
    n, z, c, v = (bool(flags & bit) for bit in (N, Z, C, V))
    holds = (z, c, n, v, c and not z, n == v, n == v and not z, True)[code >> 1]
    return holds != (code & 1 and code != 15)


NZCV_CONDITIONS = tuple(outcomes(16, partial(_arm_condition, code)) for code in range(16))
"""ARM's and AArch64's, by condition code."""


def low_part(bits: int) -> Operator:
    """For a sub-register index."""
    return Operator(f"low {bits}", is_wiring=True, estimate=extension(bits, False, bits))


def flags_of_result(bits: int, x86: bool = False) -> Estimate:
    """The sign and zero flags, which are all that code tests after a logical instruction."""
    return Estimate(8, lambda value: _flags(value, signed(value, bits), False, bits, x86), narrows=True)
