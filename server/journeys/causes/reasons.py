"""Puts the evidence on one condition into reasons, the most telling first."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from ..lineage.trail import Trail
from ..model import FRONT_END, UNKNOWN_PASS, Cause, Event, Form, FormChange, SourceCondition
from .lowering import is_short_forward_branch, of_target
from .models import Verdicts
from .speculation import PREDICTABLE
from .wording import percent, reason

_REMARK = re.compile(
    r"^(?:remark: |note: )?(\S.*?):(\d+):(\d+):? (?:remark: |select-optimize \(\w+\): )?"
    r"((?:Not c|C)onverted to branch|No select conversion|Profitable to convert|Select is more profitable)"
    r"(.*?)\s*(?:\[-R.*)?$",
    re.MULTILINE,
)
_SELECTION = re.compile(r"(?!finalize).*-isel|irtranslator|legalizer|instruction-select")
_PREDICATING = ("if-converter", "hexagon-early-if")
_COUNTS = ("cttz", "ctlz")
_THREADING = ("jump-threading", "dfa-jump-threading")
_REMOVALS = ("condition-removed", "threaded")
_OF_ITS_PLACE = ("bounds-check", "overflow-check", "division-check", "unswitched")
"""They say what the branch is, and so come before any step."""
# The names that SimplifyCFG gives to a table's load, and to what it computes in the place of a small table.
_LOOKUP = re.compile(r"%switch\.(?:load|masked|offset|idx\.)")
_SPECULATING = ("simplifycfg", "loop-simplifycfg")
_NOUNS = {
    Form.BRANCH: "a branch",
    Form.EXIT: "a conditional return or tail call",
    Form.PREDICATED: "predicated code",
    Form.SELECT: "a select",
    Form.CHAINED: "part of another test",
    Form.ARITHMETIC: "arithmetic",
}
_TYPES = {"ptr": "pointers", "float": "`float`", "double": "`double`"}


class Remarks:
    """Those of `select-optimize`, which stand between the dumps."""

    def __init__(self) -> None:
        self._found: dict[tuple[str, int, int], dict[str, None]] = defaultdict(dict)

    def read(self, text: str) -> None:
        tail = text[text.rfind("\n}") :] if "\ndefine " in text else ""
        for file, line, column, verdict, rest in _REMARK.findall(tail):
            self._found[file, int(line), int(column)][verdict + rest] = None

    def on(self, trail: Trail) -> list[str]:
        sites = trail.optimised.sites if trail.optimised else []
        return list({said: None for site in sites if site.at for said in self._found.get(site.at[0], ())})


def checks_last(conditions: Sequence[SourceCondition]) -> tuple[SourceCondition, ...]:
    """On each line, Rust's own checks go behind what the user wrote."""
    lines = groupby(conditions, lambda condition: condition.chain[-1][:2])
    return tuple(c for _, own in lines for c in sorted(own, key=lambda c: c.routine == "check"))


def reasons_of(
    condition: SourceCondition, kept: Sequence[Cause], verdicts: Sequence[Verdicts], remarks: Sequence[str]
) -> tuple[Cause, ...]:
    """First what decided it, then the other steps from the last, then the passes that left it alone.

    `kept` tells why the optimiser left a branch, and what the vectoriser did.
    """
    acted = {verdict.reason.pass_name: verdict.reason for verdict in verdicts if verdict.has_acted}
    forms = [condition.start, *(step.form for step in condition.steps)]
    steps = [
        acted.get(step.pass_name) or _of_step(condition, step, form, remarks)
        for step, form in zip(condition.steps, forms, strict=False)
    ][::-1]
    if condition.form is not Form.GONE:
        steps.sort(key=lambda found: found.pass_name != condition.decided_by)
        steps = [cause for cause in steps if cause.code not in _REMOVALS]
    if any(cause.code == "computed-jump" for cause in kept):
        steps = []
    order = [event.pass_name for event in condition.steps]
    declined = [
        verdict.reason
        for verdict in reversed(verdicts)
        if verdict.is_telling and not verdict.has_acted and verdict.reason.pass_name not in order
    ]
    masks = [cause for cause in kept if cause.code.startswith("vectorised")]
    if masks:
        steps = [cause for cause in steps if cause.pass_name != masks[0].pass_name]
    chosen = list(of_target(condition))
    if chosen:
        steps = [cause for cause in steps if cause.code != "form-changed"]
    first = [*chosen, *masks * (condition.form is not Form.SELECT or not steps)]
    first += [cause for cause in steps if cause.code == "count-expanded"]
    first += [cause for cause in kept[:2] if cause.code in _OF_ITS_PLACE]
    if condition.form is Form.BRANCH and condition.decided_by == FRONT_END:
        # Where a predicating pass weighed it, what stopped the optimiser no longer stands in the way.
        weighed = [found for found in declined if found.pass_name in _PREDICATING and not condition.routine]
        return tuple(dict.fromkeys([*first, *weighed, *kept, *declined, *steps]))
    if condition.form is Form.SELECT:
        declined = [*_left_a_select(condition, remarks), *declined]
        if condition.start is Form.SELECT and not steps:
            steps = [reason(FRONT_END, "select-as-written")]
    elif condition.form is not Form.BRANCH:
        declined = []
    return tuple(
        dict.fromkeys([*first, *steps, *(kept if condition.form is Form.BRANCH else masks), *declined])
    )


def _left_a_select(condition: SourceCondition, remarks: Sequence[str]) -> Iterator[Cause]:
    if (odds := condition.clues.odds) is not None and odds <= PREDICTABLE + 1e-9:
        yield reason("codegenprepare", "select-not-predictable", odds=percent(odds))
    for remark in [said for said in remarks if not said.startswith(("Converted", "Profitable"))][:1]:
        yield reason("select-optimize", "select-optimize-declined", remark=remark)


def _of_step(condition: SourceCondition, step: Event, was: Form, remarks: Sequence[str]) -> Cause:
    name, form = step.pass_name, step.form
    if name == UNKNOWN_PASS:
        return reason(name, "trail-lost")
    if form is Form.BRANCH:
        return _made_a_branch(condition, step, was, remarks)
    if form is Form.GONE:
        return reason(name, "threaded" if name in _THREADING else "condition-removed")
    if step.old_opcode == "switch" and name in _SPECULATING and _LOOKUP.search(step.after.text):
        return reason(name, "switch-lookup")
    if form is Form.SELECT and was is Form.BRANCH and name in _SPECULATING:
        return reason(name, "arms-speculated")
    if form is Form.SELECT and was is Form.ARITHMETIC and name.endswith("instcombine"):
        return reason(name, "select-from-arithmetic")
    if form is Form.CHAINED:
        return reason(name, "case-of-a-switch" if step.opcode == "switch" else "tests-joined")
    if _SELECTION.fullmatch(name) and step.old_opcode in _COUNTS and form is Form.SELECT:
        return reason(name, "count-expanded", operation=step.old_opcode)
    if _SELECTION.fullmatch(name) and step.opcode and was is not Form.BRANCH:
        return reason(name, "select-instruction", opcode=step.opcode)
    return reason(name, "form-changed", was=_NOUNS.get(was, "nothing"), form=_NOUNS.get(form, form))


def _made_a_branch(condition: SourceCondition, step: Event, was: Form, remarks: Sequence[str]) -> Cause:
    name, clues = step.pass_name, condition.clues
    if name == "codegenprepare" and step.old_opcode in _COUNTS:
        return reason(name, "count-guarded", operation=step.old_opcode)
    if name == "codegenprepare" and was is Form.SELECT:
        if clues.odds is not None and clues.odds > PREDICTABLE:
            return reason(name, "select-predictable", odds=percent(clues.odds))
        if ".sink" in step.after.text:
            return reason(name, "select-operand-expensive")
    if name in _THREADING and was is Form.SELECT:
        return reason(name, "select-unfolded")
    if name == "sroa" and was is Form.SELECT:
        return reason(name, "select-of-a-local")
    if is_short_forward_branch(step):
        return reason(name, "short-forward-branch", opcode=step.old_opcode)
    if name == "select-optimize":
        said = [remark for remark in remarks if remark.startswith(("Converted", "Profitable"))]
        if said:
            return reason(name, "select-optimize-converted", remark=said[0])
    if was is Form.CHAINED and (_SELECTION.fullmatch(name) or name == "codegenprepare"):
        return reason(name, "condition-split")
    if was in (Form.SELECT, Form.PREDICATED) and step.is_machine and re.search("isel|pseudo|expand", name):
        kind = clues.selected_type
        spelled = _TYPES.get(kind) or (f"{kind[1:]}-bit integers" if kind[1:].isdecimal() else f"`{kind}`")
        return reason(name, "select-pseudo", opcode=step.old_opcode, type=spelled if kind else "these values")
    if step.change is FormChange.MADE:
        return reason(name, "branch-made")
    return reason(name, "form-changed", was=_NOUNS.get(was, "nothing"), form=_NOUNS[Form.BRANCH])
