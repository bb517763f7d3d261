"""Converting one chosen branch, without folding, so that the rest of the function stays as written."""

from collections.abc import Iterable

from ....ir.model.function import Block
from ...decisions import Stage
from ...hooks.target import Branches, Condition
from .candidate import Candidate
from .classify import classify_without_trace, not_a_head
from .commit import obstacle
from .mend import mend_operands
from .queue import Rounds
from .safety import is_safe


def candidates_of(converter: Rounds, block: Block) -> list[Candidate]:
    """By the blocks as they are now."""
    hooks, table, head = converter.hooks, converter.table, converter.table[block]
    if head.closed_by:
        return []
    for facts in map(table.__getitem__, nearby(block)):
        facts.refresh(hooks)
        # Control also enters the function there, so the entry can be no arm.
        facts.in_progress = facts.block is converter.context.function.first
    return [] if not_a_head(hooks, head) else classify_without_trace(hooks, table, head)


def nearby(head: Block) -> Iterable[Block]:
    """The blocks that a shape can hold."""
    return dict.fromkeys((head, *head.succs, *(beyond for succ in head.succs for beyond in succ.succs)))


def is_allowed(converter: Rounds, block: Block, candidate: Candidate, force: bool) -> bool:
    """`force` overrides objections of profit."""
    table, head = converter.table, converter.table[block]
    legal = candidate.viable or (force and candidate.attempt.stage is Stage.PROFIT)
    return legal and is_safe(converter.hooks, table, head, candidate) and not obstacle(table, head, candidate)


def best_candidate(converter: Rounds, block: Block, force: bool) -> Candidate | None:
    return next((c for c in candidates_of(converter, block) if is_allowed(converter, block, c, force)), None)


def convert_branch(converter: Rounds, line: int, force: bool) -> bool:
    function = converter.context.function
    block = next((b for b in function for mi in b.conditional_branches() if mi.line == line), None)
    if block is None or (chosen := best_candidate(converter, block, force)) is None:
        return False
    convert_alone(converter, block, chosen)
    return True


def convert_alone(converter: Rounds, block: Block, chosen: Candidate) -> dict[int, Condition]:
    """Returns the predicate that each source line received."""
    hooks = converter.hooks
    given = converter.convert(converter.table[block], chosen, alone=True)
    mend_operands([block])
    ending = hooks.analyze_branch(block)
    if ending and block.next and block.next is (ending.other if ending.condition else ending.taken):
        location = block.instrs[-1].debug_location
        hooks.remove_branch(block)
        if ending.condition:
            hooks.insert_branch(block, Branches(ending.taken, None, ending.condition), location)
    return given
