"""What stands in the way of predicating a run of instructions, and what predicating them costs.

Each instruction has a row, which says what it needs, does and forbids, whatever its neighbours are. Only
one rule relates two rows: no instruction can be given the predicate after another has overwritten it. The
rules are those of IfConverter::ScanInstructions.

A decision needs only the first obstacle, and most blocks have an early one. So rows are made only up to
that, until an explanation asks for all obstacles.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ....ir.model.function import Block
from ....ir.model.instr import DEBUG, MachineInstr
from ....ir.target import mcid
from ...decisions import BlockCost, Reason
from ...hooks.target import PredicationHooks

_UNCOPYABLE = mcid.NOT_DUPLICABLE | mcid.CONVERGENT

_Row = tuple[bool, bool, Reason | None]
"""Whether an instruction needs the predicate, whether it overwrites it, and what forbids predicating it."""


def _clobbered(writer: MachineInstr, reader: MachineInstr) -> Reason:
    effect = "clobber-call" if writer.is_call else "clobber-write"
    return Reason("predicate-clobbered", writer, reader=reader, effect=effect)


class Scan:
    def __init__(
        self,
        hooks: PredicationHooks,
        instrs: Sequence[MachineInstr],
        analyzable: bool,
        was_predicated: bool = False,
        in_diamond: bool = False,
    ) -> None:
        """`instrs` must be a copy that nobody changes, since some of them are read later.

        `analyzable` says that the block's branches can be rebuilt, and `was_predicated` that an earlier
        conversion gave the block its predicates.
        """
        self._hooks, self._analyzable = hooks, analyzable
        self._was_predicated, self._in_diamond = was_predicated, in_diamond
        self.counted: list[MachineInstr] = []
        """The instructions to predicate, up to the first obstacle."""
        self.writer: MachineInstr | None = None
        """The first instruction that overwrites the predicate."""
        self.uncopyable: MachineInstr | None = None
        self.blocked = False
        self._unread = self._obstacles(instrs)
        first = next(self._unread, None)
        self.blocked, self._blockers = first is not None, [first] if first else []

    def _obstacles(self, instrs: Sequence[MachineInstr]) -> Iterator[Reason]:
        """In the order of the code. The public fields describe the instructions up to the first."""
        overwriter = None
        for mi in instrs:
            if mi.properties & DEBUG:
                continue
            needs_predicate, writes_predicate, obstacle = self._row(mi)
            if not self.blocked:
                if needs_predicate:
                    self.counted.append(mi)
                if writes_predicate:
                    self.writer = self.writer or mi
                if mi.properties & _UNCOPYABLE:
                    self.uncopyable = mi
            if overwriter and needs_predicate:
                yield _clobbered(overwriter, mi)
            if needs_predicate or writes_predicate:
                overwriter = mi if writes_predicate else None
            if obstacle:
                yield obstacle

    def _row(self, mi: MachineInstr) -> _Row:
        if mi.properties & mcid.BRANCH:
            if self._in_diamond:
                return False, False, Reason("arm-branches-differ", mi)
            if self._analyzable and mi.is_conditional_branch:
                return False, False, None
        hooks = self._hooks
        needs_predicate = not hooks.is_predicated(mi)
        if not (needs_predicate or self._was_predicated):
            return False, False, Reason("already-predicated", mi)
        if rule := hooks.why_unpredicable(mi):
            return needs_predicate, False, Reason("not-predicable", mi, rule=rule)
        return needs_predicate, hooks.clobbers_predicate(mi, skip_dead=True), None

    @property
    def blockers(self) -> list[Reason]:
        """All obstacles, in the order of the code."""
        self._blockers += self._unread
        return self._blockers

    def cost(self, block: Block, size: int, jumps: Sequence[MachineInstr] = ()) -> BlockCost:
        """Each of `size` instructions costs a cycle, and the counted ones add their latency beyond that."""
        latencies = [self._hooks.latency(mi) for mi in self.counted]
        cycles = [max(latency.cycles, 1) for latency in latencies]
        return BlockCost(
            block,
            size + sum(cycles) - len(cycles),
            sum(map(self._hooks.predication_cost, self.counted)),
            (*zip(self.counted, cycles, strict=True), *((jump, 1) for jump in jumps)),
            all(latency.exact for latency in latencies),
        )
