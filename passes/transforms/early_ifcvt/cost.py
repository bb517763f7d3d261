"""Whether selects would beat the branch, as EarlyIfConverter::shouldConvertIf judges it."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

from ....ir.model.function import Block
from ....ir.model.instr import MachineInstr
from ....ir.model.operand import DEAD, DEF
from ....ir.model.ssa import Values
from ...analyses.loops import Loop, LoopForest
from ...analyses.schedule import Schedule
from ...analyses.traces import Issue, Traces
from ...decisions import Cost, Reason, Term
from ...hooks.selects import SelectHooks
from ...hooks.target import Profit
from .region import SSARegion

_LONGEST_CHAIN = 12


class _Wait(NamedTuple):
    """One input of one select."""

    ready: Issue
    select_cycles: int
    needed_at: int
    """The last cycle at which the result can come without lengthening the critical path."""
    source: Block | None
    """None for the condition."""
    phi: MachineInstr

    @property
    def extra(self) -> int:
        return max(self.ready.depth + self.select_cycles - self.needed_at, 0)


class Judge:
    def __init__(self, hooks: SelectHooks, values: Values, loops: LoopForest) -> None:
        self.hooks, self.values, self.loops = hooks, values, loops
        self.schedule = Schedule(hooks, values)
        self.traces = Traces(self.schedule, values, loops, hooks.registers)
        self.penalty = self.schedule.model.mispredict_penalty
        self.limit = self.penalty // 2

    def weigh(self, region: SSARegion) -> tuple[Profit, dict[str, int]]:
        """With the figures that llc's remark would give, under its names for them."""
        if reason := self._predictable(region):
            return Profit(reason), {}
        self.traces.measure(region.true_pred)
        self.traces.measure(region.false_pred)
        return self._weigh_resources(region) or self._weigh_waits(region)

    def _predictable(self, region: SSARegion) -> Reason | None:
        loop = self.loops.loop_of.get(region.head)
        for op in region.condition.operands if loop else ():
            if loop and (mi := self.values.instr(op.reg)) and self._is_predictable(mi, loop):
                return Reason("predictable-condition", mi, reg=op.reg, header=loop.header)
        return None

    def _is_predictable(self, mi: MachineInstr, loop: Loop) -> bool:
        """LLVM looks one instruction further back, as for the compare of a value that is loaded anew."""
        inputs = (self.values.instr(op.reg) for op in mi.operands if op.reg and not op.flags & DEF)
        return self._is_invariant(mi, loop) or all(i and self._is_invariant(i, loop) for i in inputs)

    def _is_invariant(self, mi: MachineInstr, loop: Loop) -> bool:
        """As MachineLoop::isLoopInvariant, which looks at operands only: a load can be invariant."""
        for op in mi.operands:
            if op.is_physical and op.flags & DEF:
                if not op.flags & DEAD or any(live.reg == op.reg for live in loop.header.live_ins):
                    return False
            elif op.is_physical and not self._never_changes(op.reg):
                return False
            elif not op.flags & DEF and (found := self.values.definitions.get(op.reg)):
                if loop.contains(self.loops.loop_of.get(self.values.block_of(found))):
                    return False
        return True

    @cached_property
    def _written(self) -> set[str]:
        instrs = (mi for block in self.hooks.function for mi in block.instrs)
        return {op.reg for mi in instrs for op in mi.operands if op.flags & DEF and op.is_physical}

    def _never_changes(self, reg: str) -> bool:
        registers = self.hooks.registers
        if reg in registers.constant or self.hooks.is_caller_preserved(reg):
            return True
        return reg in self.hooks.reserved and self._written.isdisjoint((reg, *registers.aliases(reg)))

    def _cost(self, extra: int, terms: list[Term], *notes: Reason) -> Cost:
        return Cost(
            "cycles",
            extra,
            self.limit,
            tuple(terms) if extra else (),
            (Term("half-penalty", self.penalty),),
            notes=notes,
            estimated=not self.schedule.exact,
        )

    def _weigh_resources(self, region: SSARegion) -> tuple[Profit, dict[str, int]] | None:
        shorter = min(map(self.traces.critical_path, (region.true_pred, region.false_pred)))
        usage = self.traces.usage(region.false_pred, [region.true] * (region.true is not region.tail))
        length, resource = self.schedule.bottleneck(usage)
        if length <= shorter + self.limit:
            return None
        width = self.schedule.model.issue_width
        note = Reason("bound-by-resource" if resource else "bound-by-width", resource=resource, width=width)
        terms = [Term("issue", length), Term("shorter-path", -shorter)]
        reason = Reason("not-enough-ilp", count=usage[0], length=length, shorter=shorter, limit=self.limit)
        figures = {"ResLength": length, "MinCrit": shorter, "CritLimit": self.limit}
        return Profit(reason, self._cost(length - shorter, terms, note)), figures

    def _waits(self, region: SSARegion) -> list[tuple[_Wait, _Wait, _Wait]]:
        traces, head, tail = self.traces, region.head, region.tail
        traces.measure(head, to_the_end=True)
        branch = traces.issue(head, head.first_terminator())
        traces.measure(tail)
        length, waits = traces.critical_path(tail), []
        for index, (phi, _, cycles) in enumerate(region.merges):
            needed_at = length - traces.height(tail, index)
            true, false = region.true_pred, region.false_pred
            waits.append(
                (
                    _Wait(branch, cycles.condition, needed_at, None, phi),
                    _Wait(traces.arrival(phi, true), cycles.true, needed_at, true, phi),
                    _Wait(traces.arrival(phi, false), cycles.false, needed_at, false, phi),
                )
            )
        return waits

    def _weigh_waits(self, region: SSARegion) -> tuple[Profit, dict[str, int]]:
        def slowest(waits: tuple[_Wait, ...]) -> _Wait:
            return max(waits, key=lambda wait: wait.extra)

        condition, true, false = map(slowest, zip(*self._waits(region), strict=True))
        short, long = sorted((true, false), key=lambda wait: wait.extra)
        worst = slowest((condition, long))
        terms = [
            Term("value-ready" if worst.source else "condition-ready", worst.ready.depth, worst.source),
            Term("select", worst.select_cycles),
            Term("needed-at", -worst.needed_at),
        ]
        delays = [
            Reason("value-adds" if wait.source else "condition-adds", wait.source, extra=wait.extra)
            for wait in (condition, long, short)
        ]
        notes = [Reason("inputs-add", delays=delays), *(waited_for(worst.ready) if worst.extra else ())]
        reason = None
        if worst.extra > self.limit:
            late = Reason("value-from" if worst.source else "the-condition", worst.source)
            reason = Reason(
                "critical-path-too-long", worst.phi, late=late, extra=worst.extra, limit=self.limit
            )
        figures = {"CondCycles": condition.extra, "ShortCycles": short.extra, "LongCycles": long.extra}
        return Profit(reason, self._cost(worst.extra, terms, *notes)), figures | {"CritLimit": self.limit}


def waited_for(end: Issue) -> list[Reason]:
    """The instructions that `end` waits for, in order, each with the cycles that it adds."""
    steps: list[Reason] = []
    while end.waits_for and len(steps) < _LONGEST_CHAIN:
        steps.append(Reason("chain-step", end.waits_for.instr, cycles=end.depth - end.waits_for.depth))
        end = end.waits_for
    if end.waits_for:
        steps.append(Reason("chain-start", cycles=end.depth))
    return [Reason("critical-chain", steps=steps[::-1])] if steps else []
