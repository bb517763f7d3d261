"""What is known of both functions at a matching point, whichever path led there."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .memory import footprint_of
from .terms import CONSTANT, EFFECT, INPUT, UNDEFINED, VARIABLE, Operator, Symbolic, Terms
from .wiring import BitRange

_DEEPEST = 24
_MOST_FACTS = 12


class ValueRelation(NamedTuple):
    """The live values as terms over variables, which are numbered as they first occur."""

    before: tuple[Symbolic, ...]
    after: tuple[Symbolic, ...]
    facts: dict[Symbolic, int]


def _whole(term: Symbolic) -> Symbolic:
    while term.operator.is_wiring and len(term.args) == 1:
        term = term.args[0]
    return term


def _wholes(values: Iterable[Symbolic]) -> set[Symbolic]:
    return {_whole(term) if term.args else term for term in values}


def unmatched(before: Sequence[Symbolic], after: Sequence[Symbolic], physical: int) -> int:
    """How many values only one function holds.

    The first `physical` of the output's do not count: predication makes dead registers look live.
    """
    ours = _wholes(before)
    alone = (ours - _wholes(after)) | (_wholes(after[physical:]) - ours)
    return sum(term.operator is not CONSTANT and term is not UNDEFINED for term in alone)


def abstract(
    before: Sequence[Symbolic], after: Sequence[Symbolic], facts: dict[Symbolic, int], terms: Terms
) -> ValueRelation:
    """Forgets how the values that both hold came about. One function may yet compute the other's."""
    ours, theirs = _wholes(before), _wholes(after)
    shared, held = ours & theirs, ours | theirs
    known: dict[Symbolic, Symbolic] = {}
    count = 0

    def is_kept(term: Symbolic) -> bool:
        if term not in shared:
            return term.operator not in (VARIABLE, INPUT, EFFECT)
        # A select may fold an increment or repeat a comparison, and CSE saves the output any repetition.
        return (bool(term.operator.evaluate) or not terms.folds) and can_repeat(term, 0 if terms.folds else 2)

    def can_repeat(term: Symbolic, depth: int) -> bool:
        """Whether the values that are held suffice to compute it again."""
        if term.operator in (VARIABLE, INPUT, EFFECT) or footprint_of(term):
            return False
        return all(
            arg in held
            or arg.operator is CONSTANT
            or arg is UNDEFINED
            or (depth and can_repeat(arg, depth - 1))
            for arg in map(_whole, term.args)
        )

    def visit(term: Symbolic, depth: int) -> Symbolic:
        nonlocal count
        if term.operator is CONSTANT or term is UNDEFINED:
            return term
        if term not in known:
            if depth and is_kept(term):
                known[term] = terms.apply(term.operator, tuple([visit(a, depth - 1) for a in term.args]))
            else:
                known[term] = terms.leaf(VARIABLE, count)
                count += 1
        return known[term]

    def express(term: Symbolic, depth: int) -> Symbolic | None:
        if term in known or term.operator is CONSTANT:
            return known.get(term, term)
        args = [express(arg, depth - 1) for arg in term.args] if depth else []
        return terms.apply(term.operator, tuple(filter(None, args))) if args and all(args) else None

    values = [tuple([visit(term, _DEEPEST) for term in side]) for side in (before, after)]
    latest = list(facts.items())[-4 * _MOST_FACTS :]
    kept = [(found, left) for subject, left in latest if (found := express(subject, 3))]
    return ValueRelation(values[0], values[1], dict(kept[-_MOST_FACTS:]))


def join(first: ValueRelation, second: ValueRelation, terms: Terms) -> ValueRelation:
    """The most precise relation that holds on both paths: their terms' common shape, with variables."""
    known: dict[tuple[Symbolic, Symbolic], Symbolic] = {}
    count = 0
    held: dict[tuple[Symbolic, Symbolic], dict[tuple[Symbolic, Symbolic], None]] = {}
    for pair in zip((*first.before, *first.after), (*second.before, *second.after), strict=True):
        held.setdefault((_whole(pair[0]), _whole(pair[1])), {})[pair] = None

    def are_alike(a: Symbolic, b: Symbolic) -> bool:
        return a.operator is b.operator and len(a.args) == len(b.args) and bool(a.args)

    def as_narrowing(a: Symbolic, b: Symbolic) -> tuple[Operator, tuple[Symbolic, Symbolic]] | None:
        """The pair as a field of a pair that is held. On one path the field may have been all there was."""
        for operator in (term.operator for term in (a, b) if isinstance(term.operator.detail, BitRange)):
            for wide in held.get((_whole(a), _whole(b)), ()):
                if wide != (a, b) and (terms.apply(operator, wide[:1]), terms.apply(operator, wide[1:])) == (
                    a,
                    b,
                ):
                    return operator, wide
        return None

    def visit(a: Symbolic, b: Symbolic) -> Symbolic:
        nonlocal count
        if a is b and not a.args and a.operator is not VARIABLE:
            return a
        if (a, b) not in known:
            if narrowing := as_narrowing(a, b):
                known[a, b] = terms.apply(narrowing[0], (visit(*narrowing[1]),))
            elif are_alike(a, b):
                known[a, b] = terms.apply(a.operator, tuple(map(visit, a.args, b.args)))
            else:
                known[a, b] = terms.leaf(VARIABLE, count)
                count += 1
        return known[a, b]

    def express(a: Symbolic, b: Symbolic) -> Symbolic | None:
        if (a, b) in known or (a is b and a.operator is CONSTANT):
            return known.get((a, b), a)
        args = list(map(express, a.args, b.args)) if are_alike(a, b) else []
        return terms.apply(a.operator, tuple(filter(None, args))) if args and all(args) else None

    before, after = (
        tuple(map(visit, first.before, second.before)),
        tuple(map(visit, first.after, second.after)),
    )
    facts = {
        subject: left | right
        for a, left in first.facts.items()
        for b, right in second.facts.items()
        if (subject := express(a, b))
    }
    return ValueRelation(before, after, facts)
