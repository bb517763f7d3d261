"""A walk over instructions that are to be predicated: what stands in the way, and what they cost."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ....ir.model.function import Block
from ....ir.model.instr import DEBUG, MachineInstr
from ....ir.target import mcid
from ...decisions import BlockCost, Reason
from ...hooks.target import PredicationHooks


class Scan:
    """The decision needs only the first blocker, so the walk rests there until the others are asked for."""

    def __init__(
        self,
        hooks: PredicationHooks,
        instrs: Sequence[MachineInstr],
        analyzable: bool,
        was_predicated: bool = False,
        in_diamond: bool = False,
    ) -> None:
        """`instrs` must be a copy that nobody changes."""
        self._hooks = hooks
        self.counted: list[MachineInstr] = []
        """The instructions to predicate, up to the first blocker."""
        self.writer: MachineInstr | None = None
        """The instruction that overwrites the predicate."""
        self.uncopyable: MachineInstr | None = None
        self._found: list[Reason] = []
        self._rest = self._walk(instrs, analyzable, was_predicated, in_diamond)
        if first := next(self._rest, None):
            self._found.append(first)

    @property
    def blocked(self) -> bool:
        return bool(self._found)

    @property
    def blockers(self) -> list[Reason]:
        self._found += self._rest
        return self._found

    def _walk(
        self, instrs: Sequence[MachineInstr], analyzable: bool, was_predicated: bool, in_diamond: bool
    ) -> Iterator[Reason]:
        hooks = self._hooks
        writer: MachineInstr | None = None
        for mi in instrs:
            if mi.properties & DEBUG:
                continue
            deciding = not self._found
            if deciding and mi.properties & (mcid.NOT_DUPLICABLE | mcid.CONVERGENT):
                self.uncopyable = mi
            if in_diamond and mi.is_branch:
                yield Reason("arm-branches-differ", mi)
                continue
            if analyzable and mi.properties & mcid.BRANCH and mi.is_conditional_branch:
                continue
            if not hooks.is_predicated(mi):
                if deciding:
                    self.counted.append(mi)
                if writer:
                    effect = "clobber-call" if writer.is_call else "clobber-write"
                    yield Reason("predicate-clobbered", writer, reader=mi, effect=effect)
                    writer = None
            elif not was_predicated:
                yield Reason("already-predicated", mi)
                continue
            if rule := hooks.why_unpredicable(mi):
                yield Reason("not-predicable", mi, rule=rule)
            elif hooks.clobbers_predicate(mi, skip_dead=True):
                writer = mi
                self.writer = self.writer or mi

    def cost(self, block: Block, size: int, jumps: Sequence[MachineInstr] = ()) -> BlockCost:
        """Each of `size` instructions costs a cycle, and those scanned add what they take beyond that."""
        latencies = [self._hooks.latency(mi) for mi in self.counted]
        cycles = [max(latency.cycles, 1) for latency in latencies]
        return BlockCost(
            block,
            size + sum(cycles) - len(cycles),
            sum(map(self._hooks.predication_cost, self.counted)),
            (*zip(self.counted, cycles, strict=True), *((jump, 1) for jump in jumps)),
            all(latency.exact for latency in latencies),
        )
