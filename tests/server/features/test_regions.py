"""Nested conditions: the action, the one blocker, and the frame in the graph."""

import pytest

from mirls.ir.text.document import Position
from mirls.server.errors import InputError
from mirls.server.features.actions import actions
from mirls.server.features.cfg import dot
from mirls.server.features.hover import hover
from tests.support.llc import mirls_opt
from tests.support.mir import apply_edits, explain, line_of, snapshot_of

STORES = "t2STRi12 $r0, $r1, 0, 14, $noreg\n    " * 8
# `if (r0 == 1) { OUTER; if (r1 INNER 2) { stores; ARM } }`. With so many stores, the inner branch pays.
THUMB = f"""\
# RUN: llc -mtriple=thumbv7em-none-eabi -mcpu=cortex-m4 -run-pass=if-converter %s -o -
---
name: f
tracksRegLiveness: true
isSSA: false
body: |
  bb.0:
    liveins: $r0, $r1
    t2CMPri $r0, 1, 14, $noreg, implicit-def $cpsr
    t2Bcc %bb.3, 1, killed $cpsr
  bb.1:
    liveins: $r0, $r1
    {{outer}}
    t2CMPri $r1, 2, 14, $noreg, implicit-def $cpsr
    t2Bcc %bb.3, {{inner}}, killed $cpsr
  bb.2:
    liveins: $r0, $r1
    {STORES}{{arm}}
  bb.3:
    INLINEASM &"", 1 ; stays as it is
    tBX_RET 14, $noreg
...
"""
# The inner diamond has a join of its own, which is not the next block.
A64 = """\
# RUN: llc -mtriple=aarch64 -mcpu=neoverse-n1 -run-pass=early-ifcvt %s -o -
---
name: f
tracksRegLiveness: true
body: |
  bb.0:
    liveins: $x0, $x1
    %0:gpr64common = COPY $x0
    %1:gpr64 = COPY $x1
    CBZX %0, %bb.4
  bb.1:
    CBZX %1, %bb.3
  bb.2:
    %2:gpr64 = {0}
    B %bb.5
  bb.3:
    %3:gpr64 = ANDXrr %1, %0
    B %bb.5
  bb.4:
    %5:gpr64 = PHI %1, %bb.0, %6, %bb.5
    $x0 = COPY %5
    RET_ReallyLR implicit $x0
  bb.5:
    %4:gpr64 = PHI %2, %bb.2, %3, %bb.3
    %6:gpr64 = EORXrr %4, %1
    B %bb.4
...
"""
MOVE, ASM = "$r2 = t2MOVi 1, 14, $noreg, $noreg", 'INLINEASM &"dmb", 1'
DIVIDING, LOADING = A64.format("UDIVXr %0, %1"), A64.format("LDRXui %0, 0 :: (load (s64))")


def thumb(outer=MOVE, inner=1, arm=MOVE):
    return THUMB.format(outer=outer, inner=inner, arm=arm)


def on_each_branch(text):
    """The hover, and the action on the region."""
    snapshot = snapshot_of(text)
    for e in explain(text):
        offered = [action for action in actions(snapshot, e.line, e.line) if "region" in action.title]
        yield hover(snapshot, Position(e.line, 5)).markdown, offered


@pytest.mark.parametrize(
    ("text", "title", "result", "count"),
    [
        (thumb(), "Predicate this region (2 branches from bb.0)", "0 /* CC::eq */", 11),
        (DIVIDING, "Convert this region to selects (2 branches from bb.0)", "CSELXr", 2),
    ],
    ids=["predicates", "selects"],
)
def test_the_action_removes_branches_that_llvm_keeps(text, title, result, count):
    assert explain(text)[0].verdict == "kept"
    assert title in next(on_each_branch(text))[0].replace("\\", "")
    for _, (action,) in on_each_branch(text):
        assert action.title == title
        edited = apply_edits(text, action.edits)
        (analysis,) = snapshot_of(edited).functions()
        assert (analysis.problems, analysis.function.branch_lines()) == ([], [])
        assert edited.count(result) == count
        assert edited.count("; stays as it is") == text.count("; stays as it is")


@pytest.mark.parametrize(
    ("text", "blocker"),
    [(thumb(arm=ASM), "dmb"), (thumb(outer=ASM), "dmb"), (LOADING, "LDRXui")],
    ids=["inner", "outer", "load"],
)
def test_the_one_blocker_is_named(text, blocker):
    for markdown, offered in on_each_branch(text):
        note = markdown.partition("but for one thing. ")[2].partition("\n")[0]
        assert f"line {line_of(text, blocker) + 1}" in note and not offered


def test_conditions_that_do_not_nest_are_the_blocker():
    markdown, offered = next(on_each_branch(thumb(inner=10)))
    assert "but for one thing" in markdown and "`lt`" in markdown and not offered


@pytest.mark.parametrize("text", [thumb(outer=ASM, arm=ASM), thumb(inner=10, arm=ASM)])
def test_a_blocker_that_hides_another_is_not_called_the_only_one(text):
    for markdown, offered in on_each_branch(text):
        assert "one thing" not in markdown and not offered


def test_the_graph_frames_the_region_once_and_without_its_exit():
    snapshot = snapshot_of(DIVIDING)
    (frame,) = dot(snapshot, next(snapshot.functions())).split("subgraph ")[1:]
    assert 'label="2 branches"' in frame and "bb0; bb1; bb2; bb3; bb5;" in frame


def test_the_pass_does_the_same_or_says_that_it_cannot():
    arguments = ["-mtriple=thumbv7em-none-eabi", "-run-pass=predicate-regions"]
    assert mirls_opt(thumb(), arguments).count("t2Bcc") == 0
    assert mirls_opt(thumb(outer=ASM), arguments).count("t2Bcc") == 1
    with pytest.raises(InputError, match="AArch64 converts no branch after register allocation"):
        mirls_opt(
            "---\nname: f\nbody: |\n  bb.0:\n    RET undef $lr\n...\n", ["-mtriple=aarch64", arguments[1]]
        )
