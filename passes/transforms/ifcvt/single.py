"""Converting one chosen branch, without folding, so that the rest of the function stays as written."""

from ....ir.model.function import Block
from ...decisions import Stage
from ...hooks.target import Branches
from .candidate import Candidate
from .classify import classify_without_trace, not_a_head
from .commit import obstacle
from .mend import mend_operands
from .queue import Rounds
from .safety import is_safe


def best_candidate(converter: Rounds, block: Block, force: bool) -> Candidate | None:
    """`force` overrides objections of profit."""
    hooks, table, head = converter.hooks, converter.table, converter.table[block]
    if head.closed_by:
        return None
    near = (block, *block.succs, *(beyond for succ in block.succs for beyond in succ.succs))
    for facts in map(table.__getitem__, near):
        facts.refresh(hooks)
        # Control also enters the function there, so the entry can be no arm.
        facts.in_progress = facts.block is converter.context.function.first
    if not_a_head(hooks, head):
        return None

    def allowed(candidate: Candidate) -> bool:
        legal = candidate.viable or (force and candidate.attempt.stage is Stage.PROFIT)
        return legal and is_safe(hooks, table, head, candidate) and not obstacle(table, head, candidate)

    return next(filter(allowed, classify_without_trace(hooks, table, head)), None)


def convert_branch(converter: Rounds, line: int, force: bool) -> bool:
    function, hooks, table = converter.context.function, converter.hooks, converter.table
    block = next((b for b in function for mi in b.conditional_branches() if mi.line == line), None)
    if block is None or (chosen := best_candidate(converter, block, force)) is None:
        return False
    converter.convert(table[block], chosen, alone=True)
    mend_operands(function)

    ending = hooks.analyze_branch(block)
    if ending and block.next and block.next is (ending.other if ending.condition else ending.taken):
        location = block.instrs[-1].debug_location
        hooks.remove_branch(block)
        if ending.condition:
            hooks.insert_branch(block, Branches(ending.taken, None, ending.condition), location)
    return True
