"""SystemZ predicates nothing but ways out of a function: returns, traps and sibling calls."""

from collections.abc import Sequence

from ....ir.model import probability as probabilities
from ....ir.model.function import Block
from ....ir.model.instr import MachineInstr
from ....ir.model.operand import IMPLICIT, register
from ....ir.target import mcid
from ...decisions import BlockCost, Cost, Reason, Term
from ...hooks.target import Condition, PredicationHooks, Profit, generic_rule

_CONDITIONAL_FORM = {
    "Return": "CondReturn",
    "Return_XPLINK": "CondReturn_XPLINK",
    "Trap": "CondTrap",
    "CallJG": "CallBRCL",
    "CallBR": "CallBCR",
}
_LEAST_LIKELY_EXIT = probabilities.ONE // 8


def _odds(arm: BlockCost, probability: int) -> Cost:
    """The test as a sum over both paths, from which the break-even probability follows."""
    needed, reached = (100 * share / probabilities.ONE for share in (_LEAST_LIKELY_EXIT, probability))
    paths = (
        Term("systemz-exit", 100, arm.block, probability),
        Term("path", 0, None, probabilities.ONE - probability),
    )
    return Cost("percent", needed, reached, (Term("systemz-needed", needed),), paths, (arm,))


class SystemZPredicationHooks(PredicationHooks):
    duplication_limit = 1
    predicates_only_exits = True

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
        """LLVM takes it that nothing runs after an exit, and looks no further."""
        return False

    def may_duplicate(self, count: int) -> bool:
        return count == self.duplication_limit

    def weigh(self, head: Block, arms: Sequence[BlockCost], probability: int) -> Profit:
        if len(arms) > 1:
            return Profit(Reason("diamond-unsupported"))
        arm = arms[0]
        last = arm.block.last_non_debug()
        # A conditional trap fuses with its compare, so it is free however seldom it fires.
        if last and last.opcode != "Trap" and not arm.block.succs and probability < _LEAST_LIKELY_EXIT:
            facts = {"probability": probability, "needed": _LEAST_LIKELY_EXIT}
            return Profit(Reason("unlikely-exit", arm.block, **facts), _odds(arm, probability))
        if arm.cycles > 1:
            return Profit(Reason("more-than-one-exit", arm.block, size=arm.cycles))
        return Profit()
