"""A target's registers and conventions, as far as the validator needs them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from typing import ClassVar, NamedTuple

from ...ir.model.instr import MachineInstr
from ...ir.model.operand import INTERNAL, UNDEF
from ...ir.target import mcid
from ...ir.target.instrs import InstrDesc
from ...ir.target.subtarget import Subtarget
from .arithmetic import Formula
from .program import Undecided
from .wiring import WORD, BitRange

_BIG_ENDIAN = re.compile(r".*(?:eb|be).*|(?:powerpc|ppc)(?:32|64)?|s390x|systemz")

Unit = tuple[int, int]
"""One of LLVM's register units. The second number tells apart the flags, which share one."""


class Piece(NamedTuple):
    """The low bits of a unit. Writing fewer bits than a unit has clears the others."""

    unit: Unit
    bits: int


class Target:
    """What the validator knows of a back end, beside what its instructions mean."""

    stack_pointer: str
    flags: ClassVar[str] = ""
    """The register that holds `flag_count` flags, of which each is a value of its own."""
    flag_count: ClassVar[int] = 4
    unnamed: ClassVar[tuple[str, ...]] = ()
    """Registers that the semantics may use where no operand names them."""
    ignored: ClassVar[frozenset[str]] = frozenset()
    """Registers whose implicit operands say nothing, such as the program counter."""
    unobserved: ClassVar[frozenset[str]] = frozenset()
    """Reserved or saved registers that callers and callees do not look at."""
    rounding: ClassVar[tuple[str, ...]] = ()
    """The floating-point control registers. Outside `strictfp`, LLVM assumes that no callee changes them."""
    extended: ClassVar[range | None] = None
    """Values of a 64-bit `$x` register that honour `signext` and `zeroext`, where a pass relies on those."""
    known_parts: ClassVar[dict[str, BitRange]] = {}
    """The sub-register indices that can be evaluated on a virtual register."""
    lanes_descend: ClassVar[bool] = False
    """Whether the upper half of a register has the lower lane mask."""

    def __init__(self, subtarget: Subtarget) -> None:
        self.subtarget, self.backend = subtarget, subtarget.backend
        self.pointer_bits = subtarget.triple.pointer_bits
        self.is_little_endian = not _BIG_ENDIAN.fullmatch(subtarget.triple.arch)
        self.pieces, self.unit_bits = cache(self._pieces), cache(self._unit_bits)

    def phantoms(self) -> Iterable[str]:
        """Registers that only stand for upper bits, which a write of the lower ones clears."""
        return ()

    def callee_saved(self) -> Iterable[str]:
        """The registers that a function must preserve under the usual calling convention."""
        raise NotImplementedError

    def formula(self, opcode: str) -> Formula | None:
        """The exact result of an opcode that `lower` leaves to `opaque`, if it has one."""
        return None

    def kept_flags(self, opcode: str) -> int:
        """The flags that an uninterpreted instruction may leave alone, although it defines their register."""
        return 0

    def bits_of(self, reg: str) -> int:
        """The register's width. 0 where it is artificial, and takes the bits that the other parts leave."""
        return self._class_sizes.get(reg, 0)

    def halves(self, reg: str) -> list[str]:
        """The largest sub-registers, from the low end."""
        registers = self.backend.registers
        lanes = dict(registers.sub_reg_lanes(reg))
        inner = {part for sub in lanes for part in registers.sub_regs(sub)}
        found: list[str] = []
        # Of $x0_x1, the halves are $x0 and $x1, and not $w0_w1.
        for sub in sorted(
            lanes.keys() - inner, key=lambda sub: (-max((p.bits for p in self.pieces(sub)), default=0), sub)
        ):
            if not any(registers.overlap(sub, other) for other in found):
                found.append(sub)
        return sorted(found, key=lambda sub: lanes[sub] & -lanes[sub], reverse=self.lanes_descend)

    @cached_property
    def _class_sizes(self) -> dict[str, int]:
        classes = sorted(self.backend.registers.classes.values(), key=lambda rc: rc.size)
        return {reg: rc.size for rc in classes for reg in rc.members}

    @cached_property
    def _phantom_units(self) -> set[int]:
        return {unit for reg in self.phantoms() for unit in self.backend.registers.units(reg)}

    def _unit_bits(self, reg: str) -> dict[Unit, int]:
        """How many bits the processor has in each of the register's units."""
        found = dict(self.pieces(reg))
        for unit, bits in (p for wide in self.backend.registers.super_regs(reg) for p in self.pieces(wide)):
            if unit in found:
                found[unit] = max(bits, found[unit])
        return found

    def _pieces(self, reg: str) -> tuple[Piece, ...]:
        """The register's units with their widths, from the low end."""
        units = [unit for unit in self.backend.registers.units(reg) if unit not in self._phantom_units]
        if self.flags and reg == self.flags:
            return tuple(Piece((units[0], index), 1) for index in range(self.flag_count))
        pieces = [piece for sub in self.halves(reg) for piece in self.pieces(sub)] if len(units) > 1 else []
        covered = {piece.unit[0] for piece in pieces}
        pieces += (Piece((unit, 0), WORD) for unit in units if unit not in covered)
        if pieces and (left := self.bits_of(reg) - sum(piece.bits for piece in pieces[:-1])) > 0:
            pieces[-1] = pieces[-1]._replace(bits=left)
        return tuple(pieces)

    def check_bundle(self, members: Sequence[MachineInstr]) -> None:
        """Raises Undecided unless the members do the same one after the other."""
        written: set[int] = set()
        units = self.backend.registers.units
        for index, mi in enumerate(members):
            named = (op.reg for op in mi.operands if op.is_physical and not op.flags & (INTERNAL | UNDEF))
            clashes = any(not written.isdisjoint(units(reg)) for reg in named if reg not in self.ignored)
            if clashes or (mi.has(mcid.BRANCH | mcid.CALL | mcid.RETURN) and index + 1 < len(members)):
                raise Undecided("the instructions of a bundle run at once, which is not modelled")
            written.update(unit for op in mi.operands if op.is_def for unit in units(op.reg))

    def desc(self, opcode: str) -> InstrDesc:
        """Another LLVM's tables may lack the plain form of a conditional instruction."""
        if not (found := self.backend.instr(opcode)):
            raise Undecided(f"the opcode {opcode} is not known")
        return found

    def preserved(self, mask_name: str) -> frozenset[str]:
        return self.backend.registers.preserved(mask_name) or frozenset()
