"""PowerPC: transfers of control and `isel` test one bit of the condition register, or the count register."""

import re
from collections.abc import Iterable

from ....ir.model.instr import MachineInstr
from ....ir.model.operand import Kind, Operand
from ..arithmetic import BINARY, LOW_BIT, Formula, add, binary_formula, extension_formula, order, subtract
from ..integers import Number, low, shifted, signed
from ..lowering import MemoryAddress, Semantics, StepWriter, explicit
from ..program import Test
from ..wiring import BitRange

_FIELD = ("sub_lt", "sub_gt", "sub_eq", "sub_un")
_COUNTERS = ("$ctr", "$ctr8")
_IF_SET = 8
# What it tests, where it goes, and whether the bit is to be clear.
_TRANSFER = re.compile(r"B(CC|C|DNZ|DZ)(|LR|CTR|CTRL)(8?)(n?)")
_COMPARE = re.compile(r"CMP(L?)([WD])I?")
_PLAIN_FORMS = {"BLR8": "BLR", "BCTRL_RM": "BCTRL", "BCTRL8_RM": "BCTRL8"}
_TRANSFER_OF_DATA = re.compile(r"(?:L([BHW])([ZA])|L(D)|ST([BHWD]))(X?)8?")
_SIZES = {"B": 1, "H": 2, "W": 4, "D": 8}


def _rotated(value: Number, amount: int, first: int, last: int) -> Number:
    """And masked. Bits are numbered from the top."""
    upper, lower = (1 << 64 - first % 64) - 1, -1 << 63 - last % 64
    mask = upper & lower if first % 64 <= last % 64 else upper | lower
    return shifted("ror", value, -amount % 64, 64) & mask


def _rotated_word(value: Number, amount: int, first: int, last: int) -> Number:
    return _rotated(low(value, 32) * (1 + (1 << 32)), amount % 32, first % 32 + 32, last % 32 + 32)


_BINARY = {"AND": "&", "OR": "|", "XOR": "^", "ANDC": "& ~", "ORC": "| ~"}
# A register has all its 64 bits on a 64-bit processor, whichever name it goes by.
_FORMULAS = {
    **{name: binary_formula(sign, 64) for name, sign in (_BINARY | {"ADD": "+", "ADD4": "+"}).items()},
    **{
        f"{name}I": Formula(64, lambda a, b, f=BINARY[_BINARY[name]]: f(a, low(b, 16)))
        for name in ("AND", "OR", "XOR")
    },
    **{f"CR{name}": binary_formula(sign, 1) for name, sign in _BINARY.items()},
    "CRSET": Formula(1, lambda: 1),
    "CRUNSET": Formula(1, lambda: 0),
    "CRNOT": Formula(1, lambda a: ~a),
    "CRNOR": Formula(1, lambda a, b: ~(a | b)),
    "CRNAND": Formula(1, lambda a, b: ~(a & b)),
    "SUBF": Formula(64, lambda a, b: b - a),
    "NEG": Formula(64, lambda a: -a),
    "MULLW": Formula(64, lambda a, b: signed(a, 32) * signed(b, 32)),
    "LIS": Formula(64, lambda value: signed(value, 16) << 16),
    "RLWINM": Formula(64, _rotated_word),
    "RLDIC": Formula(64, lambda value, by, first: _rotated(value, by, first, 63 - by)),
    "RLDICL": Formula(64, lambda value, by, first: _rotated(value, by, first, 63)),
    "RLDICR": Formula(64, lambda value, by, last: _rotated(value, by, 0, last)),
    **{f"EXTS{letter}": extension_formula(8 * _SIZES[letter], True, 64) for letter in "BHW"},
}


class PowerPCSemantics(Semantics):
    extended = range(1 << 31)
    unnamed = ("$cr0", *_COUNTERS)
    unobserved = frozenset([*_COUNTERS, "$lr", "$lr8", "$zero8"])
    known_parts = {name: BitRange(index, 1) for index, name in enumerate(_FIELD)} | {
        "sub_32": BitRange(0, 64)
    }

    @property
    def stack_pointer(self) -> str:  # type: ignore[override]
        return "$x1" if self._width else "$r1"

    def bits_of(self, reg: str) -> int:
        if match := re.fullmatch(r"\$cr\d(\w*)", reg):
            return 1 if match[1] else 4
        if re.fullmatch(r"\$r\d+", reg):
            return self.pointer_bits
        return 0 if reg in _COUNTERS else super().bits_of(reg)

    def halves(self, reg: str) -> list[str]:
        return [reg + name[4:] for name in _FIELD] if re.fullmatch(r"\$cr\d", reg) else super().halves(reg)

    @property
    def _width(self) -> str:
        return "8" * (self.subtarget.triple.pointer_bits == 64)

    def callee_saved(self) -> Iterable[str]:
        return self.preserved("csr_ppc64_altivec" if self._width else "csr_svr432_altivec")

    def formula(self, opcode: str) -> Formula | None:
        found = _FORMULAS.get(re.sub(r"8?(_32)?(_64)?(_rec)?$", "", opcode, count=1))
        return found and found._replace(bits=min(found.bits, self.pointer_bits))

    def lower(self, mi: MachineInstr, code: StepWriter) -> None:
        opcode, ops = mi.opcode, explicit(mi)
        if opcode == "B" and ops[0].kind is Kind.BLOCK:
            code.jump(ops[0].value)
        elif opcode in _PLAIN_FORMS:
            code.opaque(mi, desc=self.desc(_PLAIN_FORMS[opcode]))
        elif opcode not in ("BCTR", "BCTR8") and (match := _TRANSFER.fullmatch(opcode)):
            self._transfer(mi, match[1], match[2], bool(match[4]), code)
        elif opcode in ("ISEL", "ISEL8"):
            test = Test(code.apply(LOW_BIT, ops[3]), 0b10, 0b11)
            code.select(ops[0], test, code.read(ops[1]), code.read(ops[2]))
        elif not all(op.reg or op.kind is Kind.IMMEDIATE for op in ops):
            code.opaque(mi)
        elif match := _COMPARE.fullmatch(opcode):
            bits, is_signed = 32 if match[2] == "W" else 64, not match[1]
            other = code.read(ops[2]) if ops[2].reg else code.constant(_immediate(ops[2], is_signed))
            code.assign(ops[0], code.apply(order(bits, is_signed, 1, 4, 2), ops[1], other))
        elif opcode in ("LI", "LI8"):
            code.assign(ops[0], code.constant(_immediate(ops[1]), self.pointer_bits))
        elif opcode in ("ADDI", "ADDI8") and not ops[2].reg:
            code.assign(ops[0], code.offset(ops[1], _immediate(ops[2])))
        elif match := _TRANSFER_OF_DATA.fullmatch(opcode):
            bits, size = self.pointer_bits, _SIZES[match[1] or match[3] or match[4]]
            place = code.apply(add(bits), *ops[1:3]) if match[5] else code.offset(ops[2], _immediate(ops[1]))
            if match[4]:
                code.store(MemoryAddress(place, size, bool(match[5])), code.read(ops[0]))
            else:
                code.load(ops[0], MemoryAddress(place, size, bool(match[5])), bits * (match[2] == "A"))
        else:
            code.opaque(mi)
            # A record form compares its result with zero.
            if opcode.endswith("_rec") and self.formula(opcode):
                code.assign(
                    "$cr0",
                    code.apply(
                        order(self.pointer_bits, True, 1, 4, 2), code.read(ops[0].reg), code.constant(0)
                    ),
                )

    def _transfer(
        self, mi: MachineInstr, tested: str, through: str, if_clear: bool, code: StepWriter
    ) -> None:
        # A call's register mask comes first.
        ops = [op for op in explicit(mi) if op.kind is not Kind.REGISTER_MASK]
        counter = f"$ctr{self._width}"
        if tested == "CC":
            bit = code.read(ops[1]._replace(subreg=_FIELD[ops[0].value >> 5 & 3]))
            subject, if_clear, ops = code.apply(LOW_BIT, bit), not ops[0].value & _IF_SET, ops[2:]
        elif tested == "C":
            subject, ops = code.apply(LOW_BIT, ops[0]), ops[1:]
        else:
            code.assign(
                counter, code.apply(subtract(self.pointer_bits), code.read(counter), code.constant(1))
            )
            is_zero = order(self.pointer_bits, False, 0, 1, 0)
            subject, if_clear = code.apply(is_zero, code.read(counter), code.constant(0)), tested == "DNZ"
        test = Test(subject, 0b01 if if_clear else 0b10, 0b11)
        if not through:
            code.branch(test, ops[0].value)
            return
        rest = [op for op in mi.operands if op.is_implicit or op.kind is Kind.REGISTER_MASK]
        if through == "LR":
            rest = [op for op in rest if op.reg not in _COUNTERS]
        with code.when(test):
            code.opaque(mi, rest, self.desc("BLR" if through == "LR" else f"B{through}{self._width}"))


def _immediate(op: Operand, is_signed: bool = True) -> int:
    """It has 16 bits, however the text spells it."""
    value = op.value & 0xFFFF
    return value - (value >> 15 << 16) * is_signed
