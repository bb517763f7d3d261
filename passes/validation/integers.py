"""Integer helpers for writing down what an instruction computes.

A meaning is written once, as Python arithmetic on unbounded integers. It runs on `int` to fold constants, and
on `smt.Word` to become a bit-vector formula. So it must not branch on a value: it uses `pick`, and combines
the results of comparisons with `&`, `|` and `^`.
"""

from __future__ import annotations

from typing import Any, TypeAlias

Number: TypeAlias = Any
"""An `int` or a `Word`."""


def pick(condition: Number, true: Number, false: Number) -> Number:
    """`condition` is 0 or 1."""
    if isinstance(condition, int):
        return true if condition else false
    return condition.choose(true, false)


def low(value: Number, bits: int) -> Number:
    return value & (1 << bits) - 1


def bit(value: Number, index: Number) -> Number:
    return value >> index & 1


def signed(value: Number, bits: int) -> Number:
    return (low(value, bits) ^ 1 << bits - 1) - (1 << bits - 1)


def extended(value: Number, bits: int, is_signed: bool) -> Number:
    return signed(value, bits) if is_signed else low(value, bits)


def shifted(kind: str, value: Number, amount: Number, bits: int) -> Number:
    """`lsl`, `lsr`, `asr` or `ror`. An amount of the width or more shifts everything out."""
    value, within = low(value, bits), amount & bits - 1
    if kind == "ror":
        return low((value | value << bits) >> within, bits)
    if kind == "asr":
        return low(signed(value, bits) >> pick(amount < bits, within, bits - 1), bits)
    return pick(amount < bits, low(value << within if kind == "lsl" else value >> within, bits), 0)
