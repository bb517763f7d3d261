"""What changed from one of llc's dumps to the next."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from functools import partial
from typing import NamedTuple

from ...ir.llvm.locations import SourceLocation, locations_in
from ...ir.llvm.names import split_comment
from ...ir.model.function import Block
from ...ir.model.instr import MachineInstr
from ...ir.model.operand import NOREG, Kind
from ...ir.text.dump_reader import DumpSection
from ..configuration.dump_history import neighbours
from ..errors import InputError
from ..explain.before_after import Preview
from ..workspace.analysis import FunctionAnalysis
from ..workspace.snapshot import Snapshot

_LIKE_ENOUGH = 4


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


class _Traits(NamedTuple):
    """What tells a block's branch from the others. Passes renumber, split and join blocks."""

    id: int
    ir_block: str
    targets: frozenset[str]
    test: Hashable
    location: tuple[SourceLocation, ...]


def _test(block: Block, branch: MachineInstr) -> Hashable:
    """The opcode and the constants of the instruction that feeds the branch."""
    read = {op.reg for op in branch.operands if op.reads_reg} - {NOREG}
    feeders = (mi for mi in reversed(block.instrs) if any(op.is_def and op.reg in read for op in mi.operands))
    mi = next(feeders, branch)
    return mi.opcode, *(op.value for op in mi.operands if op.kind is Kind.IMMEDIATE)


def _traits(dump: DumpSection, block: Block) -> _Traits:
    branch = block.conditional_branches()[0]
    places = locations_in(split_comment(dump.lines[branch.line or 0])[1].strip())
    targets = frozenset(map(_ir_block, block.succs)) - {""}
    return _Traits(
        block.id, _ir_block(block), targets, _test(block, branch), places if places and places[0].line else ()
    )


def _likeness(a: _Traits, b: _Traits) -> int:
    """When two blocks join, the name is the first's, and the branch is the second's."""
    named, located = (
        bool(a.ir_block) and a.ir_block == b.ir_block,
        bool(a.location) and a.location == b.location,
    )
    return 6 * located + 3 * (len(a.targets & b.targets) + (a.test == b.test) + named) + (a.id == b.id)


def _branches(snapshot: Snapshot, dump: DumpSection) -> list[_Traits]:
    return [
        _traits(dump, block) for block in snapshot.function(dump).function if block.conditional_branches()
    ]


def _twin(branch: _Traits, ours: list[_Traits], theirs: list[_Traits]) -> _Traits | None:
    if [other[:3] for other in ours] == [other[:3] for other in theirs]:
        return theirs[ours.index(branch)]
    twin = max(theirs, key=partial(_likeness, branch), default=None)
    # It is the same branch only if each is the other's best match.
    is_mutual = twin and max(ours, key=partial(_likeness, twin)) == branch
    return twin if twin and is_mutual and _likeness(branch, twin) >= _LIKE_ENOUGH else None


def _follow(
    snapshot: Snapshot, head: Block, start: DumpSection, dumps: Iterable[DumpSection]
) -> tuple[DumpSection, DumpSection | None]:
    """The last of these dumps that has the branch, and the first that does not."""
    branch, ours = _traits(start, head), _branches(snapshot, start)
    for dump in dumps:
        if dump.body_lines != start.body_lines:
            theirs = _branches(snapshot, dump)
            if (twin := _twin(branch, ours, theirs)) is None:
                return start, dump
            branch, ours = twin, theirs
        start = dump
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
