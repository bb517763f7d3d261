"""What the if-converter believes about each block.

LLVM refreshes these facts selectively, and some stick for good. Its decisions depend on that, so they
are kept here exactly as stale as they are there.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from ....ir.model.function import Block
from ....ir.model.instr import MachineInstr
from ...decisions import Conversion, Reason
from ...edit.live_regs import Flagged
from ...edit.quirks import QUIRKS
from ...hooks.target import Branches, Condition, PredicationHooks
from .scan import Scan


@dataclass(slots=True, eq=False)
class BlockFacts:
    block: Block
    analyzed: bool = False
    in_progress: bool = False
    enqueued: bool = False
    closed_by: Conversion | None = None
    """The conversion after which the block is never looked at again."""

    analyzable: bool = False
    taken: Block | None = None
    other: Block | None = None
    """Where a conditional branch leads when not taken, be it by falling through."""
    condition: Condition | None = None
    has_fall_through: bool = False

    single_destination: bool = False
    predicates: list[tuple[Condition, Conversion]] = field(default_factory=list)
    """What earlier conversions have predicated its instructions on."""

    _pending: Callable[[], Scan] | None = None
    """Most blocks are nobody's arm, so the scan of their instructions, as they were, waits until needed."""
    _scan: Scan | None = None
    _size: int = 0
    _uncopyable: MachineInstr | None = None

    def _caught_up(self) -> BlockFacts:
        if self._pending:
            self._scan, self._pending = self._pending(), None
            self._size = len(self._scan.counted)
            self._uncopyable = self._uncopyable or self._scan.uncopyable
        return self

    @property
    def scan(self) -> Scan | None:
        return self._caught_up()._scan if self._pending else self._scan

    @property
    def uncopyable(self) -> MachineInstr | None:
        return self._caught_up()._uncopyable

    @property
    def size(self) -> int:
        """Its unpredicated instructions."""
        return self._caught_up()._size

    @size.setter
    def size(self, size: int) -> None:
        self._caught_up()._size = size

    def refresh(self, hooks: PredicationHooks) -> None:
        if self.closed_by:
            return
        branches = hooks.analyze_branch(self.block)
        self.analyzable = branches is not None
        self.taken, self.other, self.condition = branches or (None, None, None)
        self.has_fall_through = self.analyzable and self.other is None
        if self.condition and not self.other:
            for succ in self.block.succs:
                if succ is not self.taken:
                    self.other = succ
                    break
            self.single_destination |= self.other is None
        stuck = (scan := self.scan) and scan.blocked and hooks.given[QUIRKS].blockers_stick
        if not (self.single_destination or stuck):
            self._pending = partial(Scan, hooks, self.block.instrs[:], self.analyzable, bool(self.predicates))

    def blockers(self) -> list[Reason]:
        if self.single_destination:
            return [Reason("single-destination", self.branch, target=self.taken)]
        return self.scan.blockers if self.scan else []

    @property
    def destination(self) -> Block | None:
        """Where its branch leads or, if it has none, where it falls."""
        return self.taken or (self.block.next if self.analyzable else None)

    @property
    def never_falls_through(self) -> bool:
        return not self.has_fall_through if self.analyzable else self.block.next not in self.block.succs

    @property
    def branch(self) -> MachineInstr | Block:
        """Its conditional branch, as a place to point at."""
        return next(iter(self.block.conditional_branches()), self.block)

    def reverse_branch(self, hooks: PredicationHooks) -> bool:
        """Swap the two ways out. The block then names both, even if it fell through before."""
        opposite = self.condition and hooks.reverse(self.condition)
        if opposite is None:
            return False
        self.taken, self.other, self.condition = self.other, self.taken, opposite
        hooks.remove_branch(self.block)
        hooks.insert_branch(self.block, Branches(self.taken, self.other, opposite))
        return True


class FactTable(dict[Block, BlockFacts]):
    def __init__(self) -> None:
        self.flagged: Flagged = {}

    def __missing__(self, block: Block) -> BlockFacts:
        facts = self[block] = BlockFacts(block)
        return facts
