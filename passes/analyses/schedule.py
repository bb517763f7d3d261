"""Latencies and resource use on the function's CPU: mirls's counterpart of TargetSchedModel."""

from __future__ import annotations

import math
from collections.abc import Iterable

from ...ir.model.instr import MachineInstr
from ...ir.model.operand import DEF, Kind
from ...ir.model.ssa import Values
from ...ir.target import mcid, variants
from ...ir.target.sched import SchedClass
from ..edit.quirks import QUIRKS
from ..hooks.selects import SelectHooks

_UNKNOWN_LATENCY = 1000

Usage = list[int]
"""A count of instructions, and then the cycles for which they hold each of the model's resources."""


class Schedule:
    def __init__(self, hooks: SelectHooks, values: Values) -> None:
        self._hooks, self._values = hooks, values
        self.model, self.quirks = hooks.subtarget.sched, hooks.given[QUIRKS]
        self.exact = True
        """Until an instruction comes up whose variant class could only be estimated."""
        self._resolved: dict[MachineInstr, SchedClass] = {}

    def sched_class(self, mi: MachineInstr) -> SchedClass | None:
        if not self.model.classes:
            return None
        found = self.model.classes[mi.desc.sched_class]
        if not found.variant:
            return found
        if mi not in self._resolved:
            operands = [op.reg or (op.value if op.kind is Kind.IMMEDIATE else None) for op in mi.operands]
            self._resolved[mi], exact = variants.resolve_class(mi.desc, operands, self._hooks.subtarget)
            self.exact &= exact
        return self._resolved[mi]

    def _default_latency(self, mi: MachineInstr) -> int:
        if mi.is_transient:
            return 0
        if mi.has(mcid.MAY_LOAD):
            return self.model.load_latency
        return self.model.high_latency if self._hooks.is_high_latency(mi) else 1

    def latency(self, mi: MachineInstr) -> int:
        if self.model.itineraries:
            return self._hooks.itinerary_total(mi)
        found = self.sched_class(mi)
        return found.latency if found and found.valid else self._default_latency(mi)

    def delay(self, writer: MachineInstr, written: int, reader: MachineInstr | None, read: int) -> int:
        """The cycles from the issue of `writer` to that of `reader`, through these two operands."""
        if writer.is_transient:
            return 0
        if self.model.itineraries:
            known = self._hooks.itinerary_latency(writer, written, reader, read, self._values)
            return max(self.latency(writer), self._default_latency(writer)) if known is None else known
        writes = self.sched_class(writer)
        position = written and sum(op.flags & DEF for op in writer.operands[:written])
        if writes is None or position >= len(writes.writes):
            return self._default_latency(writer)
        cycles, write_id = writes.writes[position]
        cycles = _UNKNOWN_LATENCY if cycles < 0 else cycles
        if reader and (reads := self.sched_class(reader)) and reads.read_advances:
            position = sum(op.reads_reg and not op.is_def for op in reader.operands[:read])
            return max(cycles - reads.read_advance(position, write_id), 0)
        return cycles

    def usage(self, instrs: Iterable[MachineInstr]) -> Usage:
        # The model's first resource is a placeholder, which leaves room for the count.
        total = [0] * max(len(self.model.resources), 1)
        for mi in instrs:
            if not mi.is_transient:
                total[0] += 1
                for use in found.resources if (found := self.sched_class(mi)) else ():
                    total[use.resource] += use.release_at
        return total

    def bottleneck(self, usage: Usage) -> tuple[int, str | None]:
        """The fewest cycles in which so much can issue, and the resource that sets them, if one does."""
        cycles, name = usage[0] // max(self.model.issue_width, 1), None
        for used, resource in zip(usage[1:], self.model.resources[1:], strict=True):
            if resource.units and (needed := math.ceil(used / resource.units)) > cycles:
                cycles, name = needed, resource.name
        return cycles, name
