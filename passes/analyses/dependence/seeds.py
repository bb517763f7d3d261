"""The nodes at which a parameter of the source enters a function's graph.

A function's own copy has its parameters as arguments. An inlined copy has whatever the caller computed, which
the machine code need not hold in any one register. So the secret is put on all that this value is computed
from: arguments, loads and calls. Where the debug records have lost it, that is everything which the copy
reads and no other parameter explains.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from ....ir.llvm.blocks import IRInstruction
from ....ir.llvm.debug_info import DebugRecord, Scopes, debug_records
from .calls import CallKind, kind_of
from .regions import ANYWHERE, FAR, Cell, MemoryRegion, Root, Targets, cells, joined, moved, union
from .values import InputArgument, ValueFlow


class SecretPart(NamedTuple):
    variable: str
    """The parameter's `DILocalVariable`."""
    spans: tuple[tuple[int, int], ...] = ()
    """Empty for its value. Otherwise the bytes that it points to, then those that a pointer there does."""
    is_in_pattern: bool = False
    """Whether a pattern binds it to a part of the parameter, which may lie behind a reference."""


class Seeder:
    def __init__(
        self, flow: ValueFlow, scopes: Scopes, subprogram: str, parameters: Collection[str], is_inlined: bool
    ) -> None:
        self._flow, self._is_inlined = flow, is_inlined
        self._scopes, self._subprogram = scopes, subprogram
        self._records: dict[str, list[DebugRecord]] = defaultdict(list)
        first: dict[object, DebugRecord] = {}
        for record in debug_records(flow.definition):
            if (
                record.variable in parameters
                and bool(call := scopes.chain(record.location)[0][1]) is is_inlined
            ):
                key = record.variable, call, record.fragment, record.is_in_memory
                # Later records follow assignments, or are of an inlined copy's unrolled twins.
                if first.setdefault(key, record) is record or (is_inlined and not record.is_lost):
                    self._records[record.variable].append(record)

    def _call_of(self, location: str) -> str:
        """The location of the call at which the marked function was inlined. Empty outside such a copy."""
        return next((call for own, call in self._scopes.chain(location) if own == self._subprogram), "")

    def _is_inside(self, instruction: IRInstruction) -> bool:
        return bool(self._call_of(instruction.attachments.get("dbg", "")))

    @cached_property
    def _copies(self) -> dict[str, list[IRInstruction]]:
        """The instructions of each inlined copy, by its call."""
        found = defaultdict(list)
        for instruction in self._flow.instructions if self._is_inlined else ():
            if call := self._call_of(instruction.attachments.get("dbg", "")):
                found[call].append(instruction)
        return found

    def seeds(self, part: SecretPart, secrets: Collection[str], known: Collection[int] = ()) -> list[int]:
        """`secrets` are all secret parameters. The `known` nodes are secret for other reasons."""
        flow, records = self._flow, self._records[part.variable]
        public = [r for name, own in self._records.items() if name not in secrets for r in own]
        found: list[int] = []
        for record in records:
            if part.spans or record.is_in_memory:
                places = self._places(record, part.spans, public)
                found += flow.memory.readers(places)
                found += self._roots(list(self._stored_in(places)), known)
            else:
                found += self._roots(self._nodes(record.values), known)
        # The rest of a variable in fragments may have no record at all.
        is_whole = self._is_inlined or bool(part.spans) or not any(record.fragment for record in records)
        is_placed = any(not record.is_lost for record in records if record.is_in_memory)
        is_known = records and is_whole and (is_placed or not any(record.is_lost for record in records))
        # Each inlined copy has records of its own, and a pass may have deleted those of one.
        recorded = {self._call_of(record.location) for record in records if is_known}
        inside = [i for call, own in self._copies.items() if call not in recorded for i in own]
        if inside or not is_known:
            found += self._unexplained(
                inside, public, known, in_memory=bool(part.spans) or part.is_in_pattern
            )
        return found

    def _nodes(self, values: Iterable[str]) -> list[int]:
        return [self._flow.values[v[1:]] for v in values if v[0] == "%" and v[1:] in self._flow.values]

    def _targets(self, record: DebugRecord) -> Targets:
        found: Targets = {}
        for value in record.values:
            local = self._flow.pointers.of_value.get(value[1:], {})
            found = joined(found, local if value[0] == "%" else self._flow.pointers.of_constant(value))
        return moved(found, *(ANYWHERE if record.displacement is None else [record.displacement] * 2))

    def _places(
        self, record: DebugRecord, spans: Iterable[tuple[int, int]], public: Iterable[DebugRecord] = ()
    ) -> list[Cell]:
        """The bytes before a pointer are left out where a public parameter points among them."""
        places, targets = list[Cell](), self._targets(record)
        others = union(self._targets(other) for other in public if not other.is_in_memory)
        for start, end in (*[(0, FAR)] * record.is_in_memory, *spans):
            places = [
                cell
                for region, span in targets.items()
                for is_clipped in [others.get(region, span)[0] < span[0]]
                for cell in cells({region: span}, max(start, 0) if is_clipped else start, end)
            ]
            targets = self._flow.pointers.loaded(places)
        return places

    def is_own(self, instruction: IRInstruction) -> bool:
        """Whether it may be the marked function's, and not its caller's. One without a location may be."""
        return not (self._is_inlined and "dbg" in instruction.attachments) or self._is_inside(instruction)

    def arguments_behind(self, variables: Iterable[str]) -> set[str]:
        """The function's arguments through which these pointer parameters get their memory."""
        records = (record for variable in variables for record in self._records[variable])
        places = (place for record in records for place in self._places(record, [(0, FAR)]))
        return {place.region.name for place in places if place.region.root is Root.ARGUMENT}

    def _stored_in(self, places: Collection[Cell]) -> Iterator[int]:
        """The values that are stored there on the way in, which the optimiser may forward past the load."""
        flow = self._flow
        for store in flow.definition.instructions_with("store"):
            value = store.operation.operands[0]
            if self._is_inlined:
                is_input = not self._is_inside(store)
            else:
                is_local = all(place.region.root is Root.LOCAL for place in places)
                is_input = is_local and value.name in flow.definition.parameters
            if is_input and any(a.overlaps(b) for a in flow.accessed(store) for b in places):
                yield from flow.nodes_of([value])

    def _roots(self, nodes: Collection[int], known: Collection[int]) -> list[int]:
        """The arguments, loads and calls behind these values. Behind a `known` value, only the known ones."""
        found: list[int] = []
        for is_known in (False, True):
            pending = [node for node in nodes if (node in known) is is_known]
            seen = set(pending)
            while pending:
                site = self._flow.graph.sites[node := pending.pop()]
                if not isinstance(site, IRInstruction) or _is_call(site):
                    found.append(node)
                elif site.opcode == "load":
                    found += self._flow.loaded_by(site)
                else:
                    sources = (s for s in self._flow.graph.sources[node] if not is_known or s in known)
                    pending += (fresh := [source for source in sources if source not in seen])
                    seen.update(fresh)
        return found

    def _unexplained(
        self, inside: list[IRInstruction], public: list[DebugRecord], known: Collection[int], in_memory: bool
    ) -> list[int]:
        """The function's inputs that no public parameter accounts for.

        Where the marked function is inlined, only the inputs of its own instructions, `inside`, count.
        """
        flow = self._flow
        explained = set(self._nodes(value for record in public for value in record.values))
        regions = {region for record in public for region in self._targets(record)}
        if not self._is_inlined:
            explained.update(self._roots(list(explained), ()))
            names = [name for name in flow.definition.parameters if flow.values[name] not in explained]
            pointees = (Cell(MemoryRegion(Root.ARGUMENT, name)) for name in names if in_memory)
            return [
                flow.values[name] for name in names if InputArgument(name) not in flow.pointer_inputs
            ] + flow.memory.readers(pointees)
        explained.update(flow.nodes[instruction] for instruction in inside)
        read = (op for i in inside for op in i.operation.operands if not op.type.startswith("ptr"))
        found = self._roots([node for node in flow.nodes_of(read) if node not in explained], known)
        loads = (i for i in inside if in_memory and i.opcode == "load")
        unknown = (
            load for load in loads if not regions.issuperset(cell.region for cell in flow.accessed(load))
        )
        found += (node for load in unknown for node in flow.loaded_by(load))
        # The copy may read nothing itself, and only hand the pointer to a callee or to `memcpy`.
        calls = (i.operation for i in inside if in_memory and i.operation.called)
        given = (op for call in calls if kind_of(call) is not CallKind.MARKER for op in call.operands)
        targets = union(flow.pointers.of(operand) for operand in given)
        unexplained = {region: span for region, span in targets.items() if region not in regions}
        return found + flow.memory.readers(map(Cell, flow.pointers.reachable(unexplained)))


def _is_call(instruction: IRInstruction) -> bool:
    return bool(instruction.operation.called) and kind_of(instruction.operation) is CallKind.FUNCTION
