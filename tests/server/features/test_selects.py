"""Hovers, what-ifs, actions and previews for selects and CMOVs."""

import re

import pytest

from mirls.ir.text.document import Position
from mirls.server.explain.what_if.search import what_ifs
from mirls.server.explain.wording.text import plain
from mirls.server.features.actions import actions
from mirls.server.features.diagnostics import Hints, hints
from mirls.server.features.hover import hover
from mirls.server.features.preview import steps
from tests.support.llc import LLC, llc, run_arguments
from tests.support.mir import ROOT, apply_edits, explain, line_of, snapshot_of
from tests.support.tools import require

PAIRS, FIXTURES = ROOT / "tests/server/reasons", ROOT / "tests/passes/fixtures"
WITH_SELECTS = sorted(
    path
    for folder in (PAIRS, FIXTURES)
    for path in folder.glob("*/*.mir")
    if any(f"-run-pass={name}" in path.read_text() for name in ("early-ifcvt", "x86-cmov-conversion"))
)


def pair(name):
    return (PAIRS / f"{name}.mir").read_text()


def hover_at(text, needle, nth=0):
    """Without the padding of tables."""
    return re.sub(" +", " ", hover(snapshot_of(text), Position(line_of(text, needle, nth), 0)).markdown)


def titles(text, needle, nth=0):
    line = line_of(text, needle, nth)
    return [action.title for action in actions(snapshot_of(text), line, line)]


def test_a_slow_arm_shows_its_arithmetic_and_its_chain():
    text = pair("aarch64/critical-path-too-long.arm")
    shown = hover_at(text, "Bcc")
    assert "(early-ifcvt, unprofitable, neoverse-n1)" in shown.partition("\n")[0]
    assert "| 21 |" in shown and "| 5 |" in shown
    assert f"`UDIVXr` (line {line_of(text, 'UDIVXr') + 1}) +20" in shown
    assert f"*{titles(text, 'Bcc')[0]}*" in shown


def test_a_conversion_names_its_selects():
    shown = hover_at(pair("aarch64/tail-live-ins"), "Bcc", 1)
    assert shown.startswith("**Diamond converted**") and "becomes `CSELXr`" in shown
    assert titles(pair("aarch64/tail-live-ins"), "Bcc", 1)[0] == "Convert this diamond to selects"


def test_a_shared_code_has_the_wording_of_its_pass():
    assert "The pass needs both paths to meet again" in hover_at(
        pair("aarch64/no-matching-shape.returns"), "Bcc"
    )


def test_x86_says_what_the_pass_would_do_if_it_ran():
    kept, converts = explain(pair("x86/no-select.byte").replace(" -x86-early-ifcvt", ""))
    assert [note.code for note in kept.reasons] == ["target-disabled", "no-select"]
    assert "would stay all the same" in plain(kept.reasons[0].text) and what_ifs(kept) == []
    assert (converts.verdict, converts.category) == ("kept", "not-run")
    assert "it would convert this branch" in plain(converts.reasons[0].text)
    assert [what_if.flags for what_if in what_ifs(converts)] == [("-x86-early-ifcvt",)]


@pytest.mark.parametrize(
    ("name", "flag"),
    [
        ("aarch64/arm-too-large", "-early-ifcvt-limit=3"),
        ("aarch64/predictable-condition", "-stress-early-ifcvt"),
        ("powerpc/no-select.cpu", "-mattr=+isel"),
        ("x86/target-disabled", "-mattr=+cmov"),
    ],
)
def test_a_what_if_names_the_option(name, flag):
    assert (flag,) in [what_if.flags for what_if in what_ifs(explain(pair(name))[0])]


def test_a_cmov_says_whether_it_survives_with_the_numbers():
    text = pair("x86/cmov-gain-too-small")
    survives, goes = hover_at(text, "CMOV64rr"), hover_at(text, "CMOV64rr", 1)
    assert survives.startswith("**CMOV survives: a branch would gain too little**")
    assert "takes 4 cycles with CMOVs and 3 with branches" in survives
    assert goes.startswith("**CMOV does not survive: it becomes a branch**")
    assert "takes 14 cycles with CMOVs and 7 with branches" in goes
    assert "if-conver" not in (survives + goes + "".join(titles(text, "CMOV64rr", 1))).lower()


def test_only_a_cmov_that_becomes_a_branch_gets_a_hint():
    snapshot = snapshot_of(pair("x86/cmov-group-interrupted"))
    kept, converts = (
        [h.message for h in hints(snapshot, f.section, Hints.NEAR_MISSES)] for f in snapshot.functions()
    )
    assert kept == [] and converts == ["x86-cmov-conversion will turn this CMOV into a branch"] * 2


def test_a_cmov_that_the_first_pass_made_gets_no_verdict_of_its_own():
    found = explain(pair("x86/no-select.byte").replace(" -run-pass=early-ifcvt", ""))
    assert [(e.finding.pass_name, e.verdict) for e in found] == [
        ("early-ifcvt", v) for v in ("kept", "converted")
    ]


def test_each_step_of_a_preview_has_its_classes_narrowed():
    snapshot = snapshot_of((FIXTURES / "aarch64/shapes.mir").read_text())
    (analysis,) = (f for f in snapshot.functions() if f.function.name == "shared_tail")
    first, second = steps(snapshot, analysis)
    assert "ANDSXri" in first.after and "SUBSXri" not in first.after
    assert "%0:gpr64common = COPY" in second.after


def test_forcing_clears_a_kill_that_would_come_too_early():
    text = pair("aarch64/no-insertion-point").replace("ADDSXrr %0, %1", "ADDSXrr %0, killed %1")
    line = line_of(text, "Bcc", 1)
    assert (
        "killed"
        not in apply_edits(text, actions(snapshot_of(text), line, line)[0].edits).partition("converts")[2]
    )


@pytest.mark.parametrize("path", WITH_SELECTS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_every_story_is_told_and_llc_accepts_every_edit(path):
    require(LLC)
    text = path.read_text()
    snapshot, results = snapshot_of(text), set()
    for e in explain(text):
        shown = hover(snapshot, Position(e.line, 0)).markdown
        assert "None" not in shown and "{" not in shown and e.verdict in ("kept", "converted")
        offered = actions(snapshot, e.line, e.line)
        assert offered or e.verdict == "kept"
        results |= {apply_edits(text, action.edits) for action in offered}
    assert results
    for result in results:
        llc(result, [word for word in run_arguments(text)[0] if "-run-pass" not in word] + ["-run-pass=none"])
