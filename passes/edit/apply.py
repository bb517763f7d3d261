"""Carries out a plan: the one place where a conversion changes code, edges and liveness."""

from collections.abc import Collection, Sequence
from itertools import chain, groupby

from ...ir.model.function import Block
from ...ir.model.instr import MachineInstr
from ...ir.model.operand import Kind, block_ref
from ...ir.model.ssa import Values, phis
from ..hooks.target import Condition, PredicationHooks, TargetHooks
from .guards import Guards
from .live_regs import Flagged, recompute_flags
from .plan import Plan, Segment


def apply(
    plan: Plan,
    hooks: PredicationHooks,
    park: bool = False,
    tested: Condition | None = None,
    flagged: Flagged | None = None,
) -> dict[int, Condition]:
    """After register allocation. Returns the predicate that each source line received.

    `park` leaves the retired blocks at the function's end, empty, for branch folding to delete.
    Given what the head `tested`, the target may also change blocks that the plan does not name.
    A pass that applies many plans gives them one `flagged`, which starts empty.
    """
    guards = Guards(hooks, plan.entered)
    segments = [Segment(segment.source, guards.code_of(segment)) for segment in plan.segments]
    _rebuild(plan, segments, hooks, park)
    if tested:
        hooks.after_predicating(tested)
    if hooks.function.tracks_liveness:
        recompute_flags(plan.head, hooks, flagged)
    return guards.given


def apply_in_ssa(plan: Plan, hooks: TargetHooks, values: Values) -> None:
    """Before register allocation, where a plan has no guards. It keeps `values` current.

    PHIs that still name a retired block come to name the head.
    """
    assert not any(segment.guard for segment in plan.segments)
    head = plan.head
    for segment in plan.segments:
        if not segment.opaque:
            values.place(segment.instrs, head)
    for block, code in plan.rewritten.items():
        old = set(block.instrs)
        values.place((mi for mi in code if mi not in old), block)
    for block in plan.retired:
        values.join(block, head)
    _rebuild(plan, plan.segments, hooks, park=False)
    retired = {block.id for block in plan.retired}
    for succ in head.succs:
        for index, phi in enumerate(phis(succ)):
            succ.instrs[index] = _coming_from(head, phi, retired)


def _coming_from(head: Block, phi: MachineInstr, retired: Collection[int]) -> MachineInstr:
    return phi.with_operands(
        block_ref(head.id) if op.kind is Kind.BLOCK and op.value in retired else op for op in phi.operands
    )


def _rebuild(plan: Plan, segments: Sequence[Segment], hooks: TargetHooks, park: bool) -> None:
    head, function = plan.head, hooks.function
    if plan.kept is None:
        hooks.remove_branch(head)
    else:
        del head.instrs[plan.kept :]
    for source, run in groupby(segments, lambda segment: segment.source):
        _extend(head, list(chain.from_iterable(segment.instrs for segment in run)), source, hooks)
    for block, code in plan.rewritten.items():
        block.instrs = list(code)

    plan.edges.install(head)
    for block in plan.retired:
        block.instrs = []
        if park:
            block.clear_successors()
            function.move_after(block, function.last)
        else:
            function.erase(block)
    for branches in plan.exits:
        hooks.insert_branch(head, branches, plan.location)


def _extend(head: Block, code: list[MachineInstr], source: Block, hooks: TargetHooks) -> None:
    """Another block's code goes before the head's terminators, and so do its own if they are predicated."""
    start = head.first_terminator()
    held = [] if source is head else head.instrs[start:]
    del head.instrs[len(head.instrs) - len(held) :]
    head.instrs += code
    if held:
        end = max(head.first_terminator(), start)
        if end < len(head.instrs) and hooks.is_predicated(head.instrs[end]):
            end = len(head.instrs)
        head.instrs[end:end] = held
