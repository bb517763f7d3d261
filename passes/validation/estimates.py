"""What common integer instructions compute. The proof never asks: these tell which paths can be taken."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import NamedTuple
from zlib import crc32


class Estimate(NamedTuple):
    bits: int
    compute: Callable[..., int]
    """From the explicit sources in order, immediates among them."""
    narrows: bool = False
    """Whether some results are impossible, whatever a source is."""

    def of(self, sources: Sequence[int | None]) -> Estimate:
        """For one instruction: from its registers alone, each of which is None among `sources`."""

        def compute(*registers: int) -> int:
            rest = iter(registers)
            return self.compute(*(next(rest) if n is None else n for n in sources)) % (1 << self.bits)

        return self._replace(compute=compute)


def signed(value: int, bits: int) -> int:
    value %= 1 << bits
    return value - (value >> bits - 1 << bits)


BINARY: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "andn": lambda a, b: a & ~b,
}


def shifted(kind: str, value: int, amount: int, bits: int) -> int:
    value, amount = value % (1 << bits), amount & 0xFF
    if kind == "ror":
        return value >> amount % bits | value << -amount % bits
    return value << amount if kind == "lsl" else (signed(value, bits) if kind == "asr" else value) >> amount


def binary(name: str, bits: int) -> Estimate:
    return Estimate(bits, lambda a, b, *_: BINARY[name](a, b), narrows=name in ("and", "andn"))


def shift(kind: str, bits: int) -> Estimate:
    return Estimate(bits, lambda value, amount, *_: shifted(kind, value, amount, bits), narrows=kind != "ror")


def extension(width: int, is_signed: bool, bits: int) -> Estimate:
    return Estimate(bits, lambda a, *_: signed(a, width) if is_signed else a % (1 << width), narrows=True)


def address(name: str) -> Estimate:
    """Of a symbol or a stack slot: not null, and unlike the others."""
    return Estimate(64, lambda *_: (crc32(name.encode()) >> 2 | 1 << 16) & ~0xF)
