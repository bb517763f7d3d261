"""`early-if-predicator`: predicates the arms of a triangle or diamond before register allocation.

No pipeline of LLVM's has this pass, so it runs only under `-run-pass`. It finds and joins the same regions
as `early-ifcvt`, and asks the if-converter's hooks whether an arm can be predicated and whether that pays.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...ir.model.function import Block, MachineFunction
from ...ir.model.instr import PHI, MachineInstr
from ...ir.model.ssa import phis
from ..analyses.loops import loops
from ..analyses.registers import values
from ..decisions import Attempt, BlockCost, Change, Conversion, Decision, Reason, Stage
from ..edit.apply import apply_in_ssa
from ..framework.base import Context, IfConversionPass, Unsupported
from ..hooks.target import PredicationHooks
from .early_ifcvt.converter import LIMIT, STRESS
from .early_ifcvt.order import heads_in_order
from .early_ifcvt.plan import plan_for
from .early_ifcvt.region import Examiner, SSARegion, body


class EarlyIfPredicator(IfConversionPass):
    name = debug_type = "early-if-predicator"
    title = "Early If-predicator"
    options = (LIMIT, STRESS)

    def run(self, function: MachineFunction, context: Context) -> bool:
        predicator = _Predicator(context)
        if function.ir.has("optnone"):
            context.record.not_run = Reason("function-skipped", cause="optnone")
            return False
        for head in heads_in_order(context.analyses):
            while head.id in function.blocks and predicator.convert(head):
                pass
        predicator.values.write_back(function)
        return bool(context.record.conversions)

    def convert_only(self, lines: Sequence[int], context: Context, force: bool) -> bool:
        predicator, function = _Predicator(context), context.function
        for line in lines:
            heads = (b for b in function if any(mi.line == line for mi in b.conditional_branches()))
            if not ((head := next(heads, None)) and predicator.convert(head, force)):
                return False
        predicator.values.write_back(function)
        return True


class _Predicator(Examiner[PredicationHooks]):
    def __init__(self, context: Context) -> None:
        hooks, options, self.record = context.hooks(PredicationHooks), context.options, context.record
        if not hooks.predicates_in_ssa:
            raise Unsupported(f"this pass is not modelled for {hooks.subtarget.backend.name}")
        if not context.function.is_ssa:
            raise Unsupported(f"'{context.function.name}' is not in SSA form, which this pass needs")
        limit = None if options[STRESS] else max(options[LIMIT], 0)
        super().__init__(hooks, context.analyses.get(values), context.analyses.get(loops), limit)

    def why_not_merged(self, region: SSARegion) -> Iterator[Reason]:
        if reason := self.hooks.why_not_on(region.condition):
            yield reason
        elif region.false is not region.tail and not self.hooks.reverse(region.condition):
            yield self.hooks.why_irreversible(region.condition)
        yield from (Reason("no-select", phi, rule="predicator-no-select") for phi in phis(region.tail))

    def why_not_moved(self, mi: MachineInstr) -> Reason | None:
        if mi.has(PHI):
            return Reason("arm-has-phi", mi)
        if rule := self.hooks.why_unpredicable(mi):
            return Reason("not-predicable", mi, rule=rule)
        return Reason("already-predicated", mi) if self.hooks.is_predicated(mi) else None

    def convert(self, head: Block, force: bool = False) -> bool:
        if not head.conditional_branches():
            return False
        attempt, region = self.examine(head)
        decision = Decision(head, [attempt], len(self.record.changes))
        self.record.decisions.update((mi.line, decision) for mi in head.conditional_branches())
        if region is None or not (force or self._pays(region, attempt)):
            return False
        attempt.stage = Stage.APPLY
        conversion = Conversion(region.condition.line, decision, 1)
        for arm in region.arms:
            self._predicate(arm, region, conversion)
        apply_in_ssa(plan_for(region, [], self.hooks), self.hooks, self.values)
        what = Reason("converted", conversion=conversion)
        self.record.conversions.append(conversion)
        self.record.changes.append(Change(what, (head,)))
        self.record.step(what, self.hooks.function)
        return True

    def _pays(self, region: SSARegion, attempt: Attempt) -> bool:
        """As EarlyIfPredicator::shouldConvertIf, for which an instruction's first cycle is free."""
        arms = []
        for arm in region.arms:
            latencies = tuple((mi, max(self.hooks.latency(mi).cycles - 1, 0)) for mi in arm.instrs)
            extra = sum(map(self.hooks.predication_cost, arm.instrs))
            arms.append(BlockCost(arm, sum(cycles for _, cycles in latencies), extra, latencies))
        objection, attempt.cost = self.hooks.weigh(region.head, arms, region.head.probability(region.true))
        attempt.stage, attempt.reasons = Stage.PROFIT, [objection] if objection else []
        return objection is None

    def _predicate(self, arm: Block, region: SSARegion, conversion: Conversion) -> None:
        condition = region.condition if arm is region.true else self.hooks.reverse(region.condition)
        assert condition
        conversion.conditions[arm] = name = self.hooks.spell(condition)
        for index, mi in enumerate(body(arm)):
            if not mi.is_debug:
                arm.instrs[index] = self.hooks.predicate(mi, condition)
                conversion.predicates.update({} if mi.line is None else {mi.line: name})
                self.values.clear_kills(condition.operands[0].reg)
