"""PowerPC predicates nothing but transfers of control: jumps, returns, and those through `$ctr`."""

from collections.abc import Sequence
from functools import cached_property

from ....ir.model.function import Block
from ....ir.model.instr import MachineInstr
from ....ir.model.operand import DEF, IMPLICIT, Kind, preserved_by, register
from ....ir.target import mcid
from ...decisions import BlockCost, Reason
from ...hooks.target import Condition, Latency, PredicationHooks, Profit, generic_rule
from . import conditions
from .branches import PowerPCBranchHooks
from .conditions import COUNT_REGISTERS


def _count_writer(block: Block) -> MachineInstr | None:
    writers = (mi for mi in block.instrs for op in mi.operands if op.is_def and op.reg in COUNT_REGISTERS)
    return next(writers, None)


class PowerPCPredicationHooks(PowerPCBranchHooks, PredicationHooks):
    @cached_property
    def _tested_registers(self) -> frozenset[str]:
        classes = self.registers.classes
        return frozenset((*classes["crrc"].members, *classes["crbitrc"].members, *COUNT_REGISTERS))

    def why_unpredicable(self, mi: MachineInstr) -> str | None:
        if mi.has(mcid.PREDICABLE):
            return None
        if mi.is_call:
            return "powerpc-call"
        if mi.is_terminator and not mi.has(mcid.BARRIER):
            return "powerpc-conditional"
        return generic_rule(mi, otherwise="powerpc-not-a-transfer")

    def why_not_under(self, mi: MachineInstr, condition: Condition) -> Reason | None:
        if conditions.counts(condition) and mi.opcode.startswith("BCTR"):
            return Reason("ctr-is-target-and-counter", mi)
        return None

    def predicate(self, mi: MachineInstr, condition: Condition) -> MachineInstr:
        through = "" if mi.opcode == "B" else "LR" if mi.is_return else "CTRL" if mi.is_call else "CTR"
        opcode, tested = self.conditional_form(condition, through + self.width * through.startswith("CTR"))
        if conditions.counts(condition):
            updated = [condition.operands[1].reg]
        else:
            updated = [f"$lr{self.width}"] * mi.is_call
        implicit = [register(reg, flags) for reg in updated for flags in (IMPLICIT, IMPLICIT | DEF)]
        implicit += [register("$rm", IMPLICIT | DEF)] * mi.opcode.endswith("_RM")
        own = [op for op in mi.operands if not op.is_implicit]
        # LLVM appends the test, which leaves a call's register mask in front of it.
        return self.rebuild(mi, opcode, (*own, *tested) if mi.is_call else (*tested, *own), implicit)

    def subsumes(self, wide: Condition, narrow: Condition) -> bool:
        return conditions.subsumes(wide, narrow)

    def clobbers_predicate(self, mi: MachineInstr, skip_dead: bool) -> bool:
        tested = self._tested_registers
        return any(
            not tested <= preserved_by(op, self.registers)
            if op.kind is Kind.REGISTER_MASK
            else op.is_def and op.reg in tested
            for op in mi.operands
        )

    def latency(self, mi: MachineInstr) -> Latency:
        # Under itineraries LLVM goes by explicit results, which nothing predicable has.
        return Latency(1) if self.subtarget.sched.itineraries else super().latency(mi)

    def may_duplicate(self, count: int) -> bool:
        return True

    def weigh(self, head: Block, arms: Sequence[BlockCost], probability: int) -> Profit:
        writers = [writer for arm in arms if (writer := _count_writer(arm.block))]
        if len(writers) == 2:
            return Profit(Reason("both-arms-define-ctr", writers[0], second=writers[1]))
        return Profit()
