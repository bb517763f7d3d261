"""Explanations as JSON, for `mirls explain --json` and for editors."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from ...ir.text.section import Section
from ..workspace.snapshot import Snapshot
from .cross_check import CrossCheck
from .explanation import Explanation, Note, explanations
from .wording.text import plain

Json = dict[str, Any]


def _notes(notes: list[Note]) -> list[Json]:
    return [{"code": note.code, "line": note.line + 1, "message": plain(note.text)} for note in notes]


def branch_json(explanation: Explanation, with_what_ifs: bool) -> Json:
    """The deciding pass's finding, with those of all that looked at the branch under `passes`."""
    own = finding_json(explanation, with_what_ifs)
    passes = [own if e is explanation else finding_json(e, False) for e in explanation.passes]
    keys = ("pass", "verdict", "shape", "category", "summary", "reasons", "cost")
    return own | {"passes": [{key: found[key] for key in keys} for found in passes]}


def finding_json(explanation: Explanation, with_what_ifs: bool) -> Json:
    from .what_if.limits import is_past_limit
    from .what_if.search import what_if_json, what_ifs

    cost, conversion, source = explanation.cost, explanation.finding.conversion, explanation.source
    return {
        "pass": explanation.finding.pass_name,
        "block": repr(explanation.block),
        "line": explanation.line + 1,
        "verdict": explanation.verdict.value,
        "shape": explanation.shape,
        "kind": explanation.kind,
        "category": explanation.category and explanation.category.value,
        "summary": plain(explanation.headline),
        "near_miss": explanation.is_near_miss,
        "round": conversion and conversion.round,
        "reasons": _notes(explanation.reasons),
        "other_shapes": _notes(explanation.other_shapes),
        "history": _notes(explanation.history),
        "cost": cost
        and {
            "unit": cost.unit,
            "converted": cost.converted,
            "branching": cost.branching,
            "exact": cost.exact,
        },
        "profile": explanation.heat and explanation.heat._asdict(),
        "assumptions": [plain(text) for text in explanation.assumptions],
        "invalid_output": _notes(explanation.invalid_output),
        "later_passes": explanation.later_passes,
        "source": source and source._asdict(),
        "what_if": [what_if_json(explanation, what_if) for what_if in what_ifs(explanation, in_bulk=True)]
        if with_what_ifs
        else [],
        "what_if_limited": with_what_ifs and is_past_limit(explanation),
    }


def check_json(check: CrossCheck) -> Json:
    from .validation import validation_json  # most commands never validate

    return {
        "status": check.status.value,
        "message": check.message,
        "diff": check.diff,
        "result": check.result.value,
        "changes": list(check.changes),
        "validation": check.validation and validation_json(check.validation),
    }


def branches_json(snapshot: Snapshot, section: Section, with_what_ifs: bool) -> Iterator[Json]:
    return (branch_json(e, with_what_ifs) for e in explanations(snapshot, snapshot.function(section)))


def function_json(section: Section, branches: Iterable[Json]) -> Json:
    dump = {"dump": section.banner} if section.is_dump else {}
    return {"name": section.name, **dump, "branches": list(branches)}


def _section_json(snapshot: Snapshot, with_what_ifs: bool, section: Section) -> Json:
    return function_json(section, branches_json(snapshot, section, with_what_ifs))


def file_json(
    name: str,
    snapshot: Snapshot,
    with_what_ifs: bool,
    checks: Sequence[CrossCheck] = (),
    forking: bool = False,
    only: str = "",
) -> Json:
    """`checks` has one for each function, or none."""
    from ..workers.sections import map_sections

    work = partial(_section_json, snapshot, with_what_ifs)
    sections = [analysis.section for analysis in snapshot.functions(only)]
    functions = map_sections(snapshot, sections, work) if forking else list(map(work, sections))
    for function, check in zip(functions, checks, strict=False):
        function["verification"] = check_json(check)
    return {"file": name, "functions": functions}
