"""The memory of one path: a z3 array of shared bytes, and the temporaries that have not escaped."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import z3

from .....ir.llvm.locations import SourceLocation
from .versions import NotShown


@dataclass(eq=False)
class Temporary:
    cells: dict[int, tuple[Value, int, int]] = field(default_factory=dict)
    """For each offset that was written: the value, which of its bytes this is, and how many it has."""
    address: z3.ExprRef | None = None
    """Set once it has escaped, and so has moved to the shared memory."""


class Address(NamedTuple):
    """A pointer into a temporary, or into a constant with these bytes and this address."""

    target: Temporary | tuple[bytes, z3.ExprRef]
    offset: z3.ExprRef


Value: TypeAlias = z3.ExprRef | Address


class SharedAccess(NamedTuple):
    is_write: bool
    address: z3.ExprRef
    size: int
    epoch: int
    """How many opaque effects came before it."""
    at: SourceLocation | None
    alias_type: str
    """The access's TBAA type. Empty where it may alias anything."""


class PathMemory:
    def __init__(self, pointer_bits: int, is_big_endian: bool) -> None:
        self._bits, self._is_big_endian = pointer_bits, is_big_endian
        self.accesses: list[SharedAccess] = []
        self.out_of_bounds: list[z3.ExprRef] = []
        """For each read of a constant, the condition under which it is out of bounds."""
        self.alias_type = ""
        """The TBAA type of the next access."""
        self.epoch = -1
        self._escaped = 0
        self.forget()

    def forget(self) -> None:
        """Makes shared memory unknown, after an opaque effect.

        The new contents have the same name in both versions, which is sound because their effects must agree.
        """
        self.epoch += 1
        self.shared = z3.Array(f"memory{self.epoch}", z3.BitVecSort(self._bits), z3.BitVecSort(8))

    def term(self, value: Value) -> z3.ExprRef:
        """The value as a z3 term. Taking a temporary's address as a number moves it to shared memory."""
        if not isinstance(value, Address):
            return value
        target = value.target
        if not isinstance(target, Temporary):
            return target[1] + value.offset
        if target.address is None:
            target.address = z3.BitVec(f"slot escaped {self._escaped}", self._bits)
            self._escaped += 1
            for offset, cell in sorted(target.cells.items()):
                byte = self._byte(*cell)
                self.shared = z3.Store(self.shared, target.address + offset, byte)
        return target.address + value.offset

    def _byte(self, value: Value, index: int, size: int) -> z3.ExprRef:
        low = 8 * (size - 1 - index if self._is_big_endian else index)
        return z3.Extract(low + 7, low, self.term(value))

    def _joined(self, parts: list[z3.ExprRef]) -> z3.ExprRef:
        return parts[0] if len(parts) == 1 else z3.Concat(*(parts if self._is_big_endian else parts[::-1]))

    @staticmethod
    def _private(pointer: Value) -> tuple[Temporary, int] | None:
        if isinstance(pointer, Address) and isinstance(pointer.target, Temporary):
            if pointer.target.address is None and z3.is_bv_value(offset := z3.simplify(pointer.offset)):
                return pointer.target, offset.as_long()
        return None

    def load(self, pointer: Value, size: int, at: SourceLocation | None) -> Value:
        if private := self._private(pointer):
            temporary, offset = private
            if any(offset + index not in temporary.cells for index in range(size)):
                raise NotShown("it reads a variable that may not be set")
            cells = [temporary.cells[offset + index] for index in range(size)]
            if all(cell[0] is cells[0][0] and cell[1:] == (i, size) for i, cell in enumerate(cells)):
                return cells[0][0]
            return self._joined([self._byte(*cell) for cell in cells])
        if isinstance(pointer, Address) and not isinstance(pointer.target, Temporary):
            return self._constant(pointer.target[0], pointer.offset, size)
        address = self.term(pointer)
        self.accesses.append(SharedAccess(False, address, size, self.epoch, at, self.alias_type))
        return self._joined([self.shared[address + index] for index in range(size)])

    def _constant(self, data: bytes, offset: z3.ExprRef, size: int) -> z3.ExprRef:
        starts = range(0, len(data) - size + 1, size)
        self.out_of_bounds.append(z3.Or(z3.UGT(offset, len(data) - size), z3.URem(offset, size) != 0))
        found = z3.Function("unaligned", offset.sort(), z3.BitVecSort(8 * size))(offset)
        for start in starts:
            number = int.from_bytes(data[start : start + size], "big" if self._is_big_endian else "little")
            found = z3.If(offset == start, z3.BitVecVal(number, 8 * size), found)
        return found

    def store(self, pointer: Value, value: Value, size: int, at: SourceLocation | None) -> None:
        if private := self._private(pointer):
            private[0].cells.update({private[1] + index: (value, index, size) for index in range(size)})
            return
        address, value = self.term(pointer), self.term(value)
        self.accesses.append(SharedAccess(True, address, size, self.epoch, at, self.alias_type))
        for index in range(size):
            self.shared = z3.Store(self.shared, address + index, self._byte(value, index, size))

    def copy(self, to: Value, source: Value, size: int, at: SourceLocation | None) -> None:
        """Copies bytes. Between temporaries, padding that was never written stays unwritten."""
        if (target := self._private(to)) and (origin := self._private(source)):
            cells = {i: origin[0].cells.get(origin[1] + i) for i in range(size)}
            for index, cell in cells.items():
                target[0].cells.pop(target[1] + index, None)
                target[0].cells.update({target[1] + index: cell} if cell else {})
        elif size:
            self.store(to, self.load(source, size, at), size, at)
