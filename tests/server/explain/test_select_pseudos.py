"""Verdicts, actions and previews on select pseudos, and on the branches beside them."""

import subprocess

import pytest

from mirls.server.explain.what_if.search import what_ifs
from mirls.server.features.actions import actions
from mirls.server.features.preview import preview, steps
from tests.support.llc import LLC
from tests.support.mir import apply_edits, explain, line_of, snapshot_of
from tests.support.record import FIXTURES
from tests.support.tools import require

RISCV = (FIXTURES / "riscv" / "selects.mir").read_text()
SHORT = (FIXTURES / "riscv" / "short-branches.mir").read_text()
THUMB1 = (FIXTURES / "arm" / "thumb1-selects.mir").read_text()
X86 = (FIXTURES / "x86" / "select-pseudos.mir").read_text()


def verdicts(text, function, *flags):
    found = (e for e in explain(text, *flags) if e.analysis.function.name == function)
    return [(e.finding.pass_name, e.verdict, e.causes[0].code if e.causes else e.kind) for e in found]


def without_run_line(text):
    return text.replace("-run-pass=finalize-isel", "")


@pytest.mark.parametrize("flags", [[], ["-O0"], ["-mattr=+zicond"]])
def test_a_select_and_a_branch_each_get_their_verdict(flags):
    assert verdicts(without_run_line(RISCV), "in_a_loop", *flags) == [
        ("finalize-isel", "converted", "select-branch"),
        ("early-ifcvt", "kept", "pass-not-in-pipeline"),
    ]


def test_a_pseudo_that_was_chosen_despite_the_feature_promises_no_other_form():
    assert not any(what_ifs(e) for e in explain(RISCV, "-mattr=+d,+zicond"))


def test_a_short_forward_branch_or_a_vendors_move_after_allocation():
    branch = ("riscv-expand-pseudo", "converted", "short-forward-branch")
    move = ("riscv-expand-pseudo", "kept", "select-is-vendor-move")
    assert verdicts(SHORT, "moves") == [branch] * 3
    assert verdicts(SHORT, "moves", "-run-line=2") == [move, move, branch]


@pytest.mark.parametrize(("text", "function", "count"), [(THUMB1, "f", 2), (X86, "opposites_share", 3)])
def test_other_targets_selects_become_branches(text, function, count):
    expected = [("finalize-isel", "converted", "select-branch")] * count
    assert verdicts(text, function) == verdicts(without_run_line(text), function) == expected


def test_a_select_in_a_broken_function_is_unknown():
    broken = THUMB1.replace("tCMPr %0, %1,", "tCMPr %0 %1,")
    assert [verdict for _, verdict, _ in verdicts(broken, "f")] == ["unknown"] * 2


def test_a_function_without_selects_keeps_its_usual_passes():
    plain = "\n".join(line for line in X86.splitlines() if "CMOV_FR32" not in line)
    for analysis in snapshot_of(plain).functions():
        assert [pass_.name for pass_ in analysis.pipeline.passes] == ["early-ifcvt", "x86-cmov-conversion"]


@pytest.mark.parametrize(("text", "pseudo"), [(THUMB1, "tMOVCCr_pseudo"), (SHORT, "PseudoCCMOVGPR")])
def test_the_action_expands_one_select_and_the_preview_all(text, pseudo):
    snapshot, line = snapshot_of(text), line_of(text, pseudo)
    edited = apply_edits(text, actions(snapshot, line, line)[0].edits)
    assert edited.count(pseudo) == text.count(pseudo) - 1
    assert not any(analysis.errors for analysis in snapshot_of(edited).functions())
    analysis = snapshot.function_at(line)
    assert pseudo not in preview(snapshot, analysis).after + steps(snapshot, analysis)[-1].after


def test_a_dump_has_verdicts_only_where_a_select_is_expanded():
    require(LLC)
    ir = """define i64 @picks(i64 %a, i64 %x, i64 %y) {
      %c = icmp slt i64 %a, %x
      %r = select i1 %c, i64 %x, i64 %y
      ret i64 %r
    }
    define i64 @plain(i64 %a) { ret i64 %a }"""
    command = [LLC, "-mtriple=riscv64", "-print-after-all", "-filetype=null"]
    dump = subprocess.run(command, input=ir, text=True, capture_output=True, check=True).stderr
    snapshot = snapshot_of(dump, "-mtriple=riscv64")
    assert [(a.function.name, [f.verdict for f in a.branches]) for a in snapshot.functions()] == [
        ("picks", ["converted"])
    ]
