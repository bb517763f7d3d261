"""A function as a graph of small steps, in which predicates and selects are branches like any other."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from enum import Enum
from typing import NamedTuple, TypeAlias

from ...ir.model.function import Block
from ...ir.model.instr import MachineInstr
from .memory import Footprint
from .terms import UNDEFINED, Operator, Symbolic

# Two locations that are no register.
RESULT, MEMORY = 0, 1


class Undecided(Exception):
    """The function is beyond the validator. The message says why."""


class Apply(NamedTuple):
    operator: Operator
    args: tuple[Expression, ...]


Expression: TypeAlias = int | Symbolic | Apply
"""A number stands for what that location holds."""
Write: TypeAlias = tuple[int, Expression]


class Test(NamedTuple):
    """A condition: a small number, such as the flags, is one of some outcomes. Sets have a bit for each."""

    subject: Expression
    holds: int
    possible: int

    def negated(self) -> Test:
        return self._replace(holds=self.possible & ~self.holds)


class MemoryAccess(NamedTuple):
    """How a step touches memory. A load's value has the memory as its last argument."""

    address: Expression
    """UNDEFINED where it is not known."""
    footprint: Footprint
    loads: bool
    stores: bool
    memory: int = MEMORY
    """The location: that of all memory, or a spill slot's own."""


class StepKind(Enum):
    MOVE = "copies values, or does nothing"
    COMPUTE = "works out one value, which its writes find in RESULT"
    TEST = "goes on to `taken` if its condition holds"
    UNREACHABLE = "is where the function promises never to come"


class Step:
    __slots__ = (
        *("block", "instr", "is_effect", "is_join", "is_label", "kind", "live", "may_trap", "next", "passed"),
        *("access", "may_be_ordered", "place", "taken", "targets", "test", "value", "writes"),
    )

    def __init__(self, kind: StepKind, block: Block, instr: MachineInstr | None) -> None:
        self.kind, self.block, self.instr = kind, block, instr
        self.value: Expression = UNDEFINED
        self.writes: tuple[Write, ...] = ()
        """They happen at the same time, so none sees another's result."""
        self.next: Step | None = None
        self.test: Test | None = None
        self.taken: Step | None = None
        self.targets: dict[Hashable, Step] | None = None
        """Further ways on, such as a jump table's, under names that both functions share."""
        self.passed: dict[str, Expression] | None = None
        """The registers that a call or a return hands over."""
        self.access: MemoryAccess | None = None
        self.is_effect = self.may_trap = self.is_join = self.is_label = False
        self.may_be_ordered = False
        """For an access that has lost its memory operands, where the input has volatile or atomic ones."""
        self.live = 0
        """The locations whose values still matter in front of it, with one bit for each."""
        self.place = 0
        """Its index in reverse post-order."""

    def successors(self) -> list[Step]:
        found = [step for step in (self.next, self.taken) if step]
        return found + list(dict.fromkeys(self.targets.values())) if self.targets else found


def locations(bits: int) -> Iterator[int]:
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest


def _reads(expression: Expression) -> int:
    if isinstance(expression, int):
        return 1 << expression
    bits = 0
    if isinstance(expression, Apply):
        for arg in expression.args:
            bits |= _reads(arg)
    return bits


class Program:
    def __init__(self, entry: Step) -> None:
        self.entry = entry
        self.predecessors: dict[Step, list[Step]] = {entry: []}
        self.steps = self._reverse_post_order()
        for place, step in enumerate(self.steps):
            step.place, step.is_join = place, len(self.predecessors[step]) > 1
        self._find_live()

    def _reverse_post_order(self) -> list[Step]:
        order, stack = [], [(self.entry, iter(self.entry.successors()))]
        while stack:
            step, rest = stack[-1]
            for successor in rest:
                if successor not in self.predecessors:
                    self.predecessors[successor] = [step]
                    stack.append((successor, iter(successor.successors())))
                    break
                self.predecessors[successor].append(step)
            else:
                order.append(stack.pop()[0])
        return order[::-1]

    def _find_live(self) -> None:
        """Computes liveness from the uses alone, not from `liveins:` or flags, and drops dead steps."""
        rows = []
        for step in reversed(self.steps):
            reads = _reads(step.value)
            for expression in step.passed.values() if step.passed else ():
                reads |= _reads(expression)
            writes = [(1 << to, _reads(value) & ~(1 << RESULT)) for to, value in step.writes]
            if step.access:
                reads |= _reads(step.access.address)
                writes += [(1 << step.access.memory,) * 2] * step.access.stores
            written = sum({to for to, _ in writes})
            is_needed = step.kind is not StepKind.COMPUTE or step.is_effect or step.may_trap
            writes = [(to, sources) for to, sources in writes if sources]
            rows.append((step, step.successors(), reads, written, writes, is_needed))
        needed: dict[Step, int] = {}
        changed = True
        while changed:
            changed = False
            for step, successors, reads, written, writes, is_needed in rows:
                after = 1 << MEMORY
                for successor in successors:
                    after |= successor.live
                live = after & ~written
                if is_needed or after & written:
                    live |= reads
                    needed[step] = after
                for to, sources in writes:
                    if after & to:
                        live |= sources
                if live != step.live:
                    step.live, changed = live, True
        for step in self.steps:
            step.writes = tuple(write for write in step.writes if needed.get(step, 0) >> write[0] & 1)
            if step not in needed:
                step.kind, step.access = StepKind.MOVE, None
