"""Converting one chosen branch, without folding, so that the rest of the function stays as written."""

from ..decisions import Stage
from ..targets.hooks import Branches
from .candidate import Candidate
from .classify import classify_without_trace, not_a_head
from .mend import mend_operands
from .queue import Converter
from .rewrite import obstacle
from .safety import is_safe, make_safe


def convert_branch(converter: Converter, line: int, force: bool) -> bool:
    function, hooks, table = converter.context.function, converter.hooks, converter.table
    block = next((b for b in function if any(mi.line == line for mi in b.conditional_branches())), None)
    if block is None or table[block].closed_by:
        return False
    head = table[block]
    near = (block, *block.succs, *(beyond for succ in block.succs for beyond in succ.succs))
    for facts in map(table.__getitem__, near):
        facts.refresh(hooks)
        # Control also enters the function there, so the entry can be no arm.
        facts.in_progress = facts.block is function.first
    if not_a_head(hooks, head):
        return False

    def allowed(candidate: Candidate) -> bool:
        legal = candidate.viable or (force and candidate.attempt.stage is Stage.PROFIT)
        return legal and is_safe(hooks, table, head, candidate) and not obstacle(table, head, candidate)

    candidates = classify_without_trace(hooks, table, head)
    if (chosen := next(filter(allowed, candidates), None)) is None:
        return False
    make_safe(chosen)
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
