"""Conditions that do not change within their loop. A CPU predicts those, so their branches stay."""

from functools import cached_property

from ....ir.model.instr import MachineInstr
from ....ir.model.operand import DEAD, DEF, Operand
from ....ir.model.ssa import Values
from ...analyses.loops import Loop, LoopForest
from ...decisions import Reason
from ...hooks.selects import SelectHooks
from .region import SSARegion


class Invariance:
    def __init__(self, hooks: SelectHooks, values: Values, loops: LoopForest) -> None:
        self._hooks, self._values, self._loops = hooks, values, loops

    def objection(self, region: SSARegion) -> Reason | None:
        """Only a condition in a virtual register is examined, and not one in the flags."""
        if (loop := self._loops.loop_of.get(region.head)) is None:
            return None
        for op in region.condition.operands:
            if (mi := self._values.instr(op.reg)) and self._is_predictable(mi, loop):
                return Reason("predictable-condition", mi, reg=op.reg, header=loop.header)
        return None

    def _is_predictable(self, mi: MachineInstr, loop: Loop) -> bool:
        """It is enough that the inputs are invariant, as when each iteration loads the same address."""
        inputs = (self._values.instr(op.reg) for op in mi.operands if op.reg and not op.flags & DEF)
        return self._is_invariant(mi, loop) or all(i and self._is_invariant(i, loop) for i in inputs)

    def _is_invariant(self, mi: MachineInstr, loop: Loop) -> bool:
        """As MachineLoop::isLoopInvariant, which looks at operands only: a load can be invariant."""
        return not any(self._ties_to(loop, op) for op in mi.operands)

    def _ties_to(self, loop: Loop, op: Operand) -> bool:
        """Whether this operand would keep its instruction from being hoisted out of the loop."""
        if op.flags & DEF:
            is_live_in = any(live.reg == op.reg for live in loop.header.live_ins)
            return op.is_physical and (is_live_in or not op.flags & DEAD)
        if op.is_physical:
            return not self._never_changes(op.reg)
        definition = self._values.definitions.get(op.reg)
        return bool(definition and loop.contains(self._loops.loop_of.get(self._values.block_of(definition))))

    @cached_property
    def _written(self) -> set[str]:
        instrs = (mi for block in self._hooks.function for mi in block.instrs)
        return {op.reg for mi in instrs for op in mi.operands if op.flags & DEF and op.is_physical}

    def _never_changes(self, reg: str) -> bool:
        hooks = self._hooks
        if reg in hooks.registers.constant or hooks.is_caller_preserved(reg):
            return True
        return reg in hooks.reserved and self._written.isdisjoint((reg, *hooks.registers.aliases(reg)))
