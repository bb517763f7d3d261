"""What a call may do to memory when its callee has no body, going by its name and its attributes."""

from __future__ import annotations

import re
from enum import Enum, auto

from ....ir.llvm.blocks import IRDefinition
from ....ir.llvm.operations import IROperation, OperandKind

_COPIES = re.compile(r"llvm\.mem(?:cpy|move)|(?:__aeabi_|__)?mem(?:cpy|move)(?:[48]|_chk)?$")
_FILLS = re.compile(r"llvm\.memset|(?:__)?memset(?:_chk|_explicit)?$")
_MARKERS = re.compile(
    r"llvm\.(?:dbg|lifetime|assume|experimental\.noalias|invariant|prefetch|stack(?:save|restore)|fake\.use)"
)
# The optimiser makes calls of these out of loops and comparisons.
_PURE = ("memcmp", "bcmp", "strlen", "memchr")
_LOADING = re.compile(r"llvm\..*(?:load|gather|\.v?ld)")


class CallKind(Enum):
    MARKER = auto()
    """It does nothing."""
    COPY = auto()
    FILL = auto()
    OPERATION = auto()
    """An intrinsic or an empty `asm`, which computes its result from its arguments."""
    FUNCTION = auto()


def kind_of(call: IROperation) -> CallKind:
    name = call.callee
    if _MARKERS.match(name):
        return CallKind.MARKER
    if len(call.operands) >= 3 and (_COPIES.match(name) or _FILLS.match(name)):
        return CallKind.COPY if _COPIES.match(name) else CallKind.FILL
    is_barrier = call.called and call.called.kind is OperandKind.ASSEMBLY and ' "", "' in call.called.text
    return CallKind.OPERATION if name.startswith("llvm.") or is_barrier else CallKind.FUNCTION


def length_of(call: IROperation) -> int | None:
    """The number of bytes that a `memcpy` or a `memset` writes, if it is constant."""
    return int(text) if (text := call.operands[2].text).isdecimal() else None


def has_fixed_targets(definition: IRDefinition) -> bool:
    """Whether each pointer that a function calls through is an argument, or loaded from a fixed place."""
    pending = [call.operation.called for call in definition.instructions_with("call", "invoke")]
    while pending:
        operand = pending.pop()
        if operand and operand.is_local and (made := definition.values.get(operand.name)):
            operands = made.operation.operands
            is_plain = made.opcode in ("load", "getelementptr") and not any(
                op.is_local for op in operands[1:]
            )
            if not (is_plain or made.opcode in ("alloca", "call")):
                return False
            pending += operands[:is_plain]
    return True


def is_pure(call: IROperation) -> bool:
    """Whether it is a function of the C library whose result follows from its arguments alone."""
    return call.callee in _PURE


def may_write(call: IROperation) -> bool:
    """Whether it may store through its pointers. An empty `asm` does not, whatever it clobbers."""
    if is_pure(call):
        return False
    return kind_of(call) is CallKind.FUNCTION or bool(call.callee and not _LOADING.match(call.callee))
