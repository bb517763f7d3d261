"""The hooks of RISC-V. LLVM if-converts nothing on it, and its selects may become branches."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from ....ir.model.instr import MachineInstr
from ....ir.model.ssa import Values
from ...decisions import Reason
from ...hooks.expansion import ExpansionHooks, Ladder, OtherForm
from ...hooks.pipeline import Pipeline
from .branches import RISCVBranchHooks
from .frame import RISCVFrameHooks
from .opcodes import (
    CONDITIONAL_MOVES,
    CONDITIONAL_ZEROS,
    FLOAT_SELECTS,
    SELECTS,
    SHORT_BRANCHES,
    VENDOR_MOVES,
)
from .other_forms import FUSING, can_select_integers, constants_of, other_forms
from .selects import ROUNDINGS, rounding_ladder, select_ladder
from .short_branches import short_ladder


class RISCVHooks(RISCVBranchHooks, RISCVFrameHooks, ExpansionHooks):
    pipeline = Pipeline(expands_ssa="finalize-isel", expands_allocated="riscv-expand-pseudo")
    selects = SELECTS | SHORT_BRANCHES | CONDITIONAL_ZEROS | VENDOR_MOVES

    def ladder_at(self, code: Sequence[MachineInstr], index: int, values: Values | None) -> Ladder | None:
        mi = code[index]
        if values is None:
            return short_ladder(mi, self) if mi.opcode in SHORT_BRANCHES else None
        if mi.opcode in ROUNDINGS:
            return rounding_ladder(mi, self, values)
        return select_ladder(code, index) if mi.opcode in SELECTS else None

    def why_no_instruction(self, pseudo: MachineInstr) -> Reason:
        if pseudo.opcode in SHORT_BRANCHES:
            return Reason("riscv-fuses" if any(map(self.subtarget.has, FUSING)) else "riscv-does-not-fuse")
        if pseudo.opcode in FLOAT_SELECTS:
            return Reason("riscv-no-float-select")
        return Reason("select-chosen-earlier" if can_select_integers(self.subtarget) else "riscv-no-select")

    def why_not_expanded(self, select: MachineInstr) -> Reason | None:
        if select.opcode in CONDITIONAL_ZEROS:
            return Reason("select-is-czero", select)
        if select.opcode in VENDOR_MOVES:
            return Reason("select-is-vendor-move", select)
        if select.opcode not in SHORT_BRANCHES:
            return None
        may_be_move = select.opcode in CONDITIONAL_MOVES and self.subtarget.has("xqcicm")
        form = "riscv-later-move" if may_be_move else "riscv-later-branch"
        return Reason("select-expanded-later", select, form=form, cause=self.why_no_instruction(select))

    def other_forms(self, select: MachineInstr) -> Iterator[OtherForm]:
        return other_forms(select, self, self._constants)

    @cached_property
    def _constants(self) -> set[str]:
        return constants_of(self.function)
