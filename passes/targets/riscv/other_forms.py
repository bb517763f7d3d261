"""What instruction selection makes of an integer select under each feature that offers a way.

The choice is RISCVTargetLowering::lowerSELECT's. The code here is its general case; for a constant or a
related pair of values it finds something shorter, with the same instructions.
"""

from collections.abc import Iterator

from ....ir.model.function import MachineFunction
from ....ir.model.instr import MachineInstr
from ....ir.model.operand import DEF, Operand, register
from ....ir.model.virtual_registers import with_class
from ....ir.target.subtarget import Subtarget
from ...hooks.expansion import OtherForm
from ...hooks.target import TargetHooks
from .opcodes import INTEGER_SELECT, SHORT_BRANCHES, TESTS, ZERO, code_of

FUSING = ("short-forward-branch-ialu", "conditional-cmv-fusion")
_SELECTING = ("zicond", "xventanacondops", "xtheadcondmov", "xmipscmov", "xqcicm", "xqcics", *FUSING)
_COMPARES = ("XOR", "SLT", "SLTU")
_MAKES_CONSTANTS = frozenset("COPY ADDI ADDIW LUI SLLI PseudoMovImm".split())


def can_select_integers(subtarget: Subtarget) -> bool:
    return any(map(subtarget.has, _SELECTING))


def constants_of(function: MachineFunction) -> set[str]:
    """The registers of a function in SSA form that are computed from no register but `$x0`."""
    found = {ZERO}
    for mi in (mi for block in function for mi in block.instrs if mi.opcode in _MAKES_CONSTANTS):
        if mi.operands[0].is_virtual and all(op.reg in found for op in mi.operands[1:] if op.reg):
            found.add(mi.operands[0].reg)
    return found


def other_forms(pseudo: MachineInstr, hooks: TargetHooks, constants: set[str]) -> Iterator[OtherForm]:
    subtarget = hooks.subtarget
    # Between two constants, a shift or an addition of the condition often does without a conditional zero.
    kind = "-of-constants" * all(op.reg in constants for op in pseudo.operands[4:] if op.reg)
    if pseudo.opcode in SHORT_BRANCHES and (fusing := list(filter(subtarget.has, FUSING))):
        yield OtherForm(f"form-czero{kind}", ",".join(["+zicond", *(f"-{name}" for name in fusing)]))
    if pseudo.opcode != INTEGER_SELECT or can_select_integers(subtarget):
        return
    is_64_bit = subtarget.triple.pointer_bits == 64

    def select() -> _FormWriter:
        return _FormWriter(pseudo, hooks)

    yield OtherForm(
        f"form-czero{kind}", "+zicond", "spacemit-x60" * is_64_bit, select().masked("CZERO_EQZ", "CZERO_NEZ")
    )
    cpu = "sifive-u74" if is_64_bit else "sifive-e76"
    yield OtherForm("form-short-forward-branch", f"+{FUSING[0]}", cpu, select().fused())
    yield OtherForm("form-th-mv", "+xtheadcondmov", "", select().t_head())
    yield OtherForm("form-mips-ccmov", "+xmipscmov", "mips-p8700" * is_64_bit, select().mips())
    if is_64_bit:
        yield OtherForm(
            f"form-vt-maskc{kind}", "+xventanacondops", "veyron-v1", select().masked("VT_MASKC", "VT_MASKCN")
        )


class _FormWriter:
    """Builds the code of one form, through one call of a public method."""

    def __init__(self, pseudo: MachineInstr, hooks: TargetHooks) -> None:
        self._pseudo, self._hooks = pseudo, hooks
        inputs = (pseudo.operands[index] for index in (1, 2, 4, 5))
        self._lhs, self._rhs, self._true, self._false = (register(op.reg) for op in inputs)
        self._code: list[MachineInstr] = []

    def _emit(self, name: str, opcode: str, *inputs: Operand) -> Operand:
        """The new register is named after the select's result, such as `%test_4`."""
        reg = f"%{name}_{self._pseudo.operands[0].reg[1:]}"
        self._add(opcode, with_class(register(reg, DEF), "gpr"), *inputs)
        return register(reg)

    def _add(self, opcode: str, *operands: Operand) -> None:
        self._code.append(self._hooks.build(opcode, operands, self._pseudo.debug_location))

    def _finish(self, opcode: str, *inputs: Operand) -> list[MachineInstr]:
        self._add(opcode, self._pseudo.operands[0], *inputs)
        return self._code

    def _test(self) -> tuple[Operand, bool]:
        """A register that decides the select, and whether the condition holds when that is not zero."""
        code = code_of(self._pseudo)
        is_zero_test = code < 2 and self._rhs.reg == ZERO
        test = self._lhs if is_zero_test else self._emit("test", _COMPARES[code // 2], self._lhs, self._rhs)
        return test, TESTS[code] in ("NE", "LT", "LTU")

    def masked(self, keep_if_nonzero: str, keep_if_zero: str) -> list[MachineInstr]:
        test, holds_if_nonzero = self._test()
        keep_true, keep_false = (keep_if_nonzero, keep_if_zero)[:: 1 if holds_if_nonzero else -1]
        false = self._emit("false", keep_false, self._false, test)
        return self._finish("OR", self._emit("true", keep_true, self._true, test), false)

    def fused(self) -> list[MachineInstr]:
        code = self._pseudo.operands[3]
        return self._finish("PseudoCCMOVGPR", self._lhs, self._rhs, code, self._false, self._true)

    def t_head(self) -> list[MachineInstr]:
        test, holds_if_nonzero = self._test()
        if TESTS[code_of(self._pseudo)] == "EQ":
            return self._finish("TH_MVNEZ", self._true, self._false, test)
        first, second = (self._true, self._false) if holds_if_nonzero else (self._false, self._true)
        return self._finish("TH_MVEQZ", first, second, test)

    def mips(self) -> list[MachineInstr]:
        test, holds_if_nonzero = self._test()
        first, second = (self._true, self._false) if holds_if_nonzero else (self._false, self._true)
        return self._finish("MIPS_CCMOV", first, test, second)
