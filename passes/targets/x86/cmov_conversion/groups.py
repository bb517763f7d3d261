"""CMOVs that read the same flags, and so would share one branch."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from .....ir.model.function import Block
from .....ir.model.instr import MachineInstr
from .....ir.target import mcid
from ....decisions import Reason
from ..branches import EFLAGS

_CMOV = re.compile(r"CMOV(16|32|64)r[rm](_ND)?")

Users = Mapping[str, Sequence[MachineInstr]]


class Group(NamedTuple):
    block: Block
    cmovs: list[MachineInstr]
    obstacle: Reason | None


def is_cmov(mi: MachineInstr) -> bool:
    return mi.opcode[0] == "C" and bool(_CMOV.fullmatch(mi.opcode))


def loads(mi: MachineInstr) -> bool:
    return mi.has(mcid.MAY_LOAD)


def code_of(cmov: MachineInstr) -> int:
    return cmov.operands[len(cmov.desc.operands) - 1].value


def groups_in(block: Block, users: Users, with_loads: bool) -> Iterator[Group]:
    """A group runs from a CMOV to the next instruction that writes the flags."""
    cmovs: list[MachineInstr] = []
    between = obstacle = None
    for mi in block.instrs:
        if is_cmov(mi) and "unpredictable" not in mi.flags and (with_loads or not loads(mi)):
            if between and not obstacle:
                obstacle = Reason("cmov-group-interrupted", between, first=cmovs[0], later=mi)
            cmovs.append(mi)
            obstacle = obstacle or _obstacle(mi, cmovs, users)
        elif cmovs and not mi.is_debug:
            between = between or mi
            if any(op.is_def and op.reg == EFLAGS for op in mi.operands):
                yield Group(block, cmovs, obstacle)
                cmovs, between, obstacle = [], None, None
    if cmovs:
        yield Group(block, cmovs, obstacle)


def _obstacle(cmov: MachineInstr, group: list[MachineInstr], users: Users) -> Reason | None:
    if code_of(cmov) | 1 != code_of(group[0]) | 1:
        return Reason("cmov-conditions-differ", cmov, first=group[0])
    if loads(cmov) and code_of(first := next(filter(loads, group))) != code_of(cmov):
        return Reason("cmov-loads-both-ways", cmov, first=first)
    for user in users.get(cmov.operands[0].reg, ()):
        if user.opcode == "SUBREG_TO_REG":
            return Reason("cmov-zero-extends", user, cmov=cmov)
    return None
