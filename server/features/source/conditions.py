"""Which of a line's conditions to speak of, and the short word for each."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import groupby

from ...journeys.model import Form, SourceCondition
from .tracing import Copy


def is_worth_a_hint(condition: SourceCondition) -> bool:
    """A comparison that is only used as a value was never in doubt."""
    return condition.is_written or condition.form not in (Form.ARITHMETIC, Form.GONE, Form.UNKNOWN)


def by_place(copies: Iterable[Copy]) -> list[list[Copy]]:
    """The copies of each condition on one line, from left to right."""
    groups: dict[tuple[int, int], list[Copy]] = {}
    for copy in copies:
        groups.setdefault((copy.condition.column, copy.condition.ordinal), []).append(copy)
    # Where it is decided in one caller, the others still tell what becomes of it.
    return [
        sorted(groups[place], key=lambda copy: copy.condition.form is Form.GONE) for place in sorted(groups)
    ]


def nearest_first(groups: Sequence[list[Copy]], column: int) -> list[list[Copy]]:
    """`column` is in bytes, from 1."""

    def distance(group: list[Copy]) -> tuple[bool, bool, int]:
        condition = group[0].condition
        return not is_worth_a_hint(condition), condition.routine == "check", abs(condition.column - column)

    return sorted(groups, key=distance)


def word_for(condition: SourceCondition) -> str:
    """Such as `branch`, `cmov` or `IT`."""
    if condition.form is Form.CHAINED and condition.joined_to and condition.joined_to.jumps:
        return "chained to a branch"
    return "IT" if condition.mnemonic == "it" else condition.mnemonic or condition.form.value


def _words(group: Sequence[Copy]) -> str:
    """Each form that the condition has in some function."""
    lasting = [copy for copy in group if copy.condition.form is not Form.GONE] or group
    return " | ".join(dict.fromkeys(word_for(copy.condition) for copy in lasting))


def hint(copies: Iterable[Copy]) -> tuple[str, str]:
    """For a line: a label such as "branch ×2, cmov", which may be empty, and its tooltip."""
    groups = [group for group in by_place(copies) if any(is_worth_a_hint(copy.condition) for copy in group)]
    runs = ((words, len(list(run))) for words, run in groupby(map(_words, groups)))
    label = ", ".join(words + f" ×{count}" * (count > 1) for words, count in runs)
    return label, "; ".join(f"column {group[0].condition.column}: {_words(group)}" for group in groups)
