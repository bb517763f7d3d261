"""The exact value of each term, as a formula over what a function is given, for finding a witness.

A witness may choose the registers and memory on entry, and what calls and volatile loads give. It may not
choose what an uninterpreted instruction gives. Such a result is an unknown too, but a *doubted* one, and a
witness must hold for every value of it.

Memory is resolved by its addresses' terms, and not by the solver. Two accesses overlap if they share a base
and their offsets say so. Accesses with different bases are made not to overlap (`placement`), so no witness
rests on an alias that the program may have ruled out.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

from .integers import Number, low, signed
from .locations import Locations
from .memory import Transfer, footprint_of, split_address
from .smt import Solver
from .target import Target
from .terms import CONSTANT, EFFECT, INPUT, UNDEFINED, OperatorRole, Symbolic, bottom_up, result
from .wiring import WORD

# Where a witness puts things. All else is taken to be unmapped.
HEAP = range(0x1000_0000, 0x2000_0000)
_SYMBOLS, _STACK, _SLOTS, _SPACING = 0x4000_0000, 0x7000_0000, 0x7100_0000, 0x10_0000
MAPPED = range(0x0F00_0000, 0x8000_0000)


class Byte(NamedTuple):
    base: Symbolic
    offset: int


class _Known(NamedTuple):
    value: Number
    doubt: str
    """What the value rests on that is not exact."""
    in_frame: bool
    in_symbol: bool
    """Whether it is derived from the address of a global, whose contents may be fixed."""


class ExactValues:
    def __init__(self, solver: Solver, target: Target, locations: Locations, is_compiled: bool) -> None:
        self._extended = target.extended if is_compiled and target.pointer_bits == WORD else None
        self.solver, self._target, self._locations = solver, target, locations
        self._known: dict[Symbolic, _Known] = {}
        self.registers: dict[str, Number] = {}
        self.results: dict[Symbolic, Number] = {}
        """The unknowns that stand for the results of calls and volatile loads."""
        self.bytes: dict[tuple[Symbolic, Byte], Number] = {}
        """By the memory that they are read from: that on entry, or that which a call left."""
        self._symbols = 0
        self._byte_order = 1 if target.is_little_endian else -1

    def of(self, root: Symbolic) -> _Known:
        for term in bottom_up(root, self._known.__contains__, self._needs):
            self._known[term] = self._work_out(term)
        return self._known[root]

    def _needs(self, term: Symbolic) -> Iterator[Symbolic]:
        if _is_load(term):
            yield term.args[0]
            base = split_address(term.args[0])[0]
            for layer in _layers(term.args[1]):
                if footprint_of(layer):
                    yield layer.args[1]
                    if _is_store(layer.args[2]) and split_address(layer.args[1])[0] is base:
                        yield layer.args[2].args[1]
        elif not (term.operator is EFFECT or footprint_of(term)):
            yield from term.args

    def _work_out(self, term: Symbolic) -> _Known:
        operator = term.operator
        if operator is CONSTANT:
            return _Known(term.number, "", False, False)
        if _is_load(term):
            return self._load(term)
        if operator.detail in (OperatorRole.SLOT, OperatorRole.SYMBOL):
            self._symbols += 1
            is_slot = operator.detail is OperatorRole.SLOT
            return _Known(
                (_SLOTS if is_slot else _SYMBOLS) + self._symbols * _SPACING, "", is_slot, not is_slot
            )
        if operator is INPUT and (reg := self._locations.inputs.get(term)):
            is_stack = self._locations.registers.overlap(reg, self._target.stack_pointer)
            if is_stack or reg not in self._locations.registers.reserved:
                self.registers[reg] = _STACK if is_stack else self.solver.unknown(self._locations.bits(reg))
                return _Known(self.registers[reg], "", is_stack, False)
            return self._doubted(f"the value of {reg}")
        if operator is result(self._target.stack_pointer):
            return self._doubted("how the stack pointer moves")._replace(in_frame=True)
        if bits := _chosen_bits(term):
            self.results[term] = self.solver.unknown(bits)
            return _Known(self.results[term], "", False, False)
        if operator is EFFECT:
            return self._doubted(_unmodelled(term.args[1]))
        args = [self._known[arg] for arg in term.args if arg in self._known]
        in_frame, in_symbol = any(arg.in_frame for arg in args), any(arg.in_symbol for arg in args)
        doubt = next((arg.doubt for arg in args if arg.doubt), "")
        if operator.evaluate:
            return _Known(operator.evaluate(*(arg.value for arg in args)), doubt, in_frame, in_symbol)
        why = _unmodelled(term) if operator.opcode or not doubt else doubt
        return self._doubted(why)._replace(in_frame=in_frame, in_symbol=in_symbol)

    def _doubted(self, why: str) -> _Known:
        return _Known(self.solver.unknown(2 * WORD), why, False, False)

    def _load(self, term: Symbolic) -> _Known:
        address, memory = term.args
        assert isinstance(term.operator.detail, Transfer)
        base, start = split_address(address)
        found = [self.byte(Byte(base, start + index), memory) for index in range(term.operator.detail.size)]
        value = sum(byte.value << 8 * index for index, byte in enumerate(found[:: self._byte_order]))
        doubt = next((byte.doubt for byte in found if byte.doubt), "")
        return _Known(value, doubt, any(b.in_frame for b in found), any(b.in_symbol for b in found))

    def byte(self, place: Byte, memory: Symbolic) -> _Known:
        base, layer = self.of(place.base), memory
        why = base.doubt or ("what a constant holds" if memory is UNDEFINED else "")
        for layer in () if why else _layers(memory):
            if not (footprint := footprint_of(layer)):
                continue
            (other, start), stored = split_address(layer.args[1]), layer.args[2]
            if other is not place.base:
                known = self.of(other)
                if known.doubt and (other is UNDEFINED or known.in_frame == base.in_frame):
                    why = f"where {stored.operator.opcode or 'a store'} writes"
            elif not footprint.size or 0 <= place.offset - start < footprint.size:
                if _is_store(stored) and footprint.size:
                    index = range(footprint.size)[:: self._byte_order][place.offset - start]
                    known = self.of(stored.args[1])
                    return known._replace(value=low(known.value >> 8 * index, 8))
                why = _unmodelled(stored)
            if why:
                break
        if why := why or self._doubt_about(place, layer):
            return _Known(self.solver.unknown(8), why, False, False)
        if (layer, place) not in self.bytes:
            self.bytes[layer, place] = self.solver.unknown(8)
        return _Known(self.bytes[layer, place], "", False, False)

    def _doubt_about(self, place: Byte, memory: Symbolic) -> str:
        """Why a byte that the path has not stored cannot be chosen."""
        base = self.of(place.base)
        if memory.operator is EFFECT and memory.args[1].operator.detail is not OperatorRole.CALL:
            return _unmodelled(memory.args[1])
        is_argument = place.base.operator.name.startswith("%fixed") or (
            place.base.operator is INPUT and place.offset >= 0
        )
        if base.in_frame and not (memory.operator is INPUT and is_argument):
            return "what the stack holds"
        return "what a global holds" if base.in_symbol else ""

    def address(self, base: int, place: Byte) -> int:
        return int(low(base + place.offset, self._target.pointer_bits))

    def doubt_about_place(self, base: Symbolic) -> str:
        """Why a witness cannot make sure that this address is valid. The frame and globals always are."""
        if base.operator is CONSTANT and base.number not in MAPPED:
            return f"whether the address {base.number:#x} is valid"
        known, seen = self.of(base), set[Symbolic]()
        if known.doubt and not (known.in_frame or known.in_symbol):
            for term in bottom_up(base, seen.__contains__, lambda term: term.args):
                seen.add(term)
                if term.operator is INPUT:
                    return known.doubt
        return ""

    def promises(self) -> Iterator[Number]:
        """That arguments and callees' results are extended, as a signature may say and MIR does not."""
        named = [*self.registers.items(), *((term.operator.name, v) for term, v in self.results.items())]
        for name, value in named:
            if self._extended and "$x" in name:
                yield (signed(value, WORD) >= self._extended.start) & (
                    signed(value, WORD) < self._extended.stop
                )

    def placement(self, extents: dict[Symbolic, range]) -> Iterator[Number]:
        """That these offsets from each base are mapped, and apart from the others."""
        spans = []
        for base, extent in extents.items():
            known = self.of(base)
            if not known.doubt:
                start = low(known.value + extent.start, self._target.pointer_bits)
                spans.append((start, start + len(extent)))
                if not (known.in_frame or known.in_symbol or base.operator is CONSTANT):
                    yield (start >= HEAP.start) & (start + len(extent) <= HEAP.stop)
        for (start, end), (other_start, other_end) in combinations(spans, 2):
            yield (end <= other_start) | (other_end <= start)


def _is_load(term: Symbolic) -> bool:
    return isinstance(term.operator.detail, Transfer) and term.operator.detail.loads


def _is_store(term: Symbolic) -> bool:
    return isinstance(term.operator.detail, Transfer) and not term.operator.detail.loads


def _layers(memory: Symbolic) -> Iterator[Symbolic]:
    """From the last store down to the memory that the function got, or that something unknown changed."""
    while True:
        yield memory
        effect = memory.args[1] if memory.operator is EFFECT else UNDEFINED
        if not (
            footprint_of(memory) or effect.operator.detail is OperatorRole.LEAVES_MEMORY or _is_load(effect)
        ):
            return
        memory = memory.args[0]


def written(memory: Symbolic) -> Iterator[tuple[Byte, Symbolic]]:
    """The bytes that were stored since the last effect, each with its store, the latest first."""
    while footprint := footprint_of(memory):
        base, start = split_address(memory.args[1])
        yield from ((Byte(base, start + index), memory.args[2]) for index in range(footprint.size or 1))
        memory = memory.args[0]


def _chosen_bits(term: Symbolic) -> int:
    """The width of a result of a call or a volatile load, which a witness chooses. 0 for other terms."""
    world = term.args[0] if len(term.args) == 1 and term.operator.name.startswith("result") else term
    if world.operator is not EFFECT:
        return 0
    detail = world.args[1].operator.detail
    return WORD if detail is OperatorRole.CALL else 8 * detail.size if isinstance(detail, Transfer) else 0


def _unmodelled(term: Symbolic) -> str:
    if term is UNDEFINED:
        return "an undefined value"
    return f"{term.operator.opcode or term.operator.name}, whose meaning is not modelled"
