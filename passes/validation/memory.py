"""Memory as a term: the stores since the last effect, stacked on what that effect left.

Two functions agree on memory if their stacks are the same term. To let a pass reorder accesses, `Memory` can
keep the stack in a canonical order, and show a load only the stores that may overlap it. Accesses are apart
if their addresses are a fixed distance apart, or if their memory operands say so.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, lru_cache
from typing import NamedTuple

from ...ir.model.pointee import Pointee
from .arithmetic import Addition
from .integers import signed
from .terms import CONSTANT, UNDEFINED, Operator, OperatorRole, Symbolic, Terms


class AliasFacts(NamedTuple):
    """What is known about memory operands from outside the function's own text."""

    spill_slots: frozenset[str] = frozenset()
    """Such as `%stack.3`. No pointer of the program reaches them."""
    are_apart: Callable[[Pointee, Pointee], bool] | None = None
    """Whether the LLVM IR shows that two accesses do not overlap."""


class Footprint(NamedTuple):
    size: int | None
    """In bytes, from the access's address."""
    pointees: tuple[Pointee, ...] = ()


class Transfer(NamedTuple):
    """The detail of the operator of a load or store that has an exact meaning."""

    size: int
    loads: bool


@cache
def load(size: int) -> Operator:
    """Its arguments are an address and memory."""
    return Operator(f"load {size}", detail=Transfer(size, True))


@cache
def store(size: int) -> Operator:
    """Its arguments are an address and a value."""
    return Operator(f"store {size}", detail=Transfer(size, False))


@lru_cache(50_000)
def _stored(footprint: Footprint) -> Operator:
    """Memory after a store: from memory before it, the address, and the store's own term."""
    return Operator("stored", detail=footprint)


def footprint_of(memory: Symbolic) -> Footprint | None:
    """The footprint of the last store, or None if there has been no store since the last effect."""
    return found if isinstance(found := memory.operator.detail, Footprint) else None


def split_address(address: Symbolic) -> tuple[Symbolic, int]:
    """A base, and a constant offset from it."""
    offset = 0
    while isinstance(addition := address.operator.detail, Addition):
        base, step = address.args if address.args[1].operator is CONSTANT else address.args[::-1]
        if step.operator is not CONSTANT:
            break
        address, offset = base, signed(offset + step.number, addition.bits)
    return address, offset


def _is_own_slot(base: Symbolic) -> bool:
    """Fixed slots may overlap each other."""
    return base.operator.detail is OperatorRole.SLOT and base.operator.name.startswith("%stack")


def _is_object(name: str) -> bool:
    return name.startswith(("%stack.", "@"))


class Memory:
    def __init__(self, terms: Terms, facts: AliasFacts | None = None) -> None:
        """Without `facts`, every access is taken to overlap every other."""
        self._terms, self._facts = terms, facts
        self._split = cache(split_address)
        self._apart: dict[tuple[Pointee, Pointee], bool] = {}

    def after_store(
        self, memory: Symbolic, address: Symbolic, footprint: Footprint, term: Symbolic
    ) -> Symbolic:
        if self._facts is None:
            return self._terms.apply(_stored(Footprint(footprint.size)), (memory, address, term))
        # Among stores that are apart, the canonical order has the oldest terms first.
        passed: list[Symbolic] = []
        depth, below = 0, memory
        while (other := footprint_of(below)) and self._are_apart(address, footprint, below.args[1], other):
            passed.append(below)
            if below.args[2].number > term.number:
                depth = len(passed)
            below = below.args[0]
        memory = self._terms.apply(
            _stored(footprint), (passed[depth - 1].args[0] if depth else memory, address, term)
        )
        for earlier in reversed(passed[:depth]):
            memory = self._terms.apply(earlier.operator, (memory, *earlier.args[1:]))
        return memory

    def seen_by(self, address: Symbolic, footprint: Footprint, memory: Symbolic) -> Symbolic:
        """Memory as a load sees it: without the stores that it cannot overlap."""
        if self._facts is None:
            return memory
        # Below the oldest store that is left out, the stack stays as it is.
        stores: list[tuple[Symbolic, Footprint, Symbolic]] = []
        above, below = 0, memory
        while other := footprint_of(below):
            if self._are_apart(address, footprint, below.args[1], other):
                above, memory = len(stores), below.args[0]
            else:
                stores.append((below.args[1], other, below.args[2]))
            below = below.args[0]
        for earlier in reversed(stores[:above]):
            memory = self.after_store(memory, *earlier)
        return memory

    def _are_apart(
        self, address: Symbolic, ours: Footprint, other_address: Symbolic, theirs: Footprint
    ) -> bool:
        (base, start), (other_base, other_start) = self._split(address), self._split(other_address)
        if base is other_base is not UNDEFINED and ours.size and theirs.size:
            return start + ours.size <= other_start or other_start + theirs.size <= start
        if base is not other_base and all(map(_is_own_slot, (base, other_base))):
            return True
        pairs = [(a, b) for a in ours.pointees for b in theirs.pointees]
        for pair in pairs:
            if pair not in self._apart:
                self._apart[pair] = self._pointees_are_apart(*pair)
        return bool(pairs) and all(self._apart[pair] for pair in pairs)

    def _pointees_are_apart(self, a: Pointee, b: Pointee) -> bool:
        assert self._facts
        if a.base and a.base == b.base:
            if a.size and b.size and (a.offset + a.size <= b.offset or b.offset + b.size <= a.offset):
                return True
        elif (
            a.base in self._facts.spill_slots
            or b.base in self._facts.spill_slots
            or any(x.base == "stack" and y.base.startswith("%ir.") for x, y in ((a, b), (b, a)))
            or any(_is_object(x.base) and (_is_object(y.base) or y.is_frame) for x, y in ((a, b), (b, a)))
        ):
            return True
        return bool(self._facts.are_apart and self._facts.are_apart(a, b))
