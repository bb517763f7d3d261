"""Where LLVM's if-converter breaks code. `mirls opt` follows it there; an editor action must not."""

from ...edit.live_regs import modifies
from ...hooks.target import TargetHooks
from .candidate import Candidate
from .facts import BlockFacts, FactTable


def is_safe(hooks: TargetHooks, table: FactTable, head: BlockFacts, candidate: Candidate) -> bool:
    arms = [table[arm] for arm in candidate.attempt.arms]
    return not (_loses_an_edge(hooks, head, arms) or _spoils_the_test(hooks, head, candidate))


def _loses_an_edge(hooks: TargetHooks, head: BlockFacts, arms: list[BlockFacts]) -> bool:
    """LLVM mishandles a branch whose ways out lead to one place, and a fall-through that it cannot see."""
    if any(facts.condition and facts.taken is facts.other for facts in (head, *arms)):
        return True
    return any(not arm.analyzable and hooks.can_fall_through(arm.block) for arm in arms)


def _spoils_the_test(hooks: TargetHooks, head: BlockFacts, candidate: Candidate) -> bool:
    """Whether code that both arms start with writes what the branch reads. Not every target looks."""
    tested = [op.reg for mi in head.block.conditional_branches() for op in mi.operands if op.reads_reg]
    first = [mi for mi in candidate.attempt.arms[0].instrs if not mi.is_debug][: candidate.shared_prefix]
    return any(modifies(mi, reg, hooks.registers) for mi in first for reg in tested)
