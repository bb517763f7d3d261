"""Keeps an indexed store within the array that the source names.

In optimised IR, `ctx->buffer[ctx->count] = byte` is a store at some offset from `ctx`, which could overwrite
`count` itself. Every hash function would then seem to jump on its input. The front end's IR still has the
struct's type, so it is analysed with each array member as a region of its own. If all of a function's indexed
stores to one object stay in such arrays there, the same holds for its final code.

The optimiser also makes indexed stores of its own, when it merges the stores to two members. Those have a
merged debug location, or one at which the source has no indexed store, and they are left unbounded.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, cached_property

from ....ir.llvm.blocks import IRInstruction
from ....ir.llvm.locations import Location
from ....ir.llvm.module import Module
from ....ir.llvm.operations import IROperand, IROperation
from .budget import TooComplex
from .pointers import Pointers
from .regions import ANYWHERE, FAR, Cell, FrozenTargets, MemoryRegion, Root, Targets, union
from .values import ProgramFlow, Through, ValueFlow

# Arguments and `alloca`s keep their names through the optimiser.
_NAMED = (Root.ARGUMENT, Root.LOCAL)
_OF_NUMBERS = re.compile(r"(?:\[[1-9]\d* x )+(?:i\d+|float|double)\]+")
# The last step of the path of an array's region, such as `[16:80]`.
_SPAN = re.compile(r"\[(-?\d+):(-?\d+)\]")
_OUTSIDE = "outside"
"""The step for a pointer that was moved back, and may have left its array, as with `container_of`."""


def _span_in(step: object) -> tuple[int, int] | None:
    found = _SPAN.fullmatch(step) if isinstance(step, str) else None
    return (int(found[1]), int(found[2])) if found else None


def _narrowed(targets: Iterable[tuple[MemoryRegion, tuple[int, int]]], start: int, end: int) -> Targets:
    """Narrows a pointer's targets to the array at bytes `start` to `end` from where it points.

    Where the object or the pointer's offset in it is not known exactly, the whole object stays the target.
    """
    return union(
        {region._replace(path=(f"[{low + start}:{low + end}]",)): (0, 0)}
        if region.root in _NAMED and not region.path and low == high
        else {region: ANYWHERE}
        for region, (low, high) in targets
    )


def _outside(regions: Iterable[MemoryRegion]) -> Targets:
    """Only for the object itself, and not for one that a pointer in it leads to."""
    own = (
        r for r in regions if r.root in _NAMED and not r.path[1:] and all(isinstance(s, str) for s in r.path)
    )
    return {region._replace(path=(_OUTSIDE,)): (0, 0) for region in own}


class _ArrayPointers(Pointers):
    def of(self, operand: IROperand) -> Targets:
        """A choice between members counts as an index, since the optimiser may make it one."""
        found = super().of(operand)
        before = _outside(region for region, (low, _) in found.items() if -FAR < low < 0)
        return before | {region: span if span[0] == span[1] else ANYWHERE for region, span in found.items()}

    def _run(self, operation: IROperation) -> Targets:
        if operation.opcode != "getelementptr":
            return super()._run(operation)
        base, (offset, is_constant) = self.of(operation.operands[0]), self._layout.offset(operation)
        struct, indices = self._layout.of(operation.type), [op.text for op in operation.operands[1:]]
        # The last member may be longer than its type says.
        if struct and is_constant and len(indices) == 2 and int(indices[1]) < len(struct.members) - 1:
            type_ = struct.members[int(indices[1])][1]
            if _OF_NUMBERS.fullmatch(type_) and (size := self._layout.size(type_)):
                return _narrowed(base.items(), offset, offset + size)
        return super()._run(operation)

    def _along(self, found: FrozenTargets, path: Iterable[int | str | None]) -> FrozenTargets:
        for step in path:
            if step == _OUTSIDE:
                found = tuple((dict(found) | _outside(region for region, _ in found)).items())
            elif span := _span_in(step):
                found = tuple(_narrowed(found, *span).items())
            else:
                found = super()._along(found, [step])
        return found


class SourceArrays:
    def __init__(self, front: Module, locate: Callable[[str], Location]) -> None:
        """`locate` reads a debug location of the final IR."""
        self._front, self._locate = front, locate
        self._arrays = cache(self._arrays_written)

    @cached_property
    def _program(self) -> ProgramFlow:
        return ProgramFlow(self._front, pointers=_ArrayPointers)

    def bounded(self, function: str, cell: Cell, write: IRInstruction, through: Through) -> list[Cell]:
        """Where an indexed write can land."""
        if cell.region.root not in _NAMED or cell.region.path:
            return [cell]
        if not (spans := self._arrays(function, cell.region)):
            return [cell]
        if through:
            # Where the callee's source indexes its parameter freely, each call must have given it an array.
            is_written_so = self._arrays(through[0], MemoryRegion(Root.ARGUMENT, through[1])) is None
        else:
            is_written_so = self._is_indexed_in_source(write)
        return [Cell(cell.region, *span) for span in spans] if is_written_so else [cell]

    def _flow(self, function: str) -> ValueFlow | None:
        with suppress(TooComplex):
            if self._program.has_body(function) and not (flow := self._program.of(function)).unread:
                return flow
        return None

    def _arrays_written(self, function: str, whole: MemoryRegion) -> list[tuple[int, int]] | None:
        """None if the source has an indexed write that keeps to no array. Empty if nothing is known."""
        if not (flow := self._flow(function)):
            return []
        spans, fixed = set[tuple[int, int]](), list[Cell]()
        for cell, node in flow.memory.all_writes():
            region = cell.region
            # Wiping a local variable writes nothing that depends on an input, so it may land anywhere.
            if region[:2] == whole[:2] and (whole.root is Root.ARGUMENT or flow.inputs_behind([node])):
                if region.path == (_OUTSIDE,) or (cell.is_indexed and region == whole):
                    return None
                spans.update(filter(None, map(_span_in, region.path[: cell.is_indexed])))
                fixed += [cell] * (region == whole)
        # `memcpyopt` may merge a struct with its copy, and then the writes to both land here.
        if whole.root is Root.LOCAL:
            fixed += (cell for cell in flow.memory.reads.get(whole, ()) if not cell.is_indexed)
        is_copied = any(cell.meets(Cell(whole, *span)) for cell in fixed for span in spans)
        return [] if is_copied else sorted(spans)

    def _is_indexed_in_source(self, write: IRInstruction) -> bool:
        location = self._locate(write.attachments.get("dbg", ""))
        is_unmerged = bool(location) and all(at.line and at.column for at in location)
        return is_unmerged and location[0][1:] not in self._member_stores[location[0].file]

    @cached_property
    def _member_stores(self) -> dict[str, set[tuple[int, int]]]:
        """By file, the line and the column of each store of the source to a fixed member or element."""
        found, layout = defaultdict(set), self._program.layout
        for definition in self._front.definitions():
            for store in definition.instructions_with("store"):
                operands = store.operation.operands
                address = definition.values.get(operands[1].name) if operands[1:] else None
                if address and address.opcode == "getelementptr" and layout.offset(address.operation)[1]:
                    for frame in self._front.frames(store.attachments.get("dbg", ""))[:1]:
                        found[frame.location.file].add(frame.location[1:])
        return found
