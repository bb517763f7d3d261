"""SystemZ: a condition is two masks over the four condition codes, of those that can occur and that count."""

import re
from collections.abc import Iterable, Sequence

from ....ir.model.instr import MachineInstr
from ....ir.model.operand import Kind, Operand
from ..arithmetic import low_part, order, outcomes
from ..estimates import Estimate, binary, extension, shifted
from ..lowering import Semantics, StepWriter, explicit
from ..program import Test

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


def _under_mask(value: int, mask: int) -> int:
    """The condition code: no bit is set, the highest is not, it is, or all are."""
    if not value & mask or value & mask == mask:
        return 3 if value & mask else 0
    return 1 + (value >> mask.bit_length() - 1 & 1)


def _shift(kind: str, bits: int) -> Estimate:
    return Estimate(bits, lambda value, base, by: shifted(kind, value, base + by & 63, bits), narrows=True)


_ESTIMATES = {
    **dict.fromkeys(["TMLMux", "TMLL", "TMLL64"], Estimate(_CODE_BITS, _under_mask, narrows=True)),
    **{
        f"S{name}{form}": _shift(kind, 64 if form == "G" else 32)
        for name, kind in (("LL", "lsl"), ("RL", "lsr"), ("RA", "asr"))
        for form in ("", "K", "G")
    },
    "SR": binary("sub", 32),
    "SRK": binary("sub", 32),
    "SGR": binary("sub", 64),
    "SGRK": binary("sub", 64),
    **dict.fromkeys("AHI AHIK AHIMux AHIMuxK AR ARK".split(), binary("add", 32)),
    **dict.fromkeys("AGHI AGHIK AGR AGRK".split(), binary("add", 64)),
    **dict.fromkeys("NR NRK NIFMux".split(), binary("and", 32)),
    **dict.fromkeys(["LA", "LAY"], Estimate(64, lambda base, offset, index: base + offset + index)),
    **dict.fromkeys(
        ["LR", "LGR", "IIFMux", "LLILL", "LLILF"], Estimate(64, lambda value: value, narrows=True)
    ),
    "LGFR": extension(32, True, 64),
    "LLGFR": extension(32, False, 64),
    "LLCRMux": extension(8, False, 32),
    "LLHRMux": extension(16, False, 32),
}


def _codes(mask: int) -> int:
    return outcomes(4, lambda cc: mask & 8 >> cc)


def _test(ops: Sequence[Operand], code: StepWriter) -> Test:
    """Only the input is believed when it says that a code cannot occur."""
    return Test(code.read(_CC), _codes(ops[1].value), _codes(ops[0].value if code.is_input else 15))


class SystemZSemantics(Semantics):
    flags = (_CC,)
    unobserved = frozenset(["$r14q"])
    known_parts = {"subreg_l32": low_part(32)}  # noqa: RUF012

    def callee_saved(self) -> Iterable[str]:
        is_xplink = self.subtarget.triple.has_part("zos")
        return self.preserved("csr_systemz_xplink64" if is_xplink else "csr_systemz_elf")

    def estimate(self, opcode: str) -> Estimate | None:
        return _ESTIMATES.get(opcode)

    def estimate_flags(self, bits: int) -> Estimate | None:
        """Only of instructions whose result is the condition code."""
        return Estimate(bits, lambda code: code, narrows=True) if bits == _CODE_BITS else None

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
        else:
            code.opaque(mi)
