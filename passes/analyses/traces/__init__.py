"""Critical paths along the traces with the fewest instructions, with the figures of LLVM's trace metrics.

An instruction's *depth* is the cycle at which it can issue, counted from the start of its trace. Its
*height* is the cycles from its issue to the trace's end. A trace never leaves a loop or goes round one.

A block's figures stand until its trace changes. Measuring resumes from those that stand, and loses a
little there, as two quirks describe.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import takewhile
from operator import add

from ....ir.model.function import Block
from ....ir.model.instr import MachineInstr
from ....ir.model.ssa import Values, incoming, phis
from ....ir.target.registers import RegisterInfo
from ...decisions import CRASHES, Reason
from ..loops import LoopForest
from ..schedule import Schedule, Usage
from .dependences import Dependences
from .depths import Depths, Issue, Upward
from .heights import Demand, Digest, Downward, Heights
from .routes import Routes

__all__ = ["Issue", "Traces"]

LONG_BLOCK = 200
"""From this size on, a block that is joined to its predecessor is digested and not measured again."""


def _sum(first: Usage, second: Usage) -> Usage:
    return list(map(add, first, second))


class Traces:
    def __init__(self, schedule: Schedule, values: Values, loops: LoopForest, registers: RegisterInfo):
        self._schedule, self._values, self._loop_of = schedule, values, loops.loop_of
        self._quirks = schedule.quirks
        self._dependences = Dependences(schedule, values, registers)
        self._up = Routes[list[Issue]](self._ways_up, self._length_above, self._usage_above)
        self._down = Routes[Heights](self._ways_down, lambda leg: leg.usage[0], self._usage_from)
        self._depths = Depths(self._dependences, self._up)
        self._usage: dict[Block, Usage] = {}
        self._digests: dict[Block, Digest] = {}

    def measure(self, block: Block, to_the_end: bool = False) -> None:
        """Comes before any question about the block. `to_the_end` is for questions about its last part."""
        upward, downward = self._up[block], self._down[block]
        self._measure_above(upward, block.instrs if to_the_end else self._undigested(block))
        self._measure_below(downward)

    def measure_depths(self, block: Block) -> None:
        """Enough for questions about what lies above the block's end."""
        self._measure_above(self._up[block], block.instrs)

    def crash(self) -> Reason | None:
        """Why LLVM would not have survived measuring the traces so far."""
        found = self._dependences.undefined
        return Reason(CRASHES, found[0], reg=found[1]) if found else None

    def issue(self, block: Block, index: int) -> Issue:
        return (self._up[block].measured or [])[index]

    def height(self, block: Block, index: int) -> int:
        return self._heights(block).own[index]

    def critical_path(self, block: Block) -> int:
        """The longest chain of dependences that runs through or past the block."""
        leg, heights, digest = self._up[block], self._heights(block), self._digests.get(block)
        needs = [*heights.live_ins.items(), *(digest.needs(self._dependences) if digest else ())]
        chains = [
            *zip(leg.measured or (), heights.own, strict=False),
            *((self._depths.seen_from(leg, reg), height) for reg, height in needs),
        ]
        longest = max((issue.depth + height for issue, height in chains if issue), default=0)
        return max(longest, digest.height) if digest else longest

    def arrival(self, phi: MachineInstr, pred: Block) -> Issue:
        """When the PHI's value from this predecessor is ready."""
        index = incoming(phi, pred) or 0
        reg = self._dependences.follow(phi, index)
        if reg not in self._values.definitions:
            return Issue(phi, 0, None)
        issue = self._depths.latest.get(reg) or Issue(self._values.definitions[reg].instr, 0, None)
        return Issue(phi, issue.depth + self._dependences.delay(reg, phi, index), issue.real)

    def usage(self, block: Block, extra: Iterable[Block] = ()) -> Usage:
        """Of the whole trace through the block, with some blocks more."""
        total = _sum(self._up[block].usage, self._down[block].usage)
        for other in extra:
            total = _sum(total, self._usage_of(other))
        return total

    def usage_down_to(self, block: Block) -> Usage:
        """From the start of the block's trace to the block's end."""
        return _sum(self._up[block].usage, self._usage_of(block))

    def invalidate_for_joining(self, head: Block, tail: Block, arms: Iterable[Block], absorbs: bool) -> None:
        """Before the arms move into the head, and the tail too if the head `absorbs` it."""
        leg, usage = self._down.get(tail), self._usage.get(tail)
        self._digests.pop(head, None)
        for block in (head, tail, *arms):
            self._usage.pop(block, None)
            self._up.forget(block)
            self._down.forget(block)
            for mi in self._undigested(block):
                for reg in self._dependences[mi].defines:
                    self._depths.latest.pop(reg, None)
        if absorbs and leg and leg.measured and leg.measured.own and usage and len(tail.instrs) >= LONG_BLOCK:
            code = list(zip(self._undigested(tail), leg.measured.own, strict=True))[len(phis(tail)) :]
            digest = self._digests[head] = self._digests.pop(tail, Digest(leg.onward))
            digest.usage, digest.units = usage, leg.measured.units
            digest.prepend(code, self._dependences)

    def _heights(self, block: Block) -> Heights:
        heights = self._down[block].measured
        assert heights, "measure it first"
        return heights

    def _undigested(self, block: Block) -> list[MachineInstr]:
        digest = self._digests.get(block)
        return block.instrs[: len(block.instrs) - digest.length] if digest else block.instrs

    def _usage_of(self, block: Block) -> Usage:
        if block not in self._usage:
            own, digest = self._schedule.usage(self._undigested(block)), self._digests.get(block)
            self._usage[block] = _sum(own, digest.usage) if digest else own
        return self._usage[block]

    def _header_of(self, block: Block) -> Block | None:
        return loop.header if (loop := self._loop_of.get(block)) else None

    def _within_loop(self, block: Block, others: Iterable[Block]) -> Iterable[Block]:
        loop = self._loop_of.get(block)
        return (other for other in others if loop.contains(self._loop_of.get(other))) if loop else others

    def _ways_up(self, block: Block) -> Iterable[Block]:
        return () if block is self._header_of(block) else self._within_loop(block, block.preds)

    def _ways_down(self, block: Block) -> Iterable[Block]:
        header = self._header_of(block)
        return self._within_loop(block, (succ for succ in block.succs if succ is not header))

    def _length_above(self, leg: Upward) -> int:
        return leg.usage[0] + (0 if self._quirks.trace_ignores_predecessor else self._usage_of(leg.block)[0])

    def _usage_above(self, block: Block, pred: Upward | None) -> Usage:
        """Without the block itself."""
        return _sum(pred.usage, self._usage_of(pred.block)) if pred else self._schedule.usage(())

    def _usage_from(self, block: Block, succ: Downward | None) -> Usage:
        """With the block itself. Its digest holds only while the same trace follows."""
        if block in self._digests and self._digests[block].followed_by is not succ:
            del self._digests[block]
        return _sum(self._usage_of(block), succ.usage) if succ else self._usage_of(block)

    def _measure_above(self, last: Upward, code: list[MachineInstr]) -> None:
        stretch = ((leg, code if leg is last else leg.block.instrs) for leg in last.way())
        wanted: Iterable[tuple[Upward, list[MachineInstr]]] = stretch
        if self._quirks.resumed_depths_forget_registers:
            wanted = takewhile(lambda s: s[0].measured is None or len(s[0].measured) < len(s[1]), stretch)
        self._depths.measure(list(wanted)[::-1])

    def _measure_below(self, first: Downward) -> None:
        if not (stretch := list(takewhile(lambda leg: leg.measured is None, first.way()))):
            return
        below = stretch[-1].onward.measured if stretch[-1].onward else None
        demand = Demand(self._dependences, below, not self._quirks.resumed_heights_forget_live_ins)
        for leg in reversed(stretch):
            demand.ask(self._needs_of_phis(leg))
            if digest := self._digests.get(leg.block):
                demand.leap(digest)
            leg.measured = demand.climb(self._undigested(leg.block))

    def _needs_of_phis(self, leg: Downward) -> Iterator[tuple[str, int]]:
        """At a loop's end, the PHIs of its header count as readers of height 0."""
        block, header = leg.block, self._header_of(leg.block)
        succ = leg.onward.block if leg.onward else header if header in block.succs else None
        for place, phi in enumerate(phis(succ) if succ else ()):
            if index := incoming(phi, block):
                reg, height = (
                    self._dependences.follow(phi, index),
                    self.height(leg.onward.block, place) if leg.onward else 0,
                )
                yield reg, height + self._dependences.delay(reg, phi, index)
