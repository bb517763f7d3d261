"""IT-block formation. Its agreement with llc is in fixtures/arm/it-blocks.mir and tests/execution."""

import re

import pytest

from tests.support.llc import mirls_opt
from tests.support.mirtext import functions

CODES = {"eq": 0, "ne": 1, "ge": 10, "lt": 11, "al": 14}


def formed(conditions, *options, triple="thumbv7m"):
    flags = {name: "$noreg" if name == "al" else "$cpsr" for name in CODES}
    moves = "".join(f"    $r0 = t2MOVi 1, {CODES[c]}, {flags[c]}, $noreg\n" for c in conditions.split())
    text = f"---\nname: f\nbody: |\n  bb.0:\n{moves}...\n"
    return functions(mirls_opt(text, [f"-mtriple={triple}", "-run-pass=thumb2-it", *options]))["f"].body


def it_instructions(body):
    return [(int(m[1]), int(m[2])) for line in body if (m := re.match(r"t2IT (\d+), (\d+)", line))]


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        ("al", []),
        ("eq", [(0, 0b1000)]),
        ("eq eq", [(0, 0b0100)]),
        ("eq ne", [(0, 0b1100)]),
        ("lt lt ge", [(11, 0b0110)]),
        ("ne eq ne eq", [(1, 0b1011)]),
        ("eq eq eq eq ne", [(0, 0b0001), (1, 0b1000)]),
        ("eq ge", [(0, 0b1000), (10, 0b1000)]),
        ("eq al eq", [(0, 0b1000), (0, 0b1000)]),
    ],
)
def test_conditions_and_masks(conditions, expected):
    assert it_instructions(formed(conditions)) == expected


def test_restricted_it_covers_one_instruction():
    assert it_instructions(formed("eq ne", "-arm-restrict-it")) == [(0, 0b1000), (1, 0b1000)]


def test_arm_mode_needs_none():
    assert it_instructions(formed("eq ne", triple="armv7a")) == []


def test_the_header_sums_up_the_bundle():
    header = formed("eq ne")[1]
    assert header == "BUNDLE implicit-def dead $itstate, implicit-def $r0, implicit $cpsr {"


@pytest.mark.parametrize(("keys", "weight"), [("noPhis: true\n", "0x50000000"), ("", "0x80000000")])
def test_weights_that_do_not_add_up_stay_in_what_llc_wrote(keys, weight):
    """if-converter leaves them so after predicating a return. In MIR written by hand, llc scales them."""
    body = "  bb.0.entry:\n    successors: %bb.1(0x50000000)\n  bb.1:\n    tBX_RET 14, $noreg\n"
    module = "--- |\n  define void @f() {\n  entry:\n    ret void\n  }\n...\n"
    text = f"{module}---\nname: f\n{keys}body: |\n{body}"
    assert f"%bb.1({weight})" in mirls_opt(text, ["-mtriple=thumbv7m", "-run-pass=thumb2-it"])
