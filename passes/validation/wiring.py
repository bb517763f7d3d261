"""Operators that take a register apart into bit fields, and put fields together.

They are named by their geometry and not by a register, so a value is the same term whichever registers it
was copied through. Their rules bring a write followed by a read back to one field of the written value.
"""

from __future__ import annotations

from functools import cache
from itertools import accumulate
from typing import NamedTuple

from .integers import low
from .terms import CONSTANT, Operator, Symbolic, Terms

WORD = 64


class BitRange(NamedTuple):
    start: int
    bits: int


class _Widths(NamedTuple):
    each: tuple[int, ...]


class _Replaced(NamedTuple):
    part: BitRange


def field(start: int, bits: int, is_wide: bool) -> Operator:
    """Zero-extended. `is_wide` says that the whole may have more than 64 bits.

    The prover has 64 bits for any value. Of a wider one, the upper 32 of those stand for all the rest.
    """
    return _field(start, bits, is_wide and start + bits > WORD // 2)


@cache
def _field(start: int, bits: int, is_wide: bool) -> Operator:
    def simplify(terms: Terms, args: tuple[Symbolic, ...]) -> Symbolic | None:
        (whole,) = args
        inner = whole.operator.detail
        if isinstance(inner, BitRange):
            if start >= inner.bits:
                return terms.leaf(CONSTANT, 0)
            merged = field(inner.start + start, min(bits, inner.bits - start), whole.operator.is_wide)
            return terms.apply(merged, whole.args)
        if isinstance(inner, _Replaced) and inner.part.start == start and bits <= inner.part.bits:
            return terms.apply(field(0, bits, False), whole.args[1:])
        if isinstance(inner, _Widths):
            if start == 0 and bits >= sum(inner.each):
                return whole
            for offset, width, piece in zip(_offsets(inner.each), inner.each, whole.args, strict=True):
                is_last = offset + width == sum(inner.each)
                if offset <= start < offset + width and (start + bits <= offset + width or is_last):
                    part = field(start - offset, min(bits, offset + width - start), width > WORD)
                    return terms.apply(part, (piece,))
        return None

    return Operator(
        f"bits {start}+{bits}",
        lambda value: low(value >> start, bits),
        is_wiring=True,
        is_wide=is_wide,
        simplify=simplify,
        detail=BitRange(start, bits),
    )


def _offsets(widths: tuple[int, ...]) -> list[int]:
    return list(accumulate(widths[:-1], initial=0))


@cache
def joined(widths: tuple[int, ...]) -> Operator:
    """Concatenates fields of these widths, the lowest first."""
    offsets, is_wide = _offsets(widths), sum(widths) > WORD

    def simplify(terms: Terms, args: tuple[Symbolic, ...]) -> Symbolic | None:
        trimmed = tuple(_trimmed(arg, width) for arg, width in zip(args, widths, strict=True))
        whole, end = args[0].args[0] if args[0].args else None, 0
        for offset, width, arg in zip(offsets, widths, args, strict=True):
            part = arg.operator.detail
            if isinstance(part, BitRange) and arg.args[0] is whole and part.start == offset == end:
                end += min(part.bits, width)
            elif not (end and arg.operator is CONSTANT and low(arg.number, width) == 0):
                return None if trimmed == args else terms.apply(joined(widths), trimmed)
        assert whole
        return terms.apply(field(0, end, any(arg.operator.is_wide for arg in args)), (whole,))

    return Operator(
        f"joined {widths}",
        lambda *args: sum(low(a, w) << o for a, w, o in zip(args, widths, offsets, strict=True)),
        is_wiring=True,
        is_wide=is_wide,
        simplify=simplify,
        detail=_Widths(widths),
    )


def _trimmed(term: Symbolic, bits: int) -> Symbolic:
    """A term with the same low bits."""
    part = term.operator.detail
    is_idle = isinstance(part, BitRange) and part.start == 0 and part.bits >= bits
    return term.args[0] if is_idle and not term.operator.is_wide else term


@cache
def with_field(part: BitRange) -> Operator:
    """Replaces a field. Its arguments are the old value and the field's new one."""
    mask = (1 << part.bits) - 1 << part.start
    return Operator(
        f"with bits {part.start}+{part.bits}",
        lambda old, new: old & ~mask | low(new, part.bits) << part.start,
        is_wiring=True,
        detail=_Replaced(part),
    )


@cache
def gathered(indices: tuple[int, ...]) -> Operator:
    """Some flags, each in its place, for a test that looks at no others.

    Where one instruction set them all, it is that instruction's result, so that what one test finds out about
    the result also decides the tests of other flags.
    """

    def simplify(_: Terms, args: tuple[Symbolic, ...]) -> Symbolic | None:
        for index, arg in zip(indices, args, strict=True):
            if arg.operator.detail != BitRange(index, 1) or arg.args != args[0].args:
                return None
        return args[0].args[0]

    return Operator(
        f"flags {indices}",
        lambda *args: sum((arg & 1) << index for index, arg in zip(indices, args, strict=True)),
        is_wiring=True,
        simplify=simplify,
    )
