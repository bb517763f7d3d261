"""A branch with one arm or two that could move into its block, and whether they may."""

from __future__ import annotations

from collections.abc import Iterator, Set
from typing import NamedTuple

from .....ir.model.function import Block
from .....ir.model.instr import INLINE_ASM, PHI, MachineInstr
from .....ir.model.ssa import Values, phis
from .....ir.target import mcid
from ....analyses.dominators import DominatorTree
from ....analyses.loops import LoopForest
from ....decisions import CRASHES, Reason
from ....hooks.target import Condition
from ....transforms.early_ifcvt.region import worth_telling
from ...endings import exits_of
from ..opcodes import JUMP
from ..predication import HexagonPredicationHooks

MUXES = {
    **dict.fromkeys(("intregs", "intregslow8"), "C2_mux"),
    **dict.fromkeys(("doubleregs", "generaldoublelow8regs"), "PS_pselect"),
    "hvxvr": "PS_vselect",
    "hvxwr": "PS_wselect",
}
_PREDICATE_CLASSES = ("predregs", "hvxqr")
_ON_TRUE, _ON_FALSE = "J2_jumpt", "J2_jumpf"
# The first that applies is named.
_HAZARDS = {
    mcid.CALL: "speculate-call",
    INLINE_ASM: "speculate-asm",
    mcid.MAY_STORE: "hexagon-plain-store",
    mcid.MAY_LOAD: None,
}
_PINNED = (
    mcid.MAY_LOAD | mcid.MAY_STORE | mcid.CALL | mcid.BRANCH | mcid.BARRIER | mcid.UNMODELED_SIDE_EFFECTS
)


class Way(NamedTuple):
    """One side of the branch."""

    condition: Condition
    arm: Block | None
    """The block on this side that moves into the head, if any does."""
    end: Block
    """Where this side goes after that."""


class Fork(NamedTuple):
    """The plan for flattening a branch's arms."""

    head: Block
    true: Way
    false: Way

    @property
    def ways(self) -> tuple[Way, Way]:
        return self.true, self.false

    @property
    def arms(self) -> tuple[Block, ...]:
        return tuple(way.arm for way in self.ways if way.arm)

    @property
    def joins(self) -> bool:
        """Otherwise there is one arm, and the branch stays to choose between the two ends."""
        return self.true.end is self.false.end

    @property
    def onward(self) -> Way:
        """The side of the branch that has an arm, or the true side if both have one."""
        return self.true if self.true.arm else self.false

    @property
    def shape(self) -> str:
        return "diamond" if len(self.arms) == 2 else "triangle" if self.joins else "side-block"


def find_fork(
    head: Block, hooks: HexagonPredicationHooks, tree: DominatorTree, loops: LoopForest
) -> Fork | Reason:
    if label := next((mi for mi in head.instrs if mi.opcode == "EH_LABEL"), None):
        return Reason("head-has-eh-label", label)
    taken, other, condition = exits_of(head, hooks)
    if not (condition and taken and other and condition.opcode in (_ON_TRUE, _ON_FALSE)):
        return Reason("not-a-plain-jump", terminators=[mi for mi in head.terminators() if not mi.is_debug])
    if taken is other:
        return Reason("no-matching-shape", detail=Reason("hexagon-one-way", taken))
    for succ in (taken, other):
        if succ is head or not tree.dominates(head, succ):
            if tree.dominates(succ, head):
                return Reason("no-matching-shape", detail=Reason("hexagon-loops", succ))
            outside = next((pred for pred in succ.preds if not tree.dominates(head, pred)), head)
            return Reason("successor-not-dominated", succ, other=outside, head=head)

    flaws = {succ: _why_no_arm(succ, head, loops) for succ in (taken, other)}
    if all(flaws.values()):
        return Reason("no-arm", first=flaws[taken], second=flaws[other])
    sides = {_ON_TRUE: other, _ON_FALSE: other, condition.opcode: taken}
    ways = (
        Way(condition._replace(opcode=opcode), *((None, succ) if flaws[succ] else (succ, succ.succs[0])))
        for opcode, succ in sides.items()
    )
    fork = Fork(head, *ways)
    if len(fork.arms) == 2 and not fork.joins:
        facts = {"next": fork.true.end, "other": fork.false.arm, "other_next": fork.false.end}
        return Reason("no-matching-shape", detail=Reason("ways-part", fork.true.arm, **facts))
    return fork


def _why_no_arm(block: Block, head: Block, loops: LoopForest) -> Reason | None:
    if len(block.preds) != 1:
        other = next((pred for pred in block.preds if pred is not head), head)
        return Reason("hexagon-entered", block, other=other)
    if len(block.succs) != 1:
        return Reason("hexagon-forks" if block.succs else "hexagon-ends", block, exits=block.succs[:])
    return (
        None if loops.loop_of.get(block) is loops.loop_of.get(head) else Reason("hexagon-leaves-loop", block)
    )


def predicates_defined(mi: MachineInstr, values: Values) -> list[str]:
    results = (op.reg for op in mi.operands if op.is_def and op.is_virtual)
    return [reg for reg in results if (found := values.class_of(reg)) and found.name in _PREDICATE_CLASSES]


def is_predicable_store(mi: MachineInstr, hooks: HexagonPredicationHooks) -> bool:
    return mi.has(mcid.MAY_STORE) and hooks.why_unpredicable(mi) is None


def obstacles(
    fork: Fork, hooks: HexagonPredicationHooks, values: Values, merged: Set[str]
) -> Iterator[Reason]:
    """`merged` are the virtual registers that any PHI reads."""
    merges = phis(fork.true.end) if fork.joins else []
    selected = {op.reg for phi in merges for op in phi.operands}
    for arm in fork.arms:
        if arm.is_eh_pad or arm.has_address_taken:
            yield Reason("address-taken", arm)
        yield from worth_telling(_hazard(mi, hooks) for mi in arm.instrs)
        for mi in arm.instrs:
            for reg in predicates_defined(mi, values):
                if reg in merged and reg not in selected:
                    yield Reason("predicate-reaches-phi", mi, reg=reg)
    for phi in merges:
        found = values.class_of(phi.operands[0].reg)
        if not (found and found.name in MUXES):
            yield Reason("no-mux", phi, name=found.name if found else "none")
        inputs = (values.instr(op.reg) for op in phi.operands[1::2])
        if undefined := next((mi for mi in inputs if mi and mi.opcode == "IMPLICIT_DEF"), None):
            yield Reason("phi-input-undefined", phi, definition=undefined)


def llvm_crash(fork: Fork, values: Values, first_obstacle: Reason | None) -> Reason | None:
    """LLVM's `usesUndefVReg` follows a null pointer where an input of a PHI has no definition.

    It comes after the checks of the arms, goes through the join's PHIs in order, and stops at an obstacle.
    """
    merges = phis(fork.true.end) if fork.joins else []
    if first_obstacle and first_obstacle.at not in merges:
        return None
    # `isValidCandidate` also refuses a predicate that an arm defines for a PHI of the join.
    predicates = {reg for arm in fork.arms for mi in arm.instrs for reg in predicates_defined(mi, values)}
    if any(op.reg in predicates for phi in merges for op in phi.operands):
        return None
    for phi in merges:
        for op in phi.operands[1::2]:
            if (definition := values.instr(op.reg)) is None:
                return Reason(CRASHES, phi, reg=op.reg)
            if definition.opcode == "IMPLICIT_DEF":
                return None
        if first_obstacle and first_obstacle.at is phi:
            break
    return None


def _hazard(mi: MachineInstr, hooks: HexagonPredicationHooks) -> Reason | None:
    if mi.has(PHI):
        return Reason("arm-has-phi", mi)
    if mi.is_debug or mi.opcode == JUMP or is_predicable_store(mi, hooks):
        return None
    if not (mi.has(_PINNED) or mi.opcode == "LIFETIME_END"):
        return None
    if mi.has(mcid.MAY_STORE) and hooks.is_predicated(mi):
        return Reason("unsafe-to-speculate", mi, rule="hexagon-stored-already")
    rule = next((rule for flag, rule in _HAZARDS.items() if mi.has(flag)), "speculate-effects")
    return Reason("unsafe-to-speculate", mi, rule=rule) if rule else Reason("arm-loads", mi)
