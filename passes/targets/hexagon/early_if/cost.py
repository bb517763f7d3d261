"""Whether flattening pays: by the odds, the room in a packet, and the predicate registers."""

from __future__ import annotations

from collections.abc import Iterator

from .....ir.model import probability
from .....ir.model.instr import MachineInstr
from .....ir.model.ssa import Values, incoming, phis
from .....ir.target import mcid
from ....analyses.dominators import DominatorTree
from ....analyses.loops import LoopForest
from ....decisions import Cost, Reason, Term
from ....edit.quirks import QUIRKS
from ....options import Options, flag, integer
from ....transforms.early_ifcvt.region import body
from ..predication import HexagonPredicationHooks
from .fork import Fork, predicates_defined

LIMIT = integer("eif-limit", 6, "hexagon-early-if flattens fewer instructions than this, beyond spare slots")
BY_ODDS = flag("enable-hexagon-br-prob", "make hexagon-early-if keep one-sided branches", default=True)
KEEP_EXITS = flag("eif-no-loop-exit", "make hexagon-early-if keep branches that leave a loop")

_RAREST, _COMMONEST = probability.ratio(1, 10), probability.ratio(9, 10)
_PACKET = 4
_PREDICATE_REGISTERS = 4


def objections_to_place(
    fork: Fork, tree: DominatorTree, loops: LoopForest, options: Options
) -> Iterator[Reason]:
    """The objections that depend only on the control-flow graph, and not on the arms' code."""
    first, second = (way.arm or way.end for way in fork.ways)
    if options[KEEP_EXITS] and loops.loop_of.get(first) is not loops.loop_of.get(second):
        yield Reason("loop-exit-kept", first, other=second)
    for _, arm, end in fork.ways:
        if arm and (loop := loops.loop_of.get(end)) and loop.header is end and tree.dominates(arm, end):
            yield Reason("arm-is-preheader", arm, header=end)
    if len(fork.arms) == 2 and (others := [pred for pred in fork.true.end.preds if pred not in fork.arms]):
        yield Reason("join-shared", fork.true.end, others=others)
    for arm in fork.arms if options[BY_ODDS] else ():
        odds = fork.head.probability(arm)
        if odds > _COMMONEST or (odds < _RAREST and len(fork.arms) == 1):
            side, bound = ("more", _COMMONEST) if odds > _COMMONEST else ("less", _RAREST)
            yield Reason("one-sided-branch", arm, probability=odds, side=side, bound=bound)


def size_of(fork: Fork, hooks: HexagonPredicationHooks, values: Values, options: Options) -> Cost:
    sizes = {arm: sum(not mi.has(mcid.META) for mi in body(arm)) for arm in fork.arms}
    muxes = sum(_stays_a_mux(phi, fork, hooks, values) for phi in phis(fork.true.end)) if fork.joins else 0
    spare = sum(max(_PACKET - size, 0) for size in sizes.values())
    added = (*(Term("hexagon-arm", size, arm) for arm, size in sizes.items()), Term("hexagon-muxes", muxes))
    allowed = (
        Term("hexagon-eif-limit", options[LIMIT]),
        Term("hexagon-spare", spare),
        Term("hexagon-below", -1),
    )
    return Cost("instructions", sum(t.amount for t in added), sum(t.amount for t in allowed), added, allowed)


def _stays_a_mux(phi: MachineInstr, fork: Fork, hooks: HexagonPredicationHooks, values: Values) -> bool:
    """Whether the PHI costs a mux. It is free where a later pass can predicate both definitions instead."""
    places = [incoming(phi, way.arm or fork.head) or 0 for way in fork.ways]
    if hooks.given[QUIRKS].mux_count_reads_first_inputs:
        places = [1, 3]
    inputs = [phi.operands[place] for place in places]
    definitions = (values.instr(op.reg) for op in inputs)
    return any(op.subreg for op in inputs) or any(not mi or hooks.why_unpredicable(mi) for mi in definitions)


def objections_to_code(fork: Fork, size: Cost, values: Values, options: Options) -> Iterator[Reason]:
    if size.saving < 0:
        facts = {"size": size.converted, "limit": size.branching, "enough": options[LIMIT] - int(size.saving)}
        yield Reason("too-much-to-flatten", arms=list(fork.arms), **facts)
    blocks = [fork.head, fork.onward.end]
    writers = [mi for block in blocks for mi in block.instrs for _ in predicates_defined(mi, values)]
    if len(writers) > _PREDICATE_REGISTERS:
        facts = {"count": len(writers), "limit": _PREDICATE_REGISTERS}
        yield Reason("too-many-predicates", blocks=blocks, writers=writers, **facts)
