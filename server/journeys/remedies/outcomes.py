"""Finds a condition again in another build of its function, and says what differs.

A condition that keeps its place is a *twin*. A rewrite may also leave new conditions in its span, and a flag
new ones on the line; those are *heirs*. The condition has lost its jump only if no twin or heir has one.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from ....ir.llvm.locations import SourceLocation
from ..model import Form, Key, SourceCondition
from .bench import CompiledFunction
from .candidate import Goal
from .rewrite import Rewrite
from .sources import EditedSources

_ORDER = list(Form)
_MOST_NAMED = 4


class _Placed(NamedTuple):
    condition: SourceCondition
    key: Key
    """In the unedited files."""
    spans: tuple[Rewrite | None, ...]
    """For each frame of the key."""

    @property
    def form(self) -> Form:
        """A test that is joined to another has that one's form."""
        form = self.condition.form
        return self.condition.joined_to or Form.UNKNOWN if form is Form.CHAINED else form


class TrialOutcome(NamedTuple):
    form: Form
    works: bool


def _placed(
    conditions: Sequence[SourceCondition],
    locate: Callable[[SourceLocation], tuple[SourceLocation, Rewrite | None]],
) -> Iterator[_Placed]:
    for condition in conditions:
        chain, spans = zip(*map(locate, condition.key.chain), strict=True)
        yield _Placed(condition, Key(chain, condition.ordinal), spans)


class CodeChange:
    def __init__(self, base: CompiledFunction, other: CompiledFunction, edited: EditedSources) -> None:
        self.base, self.other = base, other
        self._before = list(_placed(base.conditions, edited.unedited))
        self._after = self._before if other is base else list(_placed(other.conditions, edited.origin))
        self._by_key = {placed.key: placed for placed in self._before}

    def _as_before(self, condition: SourceCondition) -> _Placed | None:
        """The condition in the unchanged build.

        None if the quick tier and its journey disagree on the form.
        """
        was = condition.form

        def agrees(form: Form) -> bool:
            return form is was or not (form.jumps or was.jumps or form is Form.UNKNOWN)

        if (twin := self._by_key.get(condition.key)) and agrees(twin.form):
            return twin
        # It may put what the compiler made at another column, or where the mask is used.
        lines = {at[:2] for at in condition.places if not condition.is_written}
        made = (p for p in self._before if not p.condition.is_written and p.key.chain[0][:2] in lines)
        found = [p for p in made if p.key.chain[1:] == condition.inlined_at and p.form is was]
        return found[0] if len(found) == 1 else None

    def _is_near(self, subject: _Placed, other: _Placed, rewrite: Rewrite | None) -> bool:
        """Whether it is on the subject's line or in the rewrite, in the same inlined copy."""
        depth = subject.spans.index(rewrite) if rewrite and rewrite in subject.spans else 0
        own, *calls = subject.key.chain[depth:]
        index = len(other.key.chain) - len(calls) - 1
        if index < 0 or list(other.key.chain[index + 1 :]) != calls:
            return False
        return other.key.chain[index][:2] == own[:2] or bool(rewrite and other.spans[index] == rewrite)

    def outcome(self, condition: SourceCondition, rewrite: Rewrite | None, goal: Goal) -> TrialOutcome | None:
        """None where the condition cannot be found for sure."""
        if not (subject := self._as_before(condition)):
            return None
        was = condition.form
        if self.other is self.base:
            return TrialOutcome(was, False)
        near = [placed for placed in self._after if self._is_near(subject, placed, rewrite)]
        own = [placed for placed in near if self._inherits(placed, subject)]
        if not own and subject.condition.is_written and not (rewrite and rewrite in subject.spans):
            return None
        # A test that the rewrite has added, such as a bounds check, is harmless if no jump can depend on it.
        told = (p for p in own if p.form is not Form.UNKNOWN or p.condition.jumps or p.key == subject.key)
        forms = [placed.form for placed in told] or [Form.ARITHMETIC]
        if Form.UNKNOWN in forms and Form.BRANCH not in forms:
            return None
        form, has_fewer_jumps = min(forms, key=_ORDER.index), self.other.jumps < self.base.jumps
        if goal is Goal.JOIN and form.jumps:
            before = (p for p in self._before if self._is_near(subject, p, rewrite))
            is_joined = has_fewer_jumps and 0 < _jumping(near) < _jumping(list(before))
            return TrialOutcome(Form.CHAINED, True) if is_joined else TrialOutcome(form, False)
        if was.jumps and not form.jumps and not has_fewer_jumps and self._has_stray_jump:
            return None
        if form is Form.GONE:
            return TrialOutcome(form, was.jumps and has_fewer_jumps)
        flips = (form is Form.BRANCH) != (was is Form.BRANCH) or form.jumps != was.jumps
        if goal is Goal.ARITHMETIC:
            flips = not form.jumps and (was.jumps or form is Form.ARITHMETIC != subject.form)
        return TrialOutcome(form, flips)

    def _inherits(self, placed: _Placed, subject: _Placed) -> bool:
        """Whether it is a twin or an heir. A neighbour that has gained the subject's jump is an heir too."""
        if placed.key == subject.key or not (old := self._by_key.get(placed.key)):
            return True
        if not placed.form.jumps or not subject.form.jumps:
            return False
        has_subjects_jump = _jump_opcodes(placed) & _jump_opcodes(subject) - _jump_opcodes(old)
        return not old.form.jumps or bool(has_subjects_jump)

    @cached_property
    def _has_stray_jump(self) -> bool:
        """Whether a jump has appeared outside the edits. The subject's may only have moved there."""
        olds = (
            (self._by_key.get(p.key), p) for p in self._after if p.condition.form.jumps and not any(p.spans)
        )
        return any(old is None or not old.form.jumps for old, _ in olds)

    def side_effects(self, condition: SourceCondition, is_exact: bool) -> str:
        """`is_exact` says whether the two builds' sizes are those of the real one."""
        subject = self._as_before(condition)
        pairs = ((self._by_key.get(p.key), p) for p in self._after if not subject or p.key != subject.key)
        flipped = [
            old
            for old, new in pairs
            if old and Form.UNKNOWN not in (old.form, new.form) and old.form.jumps != new.form.jumps
        ]
        gained, lost = (
            {p.key.chain[-1].line for p in flipped if p.form.jumps is was} for was in (False, True)
        )
        parts = [f"makes a branch on {_lines(gained)}"] * bool(gained)
        parts += [f"removes a branch on {_lines(lost)}"] * bool(lost)
        also = f"It also {' and '.join(parts)}. " if parts else ""
        sizes = [(self.instructions, "instruction"), (self.bytes, "byte")]
        growth = ", ".join(f"{n:+} {unit}{'s' * (abs(n) != 1)}" for n, unit in sizes if n is not None)
        return f"{also}{'Size' if is_exact else 'Size, roughly'}: {growth}."

    @property
    def instructions(self) -> int:
        return len(self.other.instructions) - len(self.base.instructions)

    @property
    def bytes(self) -> int | None:
        before, after = self.base.bytes, self.other.bytes
        return None if before is None or after is None else after - before


def _jumping(conditions: Sequence[_Placed]) -> int:
    return len({index for placed in conditions for index in placed.condition.jumps})


def _jump_opcodes(placed: _Placed) -> set[str]:
    return {text.partition(" ")[0] for text in placed.condition.instructions if "BB" in text}


def _lines(numbers: Collection[int]) -> str:
    if len(numbers) > _MOST_NAMED:
        return f"{len(numbers)} lines"
    return f"line{'s' * (len(numbers) > 1)} {', '.join(map(str, sorted(numbers)))}"
