"""Load on condition, and from z15 on its three-operand form, select."""

from ....ir.model.instr import MachineInstr
from ....ir.model.operand import register
from ....ir.model.ssa import Values
from ...hooks.selects import Select, SelectCycles, SelectHooks


class SystemZSelectHooks(SelectHooks):
    def select_cycles(self, select: Select, values: Values) -> SelectCycles | str:
        if not self.subtarget.has("load-store-on-cond"):
            return "systemz-no-loc"
        if (common := values.common_class(select.true, select.false)) is None:
            return "select-classes"
        words = "grx32bit" if self.subtarget.has("load-store-on-cond-2") else "gr32bit"
        return SelectCycles(2, 2, 2) if values.is_within(common, words, "gr64bit") else "systemz-select-class"

    def build_select(self, select: Select, values: Values) -> list[MachineInstr]:
        three_operands = self.subtarget.has("miscellaneous-extensions-3")
        true, false, copies = select.true, select.false, []
        if values.is_within(values.class_of(select.result), "gr64bit"):
            opcode = "SELGR" if three_operands else "LOCGR"
        elif three_operands or self.subtarget.has("load-store-on-cond-2"):
            opcode = "SELRMux" if three_operands else "LOCRMux"
        else:
            # This form cannot reach the high word of a register.
            opcode, true, false = "LOCR", values.create("gr32bit"), values.create("gr32bit")
            values.constrain(select.result, "gr32bit")
            copies = [
                self.build_copy(true, select.true, values),
                self.build_copy(false, select.false, values),
            ]
        operands = values.defining(select.result), register(false), register(true), *select.condition.operands
        return [*copies, self.build(opcode, operands)]
