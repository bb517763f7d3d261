"""The plan for a fork: the arms move into the head, with their stores predicated, and muxes feed the PHIs."""

from dataclasses import replace

from .....ir.model.function import Block
from .....ir.model.instr import MachineInstr, make_instr
from .....ir.model.operand import Operand, block_ref, register
from .....ir.model.ssa import Values, incoming, phis
from .....ir.target import mcid
from ....edit.edges import Edges
from ....edit.plan import Plan, Segment, follower
from ....edit.quirks import QUIRKS
from ....hooks.target import Branches
from ....transforms.early_ifcvt.region import body
from ....transforms.folding.edit import branch_location
from ...endings import exits_of, fewest_branches, relocated
from ..predication import HexagonPredicationHooks
from .fork import MUXES, Fork, Way, is_predicable_store


def plan_for(fork: Fork, hooks: HexagonPredicationHooks, values: Values) -> Plan:
    """It may create virtual registers, but leaves the function's code alone."""
    head, onward, location = fork.head, fork.onward, fork.head.terminators()[0].debug_location
    end, absorbs = onward.end, _absorbs(fork)
    segments = [
        Segment(way.arm, [_guarded(mi, way, hooks, location) for mi in body(way.arm)])
        for way in fork.ways
        if way.arm
    ]
    merges = [_merged(phi, fork, absorbs, hooks, values) for phi in phis(end)]
    segments.append(Segment(head, [mux.with_debug_location(location) for mux, _ in merges if mux]))
    rest = end.instrs[len(merges) :]
    if absorbs:
        retired, exits = (*fork.arms, end), exits_of(end, hooks)
        code, branches = (
            (rest, []) if _is_closed(end) else relocated(end, rest, exits, follower(head, retired), hooks)
        )
        segments.append(Segment(end, code, opaque=True))
        return Plan(
            head, segments, branches, Edges.of(end).normalized(), retired, location=branch_location(end)
        )

    exits, edges = Branches(end), Edges().plus(end)
    if not fork.joins:
        other = (fork.false if fork.true.arm else fork.true).end
        exits, edges = Branches(end, other, onward.condition), edges.plus(other)
        if not hooks.given[QUIRKS].bypassing_branch_loses_odds:
            edges = Edges.of(head).through(fork.arms[0])
    branches = fewest_branches(exits, follower(head, fork.arms), hooks)
    fed = [phi for _, phi in merges]
    if end is head:
        # The arm closes a loop that the head starts, so the head's own PHIs change.
        segments.insert(0, Segment(head, fed + body(head)[len(fed) :]))
        return Plan(head, segments, branches, edges, fork.arms, kept=0, location=location)
    return Plan(head, segments, branches, edges, fork.arms, rewritten={end: fed + rest}, location=location)


def _is_closed(block: Block) -> bool:
    return any(mi.has(mcid.BARRIER) for mi in block.terminators())


def _absorbs(fork: Fork) -> bool:
    """LLVM cannot respell the ending of a block with an `EH_LABEL`, so that has to hold anywhere."""
    join = fork.true.end
    if not fork.joins or len(join.preds) != 2 or join is fork.head:
        return False
    return _is_closed(join) or all(mi.opcode != "EH_LABEL" for mi in join.instrs)


def _guarded(
    mi: MachineInstr, way: Way, hooks: HexagonPredicationHooks, location: str | None
) -> MachineInstr:
    if not is_predicable_store(mi, hooks):
        return mi
    bare = make_instr(mi.desc, mi.operands, memory_operands=mi.memory, line=mi.line)
    return hooks.predicate(bare, way.condition).with_debug_location(location)


def _merged(
    phi: MachineInstr, fork: Fork, absorbs: bool, hooks: HexagonPredicationHooks, values: Values
) -> tuple[MachineInstr | None, MachineInstr]:
    """The mux that picks between what the PHI took from both ways, and the PHI that takes it from the head.

    Where the head `absorbs` the PHI's block, the mux takes the PHI's place.
    """
    result, mux = phi.operands[0], None
    sources = [way.arm or fork.head for way in fork.ways if way.end is fork.onward.end]
    inputs = [_plain(phi.operands[incoming(phi, source) or 0]) for source in sources]
    if fork.joins and (found := values.class_of(result.reg)):
        chosen = result.reg if absorbs else values.create(found.name)
        predicate = register(fork.true.condition.operands[0].reg)
        mux = hooks.build(MUXES[found.name], (values.defining(chosen), predicate, *inputs))
        mux, inputs = replace(mux, line=phi.line if absorbs else None), [register(chosen)]
    pairs = zip(phi.operands[1::2], phi.operands[2::2], strict=True)
    others = [op for pair in pairs if all(pair[1].value != source.id for source in sources) for op in pair]
    return mux, phi.with_operands((result, *others, inputs[0], block_ref(fork.head.id)))


def _plain(op: Operand) -> Operand:
    return register(op.reg)._replace(subreg=op.subreg)
