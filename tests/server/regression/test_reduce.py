"""`mirls reduce`: the test is small, keeps the verdict, and passes under llc and FileCheck."""

import json
import re
import statistics
import subprocess
from pathlib import Path

import pytest

from tests.support.lit import FILECHECK, failure_of
from tests.support.llc import LLC
from tests.support.mir import EXAMPLE, ROOT, line_of
from tests.support.tools import require

BUSY = """
extern int table[64], total;
void note(const char *, int);
int busy(int *p, int n, int k) {
  int sum = 0;
  for (int i = 0; i < n; i++) {
    switch (p[i] & 7) {
      case 0: note("zero", i); break;
      case 1: sum += table[i & 63]; break;
      case 2: total -= sum; break;
      case 3: sum ^= k; note("three", sum); break;
      case 4: p[i] = sum; break;
    }
    if (p[i] > k) p[i + 1] = i;
    if (sum & 16) sum += p[k] * 3;
    if (total > i) sum = (sum * k + 3) * i ^ n;
  }
  if (sum < 0) return total;
  note("end", sum);
  return sum;
}
int other(int a) { return a ? busy(&a, a, 2) : 7; }
"""


def branches(mirls, name):
    return [
        b
        for f in json.loads(mirls("explain", "--json", "--no-what-if", name).out)["functions"]
        for b in f["branches"]
    ]


def gist(branch):
    return branch["pass"], branch["verdict"], branch["shape"], [r["code"] for r in branch["reasons"][:1]]


def code_lines(text):
    return [line for line in text.splitlines() if "; CHECK" not in line]


@pytest.mark.parametrize(
    ("flags", "stop"),
    [
        ("--target=thumbv7em-none-eabi -mcpu=cortex-m7 -Os -g", "if-converter"),
        ("--target=aarch64-linux-gnu -O2 -g", "early-ifcvt"),
    ],
)
def test_each_kind_of_verdict_in_compiled_code(mirls, flags, stop):
    require("clang-22"), require(LLC), require(FILECHECK)
    command = [
        "clang-22",
        *flags.split(),
        "-S",
        "-xc",
        "-",
        "-mllvm",
        f"-stop-before={stop}",
        "-o",
        "busy.mir",
    ]
    subprocess.run(command, input=BUSY, text=True, check=True)
    kinds = {str(gist(branch)): branch for branch in branches(mirls, "busy.mir")}
    assert len(kinds) >= 3
    sizes = []
    for branch in kinds.values():
        status, text, err = mirls("reduce", "busy.mir", "--line", str(branch["line"]))
        assert (status, "warning" in err, failure_of(text)) == (0, False, "")
        assert "debug-" not in text and text.count("\nname:") == 1
        Path("test.mir").write_text(text)
        assert gist(branch) in map(gist, branches(mirls, "test.mir"))
        sizes.append(len(code_lines(text)))
    assert statistics.median(sizes) <= 40


def test_it_needs_no_llc_and_keeps_the_instruction_at_fault(mirls, monkeypatch):
    monkeypatch.setenv("PATH", "")
    store = EXAMPLE.splitlines(keepends=True)[45]
    text = EXAMPLE.replace(store, f'{store}    INLINEASM &"first", 1\n    INLINEASM &"second", 1\n')
    Path("asm.mir").write_text(text)
    status, _, err = mirls("reduce", "asm.mir", "--line=38", "-o", "test.mir")
    reduced = Path("test.mir").read_text()
    assert (status, err.partition("keep: ")[2]) == (0, "if-converter kept diamond not-predicable\n")
    assert "first" in reduced and "second" not in reduced and "clamp" not in reduced
    assert "t2CMP" in reduced and "; CHECK-LABEL: name: steer\n  ; CHECK: bb.0:\n" in reduced


def test_where_llc_disagrees_the_user_is_told(mirls):
    require(LLC)
    Path("llc").write_text(
        f'#!/bin/sh\nexec {LLC} "$@" -disable-ifcvt-triangle-false -disable-ifcvt-triangle\n'
    )
    Path("llc").chmod(0o755)
    assert "decides otherwise" in mirls("reduce", "steer.mir", "--line=15", "--llc=./llc").err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("steer.mir", "name the branch with --line"),
        ("steer.mir --line 37", "line 37 has no conditional branch; the nearest is on line 38"),
        ("steer.mir --line 9999", "line 9999 is not in a machine function"),
        ("broken.mir --line 38", "has an error: unknown ARM opcode 't2STRi13'"),
        ("steer.mir --line 38 --llc=absent", "cannot run 'absent'"),
    ],
)
def test_bad_input(mirls, words, message):
    Path("broken.mir").write_text(EXAMPLE.replace("t2STRi12", "t2STRi13"))
    status, out, err = mirls("reduce", *words.split())
    assert (status, out, err.count("\n")) == (2, "", 1) and message in err


def test_a_miscompile_stays_one_and_the_test_tells_the_releases_apart(mirls):
    require(LLC), require("llc-19"), require(FILECHECK)
    path = ROOT / "tests/passes/validation/two-exits.mir"
    line = line_of(path.read_text(), "t2Bcc") + 1
    status, text, err = mirls("reduce", str(path), f"--line={line}", "--verify-with=llc-19")
    assert status == 0 and "keep: a miscompile by llc 19" in err and "t2CMP" not in text
    assert failure_of(text) == "" and "CHECK" in failure_of(text, "llc-19")
    assert "shows no fault" in mirls("reduce", str(path), f"--line={line}", f"--verify-with={LLC}").err


def test_a_crash_keeps_what_causes_it(mirls):
    require(LLC)
    Path("llc").write_text(
        f"""#!/bin/sh
case "$*" in *if-converter*) ;; *) exec {LLC} "$@" ;; esac
text=$(cat)
case "$text" in *'$r2, 12,'*) kill -SEGV $$ ;; esac
printf '%s\\n' "$text" | {LLC} "$@"
"""
    )
    Path("llc").chmod(0o755)
    _, text, err = mirls("reduce", "steer.mir", "--line=38", "--verify-with=./llc")
    assert "keep: a crash of llc" in err
    assert [line for line in code_lines(text) if "t2STR" in line and "$r2, 12," in line] != []
    assert sum("t2STR" in line for line in code_lines(text)) == 1


def test_an_it_block_is_tested_through_the_stretch_that_holds_its_pass(mirls):
    require(LLC), require(FILECHECK)
    mirls("opt", "-run-pass=if-converter", "steer.mir", "-o", "converted.mir")
    line = next(
        n
        for n, text in enumerate(Path("converted.mir").read_text().split("\n"), 1)
        if "Bcc" not in text and "/, $cpsr" in text.replace("killed ", "")
    )
    _, text, err = mirls("reduce", "converted.mir", f"--line={line}")
    assert "keep: thumb2-it" in err and "warning" not in err and "t2IT" in text
    assert failure_of(text) == ""


SELECT = """# RUN: llc -mtriple=aarch64
---
name: larger_step
tracksRegLiveness: true
body: |
  bb.0:
    liveins: $x0, $x1
    %0:gpr64 = COPY $x0
    %1:gpr64 = COPY $x1
    %2:gpr64 = EORXrr %0, %1
    CBNZX %2, %bb.2
    B %bb.1
  bb.1:
    %3:gpr64 = ANDXrr %0, %1
    %4:gpr64 = SUBXrr %3, %1
  bb.2:
    %5:gpr64 = PHI %0, %bb.0, %4, %bb.1
    %6:gpr64 = ORRXrr %5, %1
    $x0 = COPY %6
    RET_ReallyLR implicit $x0
...
"""


def test_the_select_stays_with_arguments_for_inputs_and_its_result_used(mirls):
    require(LLC), require(FILECHECK)
    Path("a.mir").write_text(SELECT)
    text = mirls("reduce", "a.mir", f"--line={line_of(SELECT, 'CBNZX') + 1}").out
    assert "= CSELXr" in text and "RET_ReallyLR implicit [[CSELXr]]" in text and "SUBXrr" in text
    assert not any(word in text for word in ("IMPLICIT_DEF", "ANDXrr", "EORXrr", "ORRXrr"))
    assert text.splitlines()[1].startswith("# Tests early-ifcvt") and failure_of(text) == ""


def test_predicated_code_stays_and_its_result_is_used(mirls):
    require(LLC), require(FILECHECK)
    path = ROOT / "tests/passes/validation/two-exits.mir"
    text = mirls("reduce", str(path), f"--line={line_of(path.read_text(), 't2Bcc') + 1}").out
    ((reg,),) = (re.findall(r"CHECK-NEXT: +(\$\w+) = .*\*/, (?:killed )?\$cpsr", text),)
    assert re.search(rf"CHECK-NEXT: +tBX_RET .*implicit \{reg}", text) and failure_of(text) == ""
