"""Interprocedural register usage: a call's mask says what its callee really overwrites."""

from collections.abc import Sequence

from ...ir.model.function import MachineFunction
from ...ir.model.instr import MachineInstr
from ...ir.model.operand import Kind, Operand, preserved_by
from ...ir.target.registers import RegisterInfo
from ...ir.target.roles import veneer_scratch
from ..analyses.call_graph import call_sites, callee_of
from ..analyses.dominators import dominators
from ..analyses.loops import loops
from ..edit.live_regs import saved_registers
from ..framework.base import CallGraphPass, Context, Statistic

NARROWED = Statistic("ip-regalloc", "Number of calls that got their callee's register mask")


class RegisterUsage(CallGraphPass):
    """What llc's RegUsageInfoCollector and RegUsageInfoPropagation do together under `-enable-ipra`."""

    name = "ipra"
    title = "Interprocedural Register Usage"
    debug_type = "ip-regalloc"
    preserves = (dominators, loops)

    def run_on_module(self, contexts: Sequence[Context]) -> bool:
        self._masks: dict[str, Operand] = {}
        return super().run_on_module(contexts)

    def run_on_scc(self, scc: Sequence[Context]) -> bool:
        """Within a cycle, a call to a function that is still to come keeps its calling convention's mask."""
        changed = False
        for context in scc:
            function = context.function
            calls = [site.instr for site in context.analyses.get(call_sites) if site.callee in self._masks]
            if narrowed := {mi: new for mi in calls if (new := self._narrowed(mi)) is not mi}:
                for block in function:
                    block.instrs = [_replaced(mi, narrowed) for mi in block.instrs]
                context.statistics[NARROWED] += len(narrowed)
                changed = True
            # The linker may take another definition, and virtual registers have no place yet.
            if function.subtarget and function.ir.is_exact and not function.has_virtual_registers:
                registers = function.subtarget.backend.registers
                lost = _clobbered(function, registers, veneer_scratch(function.subtarget.backend))
                kept = ",".join(reg for reg in registers.names[1:] if reg not in lost)
                self._masks[function.name] = Operand(Kind.REGISTER_MASK, f"CustomRegMask({kept})")
                listed = " ".join(reg for reg in registers.names if reg in lost)
                context.trace(self.debug_type, f"{function.name} Clobbered Registers: {listed}")
        return changed

    def _narrowed(self, call: MachineInstr) -> MachineInstr:
        mask = self._masks[callee_of(call) or ""]
        operands = tuple(mask if op.kind is Kind.REGISTER_MASK else op for op in call.operands)
        return call if operands == call.operands else call.with_operands(operands)


def _replaced(mi: MachineInstr, new: dict[MachineInstr, MachineInstr]) -> MachineInstr:
    if any(member in new for member in mi.bundled):
        return new.get(mi, mi).with_bundled(new.get(member, member) for member in mi.bundled)
    return new.get(mi, mi)


def _clobbered(function: MachineFunction, registers: RegisterInfo, scratch: Sequence[str]) -> set[str]:
    """What the function or its callees write and it does not save, and the linker's `scratch`."""
    operands = [op for block in function for mi in block.instrs for op in mi.bundle_operands()]
    saved = {part for reg in saved_registers(function) for part in registers.with_sub_regs(reg)}
    written = {op.reg for op in operands if op.is_def and op.is_physical} - saved
    lost = {alias for reg in written for alias in (reg, *registers.aliases(reg))}
    for mask in {op for op in operands if op.kind is Kind.REGISTER_MASK}:
        lost |= set(registers.names[1:]) - preserved_by(mask, registers)
    return (lost - saved) | {alias for reg in scratch for alias in (reg, *registers.aliases(reg))}
