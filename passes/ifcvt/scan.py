"""A walk over instructions that are to be predicated: what stands in the way, and what they cost."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

from ...ir.instr import DEBUG, MachineInstr
from ...ir.model import Block
from ...ir.target import mcid
from ..decisions import ArmCost, Reason
from ..targets.hooks import PredicationHooks


class Scan:
    """The decision needs only the first blocker, so the walk rests there until the others are asked for."""

    def __init__(
        self,
        hooks: PredicationHooks,
        instrs: Sequence[MachineInstr],
        *,
        analyzable: bool,
        was_predicated: bool = False,
        in_diamond: bool = False,
    ) -> None:
        self._hooks = hooks
        self.counted: list[MachineInstr] = []
        """The instructions to predicate, up to the first blocker."""
        self.writer: MachineInstr | None = None
        """The instruction that overwrites the predicate."""
        self.uncopyable: MachineInstr | None = None
        self._first: Reason | None = None
        self._rest = self._walk(tuple(instrs), analyzable, was_predicated, in_diamond)
        self._first = next(self._rest, None)

    @property
    def blocked(self) -> bool:
        return self._first is not None

    @cached_property
    def blockers(self) -> list[Reason]:
        return [self._first, *self._rest] if self._first else []

    def _walk(
        self, instrs: Sequence[MachineInstr], analyzable: bool, was_predicated: bool, in_diamond: bool
    ) -> Iterator[Reason]:
        hooks = self._hooks
        writer: MachineInstr | None = None
        for mi in instrs:
            if mi.properties & DEBUG:
                continue
            deciding = self._first is None
            if deciding and mi.properties & (mcid.NOT_DUPLICABLE | mcid.CONVERGENT):
                self.uncopyable = mi
            if in_diamond and mi.is_branch:
                yield Reason("arm-branches-differ", mi)
                continue
            if analyzable and mi.is_conditional_branch:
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

    def cost(self, block: Block, size: int, jumps: Sequence[MachineInstr] = ()) -> ArmCost:
        """Each of `size` instructions costs a cycle, and those scanned add what they take beyond that."""
        latencies = [self._hooks.latency(mi) for mi in self.counted]
        cycles = [max(latency.cycles, 1) for latency in latencies]
        return ArmCost(
            block,
            size + sum(cycles) - len(cycles),
            sum(map(self._hooks.predication_cost, self.counted)),
            (*zip(self.counted, cycles, strict=True), *((jump, 1) for jump in jumps)),
            all(latency.exact for latency in latencies),
        )
