"""Whether one instruction acts on a condition, and in which registers it finds the condition."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from ..caches import forgetful
from ..target import control, mcid
from ..target.backend import Backend
from ..target.control import ControlKind
from ..target.roles import class_of
from .instr import DEBUG, INLINE_ASM, PHI, MachineInstr
from .operand import DEF, IMPLICIT, NOREG, UNDEF, Kind, Operand

_SYMBOLS = (Kind.GLOBAL_ADDRESS, Kind.EXTERNAL_SYMBOL, Kind.MC_SYMBOL)
_ALWAYS = 14
_CLASS = re.compile(r":(\w+)")


class Decider(NamedTuple):
    control: ControlKind
    registers: tuple[str, ...]
    """Those whose values decide. For `INDIRECT` they give the address."""


@forgetful
@lru_cache(maxsize=1 << 15)
def decider_of(mi: MachineInstr, backend: Backend | None) -> Decider | None:
    """None for what does the same whatever a condition's outcome, as a plain jump, call or return does."""
    if mi.has(DEBUG | PHI | INLINE_ASM | mcid.META):
        return None
    name = backend.name if backend else ""
    uses = [(index, op) for index, op in enumerate(mi.operands) if _is_read(op)]
    explicit = tuple(op.reg for _, op in uses if not op.flags & IMPLICIT)
    # Other implicit operands only keep registers live, as for a call's arguments.
    own = [(i, op) for i, op in uses if not op.flags & IMPLICIT or _is_own_use(mi, op)]
    kinds = [(op.reg, _kind_of(mi, index, op)) for index, op in own]
    conditions = tuple(dict.fromkeys(reg for reg, kind in kinds if control.holds_condition(name, kind)))
    if listed := control.listed(mi.opcode):
        values = [reg for reg in explicit if reg not in conditions]
        if control.sets_from_flags(mi.opcode) and all(reg.endswith("zr") for reg in values):
            return Decider(ControlKind.VALUE, conditions)
        has_implicit_mask = "BLENDV" in mi.opcode and len(own) > len(explicit)
        registers = tuple(op.reg for _, op in own) if has_implicit_mask or not explicit else explicit
        return Decider(listed.control, conditions or registers[listed.deciding])
    is_predicated = _has_predicate(mi, name) or control.is_always_predicated(name, mi.desc)
    if mi.has(mcid.RETURN | mcid.CALL):
        if conditions:
            return Decider(ControlKind.EXIT if mi.is_return else ControlKind.CALL, conditions)
        is_direct = not mi.is_call or any(op.kind in _SYMBOLS for op in mi.operands)
        return None if is_direct else _indirect(mi, explicit)
    if mi.is_branch or (mi.desc.number < 0 and mi.names_a_block and uses):
        if not (conditions or is_predicated) and mi.has(mcid.INDIRECT_BRANCH | mcid.BARRIER):
            return _indirect(mi, explicit) if mi.has(mcid.INDIRECT_BRANCH) or explicit else None
        is_tail_call = any(op.kind in _SYMBOLS for op in mi.operands) and not mi.names_a_block
        registers = conditions or explicit or tuple(op.reg for _, op in own)
        return Decider(ControlKind.EXIT if is_tail_call else ControlKind.JUMP, registers)
    masks = tuple(reg for reg, kind in kinds if control.holds_lane_mask(name, kind))
    if is_predicated or (
        masks and not all(_holds_condition(mi, i, name) for i in range(mi.desc.num_defs or 1))
    ):
        return Decider(ControlKind.PREDICATED, conditions)
    return Decider(ControlKind.VALUE, conditions) if conditions else None


def only_tests(mi: MachineInstr, backend: Backend | None) -> bool:
    """Whether its only result is a condition, as that of a compare is."""
    name = backend.name if backend else ""
    constant = backend.registers.constant if backend else frozenset()
    results = [i for i, op in enumerate(mi.operands) if op.flags & DEF and op.reg not in (NOREG, *constant)]
    is_quiet = not mi.has(mcid.MAY_STORE | mcid.CALL | mcid.TERMINATOR)
    return is_quiet and bool(results) and all(_holds_condition(mi, index, name) for index in results)


def _is_read(op: Operand) -> bool:
    return bool(op.reg) and op.reg != NOREG and not op.flags & (DEF | UNDEF)


def _is_own_use(mi: MachineInstr, op: Operand) -> bool:
    # SystemZ adds the use of its flags when it predicates a tail call.
    return mi.desc.number < 0 or op.reg in mi.desc.implicit_uses or op.reg == "$cc"


def _kind_of(mi: MachineInstr, index: int, op: Operand) -> str:
    """A physical register's name, or a virtual one's class."""
    if op.is_physical:
        return op.reg
    if spelled := _CLASS.match(op.text):
        return spelled[1]
    return (class_of(mi.desc.operands[index]) or "") if index < len(mi.desc.operands) else ""


def _holds_condition(mi: MachineInstr, index: int, backend: str) -> bool:
    op = mi.operands[index] if index < len(mi.operands) else None
    return bool(op and op.flags & DEF and control.holds_condition(backend, _kind_of(mi, index, op)))


def _has_predicate(mi: MachineInstr, backend: str) -> bool:
    """ARM's predicate is two operands: a condition code, and the flags unless the code means always."""
    if backend not in ("ARM", ""):
        return False
    pairs = zip(mi.operands, mi.operands[1:], strict=False)
    return any(
        flags.reg == "$cpsr" and not flags.flags & (DEF | IMPLICIT) and code.value != _ALWAYS
        for code, flags in pairs
        if code.kind is Kind.IMMEDIATE
    )


def _indirect(mi: MachineInstr, explicit: tuple[str, ...]) -> Decider:
    """PowerPC jumps to its count register, which is no explicit operand."""
    return Decider(
        ControlKind.INDIRECT, explicit or tuple(reg for reg in mi.desc.implicit_uses if "ctr" in reg)
    )
