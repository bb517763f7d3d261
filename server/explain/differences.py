"""The verdicts and margins that differ between two analyses of a file, or of two versions of it."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from enum import StrEnum
from typing import NamedTuple

from ...ir.model.function import Block
from ...passes.decisions import Verdict
from ..workspace.analysis import FunctionAnalysis
from ..workspace.snapshot import Snapshot
from .explanation import Explanation, explanations
from .wording.text import plain

# ARM's costs are in 1/1024 cycles, and reading MIR rounds probabilities, which moves them by that much.
_LEAST_MOVE = 0.005


class ShiftKind(StrEnum):
    """The kinds of difference, in the order in which they are listed."""

    VERDICT = "verdict"
    MARGIN = "margin"
    REASON = "reason"
    """Both sides keep the branch, for different first reasons."""
    UNPAIRED = "unpaired"
    """Only one side has the branch, as far as mirls can tell."""


class BranchSide(NamedTuple):
    """The verdict on a branch in one of the two analyses."""

    file: str
    line: int
    """Counted from 1."""
    verdict: Verdict
    reason: str | None
    summary: str
    margin: float | None
    """What converting saves. It is negative where converting costs more."""
    unit: str | None


class Shift(NamedTuple):
    kind: ShiftKind
    function: str
    first: BranchSide | None
    second: BranchSide | None

    @property
    def rank(self) -> tuple[int, float]:
        """A sort key: by kind, and then by the smaller margin of the two sides."""
        margins = (side.margin for side in (self.first, self.second) if side and side.margin is not None)
        return list(ShiftKind).index(self.kind), min(map(abs, margins), default=math.inf)


@dataclass
class Shifts:
    found: list[Shift] = field(default_factory=list)
    compared: int = 0
    """How many branches both sides have."""
    unknown: int = 0
    """How many of those have no verdict on either side."""

    def add(self, first: tuple[str, Snapshot], second: tuple[str, Snapshot]) -> None:
        """Each side is a file's name and its snapshot."""
        ours, theirs = _by_name(first[1]), _by_name(second[1])
        for key in ours | theirs:
            sides = [
                {e.finding.line: _side(name, e) for e in explanations(snapshot, analysis)} if analysis else {}
                for (name, snapshot), analysis in ((first, ours.get(key)), (second, theirs.get(key)))
            ]
            twins = dict(_twin_lines(ours[key], theirs[key])) if key in ours and key in theirs else {}
            for line, one in sides[0].items():
                self._add_pair(key[0], one, sides[1].pop(twins.get(line, -1), None))
            self.found += (Shift(ShiftKind.UNPAIRED, key[0], None, other) for other in sides[1].values())

    def _add_pair(self, function: str, one: BranchSide, other: BranchSide | None) -> None:
        self.compared += other is not None
        self.unknown += other is not None and one.verdict is other.verdict is Verdict.UNKNOWN
        if kind := _kind_of(one, other):
            self.found.append(Shift(kind, function, one, other))


def _side(file: str, e: Explanation) -> BranchSide:
    margin, unit = (round(e.cost.saving, 3), e.cost.unit) if e.cost else (None, None)
    reason = e.causes[0].code if e.causes else None
    return BranchSide(file, e.line + 1, e.verdict, reason, plain(e.headline), margin, unit)


def _kind_of(one: BranchSide, other: BranchSide | None) -> ShiftKind | None:
    if other is None:
        return ShiftKind.UNPAIRED
    if one.verdict is not other.verdict:
        return ShiftKind.VERDICT
    if one.margin is not None and other.margin is not None:
        if one.unit != other.unit or abs(one.margin - other.margin) >= _LEAST_MOVE:
            return ShiftKind.MARGIN
    return ShiftKind.REASON if one.reason != other.reason else None


def _by_name(snapshot: Snapshot) -> dict[tuple[str, int], FunctionAnalysis]:
    """The functions by name and occurrence, since a file of dumps has each function several times."""
    seen, found = Counter[str](), {}
    for analysis in snapshot.functions():
        found[analysis.section.name, seen[analysis.section.name]] = analysis
        seen[analysis.section.name] += 1
    return found


def _twin_lines(one: FunctionAnalysis, other: FunctionAnalysis) -> Iterator[tuple[int, int]]:
    """The pairs of lines that are the same branch in two texts of one function."""
    if one.section.lines == other.section.lines:
        yield from ((line, line) for line in one.subjects())
        return
    subjects = set(one.subjects()), set(other.subjects())
    for blocks in _twin_blocks(list(one.function), list(other.function)):
        lines = [
            [mi.line for top in block.instrs for mi in (top, *top.bundled) if mi.line and mi.line in wanted]
            for block, wanted in zip(blocks, subjects, strict=True)
        ]
        if len(lines[0]) == len(lines[1]):
            yield from zip(*lines, strict=True)


def _twin_blocks(ours: list[Block], theirs: list[Block]) -> Iterator[tuple[Block, Block]]:
    """All blocks pair up if both functions have the same graph. Otherwise they pair as the lines of a diff,
    by their IR blocks and opcodes, and a block that differs has no twin."""

    def graph(blocks: list[Block]) -> list[list[int]]:
        places = {block: place for place, block in enumerate(blocks)}
        return [sorted(places[succ] for succ in block.succs) for block in blocks]

    def outline(block: Block) -> tuple[str, ...]:
        ir_block = (attribute for attribute in block.attributes if attribute.startswith("%ir-block."))
        return block.name, *ir_block, *(mi.opcode for mi in block.instrs if not mi.is_debug)

    if graph(ours) == graph(theirs):
        yield from zip(ours, theirs, strict=True)
        return
    for start, other_start, size in SequenceMatcher(
        None, [*map(outline, ours)], [*map(outline, theirs)]
    ).get_matching_blocks():
        yield from zip(ours[start : start + size], theirs[other_start : other_start + size], strict=True)
