"""The hover on a condition, as Markdown: what it became, how, why, and what would change it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...explain.wording.text import Span, escape_markdown, markdown
from ...journeys.model import Basis, Cause, SourceCondition, Trace, Trial
from ...journeys.report import aim, headline
from .conditions import word_for
from .tracing import Copy

_MOST_REASONS = 3
_MOST_REMEDIES = 4
_MOST_INSTRUCTIONS = 6
_MOST_COPIES = 6


def _code(text: str) -> str:
    return markdown((Span(text, code=True),))


def prose(message: str) -> str:
    """A trace's sentences mark code with backticks. All else in them is text, which may be the user's."""
    parts = message.split("`")
    if len(parts) % 2 == 0:
        return escape_markdown(message)
    return markdown(tuple(Span(part, code=index % 2 == 1) for index, part in enumerate(parts) if part))


def journey(condition: SourceCondition) -> str:
    """Such as "arithmetic → `instcombine` select → `x86-cmov-conversion` **branch**"."""
    steps = [f"{_code(step.pass_name)} {step.form}" for step in condition.steps[:-1]]
    steps += [f"{_code(step.pass_name)} **{step.form}**" for step in condition.steps[-1:]]
    return " → ".join([condition.start, *steps]) if steps else ""


def _reason(reason: Cause) -> str:
    basis = f" (mirls's model of {_code(reason.pass_name)})" * (reason.basis is Basis.MODELLED)
    return prose(reason.message) + basis


def _remedy(trial: Trial) -> str:
    is_edit = " (*code action*)" * bool(trial.edits and not trial.flags)
    return f"- {prose(trial.message)}{is_edit}: {trial.form}. {prose(trial.side_effects)}".rstrip()


def trials(tried: SourceCondition) -> Iterator[str]:
    if tried.remedies:
        outcome = " or ".join(dict.fromkeys(aim(tried, trial) for trial in tried.remedies))
        rest = [f"- Also: {'; '.join(prose(trial.message) for trial in tried.remedies[_MOST_REMEDIES:])}."]
        lines = [
            *map(_remedy, tried.remedies[:_MOST_REMEDIES]),
            *rest[: len(tried.remedies) > _MOST_REMEDIES],
        ]
        yield "\n".join([f"Tried, and {outcome}:", *lines])
    yield from (f"Withheld: {prose(sentence)}" for sentence in tried.withheld[:1])
    if tried.no_effect:
        yield f"Tried, no effect: {'; '.join(prose(trial.message) for trial in tried.no_effect)}."


def _where(copy: Copy) -> str:
    calls = copy.condition.inlined_at
    return _code(copy.function.display_name) + (f" at line {calls[-1].line}" if calls else "")


def story(group: Sequence[Copy], trace: Trace, remedies: Sequence[str]) -> Iterator[str]:
    """The paragraphs. An editor shows only the first few, so what can be done comes before the details."""
    first, condition = group[0], group[0].condition
    build = escape_markdown(
        f"{trace.triple.partition('-')[0].replace('_', '-')}, {trace.compiler}, {trace.level}"
    )
    inlined = f", inlined into {_where(first)}" * bool(condition.inlined_at)
    yield f"**{escape_markdown(headline(condition))}**{inlined} ({build})"
    yield from filter(None, [journey(condition)])
    reasons = list(map(_reason, condition.reasons[:_MOST_REASONS]))
    yield from reasons[:1]
    yield from remedies
    yield from (f"Also: {reason}" for reason in reasons[1:])
    if code := condition.instructions:
        yield "; ".join([*map(_code, code[:_MOST_INSTRUCTIONS]), *"…"[: len(code) > _MOST_INSTRUCTIONS]])
    if len(group) > 1 and len({word_for(copy.condition) for copy in group}) == 1:
        yield f"All {len(group)} of its copies have this form."
    elif others := list(dict.fromkeys(f"{word_for(c.condition)} in {_where(c)}" for c in group[1:])):
        more = f", and {len(others) - _MOST_COPIES} more" * (len(others) > _MOST_COPIES)
        yield f"Its other copies: {'; '.join(others[:_MOST_COPIES])}{more}."


def neighbour(group: Sequence[Copy]) -> str:
    """One line on another condition of the same line."""
    condition = group[0].condition
    parts = [
        f"At column {condition.column}: {escape_markdown(headline(condition).lower())}",
        journey(condition),
    ]
    return ", by ".join(filter(None, parts)) + "."


def in_dumps(condition: SourceCondition) -> str:
    """The journey as a file of dumps shows it, which may start late and end early."""
    steps = journey(condition) or f"{condition.start} in every dump"
    reasons = [_reason(reason) for reason in condition.reasons[:1] if condition.steps]
    return "\n\n".join([f"**Through the dumps:** {steps}", *reasons])
