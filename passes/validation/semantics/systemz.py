"""SystemZ: a condition is two masks over the four condition codes, of those that can occur and that count."""

import re
from collections.abc import Iterable, Sequence

from ....ir.model.instr import MachineInstr
from ....ir.model.operand import NOREG, Kind, Operand
from ..arithmetic import Formula, add, binary_formula, extension_formula, order, outcomes
from ..integers import Number, bit, pick, shifted
from ..lowering import MemoryAddress, Semantics, StepWriter, explicit
from ..program import Test
from ..wiring import BitRange

_CC, _CODE_BITS = "$cc", 2
_SELECTS = frozenset(
    "LOCR LOCGR LOCFHR LOCRMux SELR SELGR SELFHR SELRMux LOCHI LOCGHI LOCHHI LOCHIMux".split()
)
_PLAIN_FORMS = {
    "CondReturn": "Return",
    "CondReturn_XPLINK": "Return_XPLINK",
    "CondTrap": "Trap",
    "CallBRCL": "CallJG",
    "CallBCR": "CallBR",
}
_COMPARE = re.compile(r"C(L?)(G?)(?:R|HI|FI)(?:Mux)?")
_CONSTANTS = {"LHI": 32, "LHIMux": 32, "LGHI": 64, "LGFI": 64}
_TRANSFERS = {
    **dict.fromkeys(["L", "LY", "LMux", "LLGF"], (4, 0)),
    "LG": (8, 0),
    "LGF": (4, 64),
    "LLCMux": (1, 0),
    "LLGC": (1, 0),
    "LLHMux": (2, 0),
    "LHMux": (2, 32),
    "ST": (4, 0),
    "STY": (4, 0),
    "STMux": (4, 0),
    "STG": (8, 0),
    "STCMux": (1, 0),
    "STHMux": (2, 0),
}
"""The size in bytes, and the width to which a load extends the sign."""


def _under_mask(value: Number, mask: int) -> Number:
    """The condition code: no bit is set, the highest is not, it is, or all are."""
    mixed = 1 + bit(value, max(mask.bit_length() - 1, 0))
    return pick(value & mask == 0, 0, pick(value & mask == mask, 3, mixed))


def _shift(kind: str, bits: int) -> Formula:
    return Formula(bits, lambda value, base, by: shifted(kind, value, base + by & 63, bits))


_UNDER_MASK = Formula(_CODE_BITS, _under_mask)
_FORMULAS = {
    **{
        f"S{name}{form}": _shift(kind, 64 if form == "G" else 32)
        for name, kind in (("LL", "lsl"), ("RL", "lsr"), ("RA", "asr"))
        for form in ("", "K", "G")
    },
    **{
        f"{name}{'G' * (bits == 64)}R{form}": binary_formula(sign, bits)
        for name, sign in zip("ASNOX", "+-&|^", strict=True)
        for bits in (32, 64)
        for form in ("", "K")
    },
    **dict.fromkeys("AHI AHIK AHIMux AHIMuxK".split(), binary_formula("+", 32)),
    **dict.fromkeys("AGHI AGHIK".split(), binary_formula("+", 64)),
    "NIFMux": binary_formula("&", 32),
    "MSR": binary_formula("*", 32),
    **dict.fromkeys(["LA", "LAY"], Formula(64, lambda base, offset, index: base + offset + index)),
    **dict.fromkeys(["LR", "IIFMux"], extension_formula(32, False, 32)),
    **dict.fromkeys(["LGR", "LLILL", "LLILF"], extension_formula(64, False, 64)),
    "LGFR": extension_formula(32, True, 64),
    "LLGFR": extension_formula(32, False, 64),
    "LLCRMux": extension_formula(8, False, 32),
    "LLHRMux": extension_formula(16, False, 32),
}


def _codes(mask: int) -> int:
    return outcomes(4, lambda cc: mask & 8 >> cc)


def _test(ops: Sequence[Operand], code: StepWriter) -> Test:
    """Only the input is believed when it says that a code cannot occur."""
    return Test(code.read(_CC), _codes(ops[1].value), _codes(ops[0].value if code.is_input else 15))


class SystemZSemantics(Semantics):
    stack_pointer, lanes_descend, unnamed = "$r15d", True, (_CC,)
    unobserved = frozenset(["$r14q"])
    known_parts = {"subreg_l32": BitRange(0, 32)}  # noqa: RUF012

    def callee_saved(self) -> Iterable[str]:
        is_xplink = self.subtarget.triple.has_part("zos")
        return self.preserved("csr_systemz_xplink64" if is_xplink else "csr_systemz_elf")

    def formula(self, opcode: str) -> Formula | None:
        return _FORMULAS.get(opcode)

    def bits_of(self, reg: str) -> int:
        return _CODE_BITS if reg == _CC else super().bits_of(reg)

    def lower(self, mi: MachineInstr, code: StepWriter) -> None:
        opcode, ops = mi.opcode, explicit(mi)
        is_simple = all(op.reg or op.kind is Kind.IMMEDIATE for op in ops)
        if opcode in ("J", "JG") and ops[0].kind is Kind.BLOCK:
            code.jump(ops[0].value)
        elif opcode in ("BRC", "BRCL") and ops[2].kind is Kind.BLOCK:
            code.branch(_test(ops, code), ops[2].value)
        elif opcode in _SELECTS:
            moved = code.read(ops[2], 64 if "G" in opcode else 32)
            code.select(ops[0], _test(ops[3:], code), moved, code.read(ops[1]))
        elif opcode in _PLAIN_FORMS:
            rest = [op for op in mi.operands[2:] if op.reg != _CC]
            with code.when(_test(ops, code)):
                code.opaque(mi, rest, self.desc(_PLAIN_FORMS[opcode]))
        elif is_simple and (match := _COMPARE.fullmatch(opcode)):
            compare = order(64 if match[2] else 32, not match[1], 1, 0, 2)
            code.assign(_CC, code.apply(compare, *ops))
        elif is_simple and opcode in _CONSTANTS:
            code.assign(ops[0], code.read(ops[1], _CONSTANTS[opcode]))
        elif opcode in ("TMLMux", "TMLL", "TMLL64") and (tested := code.formula("TM", _UNDER_MASK, ops)):
            code.assign(_CC, tested)
        elif opcode in _TRANSFERS and ops[2].kind is Kind.IMMEDIATE:
            (size, signed_bits), is_indexed = _TRANSFERS[opcode], ops[3].reg != NOREG
            base = code.apply(add(64), ops[1], ops[3]) if is_indexed else ops[1]
            address = MemoryAddress(code.offset(base, ops[2].value), size, is_indexed)
            if opcode.startswith("ST"):
                code.store(address, code.read(ops[0]))
            else:
                code.load(ops[0], address, signed_bits)
        else:
            code.opaque(mi)
