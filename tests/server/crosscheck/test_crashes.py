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


def test_a_register_without_a_definition_keeps_its_class_in_a_select(mirls):
    body = "  bb.0:\n    %0:gpr32 = COPY $w0\n    CBZW %0, %bb.2\n    B %bb.1\n  bb.1:\n  bb.2:\n"
    phi = "    %1:gpr32 = PHI undef %9:gpr32, %bb.0, %0, %bb.1\n    RET_ReallyLR implicit %1\n"
    Path("a.mir").write_text(f"---\nname: f\nbody: |\n{body}{phi}...\n")
    assert "CSELWr %9:gpr32" in mirls("opt", "-mtriple=aarch64", "-run-pass=early-ifcvt", "a.mir").out
