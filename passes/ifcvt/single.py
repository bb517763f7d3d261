"""Converting one chosen branch, without folding, so that the rest of the function stays as written."""

from ...ir.operand import DEAD, KILL, UNDEF
from ..decisions import Stage
from ..folding.edit import combined
from ..liveness import modifies
from ..targets.hooks import Branches, TargetHooks
from .candidate import Candidate
from .classify import classify_without_trace, not_a_head
from .facts import Facts
from .mend import mend_operands
from .queue import Converter
from .rewrite import obstacle


def _loses_an_edge(hooks: TargetHooks, head: Facts, arms: list[Facts]) -> bool:
    """LLVM mishandles a branch whose ways out lead to one place, and a fall-through that it cannot see."""
    if any(facts.condition and facts.taken is facts.other for facts in (head, *arms)):
        return True
    return any(not arm.analyzable and hooks.can_fall_through(arm.block) for arm in arms)


def _spoils_the_test(hooks: TargetHooks, head: Facts, candidate: Candidate) -> bool:
    """Whether code that both arms start with writes what the branch reads. Not every target looks."""
    tested = [op.reg for mi in head.block.conditional_branches() for op in mi.operands if op.reads_reg]
    first = [mi for mi in candidate.attempt.arms[0].instrs if not mi.is_debug][: candidate.shared_prefix]
    return any(modifies(mi, reg, hooks.registers) for mi in first for reg in tested)


def _reconcile_shared(candidate: Candidate) -> None:
    """LLVM keeps one arm's copy of a shared instruction, with claims, like `dead`, that the other denies."""
    arms = candidate.attempt.arms
    places = [[i for i, mi in enumerate(arm.instrs) if not (mi.is_debug or mi.is_branch)] for arm in arms]
    for nth in (*range(candidate.shared_prefix), *range(-candidate.shared_suffix, 0)):
        (a, i), (b, j) = ((arm.instrs, own[nth]) for arm, own in zip(arms, places, strict=True))
        claims = DEAD | KILL | UNDEF
        a[i], b[j] = combined(a[i], b[j], claims), combined(b[j], a[i], claims)


def convert_branch(converter: Converter, line: int, force: bool) -> bool:
    function, hooks, table = converter.context.function, converter.hooks, converter.table
    block = next((b for b in function if any(mi.line == line for mi in b.conditional_branches())), None)
    if block is None or table[block].closed_by:
        return False
    head = table[block]
    for facts in map(
        table.__getitem__, (block, *block.succs, *(s for succ in block.succs for s in succ.succs))
    ):
        facts.refresh(hooks)
        # Control also enters the function there, so the entry can be no arm.
        facts.in_progress = facts.block is function.first
    if not_a_head(hooks, head):
        return False

    def allowed(candidate: Candidate) -> bool:
        legal = candidate.viable or (force and candidate.attempt.stage is Stage.PROFIT)
        arms = [table[arm] for arm in candidate.attempt.arms]
        unsafe = _loses_an_edge(hooks, head, arms) or _spoils_the_test(hooks, head, candidate)
        return legal and not unsafe and not obstacle(table, head, candidate)

    candidates = classify_without_trace(hooks, table, head)
    if (chosen := next(filter(allowed, candidates), None)) is None:
        return False
    # LLVM can leave an instruction unpredicated that overwrites the flags.
    chosen.may_unpredicate = False
    _reconcile_shared(chosen)
    converter.convert(head, chosen, alone=True)
    mend_operands(function)

    for emptied in [b for b in function if table[b].closed_by and not (b.instrs or b.preds or b is block)]:
        function.erase(emptied)
    ending = hooks.analyze_branch(block)
    if ending and block.next and block.next is (ending.other if ending.condition else ending.taken):
        location = block.instrs[-1].debug_location
        hooks.remove_branch(block)
        if ending.condition:
            hooks.insert_branch(block, Branches(ending.taken, None, ending.condition), location)
    return True
