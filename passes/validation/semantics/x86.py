"""x86: jumps, moves and tail calls on a condition code."""

import re
from collections.abc import Iterable
from functools import cache

from ....ir.model.instr import MachineInstr
from ....ir.model.operand import DEF, Kind, register
from ..arithmetic import (
    C,
    N,
    P,
    V,
    Z,
    add,
    common_bits,
    compare,
    compare_negated,
    flags_of_result,
    low_part,
    outcomes,
    subtract,
)
from ..estimates import Estimate, binary, extension, shift
from ..lowering import Semantics, StepWriter, explicit
from ..program import Test
from ..terms import Operator

_EFLAGS = "$eflags"
_SELECT = re.compile(r"CMOV(?:(?:16|32|64)rr(?:_ND)?|_\w+)")
_LOADING_SELECT = re.compile(r"CMOV(16|32|64)rm(?:_ND)?")
# MOV32rr is no mere copy: it is there to clear the upper half.
_INTEGER = re.compile(r"(?!MOV32rr)(CMP|TEST|SUB|ADD|MOV)(8|16|32|64)(rr|ri|ri8|ri32|ri64)")
_ESTIMATED = re.compile(r"([A-Z]+)(8|16|32|64)(?:_32)?(r|rr|ri|ri8|ri32|rr8|rr16|rr32|rri|rri32)")
_BINARY = {"AND": "and", "OR": "or", "XOR": "xor", "IMUL": "mul"}
_SHIFTS = {"SHL": "lsl", "SHR": "lsr", "SAR": "asr"}
_UNARY = {"INC": lambda a: a + 1, "DEC": lambda a: a - 1, "NEG": lambda a: -a, "NOT": lambda a: ~a}
_LOADED = register("%.loaded")


def _holds(condition: int, flags: int) -> bool:
    sign, zero, carry, overflow, parity = (bool(flags & bit) for bit in (N, Z, C, V, P))
    less = sign != overflow
    return (overflow, carry, zero, carry or zero, sign, parity, less, less or zero)[
        condition >> 1
    ] != condition & 1


@cache
def _outcomes(condition: int) -> int:
    return outcomes(32, lambda flags: _holds(condition & 15, flags))


@cache
def _set(condition: int) -> Operator:
    return Operator("set", lambda flags: int(_holds(condition & 15, flags)))


def _test(condition: int, code: StepWriter) -> Test:
    return Test(code.read(_EFLAGS), _outcomes(condition), 0xFFFFFFFF)


class X86Semantics(Semantics):
    flags = (_EFLAGS,)
    unobserved = frozenset(["$rip", "$fpsw"])
    known_parts = {f"sub_{bits}bit": low_part(bits) for bits in (8, 16, 32)}  # noqa: RUF012

    def callee_saved(self) -> Iterable[str]:
        if not self.subtarget.has("64bit-mode"):
            return self.preserved("csr_32")
        return self.preserved("csr_win64" if self.subtarget.triple.is_windows else "csr_64")

    def estimate(self, opcode: str) -> Estimate | None:
        if not (match := _ESTIMATED.fullmatch(opcode)):
            return None
        name, bits, form = match[1], int(match[2]), match[3]
        if name in ("MOVZX", "MOVSX"):
            return extension(int(form[2:]), name == "MOVSX", bits)
        if name == "MOV":
            return extension(bits, False, bits)
        if name == "LEA":
            return Estimate(bits, lambda base, scale, index, offset, _: base + scale * index + offset)
        if name in _UNARY:
            return Estimate(bits, _UNARY[name])
        if form == "r":
            return None
        return (
            binary(_BINARY[name], bits)
            if name in _BINARY
            else shift(_SHIFTS[name], bits)
            if name in _SHIFTS
            else None
        )

    def estimate_flags(self, bits: int) -> Estimate:
        return flags_of_result(bits, x86=True)

    def lower(self, mi: MachineInstr, code: StepWriter) -> None:
        opcode, ops = mi.opcode, explicit(mi)
        if opcode in ("JMP_1", "JMP_2", "JMP_4") and ops[0].kind is Kind.BLOCK:
            code.jump(ops[0].value)
        elif opcode in ("JCC_1", "JCC_2", "JCC_4") and ops[0].kind is Kind.BLOCK:
            code.branch(_test(ops[1].value, code), ops[0].value)
        elif _SELECT.fullmatch(opcode):
            code.select(ops[0], _test(ops[3].value, code), code.read(ops[2]), code.read(ops[1]))
        elif match := _LOADING_SELECT.fullmatch(opcode):
            # It loads whether the condition holds or not.
            code.opaque(mi, [_LOADED.with_flag(DEF), *ops[2:7]], self.desc(f"MOV{match[1]}rm"))
            code.select(ops[0], _test(ops[7].value, code), code.read(_LOADED), code.read(ops[1]))
        elif opcode in ("TCRETURNdicc", "TCRETURNdi64cc"):
            rest = (op for op in mi.operands[3:] if op.reg != _EFLAGS and not op.is_def)
            with code.when(_test(ops[2].value, code)):
                code.opaque(mi, [*ops[:2], *rest], self.desc(opcode.removesuffix("cc")))
        elif opcode == "SETCCr":
            code.assign(ops[0], code.apply(_set(ops[1].value), code.read(_EFLAGS)))
        elif opcode == "MOV32r0":
            code.assign(_EFLAGS, code.apply(common_bits(32, x86=True), code.constant(0), code.constant(0)))
            code.assign(ops[0], code.constant(0))
        elif (match := _INTEGER.fullmatch(opcode)) and all(op.reg or op.kind is Kind.IMMEDIATE for op in ops):
            self._integer(mi, match[1], int(match[2]), code)
        else:
            code.opaque(mi)

    def _integer(self, mi: MachineInstr, name: str, bits: int, code: StepWriter) -> None:
        ops = explicit(mi)
        if name == "MOV":
            code.assign(ops[0], code.read(ops[1], 32 if mi.opcode == "MOV32ri64" else bits))
            return
        if name == "ADD":
            code.assign(_EFLAGS, code.apply(compare_negated(bits, x86=True), *ops[1:], bits=bits))
        else:
            flags = (common_bits if name == "TEST" else compare)(bits, x86=True)
            code.assign(_EFLAGS, code.apply(flags, *ops[-2:], bits=bits))
        if name in ("ADD", "SUB"):
            code.assign(ops[0], code.apply((add if name == "ADD" else subtract)(bits), *ops[1:], bits=bits))
