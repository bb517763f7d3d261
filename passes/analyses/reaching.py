"""Which instructions may have written the value that an instruction reads, on any back end.

A *place* is a register, a stack slot that a memory operand names, or a WebAssembly local. Questions are
answered on demand by walking back through the blocks, since most instructions of a function decide nothing
and are never asked about. Register masks are ignored: valid code reads no register that a call has clobbered.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterator
from functools import lru_cache

from ...ir.caches import forgetful
from ...ir.dumps.machine import CodeBlock, MachineCode
from ...ir.model import memory
from ...ir.model.control import decider_of
from ...ir.model.instr import DEBUG, MachineInstr
from ...ir.model.operand import DEF, IMPLICIT, INTERNAL, NOREG, UNDEF
from ...ir.target import mcid
from ...ir.target.backend import Backend
from ...ir.target.control import ControlKind

ENTRY = -1
"""Stands for an instruction where the value is the one that the function was entered with."""

_LOCAL = re.compile(r"LOCAL_(GET|SET|TEE)_")


@forgetful
@lru_cache(maxsize=1 << 15)
def places_written(mi: MachineInstr) -> tuple[str, ...]:
    registers = (op.reg for op in mi.operands if op.flags & DEF and op.reg != NOREG)
    return (*registers, *_slots(mi, is_store=True))


@forgetful
@lru_cache(maxsize=1 << 15)
def registers_read(mi: MachineInstr, backend: Backend | None) -> tuple[str, ...]:
    """Without constant registers, and those that nearly everything reads, such as a rounding mode."""
    decider = decider_of(mi, backend)
    constant, reserved = (backend.registers.constant, backend.registers.reserved) if backend else ((), ())
    read = (
        op.reg
        for op in mi.operands
        if op.reg and op.reg != NOREG and not op.flags & (DEF | UNDEF) and op.reg not in constant
        if not (op.flags & IMPLICIT and op.reg in reserved) or (decider and op.reg in decider.registers)
    )
    return () if mi.has(DEBUG) else tuple(dict.fromkeys(read))


def slots_read(mi: MachineInstr) -> tuple[str, ...]:
    return tuple(_slots(mi, is_store=False))


def _slots(mi: MachineInstr, is_store: bool) -> Iterator[str]:
    for access in mi.memory:
        if "stack." in access and memory.is_store(access) is is_store:
            yield memory.pointer_of(access)
    if (local := _LOCAL.match(mi.opcode)) and (local[1] != "GET") is is_store:
        yield f"local.{next(op.value for op in mi.operands if not op.reg)}"


def steering(code: MachineCode) -> Iterator[tuple[int, ControlKind, tuple[str, ...]]]:
    """Each instruction that decides which one runs next, with the registers that it goes by.

    Every block with a choice of successors has one, even if no table describes its last instruction.
    """
    for block in code.blocks:
        has_choice = sum(not successor.is_landing_pad for successor in block.successors) > 1
        for index in range(block.start, block.end):
            if (decider := decider_of(code.instrs[index], code.backend)) and decider.control.steers:
                has_choice &= decider.control not in (
                    ControlKind.JUMP,
                    ControlKind.INDIRECT,
                    ControlKind.EXIT,
                )
                yield index, *decider
        if has_choice and (own := [i for i in range(block.start, block.end) if not code.instrs[i].is_debug]):
            last = next((i for i in own if code.instrs[i].has(mcid.TERMINATOR)), own[-1])
            yield last, ControlKind.JUMP, registers_read(code.instrs[last], code.backend)


class ReachingDefinitions:
    def __init__(self, code: MachineCode) -> None:
        self._code = code
        self._writers: dict[CodeBlock, dict[Hashable, list[int]]] = {}
        self._on_entry: dict[tuple[CodeBlock, str], tuple[int, ...]] = {}
        self._virtual: dict[Hashable, list[int]] | None = None

    def definitions(self, index: int, place: str) -> tuple[int, ...]:
        """On each path to the instruction, the last one that writes any part of the place."""
        code = self._code
        if place[0] == "%" and place[1:].isdecimal() and len(sole := self._of_virtual(place)) == 1:
            return (sole[0],)
        # The members of a bundle read their operands before any of them writes, unless they are marked.
        if index in code.bundle_starts:
            if not any(op.reg == place and op.flags & INTERNAL for op in code.instrs[index].operands):
                index = code.bundle_starts[index]
        block = code.block_of[index]
        last = self._last(block, index, place)
        return self._entering(block, place) if last is None else (last,)

    def units(self, place: str) -> tuple[Hashable, ...]:
        """Two places overlap if they share one."""
        return _units(place, self._code.backend)

    def _of_virtual(self, register: str) -> list[int]:
        if self._virtual is None:
            self._virtual = self._index(range(len(self._code.instrs)))
        return self._virtual.get(register, [])

    def _index(self, indices: range) -> dict[Hashable, list[int]]:
        writers, code = defaultdict(list), self._code
        for index in indices:
            for unit in _units_written(code.instrs[index], code.backend):
                writers[unit].append(index)
        return dict(writers)

    def _last(self, block: CodeBlock, before: int, place: str) -> int | None:
        if (writers := self._writers.get(block)) is None:
            writers = self._writers[block] = self._index(range(block.start, block.end))
        last = None
        for unit in _units(place, self._code.backend):
            if (own := writers.get(unit)) and (count := bisect_left(own, before)):
                last = max(own[count - 1], last or 0)
        return last

    def _entering(self, start: CodeBlock, place: str) -> tuple[int, ...]:
        if (known := self._on_entry.get((start, place))) is not None:
            return known
        found: set[int] = set()
        pending, seen = [start], set[CodeBlock]()
        while pending:
            block = pending.pop()
            if (known := self._on_entry.get((block, place))) is not None:
                found.update(known)
                continue
            if block is self._code.blocks[0]:
                found.add(ENTRY)
            for predecessor in block.predecessors:
                if predecessor not in seen:
                    seen.add(predecessor)
                    if (last := self._last(predecessor, predecessor.end, place)) is None:
                        pending.append(predecessor)
                    else:
                        found.add(last)
        result = self._on_entry[start, place] = tuple(sorted(found))
        return result


@lru_cache(maxsize=1 << 14)
def _units(place: str, backend: Backend | None) -> tuple[Hashable, ...]:
    is_known = backend and place in backend.registers.numbers
    return backend.registers.units(place) if backend and is_known else (place,)


@forgetful
@lru_cache(maxsize=1 << 15)
def _units_written(mi: MachineInstr, backend: Backend | None) -> frozenset[Hashable]:
    return frozenset(unit for place in places_written(mi) for unit in _units(place, backend))
