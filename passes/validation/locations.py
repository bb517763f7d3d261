"""Where values are kept: register units, flags, stack slots and virtual registers, for both functions."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence

from ...ir.model.operand import NOREG, Operand, preserved_by
from .program import MEMORY, RESULT, Apply, Expression, Undecided, Write
from .target import Target, Unit
from .terms import CONSTANT, INPUT, UNDEFINED, Operator, Symbolic, Terms, result
from .wiring import WORD, BitRange, field, gathered, joined, with_field

CLOBBERED = "clobbered"


class Locations:
    """A register is read from and written to the low bits of its units.

    On entry and across a call, only as many bits matter as either function names in a unit.
    """

    def __init__(
        self,
        target: Target,
        mentioned: Sequence[str],
        slots: Iterable[str],
        steady: Iterable[str],
        terms: Terms,
    ) -> None:
        """No register mask clobbers the `steady` registers."""
        self._steady = frozenset(steady) & set(mentioned)
        self.registers, self._target, self._terms = target.backend.registers, target, terms
        self._numbers: dict[Hashable, int] = {}
        self._reads: dict[str, Expression] = {}
        self._clobbers: dict[str, list[Write]] = {}
        self._indices: dict[str, Operator] = {}
        self._bits: dict[Unit, int] = {}
        self._widest = {unit: bits for reg in mentioned for unit, bits in target.unit_bits(reg).items()}
        self.mentioned = sorted(set(mentioned) - self.registers.constant, key=lambda r: (-self.bits(r), r))
        for unit, bits in (piece for reg in self.mentioned for piece in target.pieces(reg)):
            self._bits[unit] = max(bits, self._bits.get(unit, 0))
            self._number(unit)
        self.slots = {slot: self._number(slot) for slot in sorted(slots)}
        """The stack slots that no pointer reaches, so that each is a memory by itself."""
        self.physical = range(MEMORY + 1, MEMORY + 1 + len(self._numbers))
        self._wholes = list(self._cover())
        self.inputs = {terms.leaf(INPUT, self._numbers[target.pieces(r)[0].unit]): r for r in self._wholes}
        """The registers whose values on entry make up those of all others."""

    def _cover(self) -> Iterator[str]:
        """The widest registers, as far as they do not overlap."""
        taken: set[Unit] = set()
        for reg in self.mentioned:
            pieces = self._target.pieces(reg)
            if pieces and all(unit not in taken and self._bits[unit] == bits for unit, bits in pieces):
                taken.update(piece.unit for piece in pieces)
                yield reg

    def _number(self, key: Hashable) -> int:
        return self._numbers.setdefault(key, MEMORY + 1 + len(self._numbers))

    def bits(self, reg: str) -> int:
        return sum(piece.bits for piece in self._target.pieces(reg))

    def initial(self, terms: Terms) -> dict[int, Symbolic]:
        """Each unit starts as a field of the widest register around it, or else as an input of its own."""
        store = {place: terms.leaf(INPUT, place) for place in (MEMORY, *self.physical)}
        for whole, reg in self.inputs.items():
            if len(pieces := self._target.pieces(reg)) > 1:
                for offset, (unit, bits) in zip(self._offsets(reg), pieces, strict=True):
                    store[self._numbers[unit]] = terms.apply(
                        field(offset, bits, self.bits(reg) > WORD), (whole,)
                    )
        return store

    def initially_in(self, term: Symbolic) -> str | None:
        """The register whose value on entry the term is."""
        part = term.operator.detail
        if not isinstance(part, BitRange) or not (whole := self.inputs.get(term.args[0])):
            return self.inputs.get(term)
        inner = (reg for reg in self.registers.sub_regs(whole) if self.bits(reg) == part.bits)
        lowest = self._target.pieces(whole)[0].unit
        return next(
            (reg for reg in inner if (self._target.pieces(reg)[0].unit == lowest) == (not part.start)), whole
        )

    def _offsets(self, reg: str) -> list[int]:
        widths = [piece.bits for piece in self._target.pieces(reg)]
        return [sum(widths[:index]) for index in range(len(widths))]

    def read(self, reg: str) -> Expression:
        found = self._reads.get(reg)
        return self._reads.setdefault(reg, self._read(reg)) if found is None else found

    def _read(self, reg: str) -> Expression:
        if reg == NOREG or reg in self.registers.constant:
            return self._terms.leaf(CONSTANT, 0)
        if reg[0] == "%":
            return self._number(reg)
        pieces = self._target.pieces(reg)
        if not pieces or any(piece.unit not in self._bits for piece in pieces):
            raise Undecided(f"the register {reg} is not modelled")
        values = tuple(self._low(self._numbers[unit], unit, bits) for unit, bits in pieces)
        return values[0] if len(values) == 1 else Apply(joined(tuple(bits for _, bits in pieces)), values)

    def read_in_part(self, reg: str, defined: Iterable[str]) -> Expression:
        """A physical register of which only the bits in the `defined` registers have a value."""
        known = [piece for other in defined for piece in self._target.pieces(other)]
        parts: list[tuple[int, Expression]] = []
        for unit, bits in self._target.pieces(reg):
            kept = min(bits, max((piece.bits for piece in known if piece.unit == unit), default=0))
            parts += [(kept, self._low(self._numbers[unit], unit, kept))] if kept else []
            parts += [(bits - kept, UNDEFINED)] if kept < bits else []
        widths, values = zip(*parts, strict=True)
        return values[0] if len(values) == 1 else Apply(joined(widths), values)

    def _low(self, value: Expression, unit: Unit, bits: int) -> Expression:
        whole = self._widest[unit]
        return value if bits == whole else Apply(field(0, bits, whole > WORD), (value,))

    def flag(self, index: int) -> int:
        return self._numbers[self._target.pieces(self._target.flags)[index].unit]

    def flags(self, indices: tuple[int, ...]) -> Expression:
        return Apply(gathered(indices), tuple(map(self.flag, indices)))

    def part(self, reg: str, index: str) -> Expression:
        if reg[0] == "$":
            return self.read(self._sub_reg(reg, index))
        known = self._target.known_parts.get(index)
        return Apply(field(*known, False) if known else self._index(index), (self.read(reg),))

    def _sub_reg(self, reg: str, index: str) -> str:
        if not (sub := self.registers.sub_reg(reg, index)):
            raise Undecided(f"{reg} has no part {index}")
        return sub

    def _index(self, name: str) -> Operator:
        return self._indices.setdefault(name, Operator(name, is_wiring=True))

    def writes(self, reg: str, value: Expression) -> list[Write]:
        place = self.read(reg)
        if not isinstance(place, Apply):
            return [(place, value)] if isinstance(place, int) else []
        pieces = self._target.pieces(reg)
        is_wide = self.bits(reg) > WORD or any(self._widest[piece.unit] > WORD for piece in pieces)
        return [
            (self._numbers[unit], Apply(field(offset, bits, is_wide), (value,)))
            for offset, (unit, bits) in zip(self._offsets(reg), pieces, strict=True)
        ]

    def writes_part(self, reg: str, index: str, value: Expression, keeps_rest: bool) -> list[Write]:
        if reg[0] == "$":
            return self.writes(self._sub_reg(reg, index), value)
        return self.writes(reg, self.with_part(self.read(reg) if keeps_rest else UNDEFINED, index, value))

    def with_part(self, rest: Expression, index: str, value: Expression) -> Expression:
        known = self._target.known_parts.get(index)
        return Apply(with_field(known) if known else self._index(f"with {index}"), (rest, value))

    def clobbered_by(self, mask: Operand) -> list[Write]:
        """A mask may keep only the low bits of a unit: AAPCS64 keeps $d8, and not the rest of $q8."""
        if mask.text not in self._clobbers:
            kept: dict[Unit, int] = {}
            preserved = self._preserved(mask) | self._steady
            for unit, bits in (piece for reg in preserved for piece in self._target.pieces(reg)):
                kept[unit] = max(bits, kept.get(unit, 0))
            writes: list[Write] = []
            for unit, whole in self._bits.items():
                place, bits = self._numbers[unit], kept.get(unit, 0)
                lost = Apply(
                    field(0, whole - bits, whole > WORD), (Apply(result(f"{CLOBBERED} {place}"), (RESULT,)),)
                )
                if not bits:
                    writes.append((place, lost))
                elif bits < whole:
                    writes.append(
                        (place, Apply(joined((bits, whole - bits)), (self._low(place, unit, bits), lost)))
                    )
            for reg in self._wholes:
                if not any(piece.unit in kept for piece in self._target.pieces(reg)):
                    writes += self.writes(reg, Apply(result(reg), (RESULT,)))
            self._clobbers[mask.text] = list(dict(writes).items())
        return self._clobbers[mask.text]

    def _preserved(self, mask: Operand) -> frozenset[str]:
        """A dump lists only a mask's first registers, and counts the others."""
        listed = preserved_by(mask, self.registers)
        if not (more := re.search(r",([1-9]\d*)\)$", mask.text)):
            return listed
        named = filter(None, map(self.registers.preserved, self.registers.mask_names))
        fitting = [regs for regs in named if regs >= listed and len(regs) == len(listed) + int(more[1])]
        if not fitting:
            raise Undecided("the dump cuts a register mask short; print it with -print-regmask-num-regs=-1")
        return listed.union(*fitting)


def touching(target: Target, regs: Iterable[str], mentioned: Iterable[str]) -> list[str]:
    """Those of `regs` that overlap a mentioned register, less tuples and any that is part of another."""
    registers = target.backend.registers
    units = {piece.unit for reg in mentioned for piece in target.pieces(reg)}
    touched = {
        reg
        for reg in regs
        if any(piece.unit in units for piece in target.pieces(reg))
        and not (
            len(target.halves(reg)) > 1 and sum(p.bits for p in target.pieces(reg)[1:]) >= target.pointer_bits
        )
    }
    return sorted(touched - registers.constant - {sub for reg in touched for sub in registers.sub_regs(reg)})
