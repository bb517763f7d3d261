"""The hooks of ARM and Thumb2."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from ....ir.model.function import Block
from ....ir.model.instr import MachineInstr
from ....ir.model.operand import DEAD, DEF, NOREG, Kind, preserved_by, register
from ....ir.target.subtarget import make_subtarget
from ...decisions import BlockCost, Reason, other_predecessors
from ...hooks.pipeline import Pipeline
from ...hooks.target import Condition, Latency, PredicationHooks, Profit
from ...options import KNOWN_PREDECESSORS, flag
from . import conditions, frame
from .branches import CONDITIONAL_FORM, ARMBranchHooks
from .conditions import CPSR
from .cost import cbz_compare, cbz_outlook, cycle_cost
from .expansion import Thumb1ExpansionHooks
from .latency import latency
from .predication import drops_flags_when_predicated, why_unpredicable

RESTRICT_IT = flag("arm-restrict-it", "allow only one 16-bit instruction in an IT block")

# One CPU of each profile for each way of costing a branch.
_TYPICAL_CPUS = {
    "mclass": ("cortex-m4", "cortex-m33", "cortex-m55", "cortex-m7", "cortex-m85"),
    "rclass": ("cortex-r5", "cortex-r52"),
    "aclass": ("cortex-a9", "cortex-a15", "cortex-a53", "cortex-a57"),
}
_MASK = Kind.REGISTER_MASK
_ARCHITECTURES = frozenset(["v7", "v8", "v8m.main", "v8.1m.main", "v8.1a", "v8.2a", "dsp"])


class ARMHooks(ARMBranchHooks, Thumb1ExpansionHooks, PredicationHooks):
    pipeline = Pipeline(allocated=("if-converter",), finishing=("thumb2-it",), expands_ssa="finalize-isel")
    options = (RESTRICT_IT,)
    unnamed_passes = {"thumb2-it": ("if-converter", "postmisched")}  # noqa: RUF012
    duplication_limit = 1

    @cached_property
    def is_thumb2(self) -> bool:
        return self.subtarget.has("thumb-mode") and self.subtarget.has("thumb2")

    @cached_property
    def restricts_it(self) -> bool:
        return self.is_thumb2 and self.given[RESTRICT_IT]

    @property
    def profitable_to_unpredicate(self) -> bool:
        return self.subtarget.has("prof-unpr")

    @cached_property
    def reserved(self) -> frozenset[str]:
        return self.registers.reserved | self.with_super_regs(
            frame.reserved_by(self.function, self.subtarget)
        )

    @property
    def callee_saved(self) -> Iterable[str]:
        return frame.callee_saved(self.function, self.subtarget)

    def why_not_run(self, pass_name: str) -> Reason | None:
        if self.subtarget.has("thumb-mode") and not self.is_thumb2 and pass_name != self.pipeline.expands_ssa:
            return Reason("pass-not-in-pipeline", cause="thumb1", cpu=self.subtarget.cpu)
        return None

    def other_cpus(self) -> Sequence[str]:
        needed = self.subtarget.features & _ARCHITECTURES
        profile = next((profile for profile in _TYPICAL_CPUS if self.subtarget.has(profile)), "aclass")
        cpus = (cpu for cpu in _TYPICAL_CPUS[profile] if cpu != self.subtarget.cpu)
        tables = self.subtarget.backend.tables
        return [cpu for cpu in cpus if needed <= make_subtarget("arm", cpu, tables=tables).features]

    def why_unpredicable(self, mi: MachineInstr) -> str | None:
        return why_unpredicable(mi, self.subtarget, self.restricts_it)

    def predicate(self, mi: MachineInstr, condition: Condition) -> MachineInstr:
        code, flags = conditions.operand(condition.operands[0].value), condition.operands[1].reg
        operands = list(mi.operands)
        if mi.opcode in CONDITIONAL_FORM:
            desc = self.subtarget.backend.instr(CONDITIONAL_FORM[mi.opcode])
            assert desc
            implicit = (op for op in operands if op.is_implicit)
            return mi.with_desc(desc, (operands[0], code, register(flags), *implicit))
        index = conditions.predicate_index(mi)
        assert index is not None
        operands[index : index + 2] = code, operands[index + 1].with_reg(flags)
        if drops_flags_when_predicated(mi):
            operands[1] = operands[1].with_reg(NOREG)
        return mi.with_operands(operands)

    def why_not_on(self, condition: Condition) -> Reason | None:
        return Reason("condition-not-a-predicate", opcode=condition.opcode) if condition.opcode else None

    def subsumes(self, wide: Condition, narrow: Condition) -> bool:
        if wide.opcode or narrow.opcode:
            return False
        return conditions.subsumes(wide.operands[0].value, narrow.operands[0].value)

    def clobbers_predicate(self, mi: MachineInstr, skip_dead: bool) -> bool:
        for op in mi.operands:
            if op.reg == CPSR:
                if op.flags & DEF and not (skip_dead and op.flags & DEAD and drops_flags_when_predicated(mi)):
                    return True
            elif op.kind is _MASK and CPSR not in preserved_by(op, self.registers):
                return True
        return False

    def latency(self, mi: MachineInstr) -> Latency:
        return latency(mi, self.subtarget)

    def predication_cost(self, mi: MachineInstr) -> int:
        sets_flags = CPSR in mi.desc.implicit_defs and not self.subtarget.has("cheap-predicable-cpsr")
        return int(mi.is_call or sets_flags)

    def may_duplicate(self, count: int) -> bool:
        return count == self.duplication_limit

    def weigh(self, head: Block, arms: Sequence[BlockCost], probability: int) -> Profit:
        ir, arm = self.function.ir, arms[0].block
        preds = arm.preds if ir.has_optsize and len(arms) == 1 else []
        compares = [cbz_compare(p, p.instrs[-1], self.registers) if p.instrs else None for p in preds]
        # LLVM looks at the arm's first predecessor, in an order that the text does not record.
        is_unclear = any(compares) and not all(compares) and not self.given[KNOWN_PREDECESSORS]
        doubts = [Reason("arm-cbz-order", arm)] if is_unclear else []
        if compares and compares[0]:
            attribute = "minsize" if ir.has_minsize else "optsize"
            outlook = cbz_outlook(preds[0])
            title = "arm-cbz-assumed" if outlook.at else "arm-cbz-smaller"
            facts = {"outlook": outlook, "title": title, "attribute": attribute, "doubts": doubts}
            return Profit(Reason("prefers-cbz", compares[0], **facts))
        if ir.has_minsize and self.is_thumb2 and len(arm.preds) != 1:
            return Profit(Reason("minsize-shared-arm", arm, others=other_predecessors(arm, head)))
        cost = cycle_cost(self.subtarget, arms, probability)._replace(notes=tuple(doubts))
        return Profit(Reason("unprofitable", cost=cost) if cost.saving < 0 else None, cost)

    def size(self, mi: MachineInstr) -> int:
        return sum(map(self.size, mi.bundled)) if mi.bundled else mi.desc.size

    def branch_size(self, block: Block, mi: MachineInstr) -> int:
        if cbz_compare(block, mi, self.registers):
            return 0
        # Most Thumb2 branches end up narrow.
        return self.size(mi) // 2 if self.is_thumb2 else self.size(mi)

    def predication_size(self, count: int) -> int:
        per_it = 1 if self.restricts_it else 4
        return 2 * -(-count // per_it) if self.is_thumb2 else 0
