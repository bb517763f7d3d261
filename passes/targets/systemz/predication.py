"""SystemZ predicates nothing but ways out of a function: returns, traps and sibling calls."""

from collections.abc import Sequence

from ....ir import probability as probabilities
from ....ir.instr import MachineInstr
from ....ir.model import Block
from ....ir.operand import IMPLICIT, register
from ....ir.target import mcid
from ...decisions import ArmCost, Reason
from ..hooks import Condition, PredicationHooks, Profit, generic_rule

_CONDITIONAL_FORM = {
    "Return": "CondReturn",
    "Return_XPLINK": "CondReturn_XPLINK",
    "Trap": "CondTrap",
    "CallJG": "CallBRCL",
    "CallBR": "CallBCR",
}
_LEAST_LIKELY_EXIT = probabilities.ONE // 8


class SystemZPredicationHooks(PredicationHooks):
    duplication_limit = 1

    def why_unpredicable(self, mi: MachineInstr) -> str | None:
        if mi.opcode in _CONDITIONAL_FORM:
            return None
        if mi.opcode in _CONDITIONAL_FORM.values():
            return "systemz-conditional"
        if mi.is_call:
            return "systemz-call"
        if mi.has(mcid.BRANCH):
            return "systemz-jump"
        return generic_rule(mi, otherwise="systemz-not-an-exit")

    def predicate(self, mi: MachineInstr, condition: Condition) -> MachineInstr:
        explicit = (*condition.operands, *(op for op in mi.operands if not op.is_implicit))
        return self.rebuild(mi, _CONDITIONAL_FORM[mi.opcode], explicit, [register("$cc", IMPLICIT)])

    def clobbers_predicate(self, mi: MachineInstr, skip_dead: bool) -> bool:
        """Nothing runs after a predicated instruction that did run."""
        return False

    def may_duplicate(self, count: int) -> bool:
        return count == self.duplication_limit

    def weigh(self, head: Block, arms: Sequence[ArmCost], probability: int) -> Profit:
        if len(arms) > 1:
            return Profit(Reason("diamond-unsupported"))
        arm = arms[0]
        last = arm.block.last_non_debug()
        # A conditional trap fuses with its compare, so it is free however seldom it fires.
        if last and last.opcode != "Trap" and not arm.block.succs and probability < _LEAST_LIKELY_EXIT:
            facts = {"probability": probability, "needed": _LEAST_LIKELY_EXIT}
            return Profit(Reason("unlikely-exit", arm.block, **facts))
        if arm.cycles > 1:
            return Profit(Reason("more-than-one-exit", arm.block, size=arm.cycles))
        return Profit()
