"""Triangles and diamonds of LLVM IR, and what in them may keep SimplifyCFG from making selects.

A *hindrance* is only a suspect. Whether a load can trap, say, takes LLVM's own analyses to tell, so
`probes` removes each suspect for `opt` to judge.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from .blocks import BasicBlock, IRDefinition, IRInstruction
from .keywords import CASTS, FLOAT_OPERATORS, INTEGER_OPERATORS
from .operations import IROperation, OperandKind

MOST_PHIS = 3
"""The most PHIs that the tail may have for SimplifyCFG's foldTwoEntryPHINode to convert it."""
_DIVISIONS = ("udiv", "sdiv", "urem", "srem")
_PURE = (INTEGER_OPERATORS | FLOAT_OPERATORS | CASTS).union(
    """icmp fcmp select freeze getelementptr extractelement insertelement shufflevector extractvalue
    insertvalue""".split()
)
_SPECULATABLE = re.compile(
    r"llvm\.(?:[su](?:min|max|cmp|(?:add|sub|shl)\.sat|(?:add|sub|mul)\.with\.overflow)|abs|bswap|bitreverse"
    r"|ct(?:pop|lz|tz)|fsh[lr]|fabs|copysign|fma|fmuladd|sqrt|floor|ceil|trunc|round|rint|m(?:in|ax)(?:num|imum)"
    r"|fpto[su]i\.sat|is\.fpclass|ptrmask|threadlocal\.address|vscale|vector\.reduce)(?:\.|$)"
)
_LIKE_A_CALL = re.compile(r"llvm\.(?:mem(?:cpy|move|set)|(?:ubsan|debug)?trap|prefetch|va_|masked\.)")


class Hammock(NamedTuple):
    """A triangle, which has one arm, or a diamond."""

    head: BasicBlock
    branch: IRInstruction
    arms: tuple[BasicBlock, ...]
    tail: BasicBlock
    sides: tuple[str, str]
    """The blocks from which the tail is reached when the condition is true, and when it is false."""
    is_tail_shared: bool
    """Whether other blocks lead to the tail too."""

    @property
    def shape(self) -> str:
        return "triangle" if len(self.arms) == 1 else "diamond"

    @property
    def work(self) -> list[IRInstruction]:
        """The arms' instructions, which would run on both paths after a conversion."""
        return [instruction for arm in self.arms for instruction in body_of(arm)]

    @property
    def phis(self) -> list[IRInstruction]:
        return [instruction for instruction in self.tail.instructions if instruction.opcode == "phi"]

    def values(self, phi: IRInstruction) -> tuple[str, str]:
        """What a PHI of the tail gets when the condition is true, and when it is false, as written."""
        incoming = {label: value.text for value, label in phi.operation.incoming}
        return incoming.get(self.sides[0], "poison"), incoming.get(self.sides[1], "poison")

    @property
    def choices(self) -> list[IRInstruction]:
        """The PHIs that would need a select."""
        return [phi for phi in self.phis if len(set(self.values(phi))) > 1]


def body_of(block: BasicBlock) -> list[IRInstruction]:
    """The block's instructions, without its terminator and the `llvm.dbg.*` calls of older releases."""
    return [i for i in block.instructions[:-1] if not i.operation.callee.startswith("llvm.dbg.")]


def is_conditional(instruction: IRInstruction | None) -> bool:
    return bool(instruction and instruction.opcode == "br" and len(instruction.operation.labels) == 2)


def hammock_at(definition: IRDefinition, label: str) -> Hammock | None:
    """The triangle or diamond that starts at this block, if there is one."""
    named = definition.block_named
    head = named.get(label)
    branch = head.terminator if head else None
    if not (head and branch and is_conditional(branch) and branch.operation.operands):
        return None
    targets = branch.operation.labels
    if targets[0] == targets[1] or not all(target in named for target in targets):
        return None

    def end_of(target: str) -> str:
        """The successor of `target` if that block is an arm, and otherwise `target` itself."""
        jump = named[target].terminator
        is_arm = definition.predecessors[target] == [label] and jump and jump.opcode == "br"
        return named[target].successors[0] if is_arm and len(named[target].successors) == 1 else target

    tail = end_of(targets[0])
    if tail != end_of(targets[1]) or tail not in named:
        return None
    true, false = (label if target == tail else target for target in targets)
    arms = tuple(named[target] for target in targets if target != tail)
    return Hammock(head, branch, arms, named[tail], (true, false), len(definition.predecessors[tail]) > 2)


class HindranceKind(StrEnum):
    """What may keep a branch, in the order in which it is reported. Each value is a reason's code."""

    ASSEMBLY = "arm-asm"
    CALL = "arm-call"
    VOLATILE = "arm-volatile"
    STORE = "arm-store"
    DIVISION = "arm-division"
    LOAD = "arm-load"
    INTRINSIC = "arm-intrinsic"
    OTHER = "arm-instruction"
    UNUSED = "arm-unused"
    SHARED_TAIL = "tail-shared"
    PHIS = "too-many-phis"
    ODDS = "predictable-branch"
    BOOLEAN = "boolean-phi"


class Hindrance(NamedTuple):
    kind: HindranceKind
    instruction: IRInstruction | None = None
    """None where the whole shape is at fault. Selects are then safe, but SimplifyCFG declines them."""


def hazard_of(operation: IROperation) -> HindranceKind | None:
    """Why the instruction may be unsafe to speculate, or None if it is always safe.

    This follows isSafeToSpeculativelyExecute, without its analyses of pointers and operands.
    """
    opcode = operation.opcode
    if not operation.is_valid:
        return HindranceKind.OTHER
    if opcode in ("call", "invoke", "callbr"):
        if operation.called and operation.called.kind is OperandKind.ASSEMBLY:
            return HindranceKind.ASSEMBLY
        if _SPECULATABLE.match(operation.callee) and not operation.bundled:
            return None
        is_marker = operation.callee.startswith("llvm.") and not _LIKE_A_CALL.match(operation.callee)
        return HindranceKind.INTRINSIC if is_marker else HindranceKind.CALL
    if opcode in ("atomicrmw", "cmpxchg", "fence") or (opcode in ("load", "store") and operation.flags):
        return HindranceKind.VOLATILE
    if opcode in ("load", "store"):
        return HindranceKind.LOAD if opcode == "load" else HindranceKind.STORE
    if opcode in _DIVISIONS:
        return None if _is_safe_divisor(operation) else HindranceKind.DIVISION
    return None if opcode in _PURE else HindranceKind.OTHER


def _is_safe_divisor(division: IROperation) -> bool:
    """Whether the divisor is a constant that cannot trap.

    Zero traps, and so does -1 in a signed division of the least number. A literal is first cut to the type's
    width, which may give either.
    """
    divisor, width = division.operands[1].text, re.fullmatch(r"i(\d{1,4})", division.type)
    if not (width and re.fullmatch(r"-?\d{1,40}", divisor)):
        return False
    modulus = 2 ** int(width[1])
    return int(divisor) % modulus not in ((0, modulus - 1) if division.opcode[0] == "s" else (0,))


def hindrances(hammock: Hammock) -> list[Hindrance]:
    """The most telling first."""
    order = list(HindranceKind)
    return sorted(_hindrances(hammock), key=lambda found: order.index(found.kind))


def _hindrances(hammock: Hammock) -> Iterator[Hindrance]:
    phis = hammock.phis
    used = {name for user in (*hammock.work, *phis) for name in user.operation.uses}
    for instruction in hammock.work:
        if kind := hazard_of(instruction.operation):
            yield Hindrance(kind, instruction)
        elif instruction.result not in used:
            yield Hindrance(HindranceKind.UNUSED, instruction)
    if hammock.is_tail_shared:
        yield Hindrance(HindranceKind.SHARED_TAIL)
    if len(hammock.choices if hammock.is_tail_shared else phis) > MOST_PHIS:
        yield Hindrance(HindranceKind.PHIS)
    if "prof" in hammock.branch.attachments:
        yield Hindrance(HindranceKind.ODDS)
    if any(phi.operation.type == "i1" for phi in phis):
        yield Hindrance(HindranceKind.BOOLEAN)
