"""x86: jumps, moves and tail calls on a condition code, and instructions with an operand in memory."""

import re
from collections.abc import Iterable, Sequence
from functools import cache, partial

from ....ir.model import memory
from ....ir.model.instr import MachineInstr
from ....ir.model.operand import NOREG, UNDEF, Kind, Operand, register
from ....ir.target import mcid
from ....ir.target.instrs import InstrDesc
from ..arithmetic import (
    C,
    Formula,
    N,
    P,
    V,
    Z,
    add,
    binary,
    common_bits,
    compare,
    compare_negated,
    float_order,
    outcomes,
    shift,
    sign_extension,
    with_carry,
)
from ..integers import bit, low
from ..lowering import MemoryAddress, Semantics, StepWriter, condition_code, explicit
from ..program import Expression, Test, Write
from ..terms import Operator
from ..wiring import BitRange

_EFLAGS, _ALL_FLAGS = "$eflags", V | C | Z | N | P
_SELECT = re.compile(r"CMOV(?:(?:16|32|64)rr(?:_ND)?|_\w+)")
_LOADING_SELECT = re.compile(r"CMOV(16|32|64)rm(?:_ND)?")
_INTEGER = re.compile(
    r"(CMP|TEST|ADD|SUB|ADC|SBB|AND|OR|XOR|MOV|INC|DEC|NEG|NOT|SHL|SHR|SAR)(8|16|32|64)"
    r"([rm])(?:|[rm]|i|i8|i32|i64|CL)(?:_NOREX)?"
)
_EXTENSION = re.compile(r"MOV([ZS])X(16|32|64)r[rm](8|16|32)(?:_NOREX)?")
_PRODUCT = re.compile(r"IMUL(16|32|64)rr(?:i|i8|i32)?")
_FLOAT_COMPARE = re.compile(r"V?U?COMIS([SD])Z?rr")
_VECTOR_MOVE = re.compile(r"V?MOV(?:(?:[AU]P[SD]|DQ[AU])(Y?)|S([SD]))(rm|mr)(?:_alt)?")
_SCALAR_FROM_MEMORY = re.compile(r"V?(?:ADD|SUB|MUL|DIV|MINC?|MAXC?|U?COMI)S([SD])Z?rm")
_FOLDED_LOAD = re.compile(r"(?!.*(?:MOV|INS|GATHER|BT|XCHG|XADD|EXPAND))(\w+)rm(i|i8|i32|_Int|)")
_KEEPS_FLAGS = re.compile(
    r"INC|DEC|RO[LR]\d|RC[LR]|SH[LR]\d|SH[LR]D|SAR\d|BT|AD[CO]X|CLC|STC|CMC|CLD|STD|SAHF|L?CMPXCHG(8|16)B|LOCK_(INC|DEC|BT)|INLINEASM"
)
_BINARY = {"ADD": "+", "INC": "+", "SUB": "-", "CMP": "-", "DEC": "-", "NEG": "-", "AND": "&", "TEST": "&"}
_BINARY |= {"OR": "|", "XOR": "^", "NOT": "| ~"}
_SHIFTS = {"SHL": "lsl", "SHR": "lsr", "SAR": "asr"}
_LOADED, _RESULT = "%.loaded", "%.result"


def _holds(condition: int, flags: int) -> bool:
    sign, zero, carry, overflow, parity = (bool(flags & flag) for flag in (N, Z, C, V, P))
    less = sign != overflow
    codes = overflow, carry, zero, carry or zero, sign, parity, less, less or zero
    return codes[condition >> 1] != condition & 1


@cache
def _outcomes(condition: int) -> int:
    return outcomes(32, partial(_holds, condition_code(condition, 16)))


@cache
def _set(condition: int) -> Operator:
    return Operator("set", lambda flags: bit(_outcomes(condition), low(flags, 5)))


def _test(condition: int, code: StepWriter) -> Test:
    return code.flags(_outcomes(condition))


@cache
def _address_index(desc: InstrDesc) -> int | None:
    """Of the first of the five operands that make an address, which end in a segment."""
    classes = [info.reg_class for info in desc.operands]
    return next((i - 4 for i, name in enumerate(classes) if name == "segment_reg" and i >= 4), None)


class X86Semantics(Semantics):
    flags, flag_count = _EFLAGS, 5
    unobserved = frozenset(["$rip", "$fpsw"])
    rounding = ("$mxcsr", "$fpcw")
    known_parts = {f"sub_{bits}bit": BitRange(0, bits) for bits in (8, 16, 32)} | {
        "sub_8bit_hi": BitRange(8, 8)
    }

    @property
    def stack_pointer(self) -> str:  # type: ignore[override]
        return "$rsp" if self.subtarget.has("64bit-mode") else "$esp"

    def callee_saved(self) -> Iterable[str]:
        if not self.subtarget.has("64bit-mode"):
            return self.preserved("csr_32")
        return self.preserved("csr_win64" if self.subtarget.triple.is_windows else "csr_64")

    def kept_flags(self, opcode: str) -> int:
        return _ALL_FLAGS * bool(_KEEPS_FLAGS.match(opcode))

    def formula(self, opcode: str) -> Formula | None:
        return Formula(int(match[1]), lambda a, b: a * b) if (match := _PRODUCT.fullmatch(opcode)) else None

    def lower(self, mi: MachineInstr, code: StepWriter) -> None:
        opcode, ops = mi.opcode, explicit(mi)
        index = _address_index(mi.desc)
        address = None if index is None or ops[index + 4].reg != NOREG else self._address(ops[index:], code)
        if opcode in ("JMP_1", "JMP_2", "JMP_4") and ops[0].kind is Kind.BLOCK:
            code.jump(ops[0].value)
        elif opcode in ("JCC_1", "JCC_2", "JCC_4") and ops[0].kind is Kind.BLOCK:
            code.branch(_test(ops[1].value, code), ops[0].value)
        elif _SELECT.fullmatch(opcode):
            code.select(ops[0], _test(ops[3].value, code), code.read(ops[2]), code.read(ops[1]))
        elif opcode in ("TCRETURNdicc", "TCRETURNdi64cc"):
            rest = (op for op in mi.operands[3:] if op.reg != _EFLAGS and not op.is_def)
            with code.when(_test(ops[2].value, code)):
                code.opaque(mi, [*ops[:2], *rest], self.desc(opcode.removesuffix("cc")))
        elif opcode == "SETCCr":
            code.assign(ops[0], code.apply(_set(ops[1].value), _test(ops[1].value, code).subject))
        elif opcode == "MOV32r0" or (
            opcode == "XOR32rr" and ops[1].reg == ops[2].reg and ops[1].flags & UNDEF
        ):
            code.assign(_EFLAGS, code.constant(Z | P))
            code.assign(ops[0], code.constant(0))
        elif opcode in ("LEA32r", "LEA64r", "LEA64_32r"):
            value = self._address(ops[1:], code, 32 if opcode == "LEA32r" else 64).value
            code.assign(ops[0], code.low(value, 32) if "_" in opcode else value)
        elif index is None:
            if not self._integer(mi, ops, None, None, code):
                self._on_registers(mi, mi.desc, mi.operands, code)
        elif not (
            address
            and (self._integer(mi, ops, index, address, code) or self._unfolded(mi, index, address, code))
        ):
            code.opaque(mi, address=address)

    def _on_registers(
        self, mi: MachineInstr, desc: InstrDesc, ops: Sequence[Operand], code: StepWriter
    ) -> None:
        if (match := _FLOAT_COMPARE.fullmatch(desc.name)) and not code.may_raise(mi):
            bits = 32 if match[1] == "S" else 64
            sources = (code.low(op, bits, is_wide=True) for op in ops[:2])
            code.assign(_EFLAGS, code.apply(float_order(bits, C, Z, 0, Z | P | C), *sources))
        else:
            code.opaque(mi, ops, desc)

    def _unfolded(self, mi: MachineInstr, index: int, address: MemoryAddress, code: StepWriter) -> bool:
        """Vector moves, and other instructions as a load and their form on registers, as LICM splits them."""
        size = memory.size_in_bytes(mi.memory[0]) if len(mi.memory) == 1 else None
        if move := _VECTOR_MOVE.fullmatch(mi.opcode):
            size = {"S": 4, "D": 8}.get(move[2]) or (32 if move[1] else 16)
        elif scalar := _SCALAR_FROM_MEMORY.fullmatch(mi.opcode):
            # Tail merging may drop the memory operand.
            size = 4 if scalar[1] == "S" else 8
        # Some forms trap on an address that is not aligned.
        is_lenient = move and re.search("UP|QU", mi.opcode)
        if not size or (
            size > 8 and not is_lenient and min(map(memory.alignment, mi.memory), default=0) < size
        ):
            return False
        address, ops = address._replace(size=size), mi.operands
        if move and move[3] == "mr":
            code.store(address, code.read(ops[5]))
        elif move:
            code.load(ops[0], address)
        else:
            match = _FOLDED_LOAD.fullmatch(mi.opcode)
            plain = match and self.backend.instr(f"{match[1]}rr{match[2]}")
            if (
                not plain
                or len(plain.operands) != len(mi.desc.operands) - 4
                or mi.has(mcid.MAY_STORE | mcid.CALL)
            ):
                return False
            code.load(_LOADED, address)
            self._on_registers(mi, plain, [*ops[:index], register(_LOADED), *ops[index + 5 :]], code)
        return True

    def _address(self, ops: Sequence[Operand], code: StepWriter, bits: int = 0) -> MemoryAddress:
        base, scale, index, displacement = ops[:4]
        bits = bits or (64 if self.stack_pointer == "$rsp" else 32)
        # An address that is relative to the instruction pointer is that of its symbol.
        has_base = base.reg != NOREG and (base.reg != "$rip" or displacement.kind is Kind.IMMEDIATE)
        parts = [code.read(base)] * has_base
        if index.reg != NOREG:
            scaled = code.apply(binary("*", bits), index, scale)
            parts.append(code.read(index) if scale.value == 1 else scaled)
        if displacement.kind is not Kind.IMMEDIATE or displacement.value or not parts:
            parts.append(code.read(displacement, bits))
        value = parts[0]
        for part in parts[1:]:
            value = code.apply(add(bits), value, part)
        is_table = displacement.kind is not Kind.IMMEDIATE and not displacement.target_flags
        return MemoryAddress(value, None, index.reg != NOREG or (is_table and has_base))

    def _integer(
        self,
        mi: MachineInstr,
        ops: list[Operand],
        index: int | None,
        address: MemoryAddress | None,
        code: StepWriter,
    ) -> bool:
        """Says whether the instruction is one that is modelled."""
        if address and (match := _LOADING_SELECT.fullmatch(mi.opcode)):
            # It loads whether the condition holds or not.
            code.load(_LOADED, address._replace(size=int(match[1]) // 8))
            code.select(ops[0], _test(ops[7].value, code), code.read(_LOADED), code.read(ops[1]))
            return True
        if match := _EXTENSION.fullmatch(mi.opcode):
            signed_bits, width = int(match[2]) * (match[1] == "S"), int(match[3])
            if address:
                code.load(ops[0], address._replace(size=width // 8), signed_bits)
            elif signed_bits:
                code.assign(ops[0], code.apply(sign_extension(width, signed_bits), ops[1]))
            else:
                code.assign(ops[0], code.low(ops[1], width))
            return True
        if not (match := _INTEGER.fullmatch(mi.opcode)):
            return False
        name, bits = match[1], int(match[2])
        sources = [code.read(op, bits) for op in ops[mi.desc.num_defs :]]
        if address and index is not None:
            address = address._replace(size=bits // 8)
            if name == "MOV" and match[3] == "r":
                code.load(ops[0], address)
                return True
            index -= mi.desc.num_defs
            sources[index : index + 5] = [] if name == "MOV" else [code.read(_LOADED)]
            if name != "MOV":
                code.load(_LOADED, address)
        if mi.opcode.endswith("CL"):
            sources.append(code.read("$cl"))
        to = None if name in ("CMP", "TEST") else _RESULT if match[3] == "m" else ops[0]
        # MOV32rr is no mere copy: it is there to clear the upper half.
        if name == "MOV":
            code.assign(to, code.low(sources[0], 32) if mi.opcode == "MOV32rr" else sources[0])
        else:
            _calculate(mi, name, bits, to, sources, code)
        if to == _RESULT and address:
            code.store(address, code.read(_RESULT))
        return True


def _calculate(
    mi: MachineInstr,
    name: str,
    bits: int,
    to: Operand | str | None,
    sources: list[Expression],
    code: StepWriter,
) -> None:
    if name in ("INC", "DEC"):
        sources = [sources[0], code.constant(1)]
    elif name in ("NEG", "NOT"):
        sources = [code.constant(0), sources[0]]
    if name in ("ADC", "SBB"):
        value, outcome = (
            code.apply(op, *sources, code.flag(C)) for op in with_carry(name == "SBB", bits, True)
        )
        code.assign(to, value, code.flag_writes(_ALL_FLAGS, outcome))
        return
    flags: list[Write] = []
    if name in _SHIFTS:
        amount_bits = 6 if bits == 64 else 5
        value = code.apply(shift(_SHIFTS[name], bits, amount_bits), *sources)
        # A count of zero leaves all flags alone.
        is_sure = not mi.opcode.endswith("CL") and low(explicit(mi)[-1].value, amount_bits)
        known = Z | N | P if is_sure else 0
        flags = code.flag_writes(known, code.apply(common_bits(bits, True), value, value))
        code.assign(to, value, flags + code.unknown_flags(_ALL_FLAGS & ~known, f"{name}{bits}", *sources))
        return
    value = code.apply(binary(_BINARY[name], bits), *sources)
    setter = {"+": compare_negated, "-": compare, "&": common_bits}.get(_BINARY[name])
    outcome = (
        code.apply(setter(bits, True), *sources)
        if setter
        else code.apply(common_bits(bits, True), value, value)
    )
    if name in ("INC", "DEC"):
        flags = code.flag_writes(_ALL_FLAGS & ~C, outcome)
    elif name != "NOT":
        code.assign(_EFLAGS, outcome)
    if to:
        code.assign(to, value, flags)
