"""Scheduling models, as in LLVM's `MCSchedModel` and `InstrItineraryData`."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from .tables import Tables

# What `TargetSchedModel` makes of a latency that the model marks as unknown.
_UNKNOWN_LATENCY = 1000


class ProcResource(NamedTuple):
    name: str
    units: int
    super_index: int
    buffer_size: int


class Itinerary(NamedTuple):
    stage_latency: int
    micro_ops: int  # negative where the operands decide
    operand_cycles: tuple[int, ...]
    forwardings: tuple[int, ...]


class WriteLatency(NamedTuple):
    cycles: int
    write_id: int


class ReadAdvance(NamedTuple):
    use_index: int
    write_id: int  # 0 matches every write
    cycles: int


class ResourceUse(NamedTuple):
    resource: int  # a position in `SchedModel.resources`
    release_at: int
    acquire_at: int


class SchedClass(NamedTuple):
    """A class of the per-operand model. A variant is empty: see `variants.resolve_class`."""

    valid: bool
    variant: bool
    micro_ops: int
    writes: tuple[WriteLatency, ...]
    read_advances: tuple[ReadAdvance, ...]
    resources: tuple[ResourceUse, ...]

    @property
    def latency(self) -> int:
        """That of the slowest write, as in `TargetSchedModel::computeInstrLatency`."""
        cycles = [write.cycles for write in self.writes]
        return _UNKNOWN_LATENCY if min(cycles, default=0) < 0 else max(cycles, default=0)

    def read_advance(self, use_index: int, write_id: int) -> int:
        """How many cycles early this class reads a value that `write_id` wrote."""
        for advance in self.read_advances:
            if advance.use_index == use_index and advance.write_id in (0, write_id):
                return advance.cycles
        return 0


@dataclass(frozen=True, eq=False)
class SchedModel:
    """A model that some CPUs share. Its tables load on first use.

    Only ARM, AArch64, X86, PowerPC, SystemZ and Hexagon have tables; other back ends have
    the figures below and nothing else.
    """

    name: str  # the first of `cpus`: libLLVM does not keep the names of its models
    cpus: tuple[str, ...] = field(repr=False)
    backend_name: str = field(repr=False)
    _tables: Tables = field(repr=False)
    _kind: str | None = field(repr=False)
    issue_width: int
    mispredict_penalty: int
    load_latency: int
    high_latency: int
    micro_op_buffer_size: int

    @cached_property
    def resources(self) -> tuple[ProcResource, ...]:
        """The first, if there are any, is LLVM's placeholder without units."""
        return tuple(ProcResource(*row) for row in self._rows("resources"))

    @cached_property
    def itineraries(self) -> tuple[Itinerary, ...]:
        """By `InstrDesc.sched_class`; empty if the model has none."""
        distinct = [
            Itinerary(latency, micro_ops, tuple(cycles), tuple(forwardings))
            for latency, micro_ops, cycles, forwardings in self._rows("itineraries")
        ]
        return tuple(distinct[position] for position in self._rows("itinerary_of"))

    @cached_property
    def classes(self) -> tuple[SchedClass, ...]:
        """By `InstrDesc.sched_class`, then the classes that variants resolve to.

        Empty if there is no per-operand model.
        """
        distinct = [
            SchedClass(
                valid,
                variant,
                micro_ops,
                tuple(map(WriteLatency._make, writes)),
                tuple(map(ReadAdvance._make, reads)),
                tuple(map(ResourceUse._make, resources)),
            )
            for valid, variant, micro_ops, writes, reads, resources in self._rows("classes")
        ]
        return tuple(distinct[position] for position in self._rows("class_of"))

    def variant_rule(self, opcode: str) -> tuple[list[str], dict[str, list[int]]] | None:
        """The traits that decide, and the answers for their values. A fork's tables may lack them."""
        name = f"{self.backend_name}.variants"
        if opcode not in self._variant_rules:
            return None
        traits, cases = self._tables.load(name)["rules"][self._variant_rules[opcode]]
        return traits, cases

    @cached_property
    def _variant_rules(self) -> dict[str, int]:
        name = f"{self.backend_name}.variants"
        return self._tables.load(name)["models"].get(self.name, {}) if self._tables.has(name) else {}

    def _rows(self, key: str) -> list[Any]:
        return self._tables.load(f"{self.backend_name}.{self._kind}")[key] if self._kind else []
