"""`mirls update-checks`, and `mirls opt` as FileCheck's input."""

import subprocess
from pathlib import Path

import pytest

from mirls.ir.text.document import Document
from mirls.server.features.language.rename import rename
from tests.support.cursor import at
from tests.support.lit import FILECHECK, failure_of
from tests.support.llc import LLC, llc, run_arguments
from tests.support.mir import EXAMPLE, ROOT, apply_edits
from tests.support.record import FIXTURES
from tests.support.tools import require

RUN = "# RUN: llc -mtriple=thumbv7em-none-eabi -run-pass=if-converter {} %s -o - | FileCheck %s {}\n"
FUNCTIONS = EXAMPLE[EXAMPLE.index("---") :]
ONE_BLOCK = """# RUN: llc -mtriple aarch64 -run-pass none -o - %s | FileCheck %s
---
name: one
tracksRegLiveness: true
body: |
  bb.1:
    liveins: $w0

    ; CHECK-LABEL: name: one
    ; CHECK: out of date
    ; a comment of the author's
    %7:gpr32 = COPY $w0
    %3:gpr32 = ADDWrr %7, %7:gpr32
    %4:gpr32 = COPY %3
    RET_ReallyLR implicit %4
...
"""


def updated(mirls, text, *words):
    Path("test.mir").write_text(text, newline="")
    assert mirls("update-checks", "test.mir", *words).status == 0
    return Path("test.mir").read_bytes().decode()


def test_the_checks_of_one_block_stand_inside_it(mirls):
    expected = """    ; CHECK-LABEL: name: one
    ; CHECK: liveins: $w0
    ; CHECK-NEXT: {{  $}}
    ; CHECK-NEXT: [[COPY:%[0-9]+]]:gpr32 = COPY $w0
    ; CHECK-NEXT: [[ADDWrr:%[0-9]+]]:gpr32 = ADDWrr [[COPY]], [[COPY]]
    ; CHECK-NEXT: [[COPY1:%[0-9]+]]:gpr32 = COPY [[ADDWrr]]
    ; CHECK-NEXT: RET_ReallyLR implicit [[COPY1]]
"""
    old = "    ; CHECK-LABEL: name: one\n    ; CHECK: out of date\n"
    assert updated(mirls, ONE_BLOCK, "--no-llc") == ONE_BLOCK.replace(old, expected)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_only_the_checks_change_and_only_once(mirls, newline):
    text = (RUN.format("-mcpu=cortex-m4", "") + FUNCTIONS).replace("\n", newline)
    once = updated(mirls, text, "--no-llc")
    assert "".join(line for line in once.splitlines(keepends=True) if "; CHECK" not in line) == text
    assert once.count("CHECK-LABEL") == EXAMPLE.count("\nname:") and once.count("\n") == once.count(newline)
    assert updated(mirls, once, "--no-llc") == once


def test_commands_share_a_prefix_where_they_agree(mirls):
    require(LLC), require(FILECHECK)
    runs = "".join(
        RUN.format(f"-mcpu=cortex-{cpu}", f"--check-prefixes=CHECK,{cpu.upper()}") for cpu in ("m4", "m55")
    )
    text = updated(mirls, runs + FUNCTIONS, "--llc", LLC)
    assert (
        "CHECK-LABEL: name: clamp" in text
        and "M4-LABEL: name: steer" in text
        and "M55-LABEL: name: steer" in text
    )
    assert failure_of(text) == ""
    assert updated(mirls, text, "--no-llc") == text


def test_the_users_llc_serves_for_any_pass(mirls):
    require(LLC), require(FILECHECK)
    text = updated(mirls, ONE_BLOCK.replace("-run-pass none", "-run-pass=peephole-opt"), "--llc", LLC)
    assert "out of date" not in text and failure_of(text) == ""


@pytest.mark.parametrize(
    ("runs", "message"),
    [
        ("", "no `RUN:` line pipes"),
        (RUN.format("-load=x.so", ""), "line 1: mirls does not pass '-load=x.so' to llc"),
        (RUN.format("-info-output-file x", ""), "does not pass '-info-output-file'"),
        (RUN.format("-enable-misched", ""), "it needs an llc"),
        (
            RUN.format("-mcpu=cortex-m4", "") + RUN.format("-mcpu=cortex-m55", ""),
            "share CHECK differ on 'steer'",
        ),
    ],
)
def test_what_cannot_be_refreshed_is_left_alone(mirls, runs, message):
    Path("test.mir").write_text(runs + FUNCTIONS)
    status, _, err = mirls("update-checks", "--no-llc", "test.mir")
    assert (status, Path("test.mir").read_text()) == (2, runs + FUNCTIONS) and message in err


def test_opt_can_stand_in_for_llc_before_filecheck(mirls):
    require(LLC), require(FILECHECK)
    text = updated(
        mirls, RUN.format("-mcpu=cortex-m4", "") + FUNCTIONS.replace(" /* CC::al */", ""), "--llc", LLC
    )

    def passes(*words):
        output = mirls("opt", "--as-llc", *words, "test.mir").out
        return (
            subprocess.run([FILECHECK, "test.mir"], input=output, text=True, capture_output=True).returncode
            == 0
        )

    assert "CC::al" in text
    assert passes("-run-pass=if-converter") and not passes("-run-pass=none")


@pytest.mark.parametrize("simplify", [[], ["-simplify-mir"]])
@pytest.mark.parametrize(
    "name", ["arm/diamond", "aarch64/shapes", "x86/selects", "powerpc/selects", "hexagon/shapes"]
)
def test_bodies_are_spelt_as_by_llc(mirls, name, simplify):
    require(LLC)

    def bodies(text):
        lines = ([s.lines[row].rstrip() for row in s.body_rows] for s in Document.parse(text).functions())
        return ["\n".join(body).strip() for body in lines]

    path = FIXTURES / f"{name}.mir"
    words = [*(w for w in run_arguments(path.read_text())[0] if "simplify" not in w), *simplify]
    ours = mirls("opt", "--as-llc", *words, str(path)).out
    assert bodies(ours) == bodies(llc(path.read_text(), words)) != []
    assert llc(ours, [word for word in words if "-run-pass" not in word] + ["-run-pass=none"])


def test_opt_runs_on_the_chosen_function_alone(mirls):
    whole, one = (
        mirls("opt", "-run-pass=if-converter", *w, "steer.mir").out for w in ([], ["--function=steer"])
    )
    assert one.count("t2Bcc") == EXAMPLE.count("t2Bcc") > whole.count("t2Bcc")
    assert "did you mean 'steer'" in mirls("opt", "-run-pass=none", "--function=stear", "steer.mir").err


def test_a_save_while_llc_runs_is_kept(mirls):
    require(LLC)
    Path("llc").write_text(
        f'#!/bin/sh\ncase "$*" in *run-pass*) echo "# mine" >> test.mir ;; esac\nexec {LLC} "$@"\n'
    )
    Path("llc").chmod(0o755), Path("test.mir").write_text(ONE_BLOCK)
    assert mirls("update-checks", "--llc=./llc", "test.mir").status == 2
    assert Path("test.mir").read_text() == ONE_BLOCK + "# mine\n"


def test_a_miscompile_does_not_become_the_expected_output(mirls):
    require(LLC), require("llc-19")
    body = (ROOT / "tests/passes/validation/two-exits.mir").read_text().partition("---")[2]
    Path("test.mir").write_text(text := RUN.format("", "") + "---" + body)
    status, _, err = mirls("update-checks", "--llc=llc-19", "test.mir")
    assert (status, Path("test.mir").read_text()) == (1, text) and "miscompiled by llc 19" in err
    status, _, err = mirls("update-checks", f"--llc={LLC}", "test.mir")
    assert status == 0 and "llc 22" in err and "1 of 1 results validated" in err
    right = Path("test.mir").read_text()
    assert updated(mirls, text, "--llc=llc-19", "--no-validate") not in (text, right)


def test_a_command_that_prints_assembly_keeps_its_checks(mirls):
    require(LLC), require(FILECHECK)
    run = "# RUN: llc -mtriple=aarch64 -start-after=finalize-isel -o - %s | FileCheck %s --check-prefix=ASM\n"
    old = run + ONE_BLOCK.replace("    ; a comment", "    ; ASM: ret\n    ; a comment")
    text = updated(mirls, old.replace("RET_ReallyLR implicit %4", "RET_ReallyLR"), "--llc", LLC)
    assert "; ASM: ret" in text and "out of date" not in text and failure_of(text) == ""


@pytest.mark.parametrize("pattern", ["[[ADDWrr:%[0-9]+]]", "%{{[0-9]+}}", "%[[N:[0-9]+]]"])
def test_checks_still_pass_when_registers_get_names(mirls, pattern):
    require(LLC), require(FILECHECK)
    first = updated(mirls, ONE_BLOCK, "--no-llc").replace("[[ADDWrr:%[0-9]+]]", pattern)
    text = first = first.replace("[[ADDWrr]]", "{{%[0-9]+}}")
    for cursor, name in [
        ("%‸3:", "sum"),
        ("%‸7:gpr32 =", "a$b"),
        ("%‸sum:", "x"),
        ("%‸x:", "3"),
        ("%‸a$b:gpr32 =", "7"),
    ]:
        text = apply_edits(text, rename(*at(text, cursor), name))
        assert failure_of(text) == "", name
    assert text == first
