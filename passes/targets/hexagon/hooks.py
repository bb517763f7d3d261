"""The hooks of Hexagon."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from ...edit.live_regs import saved_registers
from ...hooks.pipeline import Pipeline
from .predication import PREDICATED_CALLS, HexagonPredicationHooks


class HexagonHooks(HexagonPredicationHooks):
    pipeline = Pipeline(ssa=("hexagon-early-if",), allocated=("if-converter",))
    options = (PREDICATED_CALLS,)

    def other_cpus(self) -> Sequence[str]:
        return [] if self.subtarget.has("v62") else ["hexagonv62"]

    @cached_property
    def reserved(self) -> frozenset[str]:
        aligned_base = self.function.header.text("machineFunctionInfo", "stackAlignBaseReg")
        others = [aligned_base] * bool(aligned_base) + ["$r19"] * self.subtarget.has("reserved-r19")
        return self.registers.reserved | self.with_super_regs(others)

    @property
    def callee_saved(self) -> Iterator[str]:
        """Each register is named as the prologue saves it, which for most is as a pair."""
        saved = saved_registers(self.function)
        arguments = range(4 if self.function.header.flag("callsEHReturn") else 0)
        for n in (*arguments, *range(16, 28)):
            yield pair if (pair := f"$d{n // 2}") in saved else f"$r{n}"
