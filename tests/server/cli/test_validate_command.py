"""`mirls validate`, on two files and on a dump."""

import json
import subprocess
from pathlib import Path

import pytest

from mirls.ir.target.backend import backend_for
from tests.support.mir import EXAMPLE, ROOT
from tests.support.tools import require

TWO_EXITS = str(ROOT / "tests" / "passes" / "validation" / "two-exits.mir")


def run_llc(llc, *options):
    command = [require(llc), "-mtriple=thumbv7m-none-eabi", *options, TWO_EXITS, "-o", "after.mir"]
    Path("dump.txt").write_text(subprocess.run(command, capture_output=True, text=True, check=True).stderr)


def test_each_function_gets_a_status(mirls):
    mirls("opt", "-run-pass=if-converter", "steer.mir", "-o", "after.mir")
    assert mirls("validate", "steer.mir", "after.mir").out.endswith("\n3 equivalent\n")
    text = Path("after.mir").read_text().replace("12 /* CC::gt */", "13", 1)
    Path("after.mir").write_bytes(
        b"\xef\xbb\xbf" + text.replace("name: steer", "name: veer").replace("\n", "\r\n").encode()
    )
    result = mirls("validate", "--json", "steer.mir", "after.mir")
    first, *others = json.loads(result.out)["functions"]
    assert (result.status, set(first), first["status"]) == (
        1,
        {"name", "status", "message", "path", "witness"},
        "differs",
    )
    assert {visit["side"] for visit in first["path"]} == {"before", "after"}
    assert [(f["status"], f["path"]) for f in others] == [
        ("unknown", []),
        ("equivalent", []),
        ("unknown", []),
    ]
    assert others[0]["message"] == "Not decided: only the input has it."
    assert mirls("validate", "--function", others[1]["name"], "steer.mir", "after.mir").status == 0


def test_llc_19_miscompiles_and_llc_22_does_not(mirls):
    run_llc("llc-19", "-run-pass=if-converter")
    result = mirls("validate", TWO_EXITS, "after.mir")
    assert result.status == 1
    assert result.out.startswith(
        "two_exits: differs: With $r0 ≤ 7, $r1 ≠ $r2 and $r1 ≥ $r2, "
        "the input returns on line 31 with the result of t2SUBrr on line 30 in $r0, and the output returns"
    )
    assert "t2Bcc, line 27: not taken ($r1 ≥ $r2)\n    bb.4, line 28\n" in result.out
    run_llc("llc-22", "-run-pass=if-converter")
    assert mirls("validate", TWO_EXITS, "after.mir") == (
        0,
        "two_exits: equivalent: Both compute the same.\n",
        "",
    )


@pytest.mark.parametrize(
    ("llc", "printing", "status", "words"),
    [
        ("llc-19", ["-print-after-all"], "differs", "if-converter changed the meaning"),
        (
            "llc-19",
            ["-print-before=if-converter", "-print-after=if-converter"],
            "differs",
            "if-converter changed",
        ),
        ("llc-19", ["-print-after=postrapseudos,if-converter"], "differs", "or a pass beside it"),
        ("llc-19", ["-print-after=if-converter"], "unknown", "on both sides"),
        ("llc-22", ["-print-after-all"], "equivalent", "by if-converter, postmisched"),
        ("llc-22", ["-print-changed", "-print-before=if-converter"], "equivalent", "if-converter, thumb2-it"),
    ],
)
def test_a_dump_names_the_pass(mirls, llc, printing, status, words):
    run_llc(llc, "-start-before=postrapseudos", *printing)
    (found,) = json.loads(mirls("validate", "--json", "dump.txt").out)["functions"]
    assert (found["status"], found["pass"]) == (status, "if-converter" if status == "differs" else None)
    assert words in found["message"]


@pytest.mark.parametrize("printing", ["-print-after-all", "-print-changed"])
def test_a_dump_that_starts_after_the_miscompile_is_not_called_equivalent(mirls, printing):
    run_llc("llc-19", "-start-before=if-converter", printing)
    (found,) = json.loads(mirls("validate", "--json", "dump.txt").out)["functions"]
    assert (found["status"], found["pass"]) == ("unknown", "if-converter")


def test_a_function_that_llc_calls_unchanged_is_equivalent(mirls):
    command = [require("llc-22"), "-mtriple=thumbv7m", "-print-changed", "-o", "-"]
    done = subprocess.run(
        command, input="define void @f() { ret void }", capture_output=True, text=True, check=True
    )
    Path("dump.txt").write_text(done.stderr)
    assert mirls("validate", "dump.txt").out.startswith("f: equivalent: Unchanged in meaning by ")


NO_RETURN = """
declare void @fail() noreturn
declare void @llvm.trap()
declare i32 @personality(...)
define i32 @f(i32 %x, i32 %y) personality ptr @personality {
  %zero = icmp eq i32 %x, 0
  br i1 %zero, label %stop, label %sum
stop:
  STOP
sum:
  %r = add i32 %x, %y
  ret i32 %r
}
"""
STOPS = {
    "call": "call void @fail()\n unreachable",
    "trap": "call void @llvm.trap()\n unreachable",
    "invoke": """invoke void @fail() to label %never unwind label %pad
        never: unreachable
        pad: %caught = landingpad {ptr, i32} catch ptr null
        ret i32 7""",
}


@pytest.mark.parametrize("triple", ["x86_64-linux-gnu", "thumbv7m-none-eabi", "aarch64-linux-gnu"])
@pytest.mark.parametrize("stop", STOPS)
def test_code_that_does_not_return_does_not_fall_into_the_next_block(mirls, triple, stop):
    command = [require("llc-22"), f"-mtriple={triple}", "-print-after-all", "-o", "-"]
    source = NO_RETURN.replace("STOP", STOPS[stop])
    Path("dump.txt").write_text(subprocess.run(command, input=source, capture_output=True, text=True).stderr)
    (found,) = json.loads(mirls("validate", "--json", "dump.txt").out)["functions"]
    assert found["status"] == "equivalent", found["message"]


# Alias analysis lets the scheduler move the later loads up, and only the types say that it may.
LATE = """
struct box { short x, y; };
_Noreturn void fail(void);
float scale(float *out, const struct box *b, int n, float k, float other) {
  if (n < 0) fail();
  for (int i = 0; i < n; i++) {
    out[2 * i] = b[i].x * k;
    out[2 * i + 1] = b[i].y * (k + 1.5f);
  }
  return n > 3 ? k : other;
}
"""


@pytest.mark.parametrize(
    "triple", ["x86_64-linux-gnu", "thumbv7em-none-eabihf", "aarch64", "riscv64-linux-gnu"]
)
def test_the_late_pipeline_is_judged_and_the_rest_is_listed(mirls, triple):
    flags = f"--target={triple}", "-O2", "-fno-unroll-loops", "-fno-vectorize", "-fno-slp-vectorize", "-xc"
    command = [require("clang-22"), *flags, "-S", "-emit-llvm", "-", "-o", "late.ll"]
    subprocess.run(command, input=LATE, text=True, check=True)
    command = [require("llc-22"), "-print-after-all", "late.ll"]
    Path("dump.txt").write_text(subprocess.run(command, capture_output=True, text=True, check=True).stderr)
    (found,) = json.loads(mirls("validate", "--json", "dump.txt").out)["functions"]
    assert found["status"] == "equivalent", found["message"]
    assert all(name in found["message"] for name in ("finalize-isel", "machine-sink", "machine-scheduler"))
    assert "register-coalescer" in found["unjudged"] and "machine-cp" not in found["unjudged"]


def test_a_register_that_a_dump_leaves_out_of_a_mask_still_survives_the_call(mirls):
    def dump(when, number):
        mask = f"<regmask $lr $d8 $d9 $d10 $d11 $d12 $d13 $d14 $d15 $q4 $q5 and {more} more...>"
        return f"""# *** IR Dump {when} If Converter (if-converter) ***:
# Machine code for function f: NoPHIs, TracksLiveness, NoVRegs

bb.0:
  $r4 = t2MOVi {number}, 14, $noreg, $noreg
  tBL 14, $noreg, @g, {mask}, implicit-def $lr, implicit $sp
  $r0 = tMOVr $r4, 14, $noreg
  tPOP_RET 14, $noreg, def $r4, def $pc, implicit $r0

# End machine code for function f.
"""

    more = len(backend_for("thumbv7m").registers.preserved("csr_aapcs")) - 11
    Path("dump.txt").write_text(dump("Before", 1) + dump("After", 2))
    result = mirls("validate", "-mtriple=thumbv7m", "dump.txt")
    assert result.status == 1 and "with 1 in $r0" in result.out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["steer.mir"], "give the MIR after the pass as well"),
        (["steer.mir"] * 3, "give two files"),
        (["steer.mir", "empty.mir"], "empty.mir"),
        (["steer.mir", "missing.mir"], "missing.mir: No such file"),
        (["steer.mir", "twice.mir"], "has a function more than once"),
        (["--function=ster", "steer.mir", "steer.mir"], "did you mean 'steer'"),
    ],
)
def test_bad_input_is_refused(mirls, words, message):
    Path("empty.mir").write_text("")
    Path("twice.mir").write_text(EXAMPLE + EXAMPLE)
    result = mirls("validate", *words)
    assert (result.status, result.out) == (2, "") and message in result.err
