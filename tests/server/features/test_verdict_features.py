"""Hovers, actions, what-ifs and previews, below the protocol."""

import subprocess

import pytest

from mirls.ir.text.document import Position
from mirls.server.errors import InputError
from mirls.server.explain.what_if.search import what_ifs
from mirls.server.explain.wording.text import plain
from mirls.server.features.actions import actions
from mirls.server.features.cfg import dot
from mirls.server.features.diagnostics import Hints, hints
from mirls.server.features.hover import hover
from mirls.server.features.preview import preview, steps
from tests.support.llc import LLC, llc, run_arguments
from tests.support.mir import EXAMPLE, ROOT, apply_edits, apply_line_edits, explain, line_of, snapshot_of
from tests.support.tools import require

TRIANGLE, DIAMOND, BLOCKED = (line_of(EXAMPLE, "t2Bcc", nth) for nth in range(3))
PAIRS = ROOT / "tests/server/reasons/arm"


def pair(name):
    return (PAIRS / f"{name}.mir").read_text()


def hover_at(text, line):
    found = hover(snapshot_of(text), Position(line, 4))
    return found and found.markdown


def offered(text, line):
    return {
        action.title: apply_edits(text, action.edits) for action in actions(snapshot_of(text), line, line)
    }


def test_a_costly_diamond_shows_its_arithmetic():
    text = hover_at(EXAMPLE, DIAMOND)
    assert text.partition("\n")[0].endswith("(if-converter, unprofitable, cortex-m4)")
    assert "5.0 |" in text and "4.5 |" in text and "cortex-m55" in text
    assert f"*{actions(snapshot_of(EXAMPLE), DIAMOND, DIAMOND)[0].title}*" in text


def test_labels_and_instructions_tell_the_story_from_their_side():
    story = hover_at(EXAMPLE, BLOCKED)
    assert hover_at(EXAMPLE, line_of(EXAMPLE, "bb.0:", 2)) == story
    assert (
        hover_at(EXAMPLE, line_of(EXAMPLE, "bb.1:", 2))
        == f"bb.1 is an arm of the branch at line {BLOCKED + 1}.\n\n{story}"
    )
    assert hover_at(EXAMPLE, line_of(EXAMPLE, "INLINEASM")).endswith(story)
    assert "run only if `gt`" in hover_at(EXAMPLE, line_of(EXAMPLE, "t2STRi12"))
    assert hover_at(EXAMPLE, 0) is None


def test_every_blocker_is_listed():
    added = "    t2CMPri $r1, 1, 14, $noreg, implicit-def $cpsr\n    INLINEASM &nop, 1\n    INLINEASM"
    found = explain(EXAMPLE.replace("    INLINEASM", added))[2]
    first = line_of(EXAMPLE, "INLINEASM")
    assert [(note.code, note.line - first) for note in found.reasons] == [
        ("predicate-clobbered", 0),
        ("not-predicable", 1),
        ("not-predicable", 2),
    ]
    assert f"`INLINEASM` (line {first + 2}) comes after it" in plain(found.reasons[0].text)


def test_earlier_changes_and_folded_branches_point_at_source_lines():
    text = pair("predicate-not-subsumed")
    outer, inner = explain(text)[2:]
    assert plain(outer.history[0].text).startswith(f"The triangle at line {inner.line + 1} was converted")

    redundant = pair("single-destination").replace("name: kept\n", "name: kept\nisSSA: false\n")
    found = explain(redundant)[0]
    assert (found.verdict, found.reasons[0].code, found.line) == (
        "folded",
        "branch-redundant",
        line_of(redundant, "t2Bcc"),
    )


def test_the_c_line_comes_from_the_debug_location():
    module = '--- |\n  !1 = !DIFile(filename: "a_[b].c")\n  !2 = !DISubprogram(file: !1)\n...\n---'
    text = EXAMPLE.replace("---", module, 1).replace(
        "le */, killed $cpsr", "le */, killed $cpsr, debug-location !DILocation(line: 7, scope: !2)"
    )
    assert r"a\_\[b\].c:7" in hover_at(text, line_of(text, "t2Bcc"))


@pytest.mark.parametrize(
    ("flags", "code", "category"),
    [
        (["-mtriple=thumbv6m"], "pass-not-in-pipeline", "not-run"),
        (["-mtriple=thumbv7", "-O0"], "pass-not-in-pipeline", "not-run"),
        (["-ifcvt-limit=0"], "function-skipped", "not-run"),
    ],
)
def test_no_shape_is_blamed_where_the_pass_cannot_run(flags, code, category):
    assert {(e.reasons[0].code, e.category, e.shape) for e in explain(EXAMPLE, *flags)} == {
        (code, category, None)
    }


@pytest.mark.parametrize(
    ("level", "count"), [(Hints.NONE, 0), (Hints.CONVERSIONS, 1), (Hints.NEAR_MISSES, 1), (Hints.ALL, 2)]
)
def test_hints_are_quiet_by_default(level, count):
    snapshot = snapshot_of(pair("self-loop"))
    assert (
        sum(len(list(hints(snapshot, analysis.section, level))) for analysis in snapshot.functions()) == count
    )


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "unprofitable",
            ["with 1 cycle fewer in bb.1", "if bb.1 ran at least 67% of the time (now 50%)", "on cortex-m55"],
        ),
        ("not-predicable.cfi", ["without `CFI_INSTRUCTION`"]),
        ("not-predicable.restricted-it", ["with `-arm-restrict-it=false`"]),
        ("prefers-cbz", ["without the `optsize` attribute"]),
        ("function-skipped", ["without the `optnone` attribute"]),
        ("self-loop", []),
    ],
)
def test_what_ifs_convert_the_branch(name, expected):
    text = pair(name)
    changes = what_ifs(explain(text)[0])
    for start in expected:
        assert any(plain(change.text).startswith(start) for change in changes), start
    assert bool(changes) == bool(expected)
    for change in changes:
        assert explain(apply_line_edits(text, change.edits), *change.flags)[0].verdict == "converted"


def test_another_cpu_is_an_edit_where_the_function_names_its_own():
    module = '--- |\n  define void @steer() #0 {}\n  attributes #0 = { "target-cpu"="cortex-m3" }\n...\n---'
    changes = {
        plain(change.text): change for change in what_ifs(explain(EXAMPLE.replace("---", module, 1))[1])
    }
    assert changes["on cortex-m55"].flags == ()
    assert changes["on cortex-m55"].edits == ((5, '  attributes #0 = { "target-cpu"="cortex-m55" }'),)


def test_no_what_if_leaves_a_register_undefined():
    text = EXAMPLE.replace(
        "    INLINEASM &dmb, 25", "    INLINEASM &get, 1, 10, def $r3\n    $r0 = tMOVr $r3, 14, $noreg ;"
    )
    assert what_ifs(explain(text)[2]) == []


BEFORE = """\
# RUN: llc -mtriple=thumbv7
---
name: f
body: |
  bb.0:
    ; CHECK: bb.0
    t2CMPri   $r0, 7, 14, _, implicit-def $cpsr
    t2Bcc %bb.20, 0, $cpsr  ; skip it
  ; the arm
  bb.10:
    $r1 = t2ADDri $r1, 1, 14, _, _ ; bump
  bb.20:
    t2STRi12 $r1,$r2,0,14,_
    tBX_RET 14, _"""
AFTER = """\
# RUN: llc -mtriple=thumbv7
---
name: f
body: |
  bb.0:
    ; CHECK: bb.0
    t2CMPri   $r0, 7, 14, _, implicit-def $cpsr
    ; skip it
  ; the arm
    $r1 = t2ADDri $r1, 1, 1 /* CC::ne */, $cpsr, $noreg ; bump
  bb.20:
    t2STRi12 $r1,$r2,0,14,_
    tBX_RET 14, _"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_predicating_keeps_comments_spelling_names_and_line_ends(newline):
    result = offered(BEFORE.replace("\n", newline), line_of(BEFORE, "t2Bcc"))["Predicate this triangle"]
    assert result == AFTER.replace("\n", newline)


def test_only_what_is_legal_is_offered():
    assert list(offered(EXAMPLE, TRIANGLE)) == ["Predicate this triangle", "If-convert the whole function"]
    assert list(offered(EXAMPLE, DIAMOND)) == ["Predicate this diamond anyway"]
    assert offered(EXAMPLE, BLOCKED) == {}
    assert offered(EXAMPLE.replace("t2MOVi 1,", "t2MOVi 1"), TRIANGLE) == {}
    thumb1 = pair("pass-not-in-pipeline")
    assert offered(thumb1, line_of(thumb1, "tBcc")) == {}


def test_a_nested_branch_brings_the_conversion_that_it_needs():
    texts = [path.read_text() for path in sorted((ROOT / "tests/passes/fixtures/aarch64").glob("*.mir"))]
    found = ((text, e) for text in texts for e in explain(text) if e.finding.pass_name == "early-ifcvt")
    text, outer = next((text, e) for text, e in found if e.result and e.inner_conversions)
    (result,) = [new for title, new in offered(text, outer.line).items() if "inner conversion" in title]
    assert len(explain(result)) <= len(explain(text)) - 2


def test_converting_a_whole_function_does_not_copy_a_miscompilation():
    """On Swift, llc leaves the first arm unpredicated, although its 16-bit move then overwrites the flags."""
    text = """\
# RUN: llc -mtriple=thumbv7s -mcpu=swift
---
name: f
body: |
  bb.0:
    t2CMPri $r0, 7, 14, $noreg, implicit-def $cpsr
    t2Bcc %bb.2, 0, $cpsr
  bb.1:
    $r1, dead $cpsr = tADDi3 $r2, 1, 14, $noreg
    t2B %bb.3, 14, $noreg
  bb.2:
    $r1, dead $cpsr = tMOVi8 2, 14, $noreg
  bb.3:
    tBX_RET 14, $noreg
"""
    result = offered(text, line_of(text, "t2Bcc"))["If-convert the whole function"]
    [e] = explain(text)
    assert "dead $cpsr = tMOVi8" in preview(e.snapshot, e.analysis).after
    assert "$cpsr = tMOVi8" not in result


def test_the_probability_can_be_set_to_break_even():
    text = pair("unprofitable")
    result = offered(text, line_of(text, "t2Bcc"))["Set the probability of bb.1 to its break-even value, 67%"]
    assert "  bb.0:\n    successors: %bb.2(0x2a3d70a4), %bb.1(0x55c28f5c)\n" in result
    assert explain(result)[0].verdict == "converted"


@pytest.mark.parametrize("line", [TRIANGLE, DIAMOND])
def test_llc_verifies_each_action(line):
    require(LLC)
    results = offered(EXAMPLE, line).values()
    assert results
    for result in results:
        assert result.count("t2Bcc") == 2
        assert "body:" in llc(result, [*run_arguments(EXAMPLE)[0], "-verify-machineinstrs"])


def test_previews_and_steps_agree():
    snapshot = snapshot_of(EXAMPLE)
    analysis = snapshot.function_at(TRIANGLE)
    each, whole = steps(snapshot, analysis), preview(snapshot, analysis)
    assert [step.title for step in each] == [
        f"Convert the triangle at line {TRIANGLE + 1}",
        "Branch folding, after converting",
    ]
    assert (each[0].before, each[0].after, each[1].after) == (whole.before, each[1].before, whole.after)
    assert preview(snapshot, snapshot.function_at(DIAMOND)).diff == ""

    broken = snapshot_of(EXAMPLE.replace("t2MOVi 1,", "t2MOVi 1"))
    with pytest.raises(InputError, match="expected"):
        preview(broken, broken.function_at(TRIANGLE))


def test_the_graph_marks_blockers_and_escapes_names():
    text = EXAMPLE.replace("name: publish", """name: 'a"]; x [label="&lt;\\'""")
    snapshot = snapshot_of(text)
    graph = dot(snapshot, snapshot.function_at(BLOCKED))
    assert 'class="arm blocker"' in graph and "kept: not predicable (triangle)" in graph
    svg = subprocess.run(
        [require("dot"), "-Tsvg"], input=graph, capture_output=True, text=True, check=True
    ).stdout
    assert svg.count('class="node') == 3
    assert "a&quot;]; x [label=&quot;&amp;lt;\\<" in svg


def test_a_verdict_that_rests_on_the_order_of_predecessors_says_so():
    text = pair("minsize-shared-arm").replace("t2CMPri $r3, 7", "t2CMPri $r3, 0")
    assert "MIR does not record which" in hover_at(text, line_of(text, "; subject", 1))
    assert "MIR does not record" not in hover_at(pair("prefers-cbz"), line_of(pair("prefers-cbz"), "t2Bcc"))
