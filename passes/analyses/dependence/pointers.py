"""Which bytes each pointer of a function may reach.

The order of instructions is ignored, and offsets are intervals. A callee is known by the pointers that it
returns and leaves in memory, in terms of its own arguments, so each function is analysed once. An integer
that is wide enough may be a pointer too, since the optimiser copies small structs as integers.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache, partial

from ....ir.llvm.blocks import IRDefinition
from ....ir.llvm.layout import DataLayout
from ....ir.llvm.names import references
from ....ir.llvm.operations import IROperand, IROperation, OperandKind, operation_of
from .budget import StepBudget
from .calls import CallKind, kind_of, length_of
from .regions import (
    ANYWHERE,
    FAR,
    ONWARD,
    Cell,
    FrozenTargets,
    MemoryRegion,
    RegionTable,
    Root,
    Targets,
    cells,
    joined,
    moved,
    union,
)

_COPIES = frozenset(
    """phi select bitcast addrspacecast freeze ptrtoint ptrtoaddr inttoptr insertvalue extractvalue
    insertelement extractelement shufflevector""".split()
)
_ARITHMETIC = frozenset(["add", "sub", "and", "or", "xor", "zext", "trunc", "shl", "lshr"])
_COMPUTING = _ARITHMETIC | {"getelementptr"}
_MEMORY = frozenset(["load", "store", "atomicrmw", "cmpxchg", "va_arg"])
_OTHERS = frozenset(["alloca", "getelementptr", "call", "invoke", "callbr", "ret"])
# `getelementptr inbounds (<{ i32, i32 }>, ptr @_MergedGlobals, i32 0, i32 1)`
_INTO_GLOBAL = re.compile(r"(?:ptr )?getelementptr [a-z ]*\(([^()]*, ptr @[^()]*)\)")
_NOWHERE: Targets = {}
_UNKNOWN = MemoryRegion(Root.GLOBAL, "")


class Pointers:
    def __init__(
        self,
        definition: IRDefinition,
        operations: Iterable[IROperation],
        layout: DataLayout,
        callee: Callable[[IROperation], Pointers | None],
        budget: StepBudget,
    ) -> None:
        """`callee` gives None where there is no body to go by."""
        self.parameters, self._layout, self._callee = definition.parameters, layout, callee
        self.of_value = {name: {MemoryRegion(Root.ARGUMENT, name): (0, 0)} for name in self.parameters}
        self.returned: Targets = {}
        self._budget = budget
        self.contents = RegionTable[Targets]()
        """The pointers that the function stores."""
        self._held: dict[str, dict[Cell, Targets]] = defaultdict(dict)
        """What has been loaded, by the name of the root, since the last new store there."""
        self._followed: dict[tuple[FrozenTargets, int | str | None], FrozenTargets] = {}
        """Where one step of a path leads from some targets, since the last new store."""
        self._makes_pointers = "inttoptr" in definition.text or "i8, ptr null, " in definition.text
        has_casts = self._makes_pointers or "ptrtoint" in definition.text
        wanted = _COPIES | _MEMORY | _OTHERS | (_ARITHMETIC if has_casts else frozenset())
        relevant = [operation for operation in operations if operation.opcode in wanted]
        self._byte_sources = {
            op.result: op.operands[0] for op in relevant if (op.opcode, op.type) == ("load", "i8")
        }
        """The address of each loaded byte. Code that copies bytes may copy a pointer, as `memcpy` does."""
        if not self._makes_pointers:
            # An integer that is only computed with cannot become a pointer here, and most are such.
            copied = {name for op in relevant if op.opcode not in _COMPUTING for name in op.uses}
            relevant = [
                op for op in relevant if op.opcode != "load" or "ptr" in op.type or op.result in copied
            ]
        self._has_changed = True
        while self._has_changed:
            self._has_changed = False
            budget.spend(len(relevant))
            for operation in relevant:
                if found := self._run(operation):
                    budget.spend(len(found))
                    old = self.of_value.get(operation.result, _NOWHERE)
                    if (new := joined(old, found, widens=True)) is not old:
                        self.of_value[operation.result], self._has_changed = new, True

    def of(self, operand: IROperand) -> Targets:
        if operand.kind is OperandKind.LOCAL:
            return self.of_value.get(operand.name, _NOWHERE)
        return self.of_constant(operand.text) if "@" in operand.text else _NOWHERE

    def of_constant(self, text: str) -> Targets:
        """Where a global, or a constant expression, points."""
        offset, is_constant = 0, text[:1] == "@"
        if (found := _INTO_GLOBAL.fullmatch(text)) and (
            gep := operation_of(f"%p = getelementptr {found[1]}")
        ).is_valid:
            offset, is_constant = self._layout.offset(gep)
        span = (offset, offset) if is_constant else ANYWHERE
        names = (self._layout.aliasee(word[1:]) for word in references(text) if word[0] == "@")
        return {MemoryRegion(Root.GLOBAL, name): span for name in names}

    def accessed(self, pointer: IROperand, size: int | None, type_: str = "") -> list[Cell]:
        """The bytes of an access. Pointers without known targets, such as numbers, share one region."""
        return cells(self.of(pointer) or {_UNKNOWN: ANYWHERE}, 0, FAR if size is None else size, type_)

    def loaded(self, places: Iterable[Cell]) -> Targets:
        """The pointers that may be in these bytes."""
        parts = [self._held_in(cell) for cell in places]
        return parts[0] if len(parts) == 1 else union(parts)

    def _held_in(self, cell: Cell) -> Targets:
        region, start, end, _ = cell
        known = self._held[region.name]
        if cell not in known:
            parts = [
                targets
                for other, targets in self.contents.entries_for(region)
                if other.start < end and start < other.end
            ]
            if region.root is not Root.LOCAL:
                behind = region.behind(start if end - start <= self._layout.pointer_size else None)
                parts.append({behind: ANYWHERE if behind.path[-1] == ONWARD else (0, 0)})
            if region.root is Root.GLOBAL and not region.path:
                names = self._layout.initial_targets(region.name)
                parts.append({MemoryRegion(Root.GLOBAL, name): ANYWHERE for name in names})
            self._budget.spend(len(self.contents) + sum(map(len, parts)))
            known[cell] = union({id(part): part for part in parts}.values())
        self._budget.spend(1 + len(known[cell]))
        return known[cell]

    def reachable(self, targets: Targets) -> Targets:
        """Everything that code can get at from there."""
        found: Targets = {}
        pending = list(targets)
        while pending:
            if (region := pending.pop()) not in found:
                found[region] = ANYWHERE
                pending += self._held_in(Cell(region))
        return union([found])

    def translated(self, region: MemoryRegion, callee: Pointers, call: IROperation) -> FrozenTargets:
        """Where a callee's region starts, for this caller."""
        if region.root is Root.LOCAL:
            return ()
        root = {MemoryRegion(region.root, region.name): (0, 0)}
        if region.root is Root.ARGUMENT:
            index = callee.parameters.index(region.name)
            root = self.of(call.operands[index]) if index < len(call.operands) else _NOWHERE
        return self._along(tuple(root.items()), region.path)

    def afterwards(self, region: MemoryRegion) -> FrozenTargets:
        """Where a region of a later call starts, if it has the same arguments and variables."""
        return self._along(((MemoryRegion(region.root, region.name), (0, 0)),), region.path)

    def _along(self, found: FrozenTargets, path: Iterable[int | str | None]) -> FrozenTargets:
        for step in path:
            if (key := (found, step)) not in self._followed:
                span = (step, step + self._layout.pointer_size) if isinstance(step, int) else ANYWHERE
                held = self.loaded(cells(dict(found), *span))
                self._followed[key] = tuple((self.reachable(held) if step == ONWARD else held).items())
            found = self._followed[key]
        return found

    def _store(self, places: Iterable[Cell], targets: Targets) -> None:
        for cell in places if targets else ():
            self._budget.spend(len(targets))
            held = self.contents[cell.region]
            old = held.get(cell, _NOWHERE)
            if (new := joined(old, targets, widens=True)) is not old:
                held[cell], self._has_changed = new, True
                self._held.pop(cell.region.name, None)
                self._followed.clear()

    def _word_around(self, byte: Cell) -> Cell:
        size = self._layout.pointer_size
        start = byte.start - byte.start % size
        return Cell(byte.region, start, start + size) if byte.end == byte.start + 1 else byte

    def _all_of(self, operands: Iterable[IROperand]) -> Targets:
        found = _NOWHERE
        for operand in operands:
            found = joined(found, self.of(operand))
        return found

    def _run(self, operation: IROperation) -> Targets:
        opcode, operands = operation.opcode, operation.operands
        if opcode == "getelementptr":
            offset, is_constant = self._layout.offset(operation)
            if is_constant:
                return moved(self.of(operands[0]), offset, offset)
            if operands[0].text == "null":
                return moved(self._all_of(operands), *ANYWHERE)
            return moved(self.of(operands[0]), offset if "nuw" in operation.flags else -FAR, FAR)
        if opcode in _MEMORY:
            size = self._layout.size(operation.type)
            if size is not None and size < self._layout.pointer_size:
                if opcode == "store" and (source := self._byte_sources.get(operands[0].name)):
                    words = map(self._word_around, self.accessed(source, size))
                    self._store(self.accessed(operands[1], size), self.loaded(words))
                return _NOWHERE
            pointer, value = (operands[1], operands[0]) if opcode == "store" else (operands[0], operands[-1])
            places = self.accessed(pointer, size)
            if opcode != "load":
                self._store(places, self.of(value))
            return self.loaded(places) if operation.result else _NOWHERE
        if opcode == "alloca":
            return {MemoryRegion(Root.LOCAL, operation.result): (0, 0)}
        if operation.called:
            return self._call(operation)
        found = self._all_of(operands[opcode == "select" :])
        if opcode == "ret":
            self.returned = joined(self.returned, found)
            return _NOWHERE
        return moved(found, *ANYWHERE) if opcode in _ARITHMETIC else found

    def _apply(self, callee: Pointers, call: IROperation) -> Targets:
        """Records the pointers that the callee stores, and gives those that it returns, in our regions."""
        translate = cache(partial(self.translated, callee=callee, call=call))

        @cache
        def ours(targets: FrozenTargets) -> FrozenTargets:
            parts = {(translate(region), span): None for region, span in targets}
            self._budget.spend(len(targets) + sum(len(base) for base, _ in parts))
            return tuple(union(moved(dict(base), *span) for base, span in parts).items())

        stores: dict[FrozenTargets, dict[tuple[FrozenTargets, int, int], None]] = defaultdict(dict)
        for region, held in callee.contents.items():
            for cell, targets in held.items() if (base := translate(region)) else ():
                stores[ours(tuple(targets.items()))][base, cell.start, cell.end] = None
        for value, pointers in stores.items():
            places = (cell for base, start, end in pointers for cell in cells(dict(base), start, end))
            self._store(dict.fromkeys(places), dict(value))
        return dict(ours(tuple(callee.returned.items())))

    def _call(self, call: IROperation) -> Targets:
        kind, operands = kind_of(call), call.operands
        if kind is CallKind.COPY:
            length = length_of(call)
            self._store(self.accessed(operands[0], length), self.loaded(self.accessed(operands[1], length)))
        if kind in (CallKind.COPY, CallKind.FILL, CallKind.MARKER):
            return self._all_of(operands[:1]) if call.result else _NOWHERE
        if callee := self._callee(call):
            returned = self._apply(callee, call)
            if self._makes_pointers and "ptr" not in call.type.partition("(")[0]:
                # A callee without casts does not follow addresses through its arithmetic.
                numbers = self._all_of(op for op in operands if "ptr" not in op.type)
                return joined(returned, moved(numbers, *ANYWHERE)) if call.result else _NOWHERE
            return returned
        given = self._all_of(op for op in operands if kind is CallKind.OPERATION or "ptr" in op.type)
        if kind is CallKind.OPERATION:
            return moved(given, *ANYWHERE) if call.result else _NOWHERE
        if "ptr" not in call.type.partition("(")[0]:
            return _NOWHERE
        if "noalias" in call.flags:
            return {MemoryRegion(Root.HEAP, f"{call.callee}() {call.result}"): (0, 0)}
        # Each call may return the same object, as `__errno_location` does.
        return joined({MemoryRegion(Root.GLOBAL, f"{call.callee}()"): (0, 0)}, self.reachable(given))
