"""CMOV, as `early-ifcvt` makes it."""

import re

from ....ir.model.instr import MachineInstr
from ....ir.model.operand import immediate, register
from ....ir.model.ssa import Values
from ...decisions import Reason
from ...hooks.selects import Select, SelectCycles, SelectHooks, switched_off
from ...options import flag
from .branches import NE_OR_P, code_of

ENABLE = flag("x86-early-ifcvt", "run early-ifcvt on X86")

_SLOW = re.compile(r"V?(DIV|SQRT)[PS][SD]|VP?(GATHER|SCATTER)")


class X86SelectHooks(SelectHooks):
    def why_no_early_ifcvt(self) -> Reason | None:
        if not any(map(self.subtarget.has, ("cmov", "sse", "64bit-mode"))):
            return Reason(
                "target-disabled", cause="x86-no-cmov", remedy="-mattr=+cmov", otherwise="otherwise-unsaid"
            )
        return None if self.given[ENABLE] else switched_off(ENABLE, True, "x86-off-by-default")

    def select_cycles(self, select: Select, values: Values) -> SelectCycles | str:
        if code_of(select.condition) >= NE_OR_P:
            return "x86-two-conditions"
        if (common := values.common_class(select.true, select.false)) is None:
            return "select-classes"
        if not all(
            values.is_within(rc, "gr16", "gr32", "gr64") for rc in (common, values.class_of(select.result))
        ):
            return "x86-select-class"
        return SelectCycles(2, 2, 2)

    def build_select(self, select: Select, values: Values) -> list[MachineInstr]:
        found = values.class_of(select.result)
        assert found
        opcode = f"CMOV{found.size}rr{'_ND' * self.subtarget.has('ndd')}"
        inputs = register(select.false), register(select.true), immediate(code_of(select.condition))
        return [self.build(opcode, (values.defining(select.result), *inputs))]

    def is_high_latency(self, mi: MachineInstr) -> bool:
        return bool(_SLOW.match(mi.opcode))
