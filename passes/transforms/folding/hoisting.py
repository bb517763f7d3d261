"""Moves the code that both ways out of a block begin with in front of its branch.

The code lands before the branch, or before the compare that feeds it, so it must commute with those one
or two instructions. The rules are those of BranchFolder::HoistCommonCodeInSuccs.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ....ir.model.function import Block
from ....ir.model.instr import MachineInstr
from ....ir.model.operand import DEAD, DEF, KILL, NOREG, Kind
from ...edit.live_regs import live_into
from ...hooks.target import TargetHooks


class _Landing(NamedTuple):
    """Where hoisted code goes, and the registers that the head's code from there on reads and writes."""

    place: int
    read: set[str]
    written: set[str]


def hoist_common_code(head: Block, hooks: TargetHooks) -> bool:
    branches = hooks.analyze_branch(head, modify=True)
    if not (branches and branches.taken and branches.condition):
        return False
    taken = branches.taken
    other = branches.other or next((succ for succ in head.succs if succ is not taken), None)
    if other is None or len(taken.preds) > 1 or len(other.preds) > 1:
        return False
    landing = _landing(head, hooks)
    twins = list(_movable_twins(taken, other, landing, hooks)) if landing else []
    if not (landing and twins):
        return False

    moved: list[MachineInstr] = []
    for mi, twin in twins:
        for arm, last in ((taken, mi), (other, twin)):
            count = arm.instrs.index(last)
            moved += map(_without_location, arm.instrs[:count])
            del arm.instrs[: count + 1]
        spared = (op.with_flag(KILL, False) if op.reg in landing.read else op for op in mi.operands)
        location = mi.debug_location if mi.debug_location == twin.debug_location else None
        moved.append(mi.with_operands(spared).with_debug_location(location))
    head.instrs[landing.place : landing.place] = moved
    for arm in (taken, other) if hooks.function.tracks_liveness else ():
        arm.live_ins = sorted(live_into(arm, hooks), key=lambda live: hooks.registers.numbers[live.reg])
    return True


def _without_location(debug: MachineInstr) -> MachineInstr:
    """What one arm says of a variable does not hold on the other, so the variable becomes unknown."""
    if not debug.opcode.startswith("DBG_VALUE"):
        return debug
    return debug.with_operands(op.with_reg(NOREG) if op.reg else op for op in debug.operands)


def _touched(mi: MachineInstr, hooks: TargetHooks, writes: bool, unless: int = 0) -> set[str]:
    """The registers that it reads or writes, with their aliases. An operand flagged `unless` is left out."""
    chosen = (op for op in mi.operands if op.is_def == writes and not op.flags & unless)
    return _with_aliases((op.reg for op in chosen), hooks)


def _with_aliases(regs: Iterable[str], hooks: TargetHooks) -> set[str]:
    return {alias for reg in regs if reg not in ("", NOREG) for alias in (reg, *hooks.registers.aliases(reg))}


def _landing(head: Block, hooks: TargetHooks) -> _Landing | None:
    index = head.first_terminator()
    branch = head.instrs[index]
    if _touched(branch, hooks, writes=True, unless=DEAD):
        return None
    read, written = _touched(branch, hooks, writes=False), _touched(branch, hooks, writes=True)
    place = next((place for place in reversed(range(index)) if not head.instrs[place].is_debug), None)
    compare = None if place is None else head.instrs[place]
    feeds = compare and any(op.is_def and op.reg in read for op in compare.operands)
    if place is None or not (compare and feeds) or _has_mask(compare):
        return _Landing(index, read, written)
    if not compare.is_safe_to_speculate or hooks.is_predicated(compare):
        return None
    results = {part for op in compare.operands if op.is_def for part in hooks.registers.with_sub_regs(op.reg)}
    read = read - results | _touched(compare, hooks, writes=False)
    return _Landing(place, read, written | _touched(compare, hooks, writes=True))


def _has_mask(mi: MachineInstr) -> bool:
    return any(op.kind is Kind.REGISTER_MASK for op in mi.operands)


def _movable_twins(
    taken: Block, other: Block, landing: _Landing, hooks: TargetHooks
) -> Iterator[tuple[MachineInstr, MachineInstr]]:
    """The identical instructions that the two blocks begin with, up to the first that has to stay."""
    own: set[str] = set()
    for mi, twin in zip(
        *((mi for mi in arm.instrs if not mi.is_debug) for arm in (taken, other)), strict=False
    ):
        claims = [[op.flags & (KILL | DEAD) for op in each.operands] for each in (mi, twin)]
        if not mi.is_identical_to(twin) or claims[0] != claims[1]:
            return
        if hooks.is_predicated(mi) or _has_mask(mi) or not mi.is_safe_to_speculate:
            return
        for op in mi.operands:
            if op.flags & DEF:
                conflicts = op.reg in landing.read or (op.reg in landing.written and not op.flags & DEAD)
            else:
                conflicts = op.reg in landing.written and op.reg not in own
            if conflicts:
                return
        own -= _with_aliases((op.reg for op in mi.operands if op.flags & KILL), hooks)
        own |= _touched(mi, hooks, writes=True, unless=DEAD)
        yield mi, twin
