"""What `early-ifcvt` asks of a target."""

from __future__ import annotations

from abc import abstractmethod
from typing import NamedTuple

from ...ir.model.instr import MachineInstr
from ...ir.model.operand import register
from ...ir.model.ssa import Values
from ..decisions import Reason
from ..options import Option
from .target import Condition, TargetHooks


class Select(NamedTuple):
    """`result = condition ? true : false`, in virtual registers."""

    result: str
    condition: Condition
    true: str
    false: str


class SelectCycles(NamedTuple):
    """From each input of a select to its result."""

    condition: int
    true: int
    false: int


def switched_off(option: Option[bool], turns_on: bool, cause: str = "switched-off") -> Reason:
    """For a pass that runs only if the option has the value `turns_on`."""
    on, off = f"-{option.name}", f"-{option.name}=false"
    given, remedy = (off, on) if turns_on else (on, off)
    return Reason("target-disabled", cause=cause, option=given, remedy=remedy, otherwise="otherwise-unsaid")


class SelectHooks(TargetHooks):
    def why_no_early_ifcvt(self) -> Reason | None:
        """The option that keeps the pass from running on this target."""
        return None

    @abstractmethod
    def select_cycles(self, select: Select, values: Values) -> SelectCycles | str:
        """Where the target has no such select, the name of the rule that says so."""

    def undefined_input(self, select: Select, values: Values) -> str:
        """A register without a definition that LLVM's `canInsertSelect` crashes on, or else empty."""
        return ""

    @abstractmethod
    def build_select(self, select: Select, values: Values) -> list[MachineInstr]:
        """It may create virtual registers and narrow their classes."""

    def build_copy(self, result: str, source: str, values: Values) -> MachineInstr:
        return self.build("COPY", (values.defining(result), register(source)))

    def is_high_latency(self, mi: MachineInstr) -> bool:
        """Matters only where the CPU's model does not know the instruction."""
        return False

    def itinerary_latency(
        self, writer: MachineInstr, written: int, reader: MachineInstr | None, read: int, values: Values
    ) -> int | None:
        """Between two operands, on a CPU with itineraries. None where they do not say."""
        return None

    def itinerary_total(self, mi: MachineInstr) -> int:
        """The latency of a whole instruction, on a CPU with itineraries."""
        return self.subtarget.sched.itineraries[mi.desc.sched_class].stage_latency

    def is_caller_preserved(self, reg: str) -> bool:
        """Whether the register reads the same throughout the function, although instructions write it."""
        return False
