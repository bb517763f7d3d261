"""`mirls explain --summary` on source files: what became of their conditions, and who decided."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ....passes.options import Options
from ...journeys.model import FRONT_END, UNKNOWN_PASS, Form, SourceCondition
from ...printable import printable
from ..files import for_each_input
from ..terminal import paint
from .options import FORMS, JSON, with_passes
from .selection import Selection
from .session import Builds, compiling
from .text import folded_as

_MOST_LISTED = 20


@dataclass
class _Tally:
    files: int = 0
    forms: Counter[Form] = field(default_factory=Counter)
    deciders: Counter[tuple[str, Form]] = field(default_factory=Counter)
    reasons: Counter[tuple[str, str]] = field(default_factory=Counter)
    made: dict[tuple[str, int, str], str] = field(default_factory=dict)
    """Branches of the compiler's own making, by file, line and function."""

    def add(self, function: str, condition: SourceCondition) -> None:
        self.forms[condition.form] += 1
        if condition.decided_by not in ("", FRONT_END):
            self.deciders[condition.decided_by, condition.form] += 1
        if condition.form is Form.BRANCH and condition.reasons:
            self.reasons[condition.reasons[0].code, condition.reasons[0].pass_name] += 1
        is_choice = Form.SELECT in (condition.start, *(step.form for step in condition.steps))
        if condition.form is Form.BRANCH and is_choice and condition.decided_by != UNKNOWN_PASS:
            self.made[condition.file, condition.line, function] = condition.decided_by


def summarize_sources(names: Sequence[str], options: Options, flags: Sequence[str]) -> int:
    tally, builds = _Tally(), Builds(names, options, with_passes(names, options, flags))

    def count(name: str) -> int:
        with compiling(name) as bar:
            for tracer in map(builds.tracer, builds.listed(name)):
                tier = tracer.quick if options[FORMS] else tracer.journeys
                selection = Selection(tracer, Path(name), options, bar.control)
                for function in map(selection.of, tier(selection.names, bar.control)):
                    for condition in function.conditions:
                        if folded_as(condition) != "value":
                            tally.add(function.display_name, condition)
        tally.files += 1
        return 0

    status = for_each_input(names, count)
    print(json.dumps(_json(tally)) if options[JSON] else "\n".join(_text(tally)))
    return status


def _json(tally: _Tally) -> dict[str, object]:
    return {
        "forms": {form.value: tally.forms[form] for form in Form},
        "decided_by": [
            {"pass": by, "form": form, "count": n} for (by, form), n in tally.deciders.most_common()
        ],
        "reasons": [{"code": code, "pass": by, "count": n} for (code, by), n in tally.reasons.most_common()],
        "made_branches": [
            {"file": file, "line": line, "function": function, "pass": by}
            for (file, line, function), by in tally.made.items()
        ],
    }


def _text(tally: _Tally) -> Iterator[str]:
    forms = ", ".join(f"{tally.forms[form]} {form}" for form in Form if tally.forms[form]) or "none"
    total, files = tally.forms.total(), tally.files
    yield paint(f"{total} condition{'s' * (total != 1)} in {files} file{'s' * (files != 1)}: {forms}", "bold")
    if tally.deciders:
        yield from ("", paint("Who decided", "bold"))
        yield from (printable(f"{n:7}  {by:28} {form}") for (by, form), n in tally.deciders.most_common())
    if tally.reasons:
        yield from ("", paint("Why they are branches", "bold"))
        for (code, by), n in tally.reasons.most_common():
            yield printable(f"{n:7} {n / tally.forms[Form.BRANCH]:6.1%}  {code:28} {by}")
    if made := list(tally.made.items()):
        shown = made[:_MOST_LISTED]
        yield from ("", paint(f"Selects that became branches ({len(shown)} of {len(made)})", "bold"))
        yield from (
            printable(f"{file}:{line}: in '{function}': {by}") for (file, line, function), by in shown
        )
