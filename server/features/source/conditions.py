"""Which of a line's conditions to speak of, and the short word for each."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import groupby

from ...journeys.model import Form, SourceCondition
from .extents import Extent, extent
from .jobs import Forms
from .tracing import Copy, place_in

_MOST_INLINED = 2


def is_worth_a_hint(condition: SourceCondition) -> bool:
    """A comparison that is only used as a value was never in doubt."""
    return condition.is_written or condition.form not in (Form.ARITHMETIC, Form.GONE, Form.UNKNOWN)


def column_in(forms: Forms, copy: Copy) -> int:
    """The condition's column in bytes, from 1. For one inlined from another file, the call's column."""
    place = place_in(forms, copy.condition)
    return place.column if place else 0


def by_place(forms: Forms, copies: Iterable[Copy]) -> list[list[Copy]]:
    """The copies of each condition on one line, from left to right."""
    groups: dict[tuple[int, str, int, int, int], list[Copy]] = {}
    for copy in copies:
        c = copy.condition
        groups.setdefault((column_in(forms, copy), c.file, c.line, c.column, c.ordinal), []).append(copy)
    # Where it is decided in one caller, the others still tell what becomes of it.
    return [
        sorted(groups[place], key=lambda copy: copy.condition.form is Form.GONE) for place in sorted(groups)
    ]


def nearest_first(forms: Forms, groups: Sequence[list[Copy]], column: int) -> list[list[Copy]]:
    """`column` is in bytes, from 1."""

    def distance(group: list[Copy]) -> tuple[bool, bool, int, bool]:
        condition = group[0].condition
        is_minor = not is_worth_a_hint(condition), condition.routine == "check"
        return *is_minor, abs(column_in(forms, group[0]) - column), condition.form is Form.GONE

    return sorted(groups, key=distance)


def extent_of(forms: Forms, copy: Copy) -> Extent | None:
    if not (place := place_in(forms, copy.condition)):
        return None
    is_inlined = not forms.is_here(copy.condition)
    return extent(forms.text, forms.session.build.language, place.line, place.column, is_inlined)


def word_for(condition: SourceCondition) -> str:
    """Such as `branch`, `cmov` or `IT`."""
    if condition.form is Form.CHAINED and condition.joined_to and condition.joined_to.jumps:
        return "chained to a branch"
    return "IT" if condition.mnemonic == "it" else condition.mnemonic or condition.form.value


def _words(group: Sequence[Copy]) -> str:
    """Each form that the condition has in some function."""
    lasting = [copy for copy in group if copy.condition.form is not Form.GONE] or group
    return " | ".join(dict.fromkeys(word_for(copy.condition) for copy in lasting))


def hints(forms: Forms, copies: Iterable[Copy], with_loops: bool) -> dict[int | None, str]:
    """For a line: labels such as "branch ×2", by the column that each follows. None is the line's end."""
    places: dict[int | None, list[list[Copy]]] = {}
    for group in by_place(forms, copies):
        if any(_gets_a_hint(forms, copy.condition, with_loops) for copy in group):
            found = extent_of(forms, group[0])
            places.setdefault(found and found.end, []).append(group)
    labels = {}
    for column, groups in places.items():
        # A call that inlines many conditions gets no hint, which would bury the line. Its hover still lists
        # them.
        if any(forms.is_here(group[0].condition) for group in groups) or len(groups) <= _MOST_INLINED:
            runs = ((words, len(list(run))) for words, run in groupby(map(_words, groups)))
            labels[column] = ", ".join(words + f" ×{count}" * (count > 1) for words, count in runs)
    return labels


def _gets_a_hint(forms: Forms, condition: SourceCondition, with_loops: bool) -> bool:
    if not forms.is_here(condition) and (condition.routine or condition.form is Form.GONE):
        return False
    return is_worth_a_hint(condition) and (with_loops or condition.routine != "loop")
