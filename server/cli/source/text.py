"""A function's conditions, for people."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from ....ir.llvm.locations import SourceLocation
from ...journeys.model import Basis, Form, Function, SourceCondition, Trace
from ...journeys.profiles.ranking import cost_line, rank
from ...journeys.report import headline, journey_line
from ...printable import printable
from ...toolchain.choice import Language, language_of
from ..terminal import paint, remark

GUTTER = 5
_LONGEST_LINE = 160
_MOST_REASONS = 3
_MOST_INSTRUCTIONS = 6
_STYLES = {Form.BRANCH: "kept", Form.EXIT: "kept", Form.UNKNOWN: "note", Form.GONE: "dim"}
_PLURALS = {Form.BRANCH: "branches", Form.EXIT: "exits", Form.SELECT: "selects"}
_FOLDED = {
    "loop": ("loop test", "loop tests"),
    "call": ("branch around a call", "branches around calls"),
    "check": ("check of Rust's", "checks of Rust's"),
    "gone": ("removed condition", "removed conditions"),
    "value": ("comparison used as a value", "comparisons used as values"),
}


def folded_as(condition: SourceCondition) -> str:
    """Why it is only counted, unless it is asked for."""
    if condition.form is Form.ARITHMETIC and not condition.is_written and not condition.steps:
        return "value"
    return "gone" if condition.form is Form.GONE else condition.routine


def heading(name: str, trace: Trace) -> Iterator[str]:
    yield paint(printable(f"{name}: {trace.compiler}, {trace.triple}, {trace.level}"), "dim")
    yield from (f"{paint('note:', 'note')} {printable(note)}" for note in trace.notes)
    if not (trace.functions or trace.left_out):
        language = language_of(name) or Language.C
        yield f"The compiler emits no function for this file.{language.missing_code}"


@cache
def source_lines(path: Path) -> list[bytes]:
    try:
        return path.read_bytes().splitlines()
    except (OSError, ValueError):
        return []


def excerpt(folder: Path, at: SourceLocation, style: str) -> Iterator[str]:
    lines = source_lines(folder / at.file)
    if 0 < at.line <= len(lines):
        line = lines[at.line - 1]
        text, before = (
            printable(part.decode("utf-8-sig", "replace").replace("\t", " "))
            for part in (line, line[: max(at.column - 1, 0)])
        )
        skipped = max(len(before) - _LONGEST_LINE // 2, 0) if len(text) > _LONGEST_LINE else 0
        yield paint(f"{at.line:{GUTTER}} | ", "dim") + text[skipped : skipped + _LONGEST_LINE]
        if at.column:
            yield paint(f"{'':{GUTTER}} | ", "dim") + " " * (len(before) - skipped) + paint("^", style)


def spelled(folder: Path, at: SourceLocation) -> str:
    """`file:line:column`, from the working folder. The compiler named the file from `folder`."""
    here = Path.cwd()
    if at.file and (folder != here or Path(at.file).is_absolute()) and (folder / at.file).is_file():
        path = (folder / at.file).parent.resolve() / Path(at.file).name
        at = at._replace(file=str(path.relative_to(here) if path.is_relative_to(here) else path))
    return printable(":".join(str(part) for part in at if part) or "<no location>")


def said(label: str, text: str) -> str:
    return remark(label, printable(text), GUTTER)


def _condition_text(alike: Sequence[SourceCondition], folder: Path) -> Iterator[str]:
    condition = alike[0]
    at, style = condition.chain[0], _STYLES.get(condition.form, "converted")
    yield f"{paint(f'{spelled(folder, at)}:', 'bold')} {paint(headline(condition), style)}"
    yield from excerpt(folder, at, style)
    if calls := list(dict.fromkeys(c.inlined_at[-1] for c in alike if c.inlined_at)):
        yield said("inlined at", ", ".join(spelled(folder, call) for call in calls))
        if at.file != calls[0].file:
            yield from excerpt(folder, calls[0], "note")
    if cost := cost_line(condition.cost):
        yield said("profile", cost)
    if condition.decided_by:
        yield said("journey", journey_line(condition))
    if len(set(condition.copies)) > 1 and condition.form.jumps is not all(f.jumps for f in condition.copies):
        yield said("copies", ", ".join(f"{n} {form}" for form, n in Counter(condition.copies).items()))
    if code := condition.instructions:
        yield said(
            "code", "; ".join([*code[:_MOST_INSTRUCTIONS], *["..."] * (len(code) > _MOST_INSTRUCTIONS)])
        )
    elif condition.form.jumps and condition.decided_by:
        yield said("code", "it shares a jump, which is listed under another condition")
    for index, reason in enumerate(condition.reasons[:_MOST_REASONS]):
        basis = f"{reason.pass_name}, {reason.code}" + f", {reason.basis}" * (
            reason.basis is not Basis.OBSERVED
        )
        yield said("also" if index else "why", f"{reason.message} [{basis}]")


def stories(function: Function, shows_all: bool) -> list[list[SourceCondition]]:
    """The conditions to show, costliest first. Copies with the same place and outcome form one group."""
    groups: dict[object, list[SourceCondition]] = {}
    for c in sorted(function.conditions, key=rank):
        if shows_all or not folded_as(c):
            story = c.form, c.joined_to, journey_line(c), *(reason.code for reason in c.reasons)
            groups.setdefault((c.chain[0], story), []).append(c)
    return list(groups.values())


def function_text(function: Function, folder: Path, shows_all: bool) -> Iterator[str]:
    counts = Counter(c.form for c in function.conditions if folded_as(c) != "value" or shows_all)
    names = {form: _PLURALS.get(form, form) if counts[form] > 1 else form for form in Form if counts[form]}
    totals = ", ".join(f"{counts[form]} {name}" for form, name in names.items()) or "no conditions"
    yield from ("", paint(printable(f"In '{function.display_name}': {totals}"), "bold"))
    for alike in stories(function, shows_all):
        yield from ("", *_condition_text(alike, folder))


def folded_text(function: Function) -> Iterator[str]:
    folded = Counter(map(folded_as, function.conditions))
    parts = [f"{folded[kind]} {words[folded[kind] > 1]}" for kind, words in _FOLDED.items() if folded[kind]]
    if parts:
        yield from [""] * bool(stories(function, False))
        yield paint(f"{'':{GUTTER}} Not shown without --all: {', '.join(parts)}.", "dim")
