"""LLVM's integer instructions as z3 terms, and when each has no defined result."""

from __future__ import annotations

import operator
from collections.abc import Callable

import z3

from .....ir.llvm.operations import IROperation

Binary = Callable[[z3.ExprRef, z3.ExprRef], z3.ExprRef]
BINARY: dict[str, Binary] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shl": operator.lshift,
    "ashr": operator.rshift,
    "lshr": z3.LShR,
    "sdiv": operator.truediv,
    "udiv": z3.UDiv,
    "srem": z3.SRem,
    "urem": z3.URem,
}
COMPARISONS: dict[str, Binary] = {
    "eq": operator.eq,
    "ne": operator.ne,
    "slt": operator.lt,
    "sle": operator.le,
    "sgt": operator.gt,
    "sge": operator.ge,
    "ult": z3.ULT,
    "ule": z3.ULE,
    "ugt": z3.UGT,
    "uge": z3.UGE,
}
INTEGER_CASTS = ("zext", "sext", "trunc", "ptrtoint", "inttoptr", "bitcast")
DIVISIONS = ("sdiv", "udiv", "srem", "urem")


def bit(condition: z3.ExprRef) -> z3.ExprRef:
    return z3.If(condition, z3.BitVecVal(1, 1), z3.BitVecVal(0, 1))


def resized(value: z3.ExprRef, bits: int, is_signed: bool = False) -> z3.ExprRef:
    if bits <= value.size():
        return value if bits == value.size() else z3.Extract(bits - 1, 0, value)
    return (z3.SignExt if is_signed else z3.ZeroExt)(bits - value.size(), value)


def undefined_when(operation: IROperation, a: z3.ExprRef, b: z3.ExprRef) -> z3.ExprRef | None:
    """The condition under which the instruction is undefined. Poison counts, as it does in the source."""
    opcode, bits, cases = operation.opcode, a.size(), []
    if opcode in DIVISIONS:
        cases += [b == 0, *[z3.And(b == -1, a == 1 << (bits - 1))] * (opcode[0] == "s")]
    if opcode in ("shl", "lshr", "ashr"):
        cases.append(z3.UGE(b, bits))
    for flag in {"nsw", "nuw"}.intersection(operation.flags):
        wide = bits + 1 if opcode in ("add", "sub") else 2 * bits
        exact = BINARY[opcode](resized(a, wide, flag == "nsw"), resized(b, wide, flag == "nsw"))
        cases.append(exact != resized(BINARY[opcode](a, b), wide, flag == "nsw"))
    return z3.Or(*cases) if cases else None
