"""What changed from one of llc's dumps to the next."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from ...ir.model.function import Block
from ...ir.text.dump_reader import DumpSection
from ..errors import InputError
from ..workspace.analysis import FunctionAnalysis
from ..workspace.before_after import Preview
from ..workspace.dump_history import neighbours
from ..workspace.snapshot import Snapshot


class BranchLife(NamedTuple):
    created_by: DumpSection | None
    """The first dump that has the branch; None if that is the function's first."""
    removed_by: DumpSection | None
    """The first later dump that lacks it."""


def dump_diff(snapshot: Snapshot, analysis: FunctionAnalysis) -> Preview:
    section = analysis.section
    if not isinstance(section, DumpSection):
        raise InputError("this is not one of llc's dumps")
    earlier, _ = neighbours(snapshot.document, section)
    if not earlier:
        raise InputError(f"this is the first dump of '{section.name}'")
    return Preview(section.banner, earlier[0].current_text(), section.current_text())


def _ir_block(block: Block) -> str:
    return block.name or next((a for a in block.attributes if a.startswith("%ir-block.")), "")


def _likeness(a: Block, b: Block) -> int:
    """Passes renumber, split and join blocks, but keep the names of the IR blocks behind them."""
    targets = {_ir_block(succ) for succ in a.succs} & {_ir_block(succ) for succ in b.succs} - {""}
    return 4 * (bool(_ir_block(a)) and _ir_block(a) == _ir_block(b)) + 2 * len(targets) + (a.id == b.id)


def _heads(snapshot: Snapshot, dump: DumpSection) -> list[Block]:
    return [block for block in snapshot.function(dump).function if block.conditional_branches()]


def _follow(
    snapshot: Snapshot, head: Block, start: DumpSection, dumps: Iterable[DumpSection]
) -> tuple[DumpSection, DumpSection | None]:
    """The last of these dumps that has the branch, and the first that does not."""
    for dump in dumps:
        ours, theirs = _heads(snapshot, start), _heads(snapshot, dump)
        if [block.id for block in ours] == [block.id for block in theirs]:
            twin: Block | None = theirs[ours.index(head)]
        else:
            twin = max(theirs, key=partial(_likeness, head), default=None)
            # It is the same branch only if each is the other's best match.
            if twin and (_likeness(head, twin) < 4 or max(ours, key=partial(_likeness, twin)) is not head):
                twin = None
        if twin is None:
            return start, dump
        head, start = twin, dump
    return start, None


def branch_life(snapshot: Snapshot, analysis: FunctionAnalysis, head: Block) -> BranchLife | None:
    """None outside a series of dumps."""
    section = analysis.section
    if not isinstance(section, DumpSection) or not head.conditional_branches():
        return None
    earlier, later = neighbours(snapshot.document, section)
    if not earlier and not later:
        return None
    first, before = _follow(snapshot, head, section, earlier)
    return BranchLife(first if before else None, _follow(snapshot, head, section, later)[1])
