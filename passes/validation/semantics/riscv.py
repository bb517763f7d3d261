"""RISC-V: there are no flags, so each branch and select compares two registers by itself."""

import re
from collections.abc import Iterable, Sequence

from ....ir.model.instr import MachineInstr
from ....ir.model.operand import Kind, Operand
from ..arithmetic import (
    NZCV_CONDITIONS,
    Formula,
    add,
    binary,
    compare,
    extension_formula,
    float_order,
    order,
    shift,
    sign_extension,
)
from ..integers import extended, low, pick, signed
from ..lowering import MemoryAddress, Semantics, StepWriter
from ..program import Expression, Test, Undecided

# RISCVCC::CondCode in its order, each with the condition code that says the same of a subtraction's flags.
_CONDITIONS = {"EQ": 0, "NE": 1, "LT": 11, "GE": 10, "LTU": 3, "GEU": 2}
# Some extensions compare with an immediate, or test the bit that it names.
_BRANCH = re.compile(r"(?:PseudoLong)?(?:CV_|NDS_|QC_|QC_E_)?B(EQ|NE|LT|GE|LTU|GEU)(?:I|IMM|C)?")
_BIT_BRANCHES = ("NDS_BBC", "NDS_BBS")
# Whether the result is zero when the condition register is.
_ZEROING = {"CZERO_EQZ": True, "VT_MASKC": True, "CZERO_NEZ": False, "VT_MASKCN": False}
_TRANSFER = re.compile(r"(F?)([LS])([BHWD])(U?)")
_INTEGER = re.compile(r"(ADD|SUB|MUL|AND|OR|XOR|ANDN|ORN|XNOR|SLL|SRL|SRA|SLT)I?(U|W|)")
_FLOAT_COMPARE = re.compile(r"F(EQ|LT|LE)_([SD])")
_BINARY = {"ADD": "+", "SUB": "-", "MUL": "*", "AND": "&", "OR": "|", "XOR": "^"}
_BINARY |= {"ANDN": "& ~", "ORN": "| ~", "XNOR": "^ ~"}
_SHIFTS = {"SLL": "lsl", "SRL": "lsr", "SRA": "asr"}
_SIZES = {"B": 1, "H": 2, "W": 4, "D": 8}


class RISCVSemantics(Semantics):
    stack_pointer = "$x2"
    unnamed = ("$x1",)
    unobserved = frozenset(["$fflags", "$vl", "$vtype", "$vxsat"])
    rounding = ("$frm",)
    extended = range(-(1 << 31), 1 << 31)

    def bits_of(self, reg: str) -> int:
        if re.fullmatch(r"\$x\d+", reg):
            return self.pointer_bits
        return 0 if re.fullmatch(r"\$x\d+_(?:x\d+|pair)|\$v.*", reg) else super().bits_of(reg)

    def callee_saved(self) -> Iterable[str]:
        name = "csr_ilp32d_lp64d" if self.subtarget.has("d") else "csr_ilp32f_lp64f"
        return self.preserved(name) - {"$x1"}

    def formula(self, opcode: str) -> Formula | None:
        bits = self.pointer_bits
        if match := re.fullmatch(r"SH([123])ADD(_UW)?|ADD(_UW)", opcode):
            by, width = int(match[1] or 0), 32 if opcode.endswith("_UW") else bits
            return Formula(bits, lambda a, b: (low(a, width) << by) + b)
        if match := re.fullmatch(r"(MIN|MAX)(U?)", opcode):
            is_min, is_signed = match[1] == "MIN", not match[2]
            return Formula(
                bits,
                lambda a, b: pick(
                    (extended(a, bits, is_signed) < extended(b, bits, is_signed)) == is_min, a, b
                ),
            )
        return {
            "SEXT_B": extension_formula(8, True, bits),
            "SEXT_H": extension_formula(16, True, bits),
            **dict.fromkeys(["ZEXT_H_RV32", "ZEXT_H_RV64"], extension_formula(16, False, bits)),
        }.get(opcode)

    def _test(
        self, condition: int, first: Operand | Expression, second: Operand | Expression, code: StepWriter
    ) -> Test:
        if condition not in range(len(_CONDITIONS)):
            raise Undecided(f"the condition code {condition} is not modelled")
        holds = NZCV_CONDITIONS[list(_CONDITIONS.values())[condition]]
        return Test(
            code.apply(compare(self.pointer_bits), first, second, bits=self.pointer_bits), holds, 0xFFFF
        )

    def _bit(self, value: Operand, index: Operand, code: StepWriter) -> Expression:
        return code.apply(binary("&", self.pointer_bits), value, code.constant(1 << index.value % 64))

    def lower(self, mi: MachineInstr, code: StepWriter) -> None:
        opcode, ops, zero = mi.opcode, mi.operands, code.constant(0)
        if opcode == "PseudoBR":
            code.jump(ops[0].value)
        elif (match := _BRANCH.fullmatch(opcode)) and ops[2].kind is Kind.BLOCK:
            code.branch(self._test(list(_CONDITIONS).index(match[1]), ops[0], ops[1], code), ops[2].value)
        elif opcode in _BIT_BRANCHES:
            code.branch(
                self._test(_BIT_BRANCHES.index(opcode), self._bit(ops[0], ops[1], code), zero, code),
                ops[2].value,
            )
        elif opcode.startswith("Select_"):
            compared = (self._bit(ops[1], ops[2], code), zero) if "Log2XLen" in opcode else ops[1:3]
            test = self._test(ops[3].value, compared[0], compared[1], code)
            code.select(ops[0], test, code.read(ops[4]), code.read(ops[5]))
        elif opcode.startswith("PseudoCC"):
            self._predicated(mi, code)
        elif opcode in _ZEROING:
            code.select(ops[0], self._test(not _ZEROING[opcode], ops[2], zero, code), zero, code.read(ops[1]))
        elif opcode in ("TH_MVEQZ", "TH_MVNEZ"):
            test = self._test(opcode == "TH_MVNEZ", ops[3], zero, code)
            code.select(ops[0], test, code.read(ops[2]), code.read(ops[1]))
        else:
            self._unconditional(mi, opcode, ops, code)

    def _predicated(self, mi: MachineInstr, code: StepWriter) -> None:
        """A short forward branch over one instruction, whose operands follow the value for skipping it."""
        ops, plain = mi.operands, mi.opcode.removeprefix("PseudoCC")
        test = self._test(ops[3].value, ops[1], ops[2], code)
        if plain.startswith("MOVGPR"):
            code.select(ops[0], test, code.read(ops[5]), code.read(ops[4]))
        else:
            with code.when(test, [(ops[0], code.read(ops[4]))]):
                self._unconditional(mi, plain, (ops[0], *ops[5:]), code)

    def _unconditional(self, mi: MachineInstr, opcode: str, ops: Sequence[Operand], code: StepWriter) -> None:
        bits = self.pointer_bits
        if opcode in ("LUI", "PseudoMovImm") and ops[1].kind is Kind.IMMEDIATE:
            code.assign(
                ops[0],
                code.constant(signed(ops[1].value << 12, 32) if opcode == "LUI" else ops[1].value, bits),
            )
        elif opcode == "ADDI" and ops[2].kind is Kind.IMMEDIATE:
            is_constant = ops[1].reg == "$x0"
            code.assign(ops[0], code.read(ops[2], bits) if is_constant else code.offset(ops[1], ops[2].value))
        elif match := _INTEGER.fullmatch(opcode):
            code.assign(
                ops[0],
                self._integer(match[1], match[2], *(code.read(op, bits) for op in ops[1:3]), code=code),
            )
        elif (match := _TRANSFER.fullmatch(opcode)) and len(ops) > 2:
            is_plain = ops[2].kind is Kind.IMMEDIATE
            place = code.offset(ops[1], ops[2].value) if is_plain else code.apply(add(bits), *ops[1:3])
            address = MemoryAddress(place, size := _SIZES[match[3]])
            if match[2] == "S":
                code.store(address, code.read(ops[0]))
            else:
                code.load(ops[0], address, 0 if match[1] or match[4] or 8 * size >= bits else bits)
        elif (match := _FLOAT_COMPARE.fullmatch(opcode)) and not code.may_raise(mi):
            holds = float_order(
                32 if match[2] == "S" else 64, int(match[1] != "EQ"), int(match[1] != "LT"), 0, 0
            )
            code.assign(ops[0], code.apply(holds, *ops[1:3]))
        elif opcode in ("FSGNJ_S", "FSGNJ_D", "FSGNJ_H") and ops[1].reg == ops[2].reg:
            code.assign(ops[0], code.read(ops[1]))
        else:
            code.opaque(mi, ops, self.desc(opcode), reads=["$x1"] * mi.is_return)

    def _integer(self, name: str, suffix: str, *sources: Expression, code: StepWriter) -> Expression:
        bits = self.pointer_bits
        if name == "SLT":
            return code.apply(order(bits, suffix != "U", 1, 0, 0), *sources)
        width = 32 if suffix == "W" else bits
        operator = (
            shift(_SHIFTS[name], width, width.bit_length() - 1)
            if name in _SHIFTS
            else binary(_BINARY[name], width)
        )
        value = code.apply(operator, *sources)
        return code.apply(sign_extension(32, bits), value) if suffix == "W" else value
