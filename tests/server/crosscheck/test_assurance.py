"""llc confirms only what it has checked, and a difference says who is right."""

import json
import subprocess

import pytest

from mirls.server.crosscheck.code import code_of
from mirls.server.crosscheck.verify import verify
from tests.server.crosscheck.test_mend import runner_for
from tests.server.crosscheck.test_verify import STORE, check, triangle
from tests.support import stand_ins
from tests.support.mir import EXAMPLE, MIRLS, ROOT, snapshot_of
from tests.support.stand_ins import StandIn
from tests.support.tools import require

LOST_FALL_THROUGH = ROOT / "tests" / "passes" / "validation" / "two-exits.mir"
DEAD_LANES = """# RUN: llc -mtriple=thumbv7a-none-eabihf -mcpu=cortex-a7 -run-pass=if-converter %s
---
name: f
tracksRegLiveness: true
body: |
  bb.0:
    liveins: $r0, $r1, $d2, $d3
    t2CMPri killed $r0, 7, 14, $noreg, implicit-def $cpsr
    t2Bcc %bb.2, 12, killed $cpsr
  bb.1:
    liveins: $r1, $q0_q1:0x00000000000003C0
    $d0 = VMOVD $d2, 14, $noreg
  bb.2:
    liveins: $r1, $q0_q1:0x00000000000003C0
    VSTRD killed $d3, killed $r1, 0, 14, $noreg
    tBX_RET 14, $noreg
...
"""
TWO_PADS = """void ext(int);
struct G { int *p; ~G() { if (p[0] && --p[0] == 0) p[1] = 0; } };
extern "C" void f(int *p) { { G g{p}; ext(1); } { G g{p}; ext(2); } }"""


async def test_a_flag_that_an_older_llc_is_spared_is_named():
    text = triangle("$r0 = nusw t2ADDri $r0, 1, 14, _, _")
    assert (await check(require("llc-22"), text)).changes == ()
    found = await check(require("llc-19"), text)
    assert found.status == "confirmed"
    assert found.message.endswith("; it was sent the function with `nusw` removed")


async def test_code_that_fails_the_verifier_is_not_confirmed():
    found = await check(require("llc-22"), DEAD_LANES)
    assert (found.status, found.result) == ("not-checked", "invalid-output")
    assert "fails the verifier: Using an undefined physical register" in found.message


@pytest.mark.parametrize(
    "option", ["-start-after=if-converter", "-stop-before=if-converter", "-run-pass=machine-cp"]
)
async def test_a_pass_that_the_run_line_leaves_out_is_not_confirmed(tmp_path, option):
    llc = StandIn(tmp_path, stand_ins.IDLE)
    found = await check(llc.path, triangle(STORE).replace("-run-pass=if-converter", option))
    assert found.status == "not-checked" and f"with {option}, llc never runs if-converter" in found.message
    assert llc.runs == []


async def test_llc_is_told_that_labels_without_names_are_distinct(tmp_path):
    flags = "--target=thumbv7em-none-eabihf -O2"
    snapshot, runner = await runner_for(tmp_path, TWO_PADS, flags, suffix=".cpp")
    labels = "".join(runner.analysis.section.lines).count("EH_LABEL")
    assert "".join((await runner.after(["if-converter"])).lines).count("EH_LABEL") == labels > 4
    kept = sum(mi.opcode == "EH_LABEL" for block in runner.analysis.run.result for mi in block.instrs)
    found = await verify(runner.llc, 60, snapshot, runner.analysis)
    assert (found.status == "confirmed") == (kept == labels)


@pytest.mark.parametrize("llc", ["llc-19", "llc-22"])
async def test_llc_is_told_that_older_mir_has_left_ssa(tmp_path, llc):
    source = """unsigned f(unsigned a, unsigned b, unsigned c, unsigned *p) {
      unsigned d = a ^ c;
      if (c > d) d = d * d + d;
      else { if (b == 0) return p[5]; p[5] = b * c + b; a = d - 1; }
      return b - 1 + b + a + 261 + d;
    }"""
    clang = [
        require("clang-19"),
        "--target=thumbv7em-none-eabi",
        "-mcpu=cortex-m4",
        "-O2",
        "-S",
        "-xc",
        "-",
        "-o",
        "-",
    ]

    def stopped(side):
        command = [*clang, "-mllvm", f"-stop-{side}=if-converter"]
        return subprocess.run(command, input=source, capture_output=True, text=True, check=True).stdout

    snapshot = snapshot_of(stopped("before"))
    (analysis,), (real,) = snapshot.functions(), snapshot_of(stopped("after")).functions()
    assert code_of(analysis.run.result) == code_of(real.function)
    assert (await check(require(llc), snapshot.document.text)).status == "confirmed"


def test_a_miscompile_comes_with_its_path():
    def explain(llc):
        command = [
            *MIRLS,
            "explain",
            "--json",
            "--no-what-if",
            "--verify-with",
            require(llc),
            LOST_FALL_THROUGH,
        ]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
        return run.returncode, json.loads(run.stdout)["functions"][0]["verification"]

    status, found = explain("llc-19")
    assert (status, found["status"], found["result"]) == (1, "differs", "miscompile")
    assert "$r1 ≠ $r2 and $r1 ≥ $r2, the input returns on line 31" in found["message"]
    assert found["message"].endswith("the output returns with 99.")
    assert [v["block"] for v in found["validation"]["path"] if v["side"] == "before"] == [
        "bb.0",
        "bb.3",
        "bb.4",
    ]
    status, found = explain("llc-22")
    assert (status, found["result"], found["validation"]["status"]) == (0, "agrees", "equivalent")


@pytest.mark.parametrize(
    ("behaviour", "result"),
    [
        (stand_ins.IDLE, "both-right"),
        (
            "print(text if '-run-pass=none' in sys.argv else text.replace('%bb.2, 13', '%bb.2, 12'))",
            "miscompile",
        ),
        (f"print(text) if '-run-pass=none' in sys.argv else exec({stand_ins.CRASH!r})", "crash"),
        (stand_ins.CRASH, "unreadable"),
        (stand_ins.REFUSE, "unreadable"),
        (stand_ins.SILENT, "untried"),
    ],
    ids=["idle", "reversing", "crash", "crash-on-reading", "refusal", "silence"],
)
async def test_each_behaviour_of_llc_has_its_result(tmp_path, behaviour, result):
    assert (await check(StandIn(tmp_path, behaviour).path, EXAMPLE)).result == result
