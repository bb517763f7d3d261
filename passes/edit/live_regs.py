"""Live physical registers at a point, and the flags and live-ins that follow from them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

from ...ir.model.function import Block, MachineFunction
from ...ir.model.instr import DEBUG, MachineInstr
from ...ir.model.operand import DEAD, DEF, INTERNAL, KILL, NOREG, UNDEF, Kind, LiveIn, Operand, preserved_by
from ...ir.target import mcid
from ...ir.target.registers import RegisterInfo
from ..hooks.target import TargetHooks

_MASK = Kind.REGISTER_MASK


def modifies(mi: MachineInstr, reg: str, registers: RegisterInfo) -> bool:
    for op in mi.bundle_operands():
        if op.kind is Kind.REGISTER_MASK and reg not in preserved_by(op, registers):
            return True
        if op.flags & DEF and (op.reg == reg or op.reg in registers.aliases(reg)):
            return True
    return False


def reads(mi: MachineInstr, reg: str, registers: RegisterInfo) -> bool:
    return any(
        not op.flags & DEF and (op.reg == reg or op.reg in registers.aliases(reg))
        for op in mi.bundle_operands()
    )


def outlives(flags: str, block: Block, index: int) -> bool:
    """Whether a register without aliases, such as the flags, is read after the instruction at `index`."""
    if any(op.reg == flags and op.flags & KILL for op in block.instrs[index].operands):
        return False
    for later in range(index + 1, len(block.instrs)):
        if found := [op for op in block.instrs[later].operands if op.reg == flags]:
            return not all(op.is_def for op in found)
    return any(live.reg == flags for succ in block.succs for live in succ.live_ins)


def saved_registers(function: MachineFunction) -> dict[str, bool]:
    """The callee-saved registers that the prologue stores, and whether the epilogue restores each."""
    slots = function.header.records("fixedStack") + function.header.records("stack")
    return {
        reg: slot.get("callee-saved-restored") != "false"
        for slot in slots
        if isinstance(reg := slot.get("callee-saved-register"), str) and reg
    }


def pristine_registers(hooks: TargetHooks) -> list[str]:
    """The callee-saved registers that the function leaves alone, once the prologue has settled which."""
    saved = saved_registers(hooks.function)
    if not (saved or hooks.function.header.flag("frameInfo", "isCalleeSavedInfoValid")):
        return []
    return [reg for reg in hooks.callee_saved if reg not in saved]


class LiveRegs:
    """As LLVM's LivePhysRegs: a live register's sub-registers are live too.

    Its order is that of a sparse set, where the last element fills the place of a removed one.
    That order shows in live-in lists and in the operands of predicated calls.
    """

    def __init__(self, hooks: TargetHooks) -> None:
        self._hooks = hooks
        self._registers = hooks.registers
        self._order: list[str] = []
        self._index: dict[str, int] = {}

    @classmethod
    def out_of(cls, block: Block, hooks: TargetHooks, pristine: bool = False) -> LiveRegs:
        """At the end of a block."""
        live = cls(hooks)
        for reg in pristine_registers(hooks) if pristine else ():
            live.add(reg)
        for succ in block.succs:
            live.add_live_ins(succ)
        if block.is_return_block:
            for reg, restored in saved_registers(hooks.function).items():
                if restored:
                    live.add(reg)
        return live

    def __iter__(self) -> Iterator[str]:
        return iter(self._order)

    def __contains__(self, reg: str) -> bool:
        return reg in self._index

    def add(self, reg: str) -> None:
        for part in self._registers.with_sub_regs(reg):
            if part not in self._index:
                self._index[part] = len(self._order)
                self._order.append(part)

    def remove(self, reg: str) -> None:
        for alias in self._registers.aliases(reg):
            if alias in self._index:
                self._erase(alias)
        if reg in self._index:
            self._erase(reg)

    def _erase(self, reg: str) -> None:
        place, last = self._index.pop(reg), self._order.pop()
        if last != reg:
            self._order[place] = last
            self._index[last] = place

    def add_live_ins(self, block: Block) -> None:
        for reg, lanes in block.live_ins:
            if lanes is None or not (parts := self._registers.sub_reg_lanes(reg)):
                self.add(reg)
                continue
            for part, mask in parts:
                if mask & lanes:
                    self.add(part)

    def is_free(self, reg: str) -> bool:
        if reg in self._index or reg in self._hooks.reserved:
            return False
        return self._index.keys().isdisjoint(self._registers.aliases(reg))

    def outermost(self) -> list[str]:
        """The unreserved registers that no other of them covers."""
        usable = self._index.keys() - self._hooks.reserved
        return [r for r in self._order if r in usable and usable.isdisjoint(self._registers.super_regs(r))]

    def _remove_clobbered(self, mask: Operand) -> list[str]:
        preserved = preserved_by(mask, self._registers)
        clobbered, place = [], 0
        while place < len(self._order):
            if self._order[place] in preserved:
                place += 1
            else:
                clobbered.append(self._order[place])
                self._erase(clobbered[-1])
        return clobbered

    def remove_defs(self, mi: MachineInstr) -> None:
        for op in mi.bundle_operands():
            if op.kind is _MASK:
                self._remove_clobbered(op)
            elif op.flags & DEF and op.is_physical:
                self.remove(op.reg)

    def add_uses(self, mi: MachineInstr) -> None:
        for op in mi.bundle_operands():
            if op.reg and op.reg != NOREG and op.reg[0] == "$" and op.reads_reg:
                self.add(op.reg)

    def step_backward(self, instrs: Iterable[MachineInstr]) -> None:
        """Over a run of instructions, given in their order."""
        for mi in reversed(list(instrs)):
            if not mi.is_debug:
                self.remove_defs(mi)
                self.add_uses(mi)

    def step_forward(self, mi: MachineInstr) -> list[tuple[str, Operand]]:
        """Trusts kill flags. Returns each register written, with the definition or mask that does it."""
        written: list[tuple[str, Operand]] = []
        for op in () if mi.is_debug else mi.bundle_operands():
            if op.kind is _MASK:
                written += ((reg, op) for reg in self._remove_clobbered(op))
            elif op.flags & DEF and op.is_physical:
                written.append((op.reg, op))
            elif op.flags & KILL and op.is_physical:
                self.remove(op.reg)
        for reg, op in written:
            if op.reg and not op.flags & DEAD:
                self.add(reg)
        return written


def live_into(block: Block, hooks: TargetHooks) -> list[LiveIn]:
    """What the block's live-in list should be, given those of its successors."""
    live = LiveRegs.out_of(block, hooks)
    live.step_backward(block.instrs)
    return [LiveIn(reg) for reg in live.outermost()]


class _Flagged(NamedTuple):
    code: list[MachineInstr]
    live_out: set[str]
    live_in: LiveRegs


Flagged: TypeAlias = dict[MachineInstr, _Flagged]
"""Code whose flags were set before, by its last instruction."""


def recompute_flags(block: Block, hooks: TargetHooks, known: Flagged | None = None) -> None:
    """Set the block's `killed` and `dead` flags afresh.

    A row of diamonds grows into one block from its end, which `known` saves from being walked each time.
    """
    live, instrs = LiveRegs.out_of(block, hooks), block.instrs
    live_out, end = set(live), len(instrs)
    tail = known.pop(instrs[-1], None) if known and instrs else None
    if tail and tail.live_out == live_out and tail.code == instrs[-len(tail.code) :]:
        live, end = tail.live_in, end - len(tail.code)
    for index in reversed(range(end)):
        mi = instrs[index]
        if mi.properties & DEBUG:
            continue
        operands = mi.bundle_operands()
        dead = {op.reg: live.is_free(op.reg) for op in operands if op.flags & DEF and op.reg != NOREG}
        if mi.properties & mcid.RETURN:
            dead.update((reg, not restored) for reg, restored in saved_registers(hooks.function).items())
        live.remove_defs(mi)
        instrs[index] = _with_flags(mi, dead, live)
        if mi.bundled:
            members = [m if m.is_debug else _with_flags(m, dead, live) for m in mi.bundled]
            instrs[index] = instrs[index].with_bundled(members)
        live.add_uses(mi)
    if known is not None and instrs:
        known[instrs[-1]] = _Flagged(instrs[:], live_out, live)


def _with_flags(mi: MachineInstr, dead: dict[str, bool], live: LiveRegs) -> MachineInstr:
    operands = list(mi.operands)
    for index, op in enumerate(operands):
        if (reg := op.reg) and reg[0] == "$" and reg != NOREG:
            if op.flags & DEF:
                operands[index] = op.with_flag(DEAD, dead[reg])
            elif not op.flags & (UNDEF | INTERNAL):
                operands[index] = op.with_flag(KILL, live.is_free(reg))
    return mi.with_operands(operands)
