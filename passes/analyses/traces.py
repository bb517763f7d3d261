"""Critical paths along the traces with the fewest instructions, as in LLVM's MachineTraceMetrics.

An instruction's *depth* is the cycle at which it can issue, counted from the start of its trace. Its
*height* is the cycles from its issue to the trace's end. A trace never leaves a loop or goes round one.

LLVM measures a run of blocks at once and later resumes from what it kept, which loses a little. Its
figures depend on that, so the same things are kept here, and dropped at the same moments.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from operator import add
from typing import NamedTuple

from ...ir.model.function import Block
from ...ir.model.instr import PHI, MachineInstr
from ...ir.model.operand import DEAD, DEF, KILL, Operand
from ...ir.model.ssa import Values, incoming, phis
from ...ir.target.registers import RegisterInfo
from .dominators import post_order
from .loops import LoopForest
from .schedule import Schedule, Usage

LONG_BLOCK = 200
"""From this size on, a block that is joined to its predecessor is summed up and not measured again."""


@dataclass(slots=True, eq=False, repr=False)
class Issue:
    """When an instruction can issue."""

    instr: MachineInstr
    depth: int
    waits_for: Issue | None
    """The last real instruction on the longest chain that leads to it."""

    @property
    def real(self) -> Issue | None:
        return self.waits_for if self.instr.is_transient else self


class _Read(NamedTuple):
    height: int
    instr: MachineInstr | None
    operand: int


@dataclass(slots=True, eq=False, repr=False)
class _Above:
    """The trace down to a block, without the block."""

    pred: Block | None
    start: Block
    usage: Usage
    issues: list[Issue] | None = None


@dataclass(slots=True, eq=False, repr=False)
class _Below:
    """The trace from a block on, with the block."""

    succ: Block | None
    usage: Usage
    heights: list[int] | None = None
    live_ins: dict[str, int] = field(default_factory=dict)
    """The height that each virtual register's definition needs."""
    units: dict[int, _Read] = field(default_factory=dict)
    """The highest reader of each live register unit."""


@dataclass(slots=True, eq=False, repr=False)
class _Suffix:
    """The end of a long block, reduced to what the code before it can feel."""

    followed_by: _Below | None
    usage: Usage
    length: int = 0
    height: int = 0
    defines: set[str] = field(default_factory=set)
    reads: dict[str, dict[object, _Read]] = field(default_factory=dict)
    """For each register from outside, the highest reader of each kind."""
    units: dict[int, _Read] = field(default_factory=dict)


def _sum(first: Usage, second: Usage) -> Usage:
    return list(map(add, first, second))


def _virtual_reads(mi: MachineInstr) -> Iterator[tuple[int, str]]:
    if not mi.is_debug:
        yield from ((i, op.reg) for i, op in enumerate(mi.operands) if op.reg[:1] == "%" and op.reads_reg)


def _own_operands(mi: MachineInstr) -> tuple[Operand, ...]:
    """A PHI's inputs belong to its edges."""
    return mi.operands[:1] if mi.has(PHI) else mi.operands


def _physical(mi: MachineInstr) -> list[tuple[int, Operand]]:
    return [] if mi.is_debug else [(i, op) for i, op in enumerate(_own_operands(mi)) if op.reg[:1] == "$"]


def _virtual_defs(mi: MachineInstr) -> list[str]:
    return [op.reg for op in _own_operands(mi) if op.flags & DEF and op.reg[:1] == "%"]


class Traces:
    def __init__(self, schedule: Schedule, values: Values, loops: LoopForest, registers: RegisterInfo):
        self._schedule, self._values, self._units = schedule, values, registers.units
        self._loop_of = loops.loop_of
        self._usage: dict[Block, Usage] = {}
        self._above: dict[Block, _Above] = {}
        self._below: dict[Block, _Below] = {}
        self._suffixes: dict[Block, _Suffix] = {}
        self._issues: dict[str, Issue] = {}

    def measure(self, block: Block, to_the_end: bool = False) -> None:
        """Comes before any question about the block. `to_the_end` is for questions about its last part."""
        if block not in self._above:
            for found in post_order(block, self._preds_to_visit):
                self._choose_pred(found)
        if block not in self._below:
            for found in post_order(block, self._succs_to_visit):
                self._choose_succ(found)
        self._find_depths(block, to_the_end)
        self._find_heights(block)

    def issue(self, block: Block, index: int) -> Issue:
        return (self._above[block].issues or [])[index]

    def height(self, block: Block, index: int) -> int:
        return (self._below[block].heights or [])[index]

    def critical_path(self, block: Block) -> int:
        """The longest chain of dependences that runs through or past the block."""
        above, below = self._above[block], self._below[block]
        pairs = zip(above.issues or (), below.heights or (), strict=False)
        lengths = [issue.depth + height for issue, height in pairs]
        for reg, height in below.live_ins.items():
            if issue := self._visible(reg, above):
                lengths.append(issue.depth + height)
        if suffix := self._suffixes.get(block):
            lengths.append(suffix.height)
            for reg, height in self._needs_of(suffix):
                if issue := self._visible(reg, above):
                    lengths.append(issue.depth + height)
        return max(lengths, default=0)

    def arrival(self, phi: MachineInstr, pred: Block) -> Issue:
        """When the PHI's value from this predecessor is ready."""
        index = incoming(phi, pred) or 0
        reg = phi.operands[index].reg
        if reg not in self._values.definitions:
            return Issue(phi, 0, None)
        issue = self._issues.get(reg) or Issue(self._values.definitions[reg].instr, 0, None)
        return Issue(phi, issue.depth + self._delay(reg, phi, index), issue.real)

    def usage(self, block: Block, extra: Iterable[Block] = ()) -> Usage:
        """Of the whole trace through the block, with some blocks more."""
        total = _sum(self._above[block].usage, self._below[block].usage)
        for other in extra:
            total = _sum(total, self._usage_of(other))
        return total

    def usage_down_to(self, block: Block) -> Usage:
        """From the start of the block's trace to the block's end."""
        return _sum(self._above[block].usage, self._usage_of(block))

    def invalidate_for_joining(self, head: Block, tail: Block, arms: Iterable[Block], absorbs: bool) -> None:
        """Before the arms move into the head, and the tail too if the head `absorbs` it."""
        below, usage = self._below.get(tail), self._usage.get(tail)
        after = self._below[below.succ] if below and below.succ else None
        self._suffixes.pop(head, None)
        for block in (head, tail, *arms):
            self._invalidate(block)
        if absorbs and below and below.heights and usage and len(tail.instrs) >= LONG_BLOCK:
            self._suffixes[head] = self._sum_up(tail, below, _Suffix(after, usage))

    def _invalidate(self, block: Block) -> None:
        """Forget the block, and the traces that lead through it."""
        self._usage.pop(block, None)
        work = [block] if self._below.pop(block, None) else []
        while work:
            lower = work.pop()
            for pred in lower.preds:
                if pred in self._below and self._below[pred].succ is lower:
                    del self._below[pred]
                    work.append(pred)
        work = [block] if self._above.pop(block, None) else []
        while work:
            upper = work.pop()
            for succ in upper.succs:
                if succ in self._above and self._above[succ].pred is upper:
                    del self._above[succ]
                    work.append(succ)
        for mi in self._unsummed(block):
            for reg in _virtual_defs(mi):
                self._issues.pop(reg, None)

    def _sum_up(self, tail: Block, below: _Below, empty: _Suffix) -> _Suffix:
        """A row of diamonds grows into one block, and measuring that anew each time would be quadratic."""
        rest = list(zip(self._unsummed(tail), below.heights or (), strict=True))[len(phis(tail)) :]
        suffix = self._suffixes.pop(tail, empty)
        suffix.usage, suffix.units = empty.usage, below.units
        suffix.length += len(rest)
        for mi, height in reversed(rest):
            suffix.height = max(suffix.height, height)
            for reg in _virtual_defs(mi):
                suffix.defines.add(reg)
                suffix.reads.pop(reg, None)
            for index, reg in _virtual_reads(mi):
                readers, kind = suffix.reads.setdefault(reg, {}), (mi.desc, self._schedule.sched_class(mi))
                if (kind, index) not in readers or readers[kind, index].height < height:
                    readers[kind, index] = _Read(height, mi, index)
        return suffix

    def _unsummed(self, block: Block) -> list[MachineInstr]:
        suffix = self._suffixes.get(block)
        return block.instrs[: len(block.instrs) - suffix.length] if suffix else block.instrs

    def _needs_of(self, suffix: _Suffix) -> Iterator[tuple[str, int]]:
        for reg, readers in suffix.reads.items():
            yield reg, max(height + self._delay(reg, mi, index) for height, mi, index in readers.values())

    def _usage_of(self, block: Block) -> Usage:
        if block not in self._usage:
            own, suffix = self._schedule.usage(self._unsummed(block)), self._suffixes.get(block)
            self._usage[block] = _sum(own, suffix.usage) if suffix else own
        return self._usage[block]

    def _stays_in_loop(self, block: Block, other: Block) -> bool:
        loop = self._loop_of.get(block)
        return loop is None or loop.contains(self._loop_of.get(other))

    def _is_header(self, block: Block, of: Block) -> bool:
        return of in self._loop_of and self._loop_of[of].header is block

    def _preds_to_visit(self, block: Block) -> Iterator[Block]:
        if not self._is_header(block, block):
            yield from (p for p in block.preds if p not in self._above and self._stays_in_loop(block, p))

    def _onward(self, block: Block) -> Iterator[Block]:
        return (s for s in block.succs if not self._is_header(s, block) and self._stays_in_loop(block, s))

    def _succs_to_visit(self, block: Block) -> Iterator[Block]:
        return (succ for succ in self._onward(block) if succ not in self._below)

    def _choose_pred(self, block: Block) -> None:
        """LLVM compares what lies above each predecessor, and leaves the predecessor itself out."""
        known = () if self._is_header(block, block) else (p for p in block.preds if p in self._above)
        if pred := min(known, key=lambda pred: self._above[pred].usage[0], default=None):
            above = self._above[pred]
            self._above[block] = _Above(pred, above.start, _sum(above.usage, self._usage_of(pred)))
        else:
            self._above[block] = _Above(None, block, self._schedule.usage(()))

    def _choose_succ(self, block: Block) -> None:
        known = (succ for succ in self._onward(block) if succ in self._below)
        succ = min(known, key=lambda succ: self._below[succ].usage[0], default=None)
        after = self._below[succ] if succ else None
        if block in self._suffixes and self._suffixes[block].followed_by is not after:
            del self._suffixes[block]
        own = self._usage_of(block)
        self._below[block] = _Below(succ, _sum(own, after.usage) if after else own)

    def _delay(self, reg: str, reader: MachineInstr | None, index: int) -> int:
        definition = self._values.definitions.get(reg)
        return self._schedule.delay(definition.instr, definition.operand, reader, index) if definition else 0

    def _shares_trace(self, block: Block, above: _Above) -> bool:
        own = self._above.get(block)
        if own is None or own.issues is None:
            return False
        return own.start is above.start and own.usage[0] <= above.usage[0]

    def _visible(self, reg: str, above: _Above) -> Issue | None:
        """The issue of a register's definition, if that lies on the same trace."""
        definition = self._values.definitions.get(reg)
        if definition and self._shares_trace(self._values.block_of(definition), above):
            return self._issues.get(reg)
        return None

    def _find_depths(self, last: Block, to_the_end: bool) -> None:
        run: list[tuple[Block, list[MachineInstr]]] = []
        block: Block | None = last
        while block:
            above = self._above[block]
            instrs = self._unsummed(block) if block is last and not to_the_end else block.instrs
            if above.issues is not None and len(above.issues) >= len(instrs):
                break
            run.append((block, instrs))
            block = above.pred
        writers: dict[int, tuple[Issue, int]] = {}
        for block, instrs in reversed(run):
            above = self._above[block]
            above.issues = []
            for mi in instrs:
                above.issues.append(self._find_depth(mi, above, writers))

    def _find_depth(self, mi: MachineInstr, above: _Above, writers: dict[int, tuple[Issue, int]]) -> Issue:
        issue = Issue(mi, 0, None)

        def wait(earlier: Issue, delay: int) -> None:
            if earlier.depth + delay > issue.depth:
                issue.depth, issue.waits_for = earlier.depth + delay, earlier.real

        reads: Iterable[tuple[int, str]] = _virtual_reads(mi)
        if mi.has(PHI):
            chosen = above.pred and incoming(mi, above.pred)
            reads = [(chosen, mi.operands[chosen].reg)] if chosen else []
        for index, reg in reads:
            if earlier := self._visible(reg, above):
                wait(earlier, self._delay(reg, mi, index))
        physical = _physical(mi)
        for index, op in physical:
            if op.reads_reg and (found := [writers[u] for u in self._units(op.reg) if u in writers]):
                earlier, written = found[0]
                wait(earlier, self._schedule.delay(earlier.instr, written, mi, index))
        for _, op in physical:
            for unit in self._units(op.reg) if op.flags & (DEAD | KILL) else ():
                writers.pop(unit, None)
        for index, op in physical:
            if op.flags & (DEF | DEAD) == DEF:
                writers.update(dict.fromkeys(self._units(op.reg), (issue, index)))
        for reg in _virtual_defs(mi):
            self._issues[reg] = issue
        return issue

    def _find_heights(self, first: Block) -> None:
        run = []
        block: Block | None = first
        while block and self._below[block].heights is None:
            run.append(block)
            block = self._below[block].succ
        climb = _Climb(self._below[block] if block else None)
        for block in reversed(run):
            below = self._below[block]
            for reg, height in self._needs_of_phis(block, below):
                climb.need(reg, height)
            if suffix := self._suffixes.get(block):
                climb.skip(suffix)
                for reg, height in self._needs_of(suffix):
                    climb.need(reg, height)
            below.heights = [self._find_height(mi, climb) for mi in reversed(self._unsummed(block))][::-1]
            below.live_ins, below.units = dict(climb.fresh), dict(climb.units)

    def _needs_of_phis(self, block: Block, below: _Below) -> Iterator[tuple[str, int]]:
        """At a loop's end, the PHIs of its header count as readers of height 0."""
        succ = below.succ or next((s for s in block.succs if self._is_header(s, block)), None)
        for place, phi in enumerate(phis(succ) if succ else ()):
            if index := incoming(phi, block):
                reg, height = phi.operands[index].reg, self.height(below.succ, place) if below.succ else 0
                yield reg, height + self._delay(reg, phi, index)

    def _find_height(self, mi: MachineInstr, climb: _Climb) -> int:
        height = max(map(climb.reach, _virtual_defs(mi)), default=0)
        if mi.is_debug or mi.has(PHI):
            return height
        physical = _physical(mi)
        for index, op in physical:
            for unit in self._units(op.reg) if op.flags & DEF else ():
                if read := climb.units.pop(unit, None):
                    delay = self._schedule.delay(mi, index, read.instr, read.operand)
                    height = max(height, read.height + delay)
        for index, op in physical:
            for unit in self._units(op.reg) if op.reads_reg else ():
                read = climb.units.get(unit)
                if read is None or (read.height <= height and read.instr is not mi):
                    climb.units[unit] = _Read(height, mi, index)
        for index, reg in _virtual_reads(mi):
            climb.need(reg, height + self._delay(reg, mi, index))
        return height


class _Climb:
    """What is live while heights are found, from the bottom of a run of blocks up.

    A register that was live into the block below the run is not recorded as live into those of the run.
    """

    def __init__(self, kept: _Below | None) -> None:
        self.inherited = dict(kept.live_ins) if kept else {}
        self.fresh: dict[str, int] = {}
        self.units = {unit: _Read(read.height, None, 0) for unit, read in kept.units.items()} if kept else {}

    def need(self, reg: str, height: int) -> None:
        heights = self.inherited if reg in self.inherited else self.fresh
        heights[reg] = max(heights.get(reg, 0), height)

    def reach(self, reg: str) -> int:
        """The height that its readers need of its definition."""
        return self.inherited.pop(reg, 0) + self.fresh.pop(reg, 0)

    def skip(self, suffix: _Suffix) -> None:
        self.fresh = {reg: height for reg, height in self.fresh.items() if reg not in suffix.defines}
        self.units = dict(suffix.units)
