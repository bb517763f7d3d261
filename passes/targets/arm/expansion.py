"""Thumb1 cannot predicate a move, so each select is a branch, as in ARM's EmitInstrWithCustomInserter."""

from collections.abc import Iterator, Sequence

from ....ir.model.instr import MachineInstr
from ....ir.model.operand import register
from ....ir.model.ssa import Values
from ...decisions import Reason
from ...hooks.expansion import ARM, ExpansionHooks, Ladder, OtherForm
from ...hooks.target import Condition
from . import conditions


class Thumb1ExpansionHooks(ExpansionHooks):
    selects = frozenset(["tMOVCCr_pseudo"])

    def ladder_at(self, code: Sequence[MachineInstr], index: int, values: Values | None) -> Ladder | None:
        if (mi := code[index]).opcode not in self.selects or not values:
            return None
        _, false, true, condition, flags = mi.operands[:5]
        test = Condition((conditions.operand(condition.value), register(flags.reg)))
        return Ladder([mi], [test], {mi: [(false, ARM), (true, 0)]}, flags=conditions.CPSR)

    def why_no_instruction(self, pseudo: MachineInstr) -> Reason:
        return Reason("select-chosen-earlier" if self.subtarget.has("thumb2") else "thumb1-no-select")

    def other_forms(self, select: MachineInstr) -> Iterator[OtherForm]:
        """Only another CPU will do: llc aborts on most real code if `+thumb2` is added to a Cortex-M0."""
        has = self.subtarget.has
        if not has("thumb2"):
            cpu = "cortex-m33" if has("v8m") else "cortex-m3" if has("mclass") else "cortex-a9"
            yield OtherForm("form-it-block", "", cpu)
