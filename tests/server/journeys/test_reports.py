"""Sources modelled on public bug reports. The first line has the flags, and `HERE` marks the condition."""

import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.tools import require

SOURCES = Path(__file__).parent / "sources"
# The steps, the first reason, and part of a remedy with the form that it gives.
EXPECTED = {
    "ct-table-scan.c": (
        "instcombine:select x86-cmov-conversion:branch",
        "converted",
        {"-x86-cmov-converter=false": "select", '"+r"(same)': "arithmetic"},
    ),
    "ct-avr-flag.c": ("instcombine:select finalize-isel:branch", "select-pseudo", {}),
    "rs-lower-bound.rs": (
        "simplifycfg:select x86-cmov-conversion:branch",
        "converted",
        {"select_unpredictable(*probe <= key, probe, at)": "select", "cmov-converter=false": "select"},
    ),
    "x86-expect-99.cpp": (
        "simplifycfg:select",
        "arms-speculated",
        {"-DODDS=0.991": "branch", "-predictable-branch-threshold=98": "branch"},
    ),
    "a64-heap-cinc.c": (
        "simplifycfg:select",
        "arms-speculated",
        {"-O3": "branch", "__builtin_expect": "branch"},
    ),
    "arm-shift-it.cpp": ("arm-isel:predicated", "select-instruction", {}),
    "rv-fp-zicond.c": (
        "simplifycfg:select finalize-isel:branch",
        "select-pseudo",
        {"-march=rv64imac_zicond_zdinx -mabi=lp64": "select"},
    ),
    "rv-ctz-guard.ll": ("codegenprepare:branch", "count-guarded", {"-mattr=+zbb": "arithmetic"}),
}


def marked(conditions, name, *more):
    lines = Path(shutil.copy(SOURCES / name, name)).read_text().splitlines()
    (number,) = (number for number, line in enumerate(lines, 1) if line.endswith(" HERE"))
    found = conditions(name, f"--line={number}", *more[:1], "--", *shlex.split(lines[0])[2:], *more[1:])
    (condition,) = (condition for function in found.values() for condition in function)
    assert condition["line"] == number
    return condition


def changes(what_if):
    return " ".join([*what_if["flags"], *(edit["text"] for edit in what_if["edits"])])


@pytest.mark.parametrize("name", EXPECTED)
def test_the_journey_the_cause_and_a_remedy(conditions, name):
    steps, code, remedies = EXPECTED[name]
    condition = marked(conditions, name)
    assert " ".join(f"{step['pass']}:{step['form']}" for step in condition["steps"]) == steps
    assert (condition["form"], condition["reasons"][0]["code"]) == (steps.rpartition(":")[2], code)
    for part, form in remedies.items():
        assert form in [what_if["form"] for what_if in condition["what_if"] if part in changes(what_if)]
    assert not any("__builtin_unpredictable" in reason["message"] for reason in condition["reasons"])
    assert [path.name for path in Path().iterdir()] == [name]


@pytest.mark.parametrize(
    ("name", "flag", "code", "words"),
    [
        ("a64-heap-cinc.c", "-O3", "select-optimize-converted", "to branch"),
        ("x86-expect-99.cpp", "-DODDS=0.991", "select-predictable", "99.1%"),
        ("x86-expect-99.cpp", "-DODDS=0.99", "select-not-predictable", "are 99%"),
    ],
)
def test_the_other_side_of_the_threshold(conditions, name, flag, code, words):
    reasons = marked(conditions, name, "--no-what-if", flag)["reasons"]
    assert words in {reason["code"]: reason["message"] for reason in reasons}[code]


def test_rewritten_lines_compute_the_same(conditions):
    functions = [
        "long f(long n, long p, long q) {\n  return n > 9 ? p : q;\n}",
        "long g(long n, long p, long q) {\n  long all = -(long)(n != 0);\n  return p & all;\n}",
        "long h(long n, long p, long q) {\n  if (n & 4)\n    p += q;\n  return p;\n}",
    ]
    Path("a.c").write_text("\n".join(functions) + "\n")
    found = conditions("a.c", "--", "-O2")
    edits = [
        what_if["edits"] for cs in found.values() for c in cs for what_if in c["what_if"] if what_if["edits"]
    ]
    assert {edit["line"] for (edit,) in edits} >= {2, 5, 10}
    variants = []
    for number, edit in enumerate(
        [{"line": 1, "text": functions[0].partition("\n")[0]}, *(e for (e,) in edits)]
    ):
        lines = Path("a.c").read_text().splitlines()
        lines[edit["line"] - 1] = edit["text"]
        variants += [*(f"#define {f} {f}{number}" for f in "fgh"), *lines, *(f"#undef {f}" for f in "fgh")]
    calls = " || ".join(f"{f}0(n, 5, -7) != {f}{k}(n, 5, -7)" for f in "fgh" for k in range(len(edits) + 1))
    main = f"int main(void) {{ for (long n = -300; n < 300; n++) if ({calls}) return 1; }}"
    Path("all.c").write_text("\n".join([*variants, main]))
    subprocess.run([require("clang-22"), "-O1", "all.c", "-o", "all"], check=True)
    subprocess.run(["./all"], check=True)
