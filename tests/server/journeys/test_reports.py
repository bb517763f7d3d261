"""Sources modelled on public bug reports. The first line has the flags, and `HERE` marks the condition."""

import shlex
import shutil
from pathlib import Path

import pytest

SOURCES = Path(__file__).parent / "sources"
# The steps, the first reason, and part of a remedy with the form that it gives.
EXPECTED = {
    "ct-table-scan.c": (
        "instcombine:select x86-cmov-conversion:branch",
        "converted",
        {"-x86-cmov-converter=false": "select", '"+r"(same)': "arithmetic"},
    ),
    "ct-avr-flag.c": ("instcombine:select finalize-isel:branch", "select-pseudo", {">>= 15": "arithmetic"}),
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
    "arm-shift-it.cpp": ("arm-isel:predicated", "select-instruction", {"& -bit": "arithmetic"}),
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
    return " ".join([*what_if["flags"], *(edit["text"] or "" for edit in what_if["edits"])])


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
