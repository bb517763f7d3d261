"""AArch64: branches that compare by themselves, selects that fold an operation, and conditional compares."""

import re
from collections.abc import Iterable, Sequence
from functools import partial

from ....ir.model.instr import MachineInstr
from ....ir.model.operand import Kind, Operand
from ..arithmetic import (
    BINARY,
    NZCV_CONDITIONS,
    Formula,
    add,
    binary,
    common_bits,
    compare,
    compare_negated,
    nzcv_of_floats,
    shift,
    sign_extension,
    subtract,
)
from ..integers import Number, extended, low, shifted
from ..lowering import MemoryAddress, Semantics, StepWriter, condition_code
from ..program import Expression, Test, Undecided
from ..wiring import BitRange

_NZCV, _EQ, _ALWAYS, _ALL_FLAGS = "$nzcv", 0, 14, 15
_CONDITIONAL = re.compile(r"(CBN?Z|TBN?Z|CB|CSEL|CSINC|CSINV|CSNEG|CCMP|CCMN)([WX])(?:r|i|Prr|Pri)?")
_ARITHMETIC = re.compile(r"(ADD|SUB|AND|ORR|EOR|BIC|ORN|EON)(S?)([WX])(ri|rr|rs|rx|rx64)")
_BIT_FIELD = re.compile(r"([US])BFM([WX])ri")
_FLOAT = re.compile(r"F(CSEL|CCMP|CMP)E?([HSD])(?:rrr?|ri)")
_TRANSFER = re.compile(r"(LD|ST)(R|UR|P)(S(?:W|[BH][WX])|BB|HH|[WXBHSDQ])(ui|i|roW|roX)")
_WITH_FORMULA = re.compile(r"([A-Z]+?)([WX]?)(?:r|i|ri|rrr)")
_BINARY = {
    "ADD": "+",
    "SUB": "-",
    "AND": "&",
    "ORR": "|",
    "EOR": "^",
    "BIC": "& ~",
    "ORN": "| ~",
    "EON": "^ ~",
}
_SHIFTS = ("lsl", "lsr", "asr", "ror")
_BITS = {"B": 8, "H": 16, "S": 32, "W": 32, "D": 64, "X": 64, "Q": 128}


def _on_flags(condition: int, code: StepWriter) -> Test | None:
    return code.flags(NZCV_CONDITIONS[condition]) if condition_code(condition, 16) < _ALWAYS else None


def _test(flags: Expression, condition: int) -> Test:
    return Test(flags, NZCV_CONDITIONS[condition_code(condition, 16)], 0xFFFF)


def _bitmask(encoded: int, bits: int) -> int:
    """A logical immediate: a rotated run of ones, repeated."""
    size = 1 << max((encoded >> 6 & 64 | ~encoded & 63).bit_length() - 1, 1)
    ones, rotation = (2 << (encoded & size - 1)) - 1, encoded >> 6 & size - 1
    element = (ones >> rotation | ones << size - rotation) % (1 << size)
    return sum(element << shift for shift in range(0, bits, size))


def _field(is_signed: bool, bits: int, value: Number, rotation: int, top: int) -> Number:
    kept = extended(value, top % bits + 1, is_signed)
    return kept >> rotation % bits if top % bits >= rotation % bits else kept << -rotation % bits


def _shifted(value: Expression, kind: str, amount: int, bits: int, code: StepWriter) -> Expression:
    return code.apply(shift(kind, bits), value, code.constant(amount)) if amount else value


def _extended(op: Operand, width: int, is_signed: bool, bits: int, code: StepWriter) -> Expression:
    if width >= bits:
        return code.read(op)
    part = code.low(op, width)
    return code.apply(sign_extension(width, bits), part) if is_signed else part


def _field_alias(match: re.Match[str], ops: Sequence[Operand], code: StepWriter) -> Expression | None:
    """`sxtw`, `lsl` and their like, as the terms of an address that machine-sink may fold them into."""
    is_signed, bits, rotation, top = match[1] == "S", _BITS[match[2]], ops[2].value, ops[3].value
    if rotation == 0 and top in (7, 15, 31) and top + 1 < bits:
        return _extended(ops[1], top + 1, is_signed, bits, code)
    if not is_signed and 0 < rotation == top + 1 < bits:
        return _shifted(code.read(ops[1]), "lsl", bits - rotation, bits, code)
    return None


def _second(name: str, form: str, ops: Sequence[Operand], bits: int, code: StepWriter) -> Expression:
    """The second source of an arithmetic or logical instruction."""
    if form == "rr":
        return code.read(ops[2])
    if form == "rs":
        return _shifted(code.read(ops[2]), _SHIFTS[ops[3].value >> 6 & 3], ops[3].value & 63, bits, code)
    if form != "ri":
        how = ops[3].value
        value = _extended(ops[2], 8 << (how >> 3 & 3), bool(how & 32), bits, code)
        return _shifted(value, "lsl", how & 7, bits, code)
    if name not in ("ADD", "SUB"):
        return code.constant(_bitmask(ops[2].value, bits))
    if ops[2].kind is Kind.IMMEDIATE:
        return code.constant(ops[2].value << (ops[3].value & 63), bits)
    return _shifted(code.read(ops[2]), "lsl", ops[3].value & 63, bits, code)


class AArch64Semantics(Semantics):
    stack_pointer, flags = "$sp", _NZCV
    unnamed = ("$lr",)
    unobserved = frozenset(["$fpsr", "$xzr"])
    rounding = ("$fpcr",)
    known_parts = {"sub_32": BitRange(0, 32)}  # noqa: RUF012

    def phantoms(self) -> Iterable[str]:
        return (reg for reg in self.backend.registers.names if reg.endswith("_hi"))

    def bits_of(self, reg: str) -> int:
        """A scalable vector counts as the longest that there can be."""
        if re.fullmatch(r"\$[zp]n?\d+", reg):
            return 2048
        return 0 if "_" in reg else super().bits_of(reg)

    def callee_saved(self) -> Iterable[str]:
        return self.preserved("csr_aarch64_aapcs")

    def kept_flags(self, opcode: str) -> int:
        is_partial = opcode.startswith(
            ("RMIF", "SETF", "CFINV", "XAFLAG", "AXFLAG", "CTERM", "MSR", "INLINEASM")
        )
        return _ALL_FLAGS * is_partial

    def formula(self, opcode: str) -> Formula | None:
        if opcode in ("MOVIv2d_ns", "MOVID"):
            copies = 1 + (1 << 64) * (opcode != "MOVID")
            return Formula(128, lambda mask: sum(0xFF << 8 * i for i in range(8) if mask >> i & 1) * copies)
        name, width = match.groups() if (match := _WITH_FORMULA.fullmatch(opcode)) else ("", "")
        bits = 32 if width == "W" else 64
        if name in ("UBFM", "SBFM"):
            return Formula(bits, partial(_field, name == "SBFM", bits))
        if name in ("LSLV", "LSRV", "ASRV", "RORV"):
            return Formula(bits, lambda value, by: shifted(name[:3].lower(), value, by & bits - 1, bits))
        if name in ("MADD", "MSUB"):
            return Formula(bits, lambda a, b, c: BINARY["+" if name == "MADD" else "-"](c, low(a * b, bits)))
        if name in ("SMADDL", "UMADDL"):
            return Formula(
                64, lambda a, b, c: c + extended(a, 32, name[0] == "S") * extended(b, 32, name[0] == "S")
            )
        if name == "MOVK":
            return Formula(
                bits, lambda old, half, by: old & ~(0xFFFF << (by & 48)) | low(half, 16) << (by & 48)
            )
        return None

    def lower(self, mi: MachineInstr, code: StepWriter) -> None:
        opcode, ops = mi.opcode, mi.operands
        if opcode == "B":
            code.jump(ops[0].value)
        elif opcode in ("Bcc", "BCcc"):
            code.branch(_on_flags(ops[0].value, code), ops[1].value)
        elif opcode in ("MOVi32imm", "MOVi64imm") and ops[1].kind is Kind.IMMEDIATE:
            code.assign(ops[0], code.read(ops[1], int(opcode[4:6])))
        elif opcode in ("MOVZWi", "MOVZXi", "MOVNWi", "MOVNXi") and ops[1].kind is Kind.IMMEDIATE:
            value = ops[1].value << (ops[2].value & 63)
            code.assign(ops[0], code.constant(~value if opcode[3] == "N" else value, _BITS[opcode[4]]))
        elif (match := _BIT_FIELD.fullmatch(opcode)) and (
            alias := _field_alias(match, ops, code)
        ) is not None:
            code.assign(ops[0], alias)
        elif match := _ARITHMETIC.fullmatch(opcode):
            self._arithmetic(match, ops, code)
        elif match := _CONDITIONAL.fullmatch(opcode):
            self._conditional(match[1], _BITS[match[2]], ops, code)
        elif match := _TRANSFER.fullmatch(opcode):
            self._transfer(mi, match, code)
        elif match := _FLOAT.fullmatch(opcode):
            self._float(mi, match[1], _BITS[match[2]], code)
        elif opcode == "F128CSEL":
            code.select(ops[0], _on_flags(ops[3].value, code), code.read(ops[1]), code.read(ops[2]))
        else:
            code.opaque(mi, reads=["$lr"] * mi.is_return)

    def _float(self, mi: MachineInstr, name: str, bits: int, code: StepWriter) -> None:
        ops = mi.operands
        if name == "CSEL":
            code.select(ops[0], _on_flags(ops[3].value, code), code.read(ops[1]), code.read(ops[2]))
            return
        test, otherwise = None, []
        if name == "CCMP":
            test, otherwise = _on_flags(ops[3].value, code), [(_NZCV, code.constant(ops[2].value & 15))]
        sources = ops[: 1 if mi.opcode.endswith("ri") else 2]
        with code.when(test, otherwise):
            if code.may_raise(mi):
                code.opaque(mi, sources, self.desc(mi.opcode.replace("CC", "C")))
            other = sources[1] if len(sources) > 1 else code.constant(0)
            code.assign(_NZCV, code.apply(nzcv_of_floats(bits), ops[0], other))

    def _conditional(self, name: str, bits: int, ops: Sequence[Operand], code: StepWriter) -> None:
        zero = code.constant(0)
        if name in ("CBZ", "CBNZ"):
            code.branch(_test(code.apply(compare(bits), ops[0], zero), _EQ + ("N" in name)), ops[1].value)
        elif name in ("TBZ", "TBNZ"):
            tested = code.apply(common_bits(bits), ops[0], code.constant(1 << (ops[1].value & 63)))
            code.branch(_test(tested, _EQ + ("N" in name)), ops[2].value)
        elif name == "CB":
            if len(ops) < 4 or ops[3].kind is not Kind.BLOCK:
                raise Undecided("this form of CB is not modelled")
            code.branch(_test(code.apply(compare(bits), *ops[1:3], bits=bits), ops[0].value), ops[3].value)
        elif name.startswith("CS"):
            other = {
                "CSEL": code.read(ops[2]),
                "CSINC": code.apply(add(bits), ops[2], code.constant(1)),
                "CSINV": code.apply(binary("| ~", bits), zero, ops[2]),
                "CSNEG": code.apply(subtract(bits), zero, ops[2]),
            }[name]
            code.select(ops[0], _on_flags(ops[3].value, code), code.read(ops[1]), other)
        else:
            compared = code.apply((compare if name == "CCMP" else compare_negated)(bits), *ops[:2], bits=bits)
            code.select(_NZCV, _on_flags(ops[3].value, code), compared, code.constant(ops[2].value & 15))

    def _arithmetic(self, match: re.Match[str], ops: Sequence[Operand], code: StepWriter) -> None:
        name, sets_flags, width, form = match.groups()
        bits = _BITS[width]
        first, second = code.read(ops[1]), _second(name, form, ops, bits, code)
        value = code.apply(binary(_BINARY[name], bits), first, second)
        if sets_flags:
            flags = {"ADD": compare_negated, "SUB": compare, "AND": common_bits}.get(name)
            outcome = (
                code.apply(flags(bits), first, second)
                if flags
                else code.apply(common_bits(bits), value, value)
            )
            code.assign(_NZCV, outcome)
        code.assign(ops[0], value)

    def _transfer(self, mi: MachineInstr, match: re.Match[str], code: StepWriter) -> None:
        direction, kind, data, form = match.groups()
        is_signed = len(data) > 1 and data[0] == "S"
        size, count = _BITS[data[is_signed]] // 8, 1 + (kind == "P")
        base, offset, *how = mi.operands[count : count + (4 if form[0] == "r" else 2)]
        if how:
            index = _extended(offset, _BITS[form[2]], bool(how[0].value), 64, code)
            scaled = _shifted(index, "lsl", (size.bit_length() - 1) * bool(how[1].value), 64, code)
            address = MemoryAddress(code.apply(add(64), base, scaled), size, is_indexed=True)
        elif offset.kind is Kind.IMMEDIATE:
            address = MemoryAddress(code.offset(base, offset.value * (1 if kind == "UR" else size)), size)
        else:
            address = MemoryAddress(code.apply(add(64), base, offset), size)
        if kind == "P":
            code.opaque(mi, address=address._replace(size=2 * size))
        elif direction == "ST":
            code.store(address, code.read(mi.operands[0]))
        else:
            code.load(mi.operands[0], address, is_signed * (32 if data[2:] == "W" else 64))
