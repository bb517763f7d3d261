"""What a `switch` became in the final code, and what kept SimplifyCFG from making a lookup table of it."""

from __future__ import annotations

from collections.abc import Collection

from ....ir.dumps.machine import MachineCode
from ....ir.llvm.hammocks import Hammock
from ....ir.llvm.probes import Probe
from ....ir.llvm.switches import case_values, has_default, runs_in, working_case
from ....ir.model.control import decider_of
from ....ir.model.operand import Kind
from ....ir.target.control import ControlKind
from ..model import Basis, Cause
from .replay import BranchPlace, Replay
from .shapes import Shapes
from .wording import SIMPLIFY_CFG, counted, percent, phrase, reason

LOOKUP_PASS = "simplifycfg<switch-to-lookup>"
# SimplifyCFG's isSwitchDense, and the fewest cases that simplifySwitchLookup takes.
_DENSE, _FEWEST_CASES = 0.4, 3
_WORD = 64


def sparse_switches(replay: Replay, places: Collection[BranchPlace]) -> set[BranchPlace]:
    """Those that stay as they are, and go once their cases have no gaps."""
    stays = replay.kept_as_they_are(places)
    packed = replay.kept(
        {place: Probe(0, place.label, packs_cases=True) for place in places if stays.get(place)}
    )
    return {place for place, does_stay in packed.items() if not does_stay}


def guards_lookup(hammock: Hammock) -> bool:
    """SimplifyCFG names the block that reads its table."""
    return any(arm.name.startswith("switch.lookup") for arm in hammock.arms)


def only_picks_constants(shapes: Shapes, label: str) -> bool:
    switch = shapes.terminator(label)
    return len(switch.operation.cases) >= _FEWEST_CASES and not working_case(shapes.definition, label, switch)


def why_no_lookup(shapes: Shapes, label: str, is_sparse: bool | None) -> Cause | None:
    """`is_sparse` is None where no experiment could be run."""
    switch = shapes.terminator(label)
    values = sorted(value for own in case_values(switch).values() for value in own)
    if work := working_case(shapes.definition, label, switch):
        return reason(
            SIMPLIFY_CFG, "switch-cases-work", where=shapes.where(work, label) * (work.opcode != "phi")
        )
    if len(values) < _FEWEST_CASES:
        return reason(SIMPLIFY_CFG, "switch-too-small", cases=counted(len(values), "case"))
    if shapes.module.function(shapes.definition.name).get("no-jump-tables") == "true":
        return reason(SIMPLIFY_CFG, "switch-tables-off", Basis.INFERRED)
    span = values[-1] - values[0] + 1
    is_dense = len(values) >= _DENSE * span
    if is_sparse or (is_sparse is None and not is_dense):
        basis = Basis.EXPERIMENT if is_sparse else Basis.INFERRED
        facts = {"count": len(values), "span": span, "share": percent(round(len(values) / span, 2))}
        return reason(SIMPLIFY_CFG, "switch-has-gaps" if is_dense else "switch-sparse", basis, None, **facts)
    return None


def lowering(shapes: Shapes, label: str, code: MachineCode | None, pass_name: str) -> Cause:
    """`code` is None where the switch has several copies, whose instructions cannot be told apart."""
    switch = shapes.terminator(label)
    how = _lowered_as(shapes, label, code) if code and shapes.chain(switch) else "unknown"
    return reason(
        pass_name, "switch", count=len(set(switch.operation.labels)), how=phrase(f"source-switch-{how}")
    )


def _lowered_as(shapes: Shapes, label: str, code: MachineCode) -> str:
    at = shapes.chain(switch := shapes.terminator(label))
    # Bit tests and constants have no location, but their blocks are named after the switch's.
    own = [
        mi
        for mi, location, block in zip(code.instrs, code.locations, code.block_of, strict=True)
        if location == at or (not location and block.name == label)
    ]
    controls = [decider.control for mi in own if (decider := decider_of(mi, code.backend))]
    if ControlKind.INDIRECT in controls:
        return "table"
    if not (jumps := controls.count(ControlKind.JUMP) + controls.count(ControlKind.EXIT)):
        return "unknown"
    # SwitchLowering::buildBitTests makes a mask of the cases that share a destination.
    cases = case_values(switch)
    leaves = sum(map(runs_in, cases.values())) + has_default(shapes.definition, switch)
    scattered = [values for values in cases.values() if runs_in(values) > 1]
    lows = {0, min(values[0] for values in cases.values())}
    masks = {
        sum(1 << (value - low) for value in values)
        for values in scattered
        for low in lows
        if low <= values[0] and values[-1] - low < _WORD
    }
    masks -= {value + step for values in cases.values() for value in values for step in (-1, 0, 1)}
    # A constant may be built 16 bits at a time.
    numbers = (op.value for mi in own for op in mi.operands if op.kind is Kind.IMMEDIATE)
    pieces = {piece for number in numbers for piece in _pieces(number)}
    if (
        len(switch.operation.cases) > 2
        and jumps < leaves
        and any(pieces.issuperset(_pieces(mask)) for mask in masks)
    ):
        return "bits"
    if not scattered or len(switch.operation.cases) < 3:
        return "tree"
    # A tree needs a jump for each of its leaves but one. Fewer may also mean that a pass merged some.
    return "tree" if jumps >= leaves - 1 > 2 else "no-table"


def _pieces(number: int) -> set[int]:
    return {number >> shift & 0xFFFF for shift in range(0, _WORD, 16)} - {0}
