"""Predicating a run of instructions while keeping track of what they only sometimes overwrite."""

from collections.abc import Iterable, Sequence

from ....ir.model.function import Block
from ....ir.model.instr import MachineInstr
from ....ir.model.operand import DEF, IMPLICIT, NOREG, register
from ...decisions import Conversion
from ...edit.live_regs import LiveRegs
from ...hooks.target import Condition, PredicationHooks


class Predicator:
    """Walks forward from the live-ins of both ways out of a head."""

    def __init__(self, hooks: PredicationHooks, conversion: Conversion, entered: Iterable[Block]) -> None:
        self.hooks, self.conversion = hooks, conversion
        self.live = LiveRegs(hooks)
        if hooks.function.tracks_liveness:
            for block in entered:
                self.live.add_live_ins(block)

    def pass_over(self, instrs: Iterable[MachineInstr]) -> None:
        """Step over instructions that run either way."""
        if self.hooks.function.tracks_liveness:
            for mi in instrs:
                self.live.step_forward(mi)

    def predicate(
        self, instrs: Iterable[MachineInstr], condition: Condition, copy: bool = False
    ) -> list[MachineInstr]:
        result = []
        for mi in instrs:
            fresh = not mi.is_debug and not self.hooks.is_predicated(mi)
            if fresh:
                mi = self.hooks.predicate(mi, condition)
                if mi.line is not None:
                    self.conversion.predicates[mi.line] = self.hooks.spell(condition)
            result.append(self._keep_old_values(mi) if fresh or copy else mi)
        return result

    def _keep_old_values(self, mi: MachineInstr) -> MachineInstr:
        """A predicated write may not happen, so it reads the value that it may leave in place."""
        before = set(self.live)
        added = []
        for reg, operand in self.live.step_forward(mi):
            if operand.reg:
                if reg in before or not before.isdisjoint(self.hooks.registers.sub_regs(reg)):
                    added.append(register(reg, IMPLICIT))
            else:
                added += [register(reg, IMPLICIT)] * (reg in before) + [register(reg, IMPLICIT | DEF)]
        return mi.with_operands((*mi.operands, *added))

    def overwritten_prefix(self, first: Sequence[MachineInstr], second: Sequence[MachineInstr]) -> int:
        """How many instructions of a diamond's first arm need no predicate, as the second overwrites them."""
        if not self.hooks.profitable_to_unpredicate:
            return 0
        with_sub_regs = self.hooks.registers.with_sub_regs
        overwritten: set[str] = set()
        needed: set[str] = set()
        for mi in second:
            operands = [op for op in mi.operands if op.reg and op.reg != NOREG and not mi.is_debug]
            for op in operands:
                if not op.is_def and op.reg not in overwritten:
                    needed.update(with_sub_regs(op.reg))
            for op in operands:
                if op.is_def and op.reg not in needed:
                    overwritten.update(with_sub_regs(op.reg))
        for index, mi in enumerate(first):
            written = {op.reg for op in mi.operands if op.is_def} - {NOREG}
            if not mi.is_debug and not (mi.is_safe_to_speculate and written <= overwritten):
                return index
        return len(first)
