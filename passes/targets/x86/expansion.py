"""The `CMOV_*` pseudos, for what no CMOV can select. The rules are X86TargetLowering::EmitLoweredSelect's."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from ....ir.model.instr import MachineInstr
from ....ir.model.operand import KILL, Operand
from ....ir.model.ssa import Values
from ...decisions import Reason
from ...hooks.expansion import ARM, ExpansionHooks, Ladder, OtherForm, following, next_real
from .branches import EFLAGS, condition_of

_INTEGERS = frozenset(["CMOV_GR8", "CMOV_GR16", "CMOV_GR32"])
_SSE_SCALARS = frozenset(["CMOV_FR32", "CMOV_FR64"])
_OTHERS = """FR16 FR16X FR32X FR64X RFP32 RFP64 RFP80 VR64 VR128 VR128X VR256 VR256X VR512
    VK1 VK2 VK4 VK8 VK16 VK32 VK64"""
_FALSE, _TRUE, _CODE = 1, 2, 3
_CMOV_CONVERSION = "x86-cmov-conversion", "-x86-cmov-converter=false"


def _code_of(pseudo: MachineInstr) -> int:
    return pseudo.operands[_CODE].value & 0xF


def _is_cascade(first: MachineInstr, second: MachineInstr) -> bool:
    """`second ? t : (first ? t : f)`, which is how a floating-point test for equality is selected."""
    inner = second.operands[_FALSE]
    same_true = second.operands[_TRUE].reg == first.operands[_TRUE].reg
    return same_true and inner.reg == first.operands[0].reg and bool(inner.flags & KILL)


class X86ExpansionHooks(ExpansionHooks):
    selects = _INTEGERS | _SSE_SCALARS | {f"CMOV_{name}" for name in _OTHERS.split()}

    def ladder_at(self, code: Sequence[MachineInstr], index: int, values: Values | None) -> Ladder | None:
        if (first := code[index]).opcode not in self.selects or not values:
            return None

        def joins(mi: MachineInstr) -> bool:
            # A condition and its opposite differ in bit 0.
            return mi.is_debug or (mi.opcode in self.selects and _code_of(mi) | 1 == _code_of(first) | 1)

        run = [first, *takewhile(joins, following(code, index))]
        while run[-1].is_debug:
            run.pop()
        second, between = next_real(code, index)
        if len(run) == 1 and second and second.opcode == first.opcode and _is_cascade(first, second):
            false, true = first.operands[_FALSE], first.operands[_TRUE]
            tests = [condition_of(_code_of(mi)) for mi in (first, second)]
            phis = {second: [(false, ARM), (true, 0), (true, 1)]}
            return Ladder([first, second], tests, phis, sunk=between, flags=EFLAGS)
        return self._shared(run)

    def _shared(self, run: Sequence[MachineInstr]) -> Ladder:
        pseudos, tested = [mi for mi in run if not mi.is_debug], _code_of(run[0])
        # A PHI cannot read another of its block, so it takes that one's input on the same way.
        known: dict[tuple[str, int], Operand] = {}
        phis = {}
        for mi in pseudos:
            ways = (ARM, 0) if _code_of(mi) == tested else (0, ARM)
            for way, op in zip(ways, mi.operands[_FALSE:_CODE], strict=True):
                known[mi.operands[0].reg, way] = known.get((op.reg, way), op)
            phis[mi] = [(known[mi.operands[0].reg, way], way) for way in (ARM, 0)]
        return Ladder(
            pseudos, [condition_of(tested)], phis, sunk=[m for m in run if m.is_debug], flags=EFLAGS
        )

    @property
    def _has_cmov(self) -> bool:
        return any(map(self.subtarget.has, ("cmov", "sse", "64bit-mode")))

    def why_no_instruction(self, pseudo: MachineInstr) -> Reason:
        if pseudo.opcode not in _INTEGERS:
            return Reason("x86-no-x87-cmov" if "RFP" in pseudo.opcode else "x86-no-vector-cmov")
        if not self._has_cmov:
            return Reason("x86-without-cmov")
        return Reason("x86-no-byte-cmov" if pseudo.opcode == "CMOV_GR8" else "select-chosen-earlier")

    def other_forms(self, select: MachineInstr) -> Iterator[OtherForm]:
        if select.opcode in _INTEGERS - {"CMOV_GR8"} and not self._has_cmov:
            yield OtherForm("form-cmov", "+cmov", "i686", undone_by=_CMOV_CONVERSION)
        elif select.opcode in _SSE_SCALARS and not self.subtarget.has("avx512f"):
            yield OtherForm("form-masked-move", "+avx512f", "x86-64-v4")
