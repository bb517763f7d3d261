"""CSEL and FCSEL, and the increments, complements and negations that fold into a CSEL."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ....ir.model.instr import MachineInstr
from ....ir.model.operand import DEAD, DEF, Kind, Operand, immediate, register
from ....ir.model.ssa import Values
from ...decisions import Reason
from ...hooks.selects import Select, SelectCycles, SelectHooks, switched_off
from ...hooks.target import Condition
from ...options import flag
from .branches import COMPARING, COMPARING_NARROW, ON_BIT, ON_ZERO, code_of

ENABLE = flag("aarch64-early-ifcvt", "run early-ifcvt on AArch64", default=True)
IN_PIPELINE = flag("aarch64-enable-early-ifcvt", "have early-ifcvt in AArch64's pipeline", default=True)

# The first class that the result fits decides.
_SELECTS = {"gpr64": "CSELXr", "gpr32": "CSELWr", "fpr64": "FCSELDrrr", "fpr32": "FCSELSrrr"}
_ZERO = {"W": "$wzr", "X": "$xzr"}
_INCREMENTS = ("ADDWri", "ADDXri", "ADDSWri", "ADDSXri")
_FROM_ZERO = {
    **dict.fromkeys(("ORNWrr", "ORNXrr"), "CSINV"),
    **dict.fromkeys(("SUBWrr", "SUBXrr", "SUBSWrr", "SUBSXrr"), "CSNEG"),
}
# In the encoding of an extension.
_HALFWORD, _SIGNED = 1, 4


class _Fold(NamedTuple):
    opcode: str
    operand: Operand


def _is(op: Operand, value: int) -> bool:
    return op.kind is Kind.IMMEDIATE and op.value == value


def _is_one(mi: MachineInstr | None) -> bool:
    return bool(mi and mi.opcode in ("MOVi32imm", "MOVi64imm") and _is(mi.operands[1], 1))


def _fold(reg: str, values: Values) -> _Fold | None:
    """The select that computes this value from another by itself, as canFoldIntoCSel finds it."""
    reg = values.source(reg)
    if (mi := values.instr(reg)) is None:
        return None
    width, ops = "X" if values.is_within(values.class_of(reg), "gpr64all") else "W", mi.operands
    widened = mi.opcode == "SUBREG_TO_REG" and ops[3].text == "%subreg.sub_32"
    if _is_one(values.instr(ops[2].reg) if widened else mi):
        return _Fold(f"CSINC{width}r", register(_ZERO[width]))
    if any(op.reg == "$nzcv" and not op.flags & DEAD for op in ops):
        return None
    if mi.opcode in _INCREMENTS and ops[1].reg and _is(ops[2], 1) and _is(ops[3], 0):
        return _Fold(f"CSINC{width}r", ops[1])
    if mi.opcode in _FROM_ZERO and values.source(ops[1].reg) in _ZERO.values():
        return _Fold(f"{_FROM_ZERO[mi.opcode]}{width}r", ops[2])
    return None


def _read(op: Operand) -> Operand:
    """A second use of the register, without flags. LLVM also drops the sub-register, which breaks code."""
    return register(op.reg)._replace(subreg=op.subreg)


def _single_bit(bit: int, size: int) -> Operand:
    """As a logical immediate: a run of one bit, rotated right."""
    return immediate((size == 64) << 12 | -bit % size << 6)


class AArch64SelectHooks(SelectHooks):
    def why_no_early_ifcvt(self) -> Reason | None:
        return next((switched_off(o, True) for o in (ENABLE, IN_PIPELINE) if not self.given[o]), None)

    def select_cycles(self, select: Select, values: Values) -> SelectCycles | str:
        common = values.common_class(select.true, select.false)
        if not values.common_class(select.true, select.false, select.result):
            return "select-classes"
        compare = select.condition.opcode != "Bcc"
        if values.is_within(common, "gpr64all", "gpr32all"):
            true_folds = _fold(select.true, values) is not None
            false_folds = not true_folds and _fold(select.false, values) is not None
            return SelectCycles(1 + compare, 1 - true_folds, 1 - false_folds)
        if values.is_within(common, "fpr64", "fpr32"):
            return SelectCycles(5 + compare, 2, 2)
        return "aarch64-select-class"

    def undefined_input(self, select: Select, values: Values) -> str:
        """`canFoldIntoCSel` looks for the definition of one integer input, and of the other if need be."""
        if not values.is_within(values.common_class(select.true, select.false), "gpr64all", "gpr32all"):
            return ""
        asked = (select.true,) if _fold(select.true, values) else (select.true, select.false)
        return next((reg for reg in map(values.source, asked) if reg[0] == "%" and not values.instr(reg)), "")

    def build_select(self, select: Select, values: Values) -> list[MachineInstr]:
        instrs, code = list(self._set_flags(select.condition, values)), code_of(select.condition)
        class_name = next(name for name in _SELECTS if values.constrain(select.result, name))
        opcode, first, second = _SELECTS[class_name], register(select.true), register(select.false)
        if class_name.startswith("gpr"):
            # Only the second operand can be incremented, complemented or negated.
            if fold := _fold(select.true, values):
                first, code = second, code ^ 1
            if fold := fold or _fold(select.false, values):
                opcode, second = fold.opcode, _read(fold.operand)
                if second.is_virtual:
                    values.clear_kills(second.reg)
        for op in (first, second):
            values.constrain(op.reg, class_name)
        return [*instrs, self.build(opcode, (values.defining(select.result), first, second, immediate(code)))]

    def _set_flags(self, condition: Condition, values: Values) -> Iterator[MachineInstr]:
        """The comparison that the branch made by itself."""
        opcode, ops = condition.opcode, condition.operands
        width, size = ("X", 64) if "X" in opcode else ("W", 32)
        discard, zero = register(_ZERO[width], DEF), immediate(0)
        if opcode in ON_ZERO:
            values.constrain(ops[0].reg, f"gpr{size}sp")
            yield self.build(f"SUBS{width}ri", (discard, _read(ops[0]), zero, zero))
        elif opcode in ON_BIT:
            yield self.build(f"ANDS{width}ri", (discard, _read(ops[0]), _single_bit(ops[1].value, size)))
        elif opcode in COMPARING and opcode.endswith("ri"):
            values.constrain(ops[1].reg, f"gpr{size}sp")
            yield self.build(f"SUBS{width}ri", (discard, _read(ops[1]), ops[2], zero))
        elif opcode in COMPARING:
            yield self.build(f"SUBS{width}rr", (discard, _read(ops[1]), _read(ops[2])))
        elif opcode in COMPARING_NARROW:
            yield from self._compare_narrow(condition, values)

    def _compare_narrow(self, condition: Condition, values: Values) -> Iterator[MachineInstr]:
        """LLVM 22 extends the second operand twice and the first never, so here mirls differs."""
        _, first, second, first_extension, second_extension = condition.operands
        first, discard = _read(first), register("$wzr", DEF)
        if first_extension.value >= 0:
            wide = values.create("gpr32common")
            top = immediate(15 if first_extension.value & _HALFWORD else 7)
            opcode = "SBFMWri" if first_extension.value & _SIGNED else "UBFMWri"
            yield self.build(opcode, (values.defining(wide), first, immediate(0), top))
            first = register(wide)
        values.constrain(first.reg, "gpr32sp")
        if second_extension.value >= 0:
            yield self.build(
                "SUBSWrx", (discard, first, _read(second), immediate(second_extension.value << 3))
            )
        else:
            yield self.build("SUBSWrr", (discard, first, _read(second)))
