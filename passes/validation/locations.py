"""Where values are kept: register units and virtual registers, numbered alike for both functions."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ...ir.model.operand import NOREG, Operand, preserved_by
from ...ir.target.registers import RegisterInfo
from .estimates import Estimate
from .program import MEMORY, RESULT, Apply, Expression, Undecided, Write
from .terms import CONSTANT, UNDEFINED, Operator, Terms, result


class Locations:
    def __init__(
        self,
        registers: RegisterInfo,
        mentioned: Iterable[str],
        terms: Terms,
        phantoms: Iterable[str],
        known_parts: dict[str, Operator],
    ) -> None:
        """`phantoms` are upper parts that every write clears. `known_parts` are by sub-register index."""
        self.registers, self._terms = registers, terms
        self._phantoms = {unit for reg in phantoms for unit in registers.units(reg)}
        self._known_parts = known_parts
        self._indices = dict(known_parts)
        self.names = ["", "memory"]
        """Of a unit, the widest register that the functions mention and that holds it."""
        self._numbers: dict[int | str, int] = {}
        self._reads: dict[str, Expression] = {}
        self._clobbers: dict[str, list[Write]] = {}
        self.mentioned = sorted(mentioned, key=lambda reg: (-len(registers.sub_regs(reg)), reg))
        for reg in self.mentioned:
            self.of(reg)
        self.physical = range(MEMORY + 1, len(self.names))

    def _number(self, key: int | str, name: str) -> int:
        if key not in self._numbers:
            self._numbers[key] = len(self.names)
            self.names.append(name)
        return self._numbers[key]

    def _units(self, reg: str) -> list[int]:
        return [unit for unit in self.registers.units(reg) if unit not in self._phantoms]

    def of(self, reg: str) -> list[int]:
        if reg[0] == "%":
            return [self._number(reg, reg)]
        return [self._number(unit, reg) for unit in self._units(reg)]

    def read(self, reg: str) -> Expression:
        found = self._reads.get(reg)
        return self._reads.setdefault(reg, self._read(reg)) if found is None else found

    def _read(self, reg: str) -> Expression:
        if reg == NOREG or reg in self.registers.constant:
            return self._terms.leaf(CONSTANT, 0)
        places, units = self.of(reg), self._units(reg)
        # Units do not cover every bit: $eax and $rax have the same ones.
        is_narrow = any(self._units(wide) == units for wide in self.registers.super_regs(reg))
        if len(places) == 1 and not is_narrow:
            return places[0]
        known = {
            self.registers.units(sub): part
            for index, part in self._known_parts.items()
            if part.evaluate and (sub := self.registers.sub_reg(reg, index))
        }
        same = Estimate(64, lambda value: value, narrows=True) if len(units) == 1 else None
        parts = tuple(known.get((u,)) or Operator(f"{reg}/{u}", is_wiring=True, estimate=same) for u in units)
        return Apply(Operator(reg, is_wiring=True, parts=parts, estimate=same), tuple(places))

    def part(self, reg: str, index: str) -> Expression:
        if reg[0] == "$":
            if not (sub := self.registers.sub_reg(reg, index)):
                raise Undecided(f"{reg} has no part {index}")
            return self.read(sub)
        return Apply(self._index(index), (self.read(reg),))

    def _index(self, name: str) -> Operator:
        return self._indices.setdefault(name, Operator(name, is_wiring=True))

    def writes(self, reg: str, value: Expression) -> list[Write]:
        place = self.read(reg)
        if isinstance(place, Apply):
            parts = (Apply(part, (value,)) for part in place.operator.parts)
            return list(zip(self.of(reg), parts, strict=True))
        return [(place, value)] if isinstance(place, int) else []

    def writes_part(self, reg: str, index: str, value: Expression, keeps_rest: bool) -> list[Write]:
        rest = self.read(reg) if keeps_rest else UNDEFINED
        return self.writes(reg, Apply(self._index(f"with {index}"), (rest, value)))

    def clobbered_by(self, mask: Operand) -> list[Write]:
        if mask.text not in self._clobbers:
            preserved = self._preserved(mask)
            kept = {unit for reg in preserved | self.registers.constant for unit in self._units(reg)}
            lost = (n for key, n in self._numbers.items() if isinstance(key, int) and key not in kept)
            self._clobbers[mask.text] = [(n, Apply(result(str(n)), (RESULT,))) for n in lost]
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

    def within(self, regs: Iterable[str]) -> dict[str, Expression]:
        """Those of these registers that the functions touch, less any that is part of another."""
        touched = {reg for reg in regs if any(unit in self._numbers for unit in self._units(reg))}
        inner = {sub for reg in touched for sub in self.registers.sub_regs(reg)}
        whole = (reg for reg in sorted(touched - inner))
        found: dict[str, Expression] = {}
        for reg in whole:
            places = [self._numbers[unit] for unit in self._units(reg) if unit in self._numbers]
            if len(places) == len(self._units(reg)):
                found[reg] = self.read(reg)
            else:
                found[reg] = Apply(self._index(reg), tuple(places))
        return found
