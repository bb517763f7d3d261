"""AArch64: branches that compare by themselves, selects that fold an operation, and conditional compares."""

import re
from collections.abc import Iterable
from functools import partial

from ....ir.model.instr import MachineInstr
from ....ir.model.operand import IMPLICIT, Kind, Operand, register
from ..arithmetic import (
    NZCV_CONDITIONS,
    add,
    bitwise_and,
    common_bits,
    compare,
    compare_negated,
    flags_of_result,
    low_part,
    or_not,
    subtract,
)
from ..estimates import BINARY, Estimate, binary, shift, shifted, signed
from ..lowering import Semantics, StepWriter
from ..program import Expression, Test
from ..terms import Operator

_NZCV, _EQ, _ALWAYS = "$nzcv", 0, 14
_FORM = re.compile(
    r"(CBN?Z|TBN?Z|CB|CSEL|CSINC|CSINV|CSNEG|CCMP|CCMN|ADDS?|SUBS?|ANDS|ORN|MOVZ)([WX])(|r|i|rr|ri|rs|Prr|Pri)"
)
_FLOAT = re.compile(r"F(CSEL|CCMPE?)([HSD])rrr?")
_WIDEN = Operator("zero-extend", lambda value: value % (1 << 32))
_BINARY = {"ADD": "add", "SUB": "sub", "AND": "and", "ANDS": "and", "ORR": "or", "EOR": "xor", "BIC": "andn"}
_SHIFTS = ("lsl", "lsr", "asr", "ror")
_ESTIMATED = re.compile(r"([A-Z]+)([WX])(r|i|rr|ri|rs|rrr)")


def _test(flags: Expression, condition: int) -> Test | None:
    return Test(flags, NZCV_CONDITIONS[condition & 15], 0xFFFF) if condition & 15 < _ALWAYS else None


def _bitmask(encoded: int, bits: int) -> int:
    """A logical immediate: a rotated run of ones, repeated."""
    size = 1 << max((encoded >> 6 & 64 | ~encoded & 63).bit_length() - 1, 1)
    ones, rotation = (2 << (encoded & size - 1)) - 1, encoded >> 6 & size - 1
    element = (ones >> rotation | ones << size - rotation) % (1 << size)
    return sum(element << shift for shift in range(0, bits, size))


def _field(is_signed: bool, bits: int, value: int, rotation: int, top: int) -> int:
    kept = signed(value, top + 1) if is_signed else value % (2 << top)
    return kept >> rotation if top >= rotation else kept << bits - rotation


def _second(form: str, ops: tuple[Operand, ...], bits: int, code: StepWriter) -> Expression | None:
    """The second source, where it is a plain register or number."""
    if form == "rr" or (form == "rs" and ops[3].value == 0):
        return code.read(ops[2])
    if form == "ri" and ops[2].kind is Kind.IMMEDIATE:
        return code.constant(ops[2].value << (ops[3].value & 63), bits)
    return None


class AArch64Semantics(Semantics):
    flags = (_NZCV, "$fpcr")
    unobserved = frozenset(["$fpsr", "$xzr"])
    known_parts = {"sub_32": low_part(32)}  # noqa: RUF012

    def phantoms(self) -> Iterable[str]:
        return (reg for reg in self.backend.registers.names if reg.endswith("_hi"))

    def callee_saved(self) -> Iterable[str]:
        return self.preserved("csr_aarch64_aapcs")

    def estimate(self, opcode: str) -> Estimate | None:
        name, width, form = match.groups() if (match := _ESTIMATED.fullmatch(opcode)) else ("", "", "")
        bits = 64 if width == "X" else 32
        if name in _BINARY and (name, form) not in (("ADD", "ri"), ("SUB", "ri")):
            plain, compute = binary(_BINARY[name], bits), BINARY[_BINARY[name]]
            if form == "ri":
                return plain._replace(compute=lambda a, mask: compute(a, _bitmask(mask, bits)))
            return plain._replace(
                compute=lambda a, b, how=0: compute(a, shifted(_SHIFTS[how >> 6 & 3], b, how & 63, bits))
            )
        if name in ("UBFM", "SBFM"):
            return Estimate(bits, partial(_field, name == "SBFM", bits), narrows=True)
        if name in ("LSLV", "LSRV", "ASRV"):
            return shift(name[:3].lower(), bits)
        return Estimate(bits, lambda a, b, c: a * b + c) if name == "MADD" else None

    def estimate_flags(self, bits: int) -> Estimate:
        return flags_of_result(bits)

    def lower(self, mi: MachineInstr, code: StepWriter) -> None:
        opcode, ops, flags = mi.opcode, mi.operands, code.read(_NZCV)
        if opcode == "B":
            code.jump(ops[0].value)
        elif opcode in ("Bcc", "BCcc"):
            code.branch(_test(flags, ops[0].value), ops[1].value)
        elif opcode in ("MOVi32imm", "MOVi64imm") and ops[1].kind is Kind.IMMEDIATE:
            code.assign(ops[0], code.read(ops[1], int(opcode[4:6])))
        elif opcode == "SUBREG_TO_REG" and ops[3].text in ("%subreg.sub_32", "sub_32"):
            code.assign(ops[0], code.apply(_WIDEN, ops[2]))
        elif (match := _FLOAT.fullmatch(opcode)) and match[1] == "CSEL":
            code.select(ops[0], _test(flags, ops[3].value), code.read(ops[1]), code.read(ops[2]))
        elif match:
            with code.when(_test(flags, ops[3].value), [(_NZCV, code.constant(ops[2].value & 15))]):
                plain = self.desc(opcode.replace("CC", "C"))
                modes = [register(reg, IMPLICIT) for reg in plain.implicit_uses]
                code.opaque(mi, [*ops[:2], *modes], plain, writes=[_NZCV])
        elif not ((match := _FORM.fullmatch(opcode)) and self._integer(match, ops, code)):
            code.opaque(mi, reads=["$lr"] * mi.is_return)

    def _integer(self, match: re.Match[str], ops: tuple[Operand, ...], code: StepWriter) -> bool:
        """Says whether the instruction is one that is modelled."""
        name, width, form = match.groups()
        bits, zero, flags = 64 if width == "X" else 32, code.constant(0), code.read(_NZCV)
        if name in ("CBZ", "CBNZ"):
            code.branch(_test(code.apply(compare(bits), ops[0], zero), _EQ + ("N" in name)), ops[1].value)
        elif name in ("TBZ", "TBNZ"):
            tested = code.apply(common_bits(bits), ops[0], code.constant(1 << (ops[1].value & 63)))
            code.branch(_test(tested, _EQ + ("N" in name)), ops[2].value)
        elif name == "CB":
            code.branch(_test(code.apply(compare(bits), *ops[1:3], bits=bits), ops[0].value), ops[3].value)
        elif name.startswith("CS"):
            other = {
                "CSEL": code.read(ops[2]),
                "CSINC": code.apply(add(bits), ops[2], code.constant(1)),
                "CSINV": code.apply(or_not(bits), zero, ops[2]),
                "CSNEG": code.apply(subtract(bits), zero, ops[2]),
            }[name]
            code.select(ops[0], _test(flags, ops[3].value), code.read(ops[1]), other)
        elif name.startswith("CC"):
            compared = code.apply((compare if name == "CCMP" else compare_negated)(bits), *ops[:2], bits=bits)
            code.select(_NZCV, _test(flags, ops[3].value), compared, code.constant(ops[2].value & 15))
        elif name == "MOVZ" and ops[1].kind is Kind.IMMEDIATE:
            code.assign(ops[0], code.constant(ops[1].value << (ops[2].value & 63), bits))
        else:
            return self._arithmetic(name, bits, form, ops, code)
        return True

    def _arithmetic(
        self, name: str, bits: int, form: str, ops: tuple[Operand, ...], code: StepWriter
    ) -> bool:
        if name == "ANDS" and form == "ri":
            mask = code.constant(_bitmask(ops[2].value, bits))
            code.assign(_NZCV, code.apply(common_bits(bits), ops[1], mask))
            code.assign(ops[0], code.apply(bitwise_and(bits), ops[1], mask))
            return True
        if name in ("ANDS", "MOVZ") or (second := _second(form, ops, bits, code)) is None:
            return False
        if name in ("ADDS", "SUBS"):
            code.assign(
                _NZCV, code.apply((compare if name == "SUBS" else compare_negated)(bits), ops[1], second)
            )
        operator = {"ADD": add, "SUB": subtract, "ORN": or_not}[name[:3]](bits)
        code.assign(ops[0], code.apply(operator, ops[1], second))
        return True
