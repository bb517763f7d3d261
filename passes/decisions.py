"""What a pass records as it decides. framework/findings.py freezes it, and the server words it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from itertools import islice
from typing import Any, NamedTuple

from ..ir.model.function import Block, MachineFunction
from ..ir.model.instr import MachineInstr

_CROWD = 16
CRASHES = "crash-on-undefined-input"
"""As a branch's first reason, it leaves the verdict unknown, since llc gives none."""


class Verdict(StrEnum):
    CONVERTED = "converted"
    KEPT = "kept"
    FOLDED = "folded"
    UNKNOWN = "unknown"


class Row(NamedTuple):
    """A source line that holds neither a block nor an instruction, as a fact of a reason."""

    line: int


class Crowd(NamedTuple):
    """Many blocks as a fact of a reason. Listing all for each of them would take quadratic time."""

    first: tuple[Any, ...]
    total: int


def other_predecessors(block: Block, head: Block) -> list[Block] | Crowd:
    others = (pred for pred in block.preds if pred is not head)
    if len(block.preds) < _CROWD:
        return list(others)
    return Crowd(tuple(islice(others, 3)), len(block.preds) - head.succs.count(block))


class Reason:
    """A check that failed or a thing that happened: a stable code, the place, and the facts behind it."""

    __slots__ = ("at", "code", "facts")

    def __init__(self, code: str, at: MachineInstr | Block | None = None, /, **facts: Any) -> None:
        self.code = code
        self.at = at
        self.facts: Mapping[str, Any] = facts

    def __repr__(self) -> str:
        return f"Reason({self.code!r}, {self.at}, {self.facts})"


class Term(NamedTuple):
    """One summand of a cost."""

    code: str
    amount: float
    block: Block | None = None
    weight: int | None = None
    """The probability that multiplies the amount."""


class BlockCost(NamedTuple):
    block: Block
    cycles: int
    predication_cycles: int
    latencies: tuple[tuple[MachineInstr, int], ...]
    """The instructions that count, each with its cycles."""
    exact: bool = True


class Cost(NamedTuple):
    """Both sides of a profitability test. Converting wins where it costs less, or in cycles the same.

    For selects, `converted` is the delay that they add, and `branching` the delay that is allowed.
    """

    unit: str
    converted: float
    branching: float
    converted_terms: tuple[Term, ...] = ()
    branching_terms: tuple[Term, ...] = ()
    arms: tuple[BlockCost, ...] = ()
    notes: tuple[Reason, ...] = ()
    """Where the terms come from, if the arms do not show it."""
    estimated: bool = False

    @property
    def saving(self) -> float:
        return self.branching - self.converted

    @property
    def exact(self) -> bool:
        return not self.estimated and all(arm.exact for arm in self.arms)


class Stage(IntEnum):
    """How far an attempt came."""

    HEAD = 0
    SHAPE = 1
    LEGALITY = 2
    PROFIT = 3
    APPLY = 4


@dataclass(slots=True)
class Attempt:
    """One shape, tried on one head."""

    shape: str | None
    """As LLVM names it, such as `triangle-false`. None where the head has no shape at all."""
    arms: tuple[Block, ...]
    stage: Stage
    reasons: list[Reason] = field(default_factory=list)
    cost: Cost | None = None


class Decision(NamedTuple):
    head: Block
    attempts: list[Attempt]
    """The nearest first."""
    changes_before: int
    """How many of the record's changes had happened by then."""


@dataclass(slots=True, eq=False)
class Conversion:
    line: int | None
    """The branch's."""
    decision: Decision
    round: int
    predicates: dict[int, str] = field(default_factory=dict)
    """The condition that each source line received."""
    conditions: dict[Block, str] = field(default_factory=dict)
    """And each arm."""
    account: Reason | None = None
    """What it did or why, for a pass that predicates nothing."""

    @property
    def attempt(self) -> Attempt:
        return self.decision.attempts[0]


class Change(NamedTuple):
    """Something that rewrote these blocks, and so bears on later decisions about them."""

    what: Reason
    blocks: tuple[Block, ...]


class Checkpoint(NamedTuple):
    what: Reason
    function: MachineFunction


class Outcome(NamedTuple):
    verdict: Verdict
    decision: Decision | None = None
    conversion: Conversion | None = None
    cause: Reason | None = None
    """Where no shape was tried: why the pass did not run, or what removed the branch."""
    caveats: tuple[Reason, ...] = ()
    """What the verdict rests on that the text does not say. Each code names a phrase: a whole sentence."""

    @property
    def attempt(self) -> Attempt | None:
        return self.decision.attempts[0] if self.decision else None

    @property
    def reasons(self) -> list[Reason]:
        """Of the nearest attempt."""
        return [self.cause] if self.cause else self.attempt.reasons if self.attempt else []


@dataclass(slots=True)
class Record:
    """What happened to one function, by the source lines of its branches."""

    keep_steps: bool = False
    not_run: Reason | None = None
    decisions: dict[int | None, Decision] = field(default_factory=dict)
    conversions: list[Conversion] = field(default_factory=list)
    removed: dict[int | None, Reason] = field(default_factory=dict)
    changes: list[Change] = field(default_factory=list)
    steps: list[Checkpoint] = field(default_factory=list)

    def step(self, what: Reason, function: MachineFunction) -> None:
        if self.keep_steps:
            self.steps.append(Checkpoint(what, function.clone()))

    def crash(self) -> Reason | None:
        """Where llc's pass would crash. It then gives no result for any branch of the function."""
        attempts = (decision.attempts[0] for decision in self.decisions.values() if decision.attempts)
        return next((a.reasons[0] for a in attempts if a.reasons and a.reasons[0].code == CRASHES), None)

    def outcomes(self, before: list[int], after: list[int]) -> dict[int, Outcome]:
        """The fate of each branch, given the lines of those that there were and of those that are left."""
        if crash := self.crash():
            return dict.fromkeys(before, Outcome(Verdict.UNKNOWN, cause=crash))
        left = set(after)
        conversions = {conversion.line: conversion for conversion in self.conversions}
        outcomes = {}
        for line in before:
            if line in left and line in self.decisions:
                outcomes[line] = Outcome(Verdict.KEPT, self.decisions[line])
            elif line in left:
                verdict = Verdict.KEPT if self.not_run else Verdict.UNKNOWN
                outcomes[line] = Outcome(verdict, cause=self.not_run or Reason("not-examined"))
            elif conversion := conversions.get(line):
                outcomes[line] = Outcome(Verdict.CONVERTED, conversion.decision, conversion)
            else:
                outcomes[line] = Outcome(
                    Verdict.FOLDED, cause=self.removed.get(line, Reason("branch-removed"))
                )
        return outcomes
