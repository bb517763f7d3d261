"""The edges of a converted head: what flows through the blocks that it takes in, but for LLVM's slips.

Sums are rounded each time that they are brought back to 100%, so how often that happens shows in the result.
"""

from collections.abc import Iterable, Sequence

from ....ir.model import probability
from ....ir.model.function import Block
from ....ir.model.instr import INLINE_ASM, MachineInstr
from ...edit.edges import Edges
from ...edit.plan import follower
from ...edit.quirks import Quirks
from .facts import BlockFacts


class Odds:
    def __init__(self, head: Block, blocks: dict[int, Block], quirks: Quirks) -> None:
        self._head, self._blocks, self._quirks = head, blocks, quirks
        self.written = Edges.of(head)

    def _holding(self, edges: Edges, code: Iterable[MachineInstr]) -> Edges:
        """An `asm goto` that moves into the head needs its edges there."""
        for asm in [mi for mi in code if mi.properties & INLINE_ASM]:
            for target in asm.block_ids():
                edges = edges.gaining(self._blocks[target], 0)
        return edges.normalized()

    def leaving_by(self, edges: Edges, moved: BlockFacts) -> Edges:
        """The block moves into the head, and its ways out become the head's."""
        block, quirks = moved.block, self._quirks
        edges = self._holding(edges, block.instrs if block.succs else ())
        if not edges.lead_to(block):
            edges = edges.plus(block, probability.ONE)
        elif quirks.impossible_arm_counts_fully and not edges.probability(block):
            edges = edges.with_probability(block, probability.ONE)
        lost = block.next if quirks.fork_loses_fall_through and moved.has_fall_through else None
        # An unknown probability is a share of what the later edges leave.
        onward = [
            (succ, probability.resolve(block.probs[index:])[0])
            for index, succ in enumerate(block.succs)
            if succ is not lost
        ]
        edges = edges.through(block, onward)
        return edges.normalized() if moved.analyzable else edges

    def leaving_by_copy(self, arm: Block) -> Edges:
        edges = self.written
        if not self._quirks.copied_exits_lose_odds:
            return edges.through(arm).normalized()
        for succ in arm.succs:
            edges = edges.plus(succ)
        return edges.without(arm).normalized()

    def rejoining(self, arms: Sequence[Block], moved: Iterable[Iterable[MachineInstr]], tail: Block) -> Edges:
        """The arms lead to the tail. `moved` is the code that each gives up, unless it is copied."""
        edges = self.written
        for code in moved:
            edges = self._holding(edges, code).normalized()
        spread = self._quirks.rejoining_share_is_spread
        for arm in arms:
            edges = edges.without(arm) if spread else edges.through(arm, [(tail, probability.ONE)])
        return edges.normalized()

    def with_exit(self, edges: Edges, arm: Block, tail: Block, exit_: Block, gone: Sequence[Block]) -> Edges:
        """`edges` are those of the triangle without its exit."""
        written = self.written
        if not self._quirks.exit_odds_go_by_layout:
            return written.through(arm).normalized()
        direct, entering = written.probability(tail), written.probability(arm)
        to_tail, to_exit = (probability.multiply(entering, arm.probability(way)) for way in (tail, exit_))
        edges = edges.with_probability(follower(self._head, gone), probability.add(direct, to_tail))
        return edges.plus(exit_, to_exit)
