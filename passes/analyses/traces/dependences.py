"""What each instruction reads and writes, and how long a value takes from its writer to a reader."""

from collections.abc import Sequence
from typing import NamedTuple

from ....ir.model.instr import PHI, MachineInstr
from ....ir.model.operand import DEAD, DEF, KILL
from ....ir.model.ssa import Values
from ....ir.target.registers import RegisterInfo
from ..schedule import Schedule


class RegisterAccess(NamedTuple):
    """Virtual registers go by name, and physical ones by their units. Numbers before them are operands."""

    reads: Sequence[tuple[int, str]]
    defines: Sequence[str]
    unit_reads: Sequence[tuple[int, Sequence[int]]]
    unit_writes: Sequence[tuple[int, Sequence[int], bool]]
    """Each with whether anything may read it."""
    units_ended: Sequence[int]
    """Those that it kills, or writes for nobody."""


class Dependences(dict[MachineInstr, RegisterAccess]):
    """A block is measured many times as it grows, so each instruction is read once."""

    def __init__(self, schedule: Schedule, values: Values, registers: RegisterInfo) -> None:
        self.schedule, self.ssa, self._units = schedule, values, registers.units
        self.undefined: tuple[MachineInstr, str] | None = None
        """The first PHI that was followed to an input without a definition, and that input."""

    def follow(self, phi: MachineInstr, operand: int) -> str:
        """The register of a PHI's input. LLVM's `getPHIDeps` crashes if nothing defines it."""
        reg = phi.operands[operand].reg
        if reg not in self.ssa.definitions:
            self.undefined = self.undefined or (phi, reg)
        return reg

    def __missing__(self, mi: MachineInstr) -> RegisterAccess:
        reads, defines, unit_reads, unit_writes, ended = [], [], [], [], list[int]()
        # A PHI's inputs belong to its edges.
        for index, op in enumerate(() if mi.is_debug else mi.operands[:1] if mi.has(PHI) else mi.operands):
            if op.reg[:1] == "%":
                if op.reads_reg:
                    reads.append((index, op.reg))
                if op.flags & DEF:
                    defines.append(op.reg)
            elif op.reg and (units := self._units(op.reg)):
                if op.reads_reg:
                    unit_reads.append((index, units))
                if op.flags & DEF:
                    unit_writes.append((index, units, not op.flags & DEAD))
                if op.flags & (DEAD | KILL):
                    ended += units
        access = self[mi] = RegisterAccess(reads, defines, unit_reads, unit_writes, ended)
        return access

    def delay(self, reg: str, reader: MachineInstr | None, operand: int) -> int:
        found = self.ssa.definitions.get(reg)
        return self.schedule.delay(found.instr, found.operand, reader, operand) if found else 0
