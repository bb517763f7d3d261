"""PowerPC: transfers of control and `isel` test one bit of the condition register, or the count register."""

import re
from collections.abc import Iterable
from functools import partial

from ....ir.model.instr import MachineInstr
from ....ir.model.operand import Kind, Operand
from ..arithmetic import LOW_BIT, add, low_part, order, subtract
from ..estimates import Estimate, binary, extension, shifted, signed
from ..lowering import Semantics, StepWriter, explicit
from ..program import Test
from ..terms import Operator

_FIELD = ("sub_lt", "sub_gt", "sub_eq", "sub_un")
_COUNTERS = ("$ctr", "$ctr8")
_IF_SET = 8
# What it tests, where it goes, and whether the bit is to be clear.
_TRANSFER = re.compile(r"B(CC|C|DNZ|DZ)(|LR|CTR|CTRL)(8?)(n?)")
_COMPARE = re.compile(r"CMP(L?)([WD])I?")
_PLAIN_FORMS = {"BLR8": "BLR", "BCTRL_RM": "BCTRL", "BCTRL8_RM": "BCTRL8"}
_IS_ZERO = order(64, False, 0, 1, 0)


def _rotated(value: int, amount: int, first: int, last: int, bits: int) -> int:
    """And masked. Bits are numbered from the top."""
    upper, lower = (1 << bits - first) - 1, -1 << bits - 1 - last
    return shifted("ror", value, -amount % bits, bits) & (upper & lower if first <= last else upper | lower)


_ESTIMATES = {
    **{
        name: binary(name.lower().rstrip("48i"), 64)
        for name in ("ADD4", "ADD8", "AND", "OR", "XOR", "ORI", "XORI")
    },
    **{f"CR{name.upper()}": binary(name, 1)._replace(narrows=True) for name in ("and", "or", "xor")},
    "CRSET": Estimate(1, lambda: 1),
    "CRUNSET": Estimate(1, lambda: 0),
    "CRNOT": Estimate(1, lambda a: ~a, narrows=True),
    "ANDI": binary("and", 64),
    "RLDIC": Estimate(64, lambda value, by, first: _rotated(value, by, first, 63 - by, 64), narrows=True),
    "CRANDC": binary("andn", 1),
    "CRORC": Estimate(1, lambda a, b: a | ~b, narrows=True),
    "CRNOR": Estimate(1, lambda a, b: ~(a | b), narrows=True),
    "CRNAND": Estimate(1, lambda a, b: ~(a & b), narrows=True),
    "SUBF": Estimate(64, lambda a, b: b - a),
    "LIS": Estimate(64, lambda value: signed(value, 16) << 16),
    "RLWINM": Estimate(32, partial(_rotated, bits=32), narrows=True),
    "RLDICL": Estimate(64, lambda value, amount, first: _rotated(value, amount, first, 63, 64), narrows=True),
    "RLDICR": Estimate(64, lambda value, amount, last: _rotated(value, amount, 0, last, 64), narrows=True),
    **{f"EXTS{letter}": extension(bits, True, 64) for letter, bits in zip("BHW", (8, 16, 32), strict=True)},
}


def _bit(index: int) -> Operator:
    return Operator(_FIELD[index], lambda field: field >> index & 1, is_wiring=True)


class PowerPCSemantics(Semantics):
    flags = ("$cr0", *_COUNTERS)
    unobserved = frozenset([*_COUNTERS, "$lr", "$lr8", "$zero8"])
    known_parts = {name: _bit(index) for index, name in enumerate(_FIELD)} | {"sub_32": low_part(32)}

    @property
    def _width(self) -> str:
        return "8" * (self.subtarget.triple.pointer_bits == 64)

    def callee_saved(self) -> Iterable[str]:
        return self.preserved("csr_ppc64_altivec" if self._width else "csr_svr432_altivec")

    def estimate(self, opcode: str) -> Estimate | None:
        return _ESTIMATES.get(opcode) or _ESTIMATES.get(
            re.sub(r"8?(_32)?(_64)?(_rec)?$", "", opcode, count=1)
        )

    def estimate_flags(self, bits: int) -> Estimate:
        """A record form compares its result with zero."""
        return Estimate(4, lambda value: 1 if signed(value, 64) < 0 else 2 if value else 4, narrows=True)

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
            code.assign(ops[0], code.constant(_immediate(ops[1])))
        elif opcode in ("ADDI", "ADDI8") and not ops[2].reg:
            code.assign(ops[0], code.apply(add(64), ops[1], code.constant(_immediate(ops[2]))))
        else:
            code.opaque(mi)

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
            code.assign(counter, code.apply(subtract(64), code.read(counter), code.constant(1)))
            subject, if_clear = code.apply(_IS_ZERO, code.read(counter), code.constant(0)), tested == "DNZ"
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
