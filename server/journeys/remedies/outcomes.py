"""Finds a condition again in another build of its function, and says what differs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from ....ir.llvm.locations import SourceLocation
from ..model import Form, SourceCondition

_ORDER = list(Form)
_MOST_NAMED = 4
Chain = tuple[SourceLocation, ...]


class CompiledFunction(NamedTuple):
    """One function, in the quick tier."""

    conditions: Sequence[SourceCondition]
    instructions: int
    jumps: int


class CodeChange:
    def __init__(self, base: CompiledFunction, other: CompiledFunction, edited: Collection[int]) -> None:
        """`edited` are line numbers on which columns have moved."""
        self._base, self._other, self._edited = base, other, edited
        self._written = [self._by_place(c for c in o.conditions if c.is_written) for o in (base, other)]

    @cached_property
    def unchanged(self) -> CodeChange:
        return CodeChange(self._base, self._base, ())

    def _place(self, condition: SourceCondition) -> Chain:
        return tuple(at._replace(column=0) if at.line in self._edited else at for at in condition.chain)

    def _by_place(self, conditions: Iterable[SourceCondition]) -> dict[Chain, list[SourceCondition]]:
        found = defaultdict(list)
        for condition in conditions:
            found[self._place(condition)].append(condition)
        return found

    @staticmethod
    def _line(condition: SourceCondition) -> list[tuple[str, int]]:
        return [at[:2] for at in condition.key.chain]

    def _twin(self, condition: SourceCondition) -> SourceCondition | None:
        olds, news = (written.get(self._place(condition), []) for written in self._written)
        keys = [old.key for old in olds]
        return news[keys.index(condition.key)] if condition.key in keys and len(olds) == len(news) else None

    def form_of(self, condition: SourceCondition, may_vanish: bool) -> tuple[Form, Form | None] | None:
        """With the form of the test that it is joined to. None where it cannot be found for sure."""
        made = [c for c in self._other.conditions if not c.is_written]
        on_line = [c for c in made if self._line(c) == self._line(condition)]
        if condition.is_written and (twin := self._twin(condition)):
            was_made = any(
                not c.is_written and self._line(c) == self._line(twin) for c in self._base.conditions
            )
            found = [twin, *(c for c in on_line if c.form is Form.BRANCH and not was_made)]
        elif condition.is_written:
            olds, news = (written.get(self._place(condition), []) for written in self._written)
            if not may_vanish or len(olds) != 1 or news:
                return None
            # What stands for it now may be an inlined call.
            line = self._line(condition)
            found = [c for c in self._other.conditions if self._line(c)[-len(line) :] == line]
        else:
            found = on_line
        first = min(found, key=lambda c: _ORDER.index(c.form), default=None)
        form = first.form if first else Form.ARITHMETIC
        if (
            condition.form is Form.BRANCH
            and form is not Form.BRANCH
            and self._other.jumps >= self._base.jumps
        ):
            # The jump may only have moved to a location that is nobody's.
            known = [self._line(c) for c in self._base.conditions if c.form is Form.BRANCH]
            if first is None or any(c.form is Form.BRANCH and self._line(c) not in known for c in made):
                return None
            # Or to another test of the same line, with which this one shares it.
            line = self._line(condition)[-1:]
            if any(not old.form.jumps and self._line(old)[-1:] == line for old in self._flipped):
                return None
        return None if form is Form.UNKNOWN else (form, first.joined_to if first else None)

    @cached_property
    def _flipped(self) -> list[SourceCondition]:
        """The written conditions that gain or lose their jump, as they were."""
        pairs = ((old, self._twin(old)) for old in self._base.conditions if old.is_written)
        return [
            old
            for old, new in pairs
            if new and Form.UNKNOWN not in (old.form, new.form) and old.form.jumps != new.form.jumps
        ]

    def side_effects(self, condition: SourceCondition) -> str:
        others = [old for old in self._flipped if old.key != condition.key]
        gained, lost = (
            {old.chain[-1].line for old in others if old.form.jumps is was} for was in (False, True)
        )
        parts = [f"makes a branch on {_lines(gained)}"] * bool(gained)
        parts += [f"removes a branch on {_lines(lost)}"] * bool(lost)
        also = f"It also {' and '.join(parts)}. " if parts else ""
        before, after = self._base.instructions, self._other.instructions
        if before == after:
            return f"{also}The function keeps its {before} instructions."
        return f"{also}The function goes from {before} to {after} instructions."


def _lines(numbers: Collection[int]) -> str:
    if len(numbers) > _MOST_NAMED:
        return f"{len(numbers)} lines"
    return f"line{'s' * (len(numbers) > 1)} {', '.join(map(str, sorted(numbers)))}"
