"""`isel`, and the latencies of the PowerPC CPUs that have itineraries."""

from ....ir.model.instr import MachineInstr
from ....ir.model.operand import DEF, IMPLICIT, register
from ....ir.model.ssa import Values
from ...hooks.selects import Select, SelectCycles, SelectHooks
from . import conditions
from .conditions import BIT_SET, BIT_UNSET

_WIDE = ("g8rc", "g8rc_nox0")
_NARROW = ("gprc", "gprc_nor0")
# A predicate is a bit of the condition field, times 32, and a branch option that may ask for it to be set.
_FIELD_BITS = ("sub_lt", "sub_gt", "sub_eq", "sub_un")
_IF_SET = 8
# On these a branch reads a condition register two cycles late.
_SLOW_TO_BRANCH = frozenset("7400 7450 750 970 e5500 g3 g4 g4+ g5 pwr4 pwr5 pwr5x pwr6 pwr6x".split())


class PowerPCSelectHooks(SelectHooks):
    def select_cycles(self, select: Select, values: Values) -> SelectCycles | str:
        if not self.subtarget.has("isel"):
            return "powerpc-no-isel"
        if conditions.counts(select.condition):
            return "powerpc-select-count"
        if not select.condition.operands[1].is_virtual:
            return "powerpc-select-physical"
        if (common := values.common_class(select.true, select.false)) is None:
            return "select-classes"
        return SelectCycles(1, 1, 1) if values.is_within(common, *_WIDE, *_NARROW) else "powerpc-select-class"

    def build_select(self, select: Select, values: Values) -> list[MachineInstr]:
        code, tested = conditions.code_of(select.condition), register(select.condition.operands[1].reg)
        if_set = code == BIT_SET
        if code not in (BIT_SET, BIT_UNSET):
            if_set, tested = bool(code & _IF_SET), tested._replace(subreg=_FIELD_BITS[code >> 5 & 3])
        first, second = (select.true, select.false) if if_set else (select.false, select.true)
        wide = values.is_within(values.common_class(first, second), *_WIDE)
        instrs = []
        # As the first operand, register 0 would read as the constant zero.
        if (found := values.class_of(first)) and ("$x0" if wide else "$r0") in found.members:
            copy = values.create("g8rc_nox0" if wide else "gprc_nor0")
            instrs.append(self.build_copy(copy, first, values))
            first = copy
        operands = values.defining(select.result), register(first), register(second), tested
        return [*instrs, self.build("ISEL8" if wide else "ISEL", operands)]

    def is_caller_preserved(self, reg: str) -> bool:
        return reg in ("$x1", "$x2") and reg in self.reserved

    def _cycle(self, mi: MachineInstr, index: int) -> int | None:
        cycles = self.subtarget.sched.itineraries[mi.desc.sched_class].operand_cycles
        return cycles[index] if index < len(cycles) else None

    def itinerary_total(self, mi: MachineInstr) -> int:
        """The itineraries leave out pipelined stages, so the results' cycles count instead."""
        results = (i for i, op in enumerate(mi.operands) if op.flags & (DEF | IMPLICIT) == DEF)
        return max([1, *(self._cycle(mi, index) or 0 for index in results)])

    def itinerary_latency(
        self, writer: MachineInstr, written: int, reader: MachineInstr | None, read: int, values: Values
    ) -> int | None:
        ready = self._cycle(writer, written)
        if reader is None:
            return ready
        latency, needed = None, self._cycle(reader, read)
        if ready is not None and needed is not None and needed <= ready + 1:
            latency = max(ready + 1 - needed - self._forwards(writer, written, reader, read), 0)
        if not (reader.is_branch and self._is_condition(writer.operands[written].reg, values)):
            return latency
        latency = self.itinerary_total(writer) if latency is None else latency
        return latency + 2 * (self.subtarget.tune_cpu in _SLOW_TO_BRANCH)

    def _forwards(self, writer: MachineInstr, written: int, reader: MachineInstr, read: int) -> bool:
        out, into = (
            self.subtarget.sched.itineraries[mi.desc.sched_class].forwardings for mi in (writer, reader)
        )
        return written < len(out) and read < len(into) and 0 != out[written] == into[read]

    def _is_condition(self, reg: str, values: Values) -> bool:
        classes = "crrc", "crbitrc"
        physical = any(reg in self.registers.classes[name].members for name in classes)
        return physical or values.is_within(values.class_of(reg), *classes)
