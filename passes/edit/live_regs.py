"""Live physical registers at a point, and the flags and live-ins that follow from them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ...ir.model.function import Block, MachineFunction
from ...ir.model.instr import MachineInstr
from ...ir.model.operand import DEAD, DEF, KILL, NOREG, Kind, LiveIn, Operand, preserved_by
from ...ir.target.registers import RegisterInfo
from ..hooks.target import TargetHooks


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
        for alias in (*self._registers.aliases(reg), reg):
            if alias in self._index:
                self._erase(alias)

    def _erase(self, reg: str) -> None:
        place, last = self._index.pop(reg), self._order.pop()
        if last != reg:
            self._order[place] = last
            self._index[last] = place

    def add_live_ins(self, block: Block) -> None:
        for reg, lanes in block.live_ins:
            parts = self._registers.sub_reg_lanes(reg) if lanes is not None else ()
            for part in [part for part, mask in parts if mask & (lanes or 0)] if parts else [reg]:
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
            if op.kind is Kind.REGISTER_MASK:
                self._remove_clobbered(op)
            elif op.flags & DEF and op.is_physical:
                self.remove(op.reg)

    def add_uses(self, mi: MachineInstr) -> None:
        for op in mi.bundle_operands():
            if op.is_physical and op.reads_reg:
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
            if op.kind is Kind.REGISTER_MASK:
                written += ((reg, op) for reg in self._remove_clobbered(op))
            elif op.is_physical and op.flags & DEF:
                written.append((op.reg, op))
            elif op.is_physical and op.flags & KILL:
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


def recompute_flags(block: Block, hooks: TargetHooks) -> None:
    """Set the block's `killed` and `dead` flags afresh."""
    live = LiveRegs.out_of(block, hooks)
    for index in reversed(range(len(block.instrs))):
        mi = block.instrs[index]
        if mi.is_debug:
            continue
        saved = saved_registers(hooks.function) if mi.is_return else {}
        dead = {
            op.reg: not saved[op.reg] if op.reg in saved else live.is_free(op.reg)
            for op in mi.bundle_operands()
            if op.flags & DEF and op.reg != NOREG
        }
        live.remove_defs(mi)
        members = [_with_flags(member, dead, live) for member in (mi, *mi.bundled)]
        block.instrs[index] = members[0].with_bundled(members[1:]) if mi.bundled else members[0]
        live.add_uses(mi)


def _with_flags(mi: MachineInstr, dead: dict[str, bool], live: LiveRegs) -> MachineInstr:
    def flagged(op: Operand) -> Operand:
        if not op.is_physical or mi.is_debug:
            return op
        if op.flags & DEF:
            return op.with_flag(DEAD, dead[op.reg])
        return op.with_flag(KILL, live.is_free(op.reg)) if op.reads_reg else op

    return mi.with_operands(map(flagged, mi.operands))
