"""Predicating the segments of a plan, while keeping track of what they only sometimes overwrite."""

from collections.abc import Iterable, Sequence

from ...ir.model.function import Block
from ...ir.model.instr import MachineInstr
from ...ir.model.operand import DEF, IMPLICIT, register
from ..hooks.target import Condition, PredicationHooks
from .live_regs import LiveRegs
from .plan import Segment


class Guards:
    """Walks forward through the segments, from the live-ins of the blocks that the head led to."""

    def __init__(self, hooks: PredicationHooks, entered: Iterable[Block]) -> None:
        self._hooks = hooks
        self._live = LiveRegs(hooks)
        self.given: dict[int, Condition] = {}
        """The predicate that each source line has received."""
        if hooks.function.tracks_liveness:
            for block in entered:
                self._live.add_live_ins(block)

    def code_of(self, segment: Segment) -> Sequence[MachineInstr]:
        guard, hooks = segment.guard, self._hooks
        if guard is None:
            for mi in () if segment.opaque else segment.instrs:
                self._live.step_forward(mi)
            return segment.instrs
        code = []
        for mi in segment.instrs:
            if not (mi.is_debug or hooks.is_predicated(mi)):
                mi = self._keeping_old_values(hooks.predicate(mi, guard))
                if mi.line is not None:
                    self.given[mi.line] = guard
            elif not segment.opaque:
                mi = self._keeping_old_values(mi)
            code.append(mi)
        return code

    def _keeping_old_values(self, mi: MachineInstr) -> MachineInstr:
        """A predicated write may not happen, so it reads the value that it may leave in place."""
        before = set(self._live)
        added = []
        for reg, operand in self._live.step_forward(mi):
            if operand.reg:
                if reg in before or not before.isdisjoint(self._hooks.registers.sub_regs(reg)):
                    added.append(register(reg, IMPLICIT))
            else:
                added += [register(reg, IMPLICIT)] * (reg in before) + [register(reg, IMPLICIT | DEF)]
        return mi.with_operands((*mi.operands, *added)) if added else mi
