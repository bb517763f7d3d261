"""Judges whether the conditions on a comment's lines have the forms that `expect` lists."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..model import Form, SourceCondition
from .build import BuildFacts
from .comments import Comment, Verb
from .findings import UNMET, CheckFinding
from .wording import condition_steps, form_words, line_words, maker, on_comment, undecided

_NO_CONDITION = frozenset({Form.ARITHMETIC, Form.GONE})


def _wrong_form(comment: Comment, condition: SourceCondition) -> Form | None:
    if condition.form is Form.CHAINED:
        forms = [] if Form.CHAINED in comment.forms else [condition.joined_to or Form.UNKNOWN]
    else:
        forms = [condition.form, *condition.copies]
    return next((form for form in forms if form not in comment.forms), None)


def _counts(comment: Comment, condition: SourceCondition) -> bool:
    """`expect` is not about a copy that folded away, a comparison used as a value, or a function's loops."""
    is_value = condition.form is Form.ARITHMETIC and not condition.is_written
    return not (is_value or condition.form is Form.GONE or (comment.heads and condition.routine == "loop"))


def form_findings(build: BuildFacts, comment: Comment, holders: Sequence[str]) -> Iterator[CheckFinding]:
    finer = [
        c
        for c in build.comments
        if c.file == comment.file and c.lines < comment.lines and c.verb is not Verb.SECRET
    ]

    def is_meant(condition: SourceCondition) -> bool:
        places = (*condition.places, condition.clues.anchor)
        return build.covers(comment, places) and not any(build.covers(other, places) for other in finer)

    subjects = [(name, c) for name in holders for c in build.function(name).conditions if is_meant(c)]
    if comment.forms - _NO_CONDITION:
        subjects = [(name, c) for name, c in subjects if _counts(comment, c)] or subjects
        if not subjects and not comment.forms & _NO_CONDITION:
            found = on_comment(comment, UNMET, f"Expected {comment}, but there is no condition here.")
            yield from (replace(found, function=name) for name in holders)
    for name, condition in subjects:
        if not (form := _wrong_form(comment, condition)):
            continue
        where = line_words(build, build.own_place(condition.chain) or condition.chain[0], comment.file)
        if form is Form.UNKNOWN:
            found = undecided(comment, f"mirls does not know what the condition of {where} became")
        elif condition.form in comment.forms:
            # The journey and its reasons are about the other copies.
            found = on_comment(
                comment, UNMET, f"Expected {comment}, but a copy of {where} is {form_words(form)}."
            )
        else:
            message = f"Expected {comment}, but {where} is {form_words(form)}{maker(condition)}."
            steps = tuple(condition_steps(build, condition))
            found = replace(
                on_comment(comment, UNMET, message), path=steps, condition=condition, wanted=comment.forms
            )
        yield replace(found, function=name)
