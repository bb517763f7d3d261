"""The hover on a condition, as Markdown: what it became and why, what would change it, and then how."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from ...explain.wording.text import Span, escape_markdown, markdown
from ...journeys.model import FRONT_END, UNKNOWN_PASS, Basis, Cause, Form, SourceCondition, Trace, Trial
from ...journeys.profiles.ranking import cost_line
from ...journeys.report import aim, headline
from .conditions import word_for
from .tracing import Copy

_MOST_REASONS = 3
_MOST_REMEDIES = 4
_MOST_INSTRUCTIONS = 6
_MOST_COPIES = 6
_LONGEST_CAUSE = 260
"""In characters: three lines of a hover, which leaves the first remedy in sight."""
_BASES = {Basis.MODELLED: " (*modelled*)"}
_NAMES = {Form.EXIT: "Conditional return or tail call", Form.CHAINED: "Joined to another test"}
# A full stop and a space, with an even number of backticks after them: so not inside code.
_SENTENCE_END = re.compile(r"(?<=\.) (?=[^`]*(?:`[^`]*`[^`]*)*$)")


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
    return prose(reason.message) + _BASES.get(reason.basis, "")


def _remedy(trial: Trial) -> str:
    is_edit = " (*code action*)" * bool(trial.edits and not trial.flags)
    return f"{prose(trial.message)}{is_edit}. {prose(trial.side_effects)}".rstrip()


def trials(tried: SourceCondition) -> Iterator[str]:
    """The paragraphs on the remedies that were tried. The first is the best remedy, alone."""
    for best in tried.remedies[:1]:
        yield f"Make it {aim(tried, best)}: {_remedy(best)}"
    if others := tried.remedies[1:]:
        lines = [f"- {trial.form}: {_remedy(trial)}" for trial in others[:_MOST_REMEDIES]]
        if rest := others[_MOST_REMEDIES:]:
            lines.append(f"- Also: {'; '.join(prose(trial.message) for trial in rest)}.")
        yield "\n".join(["Other remedies:", *lines])
    yield from (f"Withheld: {prose(sentence)}" for sentence in tried.withheld[:1])
    if tried.no_effect:
        yield f"Tried, no effect: {'; '.join(prose(trial.message) for trial in tried.no_effect)}."


def _where(copy: Copy) -> str:
    calls = copy.condition.inlined_at
    return _code(copy.function.display_name) + (f" at line {calls[-1].line}" if calls else "")


def _maker(condition: SourceCondition) -> str:
    """The pass that gave the condition its form. Empty if none did, or if the cause starts with its name."""
    name = condition.decided_by
    if name in (FRONT_END, UNKNOWN_PASS) or condition.form is Form.UNKNOWN:
        return ""
    # A pass that decided by leaving the condition as it was has no step.
    has_step = any(step.pass_name == name for step in condition.steps)
    is_said = any(reason.message.startswith(f"`{name}`") for reason in condition.reasons[:1])
    return name if has_step and not is_said else ""


def _heading(copy: Copy, is_here: bool) -> str:
    """Such as "**Branch** · made by `x86-cmov-conversion`"."""
    condition, form = copy.condition, copy.condition.form
    parts = [f"**{_NAMES.get(form, form.value.capitalize())}**"]
    parts[0] += f" ({_code(condition.mnemonic)})" * bool(condition.mnemonic)
    if form is Form.CHAINED and condition.joined_to not in (None, Form.UNKNOWN):
        parts[0] += " in one branch" if condition.joined_to.jumps else ", with no branch"
    if not is_here:
        parts.append(f"inlined from {_code(f'{PurePath(condition.file).name}:{condition.line}')}")
    elif condition.inlined_at:
        parts.append(f"inlined into {_where(copy)}")
    if name := _maker(condition):
        parts.append(f"{'removed' if form is Form.GONE else 'made'} by {_code(name)}")
    return " · ".join(parts)


def story(
    group: Sequence[Copy], trace: Trace, remedies: Sequence[str], is_here: bool = True
) -> Iterator[str]:
    """The paragraphs. An editor shows only the first few: the form and its cause, a remedy, the code."""
    condition = group[0].condition
    cause, rest = "", list[str]()
    for reason in condition.reasons[:1]:
        is_long = len(reason.message) > _LONGEST_CAUSE
        cause, *more = _SENTENCE_END.split(reason.message, maxsplit=1) if is_long else [reason.message]
        cause = prose(cause) + _BASES.get(reason.basis, "")
        rest += (f"The cause in detail: {prose(text)}" for text in more)
    yield ". ".join(filter(None, [_heading(group[0], is_here), cause]))
    yield from remedies[:1]
    code = condition.instructions
    shown = "; ".join([*code[:_MOST_INSTRUCTIONS], *"…"[: len(code) > _MOST_INSTRUCTIONS]])
    build = f"{trace.triple.partition('-')[0].replace('_', '-')}, {trace.compiler}, {trace.level}"
    yield " · ".join(filter(None, [shown and _code(shown), escape_markdown(build)]))
    yield from filter(None, [cost_line(condition.cost).capitalize(), journey(condition)])
    yield from remedies[1:]
    yield from rest
    for reason in condition.reasons[1:_MOST_REASONS]:
        is_elsewhere = reason.pass_name not in (condition.reasons[0].pass_name, FRONT_END, UNKNOWN_PASS)
        yield f"{f'In {_code(reason.pass_name)}' if is_elsewhere else 'Also'}: {_reason(reason)}"
    if len(group) > 1 and len({word_for(copy.condition) for copy in group}) == 1:
        yield f"All {len(group)} of its copies have this form."
    elif others := list(dict.fromkeys(f"{word_for(c.condition)} in {_where(c)}" for c in group[1:])):
        beyond = f", and {len(others) - _MOST_COPIES} more" * (len(others) > _MOST_COPIES)
        yield f"Its other copies: {'; '.join(others[:_MOST_COPIES])}{beyond}."


def neighbour(group: Sequence[Copy]) -> str:
    """One line on another condition of the same test or call."""
    condition = group[0].condition
    name = headline(condition).partition(", made by")[0]
    steps = f" ({steps})" if (steps := journey(condition)) else ""
    return f"The condition at {condition.line}:{condition.column}: {escape_markdown(name.lower())}{steps}."


def in_dumps(condition: SourceCondition) -> str:
    """The journey as a file of dumps shows it, which may start late and end early."""
    steps = journey(condition) or f"{condition.start} in every dump"
    # `form-changed` would only repeat the journey's step.
    reasons = [_reason(r) for r in condition.reasons[:1] if condition.steps and r.code != "form-changed"]
    return "\n\n".join([f"**Through the dumps:** {steps}", *reasons])
