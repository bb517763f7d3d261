"""What a pass says of a branch, as plain data: frozen, free of blocks, and fit to cross a process.

A pass records its decisions with the blocks that it works on (decisions.py). `Findings` copies them
out when the run is over. Lines count from the start of the function's section.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, KeysView, Mapping
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Any, TypeVar

from ...ir.model.function import Block
from ...ir.model.instr import MachineInstr
from ...ir.model.operand import Kind, Operand
from ..decisions import (
    Attempt,
    Conversion,
    Cost,
    Crowd,
    Decision,
    Outcome,
    Reason,
    Record,
    Row,
    Stage,
    Term,
    Verdict,
)

T = TypeVar("T")

# Of each kind of change to a block. An earlier conversion's own finding leads further back.
_MOST_CHANGES = 4


@dataclass(frozen=True, slots=True)
class BlockRef:
    id: int
    """-1 for a block that a pass made, whose number would depend on all the others that it made."""
    line: int | None
    split_at: int | None = None
    size: int = 0
    """Of such a block, since the text cannot tell."""

    def __str__(self) -> str:
        return f"bb.{self.id}"


@dataclass(frozen=True, slots=True)
class InstrRef:
    opcode: str
    line: int | None
    """None for an instruction that a pass made."""
    is_branch: bool = False
    callee: str = ""


class Facts(Mapping[str, Any]):
    """A mapping that cannot change, and so has a hash."""

    __slots__ = ("_items",)

    def __init__(self, items: Mapping[str, Any]) -> None:
        self._items = dict(items)

    def __getitem__(self, name: str) -> Any:
        return self._items[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def keys(self) -> KeysView[str]:
        """Far quicker than the inherited one, and wording unpacks the facts of every reason."""
        return self._items.keys()

    def get(self, name: str, default: Any = None) -> Any:
        return self._items.get(name, default)

    def __hash__(self) -> int:
        return hash(frozenset(self._items.items()))

    def __repr__(self) -> str:
        return repr(self._items)


@dataclass(frozen=True, slots=True)
class Remark:
    """A `Reason`, frozen."""

    code: str
    at: InstrRef | BlockRef | None
    facts: Facts


@dataclass(frozen=True, slots=True)
class Summand:
    """A `Term`, frozen."""

    code: str
    amount: float
    block: BlockRef | None
    weight: int | None


@dataclass(frozen=True, slots=True)
class ArmCycles:
    """A `BlockCost`, frozen."""

    block: BlockRef
    cycles: int
    latencies: tuple[tuple[InstrRef, int], ...]


@dataclass(frozen=True, slots=True)
class Balance:
    """A `Cost`, frozen."""

    unit: str
    converted: float
    branching: float
    converted_terms: tuple[Summand, ...]
    branching_terms: tuple[Summand, ...]
    arms: tuple[ArmCycles, ...]
    notes: tuple[Remark, ...]
    exact: bool

    @property
    def saving(self) -> float:
        return self.branching - self.converted


@dataclass(frozen=True, slots=True)
class Tried:
    """An `Attempt`, frozen."""

    shape: str | None
    arms: tuple[BlockRef, ...]
    stage: Stage
    reasons: tuple[Remark, ...]
    cost: Balance | None


@dataclass(frozen=True, slots=True)
class ConversionRef:
    line: int | None
    """The branch's."""
    head: BlockRef
    shape: str | None
    round: int
    predicates: tuple[tuple[int, str], ...]
    """The condition that each source line received."""
    conditions: tuple[tuple[BlockRef, str], ...]
    """And each arm."""
    account: Remark | None


@dataclass(frozen=True, slots=True)
class Finding:
    """One pass's word on one branch, or on whatever else the pass decides about."""

    pass_name: str
    line: int
    verdict: Verdict
    attempts: tuple[Tried, ...] = ()
    """The nearest first."""
    conversion: ConversionRef | None = None
    cause: Remark | None = None
    """Where no shape was tried: why the pass did not run, or what removed the branch."""
    changes: tuple[Remark, ...] = ()
    """The last things that had rewritten the head or its arms by the time of the decision, in order."""
    caveats: tuple[Remark, ...] = ()

    @property
    def attempt(self) -> Tried | None:
        return self.attempts[0] if self.attempts else None

    @property
    def reasons(self) -> tuple[Remark, ...]:
        """Of the nearest attempt."""
        return (self.cause,) if self.cause else self.attempts[0].reasons if self.attempts else ()

    @property
    def cost(self) -> Balance | None:
        return self.attempts[0].cost if self.attempts else None


_COMPOUND = Remark, Summand, ArmCycles, Balance, Tried, ConversionRef, Finding
_FIELDS = {kind: attrgetter(*kind.__slots__) for kind in _COMPOUND}
_WALKED = frozenset([*_COMPOUND, InstrRef, BlockRef, Row, Crowd, Facts, tuple])


def relocated(value: T, move: Callable[[int], int]) -> T:
    """A finding, or any part of one, with each of its lines moved."""

    def line(row: int | None) -> Any:
        return row and move(row)

    def walk(part: Any) -> Any:
        """What does not move is not copied."""
        kind = type(part)
        if kind is InstrRef:
            row = line(part.line)
            return part if row == part.line else InstrRef(part.opcode, row, part.is_branch, part.callee)
        if kind is BlockRef:
            rows = line(part.line), line(part.split_at)
            return part if rows == (part.line, part.split_at) else BlockRef(part.id, *rows, part.size)
        if kind is Row:
            return Row(move(part.line))
        if kind is Crowd:
            return Crowd(walk(part.first), part.total)
        if kind is Facts:
            return Facts({name: walk(fact) if type(fact) in _WALKED else fact for name, fact in part.items()})
        old = part if kind is tuple else _FIELDS[kind](part)
        new = [walk(item) if item and type(item) in _WALKED else item for item in old]
        if kind is Finding or kind is ConversionRef:
            new[kind.__slots__.index("line")] = line(part.line)
        if kind is ConversionRef:
            new[kind.__slots__.index("predicates")] = tuple((move(n), name) for n, name in part.predicates)
        return part if new == list(old) else tuple(new) if kind is tuple else kind(*new)

    moved: T = walk(value) if type(value) in _WALKED else value
    return moved


def code_size(block: Block) -> int:
    return sum(not (mi.is_debug or mi.is_branch) for mi in block.instrs)


class Freezer:
    """Turns what a record holds into plain data. What was shared stays shared."""

    def __init__(self) -> None:
        self._frozen: dict[object, Any] = {}

    def remark(self, reason: Reason) -> Remark:
        remark: Remark = self.freeze(reason)
        return remark

    def tried(self, attempt: Attempt) -> Tried:
        freeze = self.freeze
        return Tried(
            attempt.shape, freeze(attempt.arms), attempt.stage, freeze(attempt.reasons), freeze(attempt.cost)
        )

    def freeze(self, value: object) -> Any:
        """A fact of a type that mirls does not know becomes its text."""
        if value is None or isinstance(value, (str, int, float, Row, Operand)):
            return value
        if isinstance(value, (Block, MachineInstr, Reason, Conversion)):
            if value not in self._frozen:
                self._frozen[value] = self._reference(value)
            return self._frozen[value]
        if isinstance(value, Crowd):
            return Crowd(self.freeze(value.first), value.total)
        if isinstance(value, Cost):
            return self._balance(value)
        if isinstance(value, (list, tuple)):
            return tuple(map(self.freeze, value))
        return str(value)

    def _reference(self, value: Block | MachineInstr | Reason | Conversion) -> object:
        freeze = self.freeze
        if isinstance(value, Block):
            if value.line is None:
                return BlockRef(-1, None, value.split_at, code_size(value))
            return BlockRef(value.id, value.line)
        if isinstance(value, MachineInstr):
            symbols = (Kind.GLOBAL_ADDRESS, Kind.EXTERNAL_SYMBOL)
            callees = [op.text for op in value.operands if op.kind in symbols] if value.is_call else []
            return InstrRef(value.opcode, value.line, value.is_branch, *callees[:1])
        if isinstance(value, Reason):
            facts = {name: freeze(fact) for name, fact in value.facts.items()}
            return Remark(value.code, freeze(value.at), Facts(facts))
        return ConversionRef(
            value.line,
            freeze(value.decision.head),
            value.attempt.shape,
            value.round,
            tuple(value.predicates.items()),
            freeze(list(value.conditions.items())),
            freeze(value.account),
        )

    def _balance(self, cost: Cost) -> Balance:
        def summands(terms: Iterable[Term]) -> tuple[Summand, ...]:
            return tuple(Summand(t.code, t.amount, self.freeze(t.block), t.weight) for t in terms)

        return Balance(
            cost.unit,
            cost.converted,
            cost.branching,
            summands(cost.converted_terms),
            summands(cost.branching_terms),
            tuple(ArmCycles(self.freeze(a.block), a.cycles, self.freeze(a.latencies)) for a in cost.arms),
            self.freeze(cost.notes),
            cost.exact,
        )


class Findings(Mapping[int, Finding]):
    """Those of one finished run of one pass, by line.

    Each is frozen when first asked for, since a hover wants one of thousands.
    """

    def __init__(self, pass_name: str, outcomes: Mapping[int, Outcome], record: Record) -> None:
        self.pass_name, self._outcomes, self.record = pass_name, outcomes, record
        self._freezer = Freezer()
        self._findings: dict[int, Finding] = {}

    def __iter__(self) -> Iterator[int]:
        return iter(self._outcomes)

    def __len__(self) -> int:
        return len(self._outcomes)

    def __contains__(self, line: object) -> bool:
        return line in self._outcomes

    def __getitem__(self, line: int) -> Finding:
        if line not in self._findings:
            (verdict, decision, conversion, cause, caveats), freezer = self._outcomes[line], self._freezer
            self._findings[line] = Finding(
                self.pass_name,
                line,
                verdict,
                tuple(map(freezer.tried, decision.attempts)) if decision else (),
                freezer.freeze(conversion),
                freezer.freeze(cause),
                freezer.freeze(self._changes_before(decision)) if decision else (),
                freezer.freeze(caveats),
            )
        return self._findings[line]

    def verdict_at(self, line: int) -> Verdict:
        return self._outcomes[line].verdict

    def lines_with(self, verdict: Verdict) -> list[int]:
        return [line for line, outcome in self._outcomes.items() if outcome.verdict is verdict]

    @cached_property
    def _places(self) -> dict[Block, dict[str, list[int]]]:
        """Where in the record each block's changes are, by their code."""
        places: dict[Block, dict[str, list[int]]] = {}
        for place, (what, blocks) in enumerate(self.record.changes):
            for block in blocks:
                places.setdefault(block, {}).setdefault(what.code, []).append(place)
        return places

    def _changes_before(self, decision: Decision) -> list[Reason]:
        found: set[int] = set()
        for block in (decision.head, *decision.attempts[0].arms):
            for places in self._places.get(block, {}).values():
                end = bisect_left(places, decision.changes_before)
                found.update(places[max(end - _MOST_CHANGES, 0) : end])
        return [self.record.changes[place].what for place in sorted(found)]
