"""An llc that crashes, or gives no result, never passes for one that agrees."""

import json
from pathlib import Path

import pytest

from tests.support.llc import LLC
from tests.support.tools import require

CRASHING = Path(__file__).with_name("undefined-phi-input.mir").read_text()


def verified(mirls, text, llc=LLC):
    require(LLC)
    Path("a.mir").write_text(text)
    status, out, _ = mirls("explain", "--json", "a.mir", f"--verify-with={llc}")
    (function,) = json.loads(out)["functions"]
    return status, function["verification"]["result"], function["branches"][0]


@pytest.mark.parametrize("text", [CRASHING, CRASHING.partition("\n")[2]], ids=["named", "inferred target"])
def test_a_crash_fails_and_mirls_foresees_it(mirls, text):
    status, result, branch = verified(mirls, text)
    assert (status, result, branch["verdict"]) == (1, "crash", "unknown")
    assert [reason["code"] for reason in branch["reasons"]] == ["crash-on-undefined-input"]


def test_no_other_branch_of_the_function_keeps_a_verdict(mirls):
    second = "    J2_jumpt %1, %bb.4, implicit-def $pc\n    J2_jump %bb.3, implicit-def $pc\n  bb.3:\n"
    second += "    %4:intregs = A2_add %3, %3\n  bb.4:\n    %5:intregs = PHI %4, %bb.3, %3, %bb.2\n"
    Path("a.mir").write_text(CRASHING.replace("    $r0 = COPY %3", f"{second}    $r0 = COPY %5"))
    (function,) = json.loads(mirls("explain", "--json", "a.mir").out)["functions"]
    found = [(branch["verdict"], branch["reasons"][0]["code"]) for branch in function["branches"]]
    assert found == [("unknown", "crash-on-undefined-input")] * 2


def test_an_implicit_def_avoids_it(mirls):
    text = CRASHING.replace("    %1:", "    %9:intregs = IMPLICIT_DEF\n    %1:")
    assert verified(mirls, text)[:2] == (0, "agrees")


def test_an_obstacle_in_the_arm_comes_before_the_crash(mirls):
    status, result, branch = verified(mirls, CRASHING.replace("A2_add %0, %0", "L2_loadri_io %0, 0"))
    assert (status, result, branch["verdict"]) == (0, "agrees", "kept")


def test_an_llc_that_cannot_even_read_the_function_fails(mirls):
    Path("llc").write_text(f'#!/bin/sh\ncase "$*" in *-x=mir*) kill -SEGV $$ ;; esac\nexec {LLC} "$@"\n')
    Path("llc").chmod(0o755)
    assert verified(mirls, CRASHING, "./llc")[:2] == (2, "unreadable")


def test_reducing_keeps_the_crash(mirls):
    require(LLC)
    Path("a.mir").write_text(CRASHING)
    text = mirls("reduce", "a.mir", "--line=10", f"--verify-with={LLC}").out
    assert verified(mirls, text)[1] == "crash" and "A2_add" not in text and "CHECK-NEXT" not in text


def triangle(kind, incoming):
    head = f"    %0:gpr32 = COPY $w0\n    %2:{kind} = COPY %0\n    %3:{kind} = COPY undef %8:{kind}\n"
    body = f"  bb.0:\n    liveins: $w0\n{head}    CBZW %0, %bb.2\n    B %bb.1\n  bb.1:\n  bb.2:\n"
    phi = f"    %1:{kind} = PHI {incoming}, %bb.0, %2, %bb.1\n    RET_ReallyLR implicit %1\n"
    return f"---\nname: f\ntracksRegLiveness: true\nbody: |\n{body}{phi}...\n"


@pytest.mark.parametrize(
    ("kind", "incoming", "option", "crashes"),
    [
        ("gpr32", "undef %9:gpr32", "", True),
        ("gpr32", "undef %9:gpr32", "-stress-early-ifcvt", True),
        ("gpr32", "%3", "", True),
        ("fpr32", "undef %9:fpr32", "", True),
        ("fpr32", "undef %9:fpr32", "-stress-early-ifcvt", False),
        ("fpr32", "%3", "", False),
    ],
)
def test_the_crashes_of_early_ifcvt_are_foreseen(mirls, kind, incoming, option, crashes):
    run = f"# RUN: llc -mtriple=aarch64 -run-pass=early-ifcvt {option} %s\n"
    _, result, branch = verified(mirls, run + triangle(kind, incoming))
    assert (result == "crash", branch["verdict"] == "unknown") == (crashes, crashes)


def test_a_register_without_a_definition_keeps_its_class_in_a_select(mirls):
    Path("a.mir").write_text(triangle("fpr32", "undef %9:fpr32"))
    options = "-mtriple=aarch64", "-run-pass=early-ifcvt", "-stress-early-ifcvt"
    assert "FCSELSrrr %9:fpr32" in mirls("opt", *options, "a.mir").out
