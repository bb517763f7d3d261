"""A trace as JSON, and the words that every view of it shares."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .model import FRONT_END, UNKNOWN_PASS, Cause, Form, Function, SourceCondition, Trial
from .profiles.ranking import rank

Json = dict[str, Any]
_NAMES = {
    Form.BRANCH: "A branch",
    Form.EXIT: "A conditional return or tail call",
    Form.PREDICATED: "Predicated",
    Form.SELECT: "A select",
    Form.CHAINED: "Joined to another test",
    Form.ARITHMETIC: "Arithmetic",
    Form.GONE: "Gone",
    Form.UNKNOWN: "Unknown",
}


def headline(condition: SourceCondition) -> str:
    """Such as "A branch, made by x86-cmov-conversion"."""
    form, text = condition.form, _NAMES[condition.form]
    text += f" ({condition.mnemonic})" * bool(condition.mnemonic)
    if form is Form.CHAINED and condition.joined_to not in (None, Form.UNKNOWN):
        text += " in one branch" if condition.joined_to.jumps else ", with no branch"
    if form is Form.BRANCH and condition.decided_by not in ("", FRONT_END, UNKNOWN_PASS):
        return f"{text}, made by {condition.decided_by}"
    if not condition.is_written and form in (Form.BRANCH, Form.SELECT, Form.PREDICATED):
        return f"{text}, made by the compiler"
    return text


def journey_line(condition: SourceCondition) -> str:
    """Such as "arithmetic → instcombine select → x86-cmov-conversion branch"."""
    steps = [f"{step.pass_name} {step.form}" for step in condition.steps]
    return " → ".join([condition.start, *steps]) if steps else f"{condition.start} from the front end on"


def aim(condition: SourceCondition, trial: Trial) -> str:
    """What a remedy makes of a condition, to follow "Make it"."""
    if trial.form is Form.CHAINED:
        return "one jump"
    if trial.form.jumps:
        return "a branch" if trial.form is Form.BRANCH else "a conditional return"
    return "branchless" if condition.form.jumps else trial.form.value


def cause_json(cause: Cause) -> Json:
    return {
        "pass": cause.pass_name,
        "code": cause.code,
        "basis": cause.basis.value,
        "message": cause.message,
        "margin": cause.margin and cause.margin._asdict(),
    }


def trial_json(trial: Trial) -> Json:
    edits = [{"file": str(edit.file), "line": edit.line, "text": edit.text} for edit in trial.edits]
    return {
        "message": trial.message,
        "form": trial.form.value,
        "flags": list(trial.flags),
        "edits": edits,
        "side_effects": trial.side_effects,
        "assumes": list(trial.assumes),
        "instructions": trial.instructions,
        "bytes": trial.bytes,
        "builds": list(trial.builds),
    }


def condition_json(condition: SourceCondition) -> Json:
    quick = {
        "file": condition.file,
        "line": condition.line,
        "column": condition.column,
        "inlined_at": [place._asdict() for place in condition.inlined_at],
        "written": condition.is_written,
        "form": condition.form.value,
        "joined_to": condition.joined_to and condition.joined_to.value,
        "copies": [form.value for form in condition.copies],
        "routine": condition.routine or None,
        "instructions": list(condition.instructions),
        "cost": condition.cost and condition.cost._asdict(),
    }
    if not condition.decided_by:
        return quick
    return quick | {
        "decided_by": condition.decided_by,
        "start": condition.start.value,
        "steps": [{"pass": step.pass_name, "form": step.form.value} for step in condition.steps],
        "reasons": list(map(cause_json, condition.reasons)),
        "what_if": list(map(trial_json, condition.remedies)),
        "no_effect": list(map(trial_json, condition.no_effect)),
        "withheld": list(condition.withheld),
    }


def function_json(function: Function) -> Json:
    conditions = list(map(condition_json, function.conditions))
    return {"name": function.name, "display_name": function.display_name, "conditions": conditions}


def ranked_json(functions: Sequence[Function]) -> list[Json]:
    """The conditions stay in the order of the source, and each jumping one gets its `rank`, from 1."""
    found = list(map(function_json, functions))
    pairs = [
        pair
        for function, own in zip(functions, found, strict=True)
        for pair in zip(function.conditions, own["conditions"], strict=True)
    ]
    for number, (condition, own) in enumerate(sorted(pairs, key=lambda pair: rank(pair[0])), 1):
        own["rank"] = number if condition.form.jumps else None
    return found
