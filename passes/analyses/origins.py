"""Where a value in machine code is computed, looking through copies, spills and reloads."""

from __future__ import annotations

from functools import cache, lru_cache
from typing import NamedTuple

from ...ir.caches import forgetful
from ...ir.dumps.machine import MachineCode
from ...ir.model.control import decider_of, only_tests
from ...ir.model.instr import MachineInstr
from ...ir.model.operand import Kind
from ...ir.target import mcid
from ...ir.target.backend import Backend
from ...ir.target.instrs import InstrDesc
from ...ir.target.roles import ADDRESS_PARTS, role_of
from .reaching import ENTRY, ReachingDefinitions, registers_read, slots_read


class Computation(NamedTuple):
    """What an instruction makes its results of."""

    sources: tuple[str, ...]
    """Places, without the registers that only address a load."""
    numbers: tuple[int, ...]
    """Its immediates, without their signs."""
    is_load: bool
    """From other memory than a stack slot."""
    moved: str
    """For a copy, a spill or a reload, the place that it takes its value from."""


@forgetful
@lru_cache(maxsize=1 << 15)
def effect_of(mi: MachineInstr, backend: Backend | None) -> Computation:
    registers, slots = registers_read(mi, backend), slots_read(mi)
    stores, loads = mi.has(mcid.MAY_STORE), mi.has(mcid.MAY_LOAD) or bool(mi.memory)
    if stores and backend:
        registers = tuple(register for register in registers if register not in backend.registers.reserved)
    elif loads:
        registers = _beside_address(mi, backend)
    immediates = (
        op for i, op in enumerate(mi.operands) if op.kind is Kind.IMMEDIATE and i != mi.desc.predicate_index
    )
    sources, numbers = (*slots, *registers), tuple(abs(op.value) for op in immediates)
    is_load = loads and not (slots or stores)
    is_plain = loads or mi.has(mcid.MOVE_REG) or mi.opcode == "COPY" or not any(numbers)
    is_move = len(sources) == 1 and is_plain and not (is_load or mi.has(mcid.COMPARE | mcid.CALL))
    is_move = is_move and not (decider_of(mi, backend) or only_tests(mi, backend))
    return Computation(sources, numbers, is_load, sources[0] if is_move else "")


def _beside_address(mi: MachineInstr, backend: Backend | None) -> tuple[str, ...]:
    """x86 and SystemZ load a value and compute with it in one instruction."""
    if not backend or backend.name not in ("X86", "SystemZ"):
        return ()
    read, operands = registers_read(mi, backend), zip(mi.operands, _addresses(backend, mi.desc), strict=False)
    return tuple(op.reg for op, is_address in operands if op.reg in read and not is_address)


@cache
def _addresses(backend: Backend, desc: InstrDesc) -> tuple[bool, ...]:
    return tuple(role_of(backend, desc, i) in ("address", *ADDRESS_PARTS) for i in range(len(desc.operands)))


class Origins(ReachingDefinitions):
    def __init__(self, code: MachineCode) -> None:
        super().__init__(code)
        self._origins: dict[tuple[int, str], list[tuple[int, str]]] = {}

    def origins(self, index: int, place: str) -> list[tuple[int, str]]:
        """The instructions that compute the value, beyond those that only move it, each with its place."""
        if (found := self._origins.get(key := (index, place))) is None:
            found, pending, seen = [], [key], set[int]()
            while pending:
                index, place = pending.pop()
                for writer in self.definitions(index, place):
                    source = (
                        writer != ENTRY and effect_of(self._code.instrs[writer], self._code.backend).moved
                    )
                    if not source:
                        found.append((writer, place))
                    elif writer not in seen:
                        seen.add(writer)
                        pending.append((writer, source))
            found = self._origins[key] = list(dict.fromkeys(found))
        return found
