"""In which registers and stack slots a function's arguments arrive.

No calling convention is modelled. The entry block's `DBG_VALUE`s say where each variable is, and the IR's
debug records say which argument it is. A place that this leaves unexplained may hold any argument that was
not found.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable

from ....ir.dumps.printed import Arrival, PrintedFunction, slot_in
from ....ir.llvm.debug_info import debug_records
from ....ir.llvm.layout import DataLayout
from ....ir.model import memory
from ..reaching import ENTRY, ReachingDefinitions, registers_read
from .values import ValueFlow

Part = tuple[str, tuple[int, int] | None]
"""A variable, and which fragment of it."""


class ArgumentPlaces:
    def __init__(
        self, function: PrintedFunction, flow: ValueFlow, reaching: ReachingDefinitions, layout: DataLayout
    ) -> None:
        self._function, self._reaching = function, reaching
        self._found: dict[Hashable, set[str]] = defaultdict(set)
        # The types of the arguments that are used. Nothing reads the others.
        types = {
            operand.name: operand.type
            for instruction in flow.instructions
            for operand in filter(None, (instruction.operation.called, *instruction.operation.operands))
            if operand.is_local and operand.name in flow.definition.parameters
        }
        held, missing = (
            _arguments_held(flow),
            {name: layout.size(type_) or 1 << 30 for name, type_ in types.items()},
        )
        seen = set[Part]()
        for arrival in function.arrivals():
            part = arrival.variable, arrival.fragment
            name = held.get(part) or held.get((arrival.variable, None))
            if name in types and part not in seen:
                size = arrival.fragment[1] // 8 if arrival.fragment else layout.size(types[name]) or 1
                if places := self._on_entry(arrival, size):
                    seen.add(part)
                    missing[name] -= size
                    for unit in (unit for place in places for unit in reaching.units(place)):
                        self._found[unit].add(name)
        self._unplaced = [name for name, size in missing.items() if size > 0]

    def held_by(self, place: str) -> Iterable[str]:
        """The arguments that may be in a register or a fixed stack object on entry."""
        found = {name for unit in self._reaching.units(place) for name in self._found.get(unit, ())}
        return sorted(found) or self._unplaced

    def _on_entry(self, arrival: Arrival, size: int) -> list[str]:
        """Where a variable was on entry. The `DBG_VALUE` may name a register that it was copied to since."""
        if not arrival.register:
            return [
                slot
                for slot, at in self._function.objects.items()
                if "fixed" in slot and arrival.offset <= at.offset < arrival.offset + size
            ]
        code, index, place = self._function.code, arrival.before, arrival.register
        while (writers := self._reaching.definitions(index, place)) != (ENTRY,):
            if len(writers) != 1 or writers[0] >= index:
                return []
            mi = code.instrs[index := writers[0]]
            if mi.memory:
                slot = slot_in(memory.pointer_of(mi.memory[0]))
                return [slot] if len(mi.memory) == 1 and "fixed" in slot else []
            read = registers_read(mi, code.backend)
            if not read or mi.is_call or not all(self._overlap(read[0], other) for other in read):
                return []
            place = read[0]
        return [place]

    def _overlap(self, first: str, second: str) -> bool:
        return not set(self._reaching.units(first)).isdisjoint(self._reaching.units(second))


def _arguments_held(flow: ValueFlow) -> dict[Part, str]:
    """The variables that are one argument throughout the entry block."""
    values, end = defaultdict(set), flow.definition.blocks[0].span[1]
    for record in debug_records(flow.definition):
        if record.offset >= end:
            break
        if not record.is_in_memory:
            values[record.variable, record.fragment].add(record.values)
    only = {part: next(iter(found)) for part, found in values.items() if len(found) == 1}
    return {part: names[0][1:] for part, names in only.items() if len(names) == 1}
