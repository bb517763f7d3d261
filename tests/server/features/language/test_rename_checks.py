"""After a rename, a test still passes."""

import re
import subprocess

import pytest

from mirls.server.features.language.rename import rename
from tests.support.cursor import at
from tests.support.llc import LLC
from tests.support.mir import ROOT, apply_edits
from tests.support.tools import require

TEST = (ROOT / "tests/server/features/language/checked.mir").read_text()
# The cursor, the new name, and all the check lines that change, as they become.
RENAMES = [
    (
        "\nname: a‸dd",
        "plus",
        ".globl plus | plus: | .size plus, .Lfunc_end0-plus | b plus | _plus: | b _plus | "
        "define i32 @plus( | name: plus | TCRETURNdi @plus, 0",
    ),
    ("\nname: l‸oad", "get.x", r"{{^}}get.x: | {{^_?get\.x}}: | name:{{ +}}get.x{{$}}"),
    ("  bb.1.if.t‸hen:\n    ;", "yes", "// %yes{{$}} | yes: ; preds = %entry | bb.{{[0-9]+}}.yes:"),
    ("  bb.1.if.t‸hen:\n    $w0", "yes", "// %yes{{$}} | bb.1.yes:"),
    ("  bb.2.if.then.‸i:", "no", "bb.2.no:"),
    ("    %s‸um:gpr32 = ADD", "total", "%total:gpr32 = ADDWrr [[add]], %0 | $w0 = COPY %total"),
    ("    %s‸um:gpr32 = ADD", "50", "%2:gpr32 = ADDWrr [[add]], %0 | $w0 = COPY %2"),
    ("    %s‸um = add", "total", "%total = add i32 %a, %b"),
    ("%‸7 = COPY", "b", "%b:gpr32 = COPY $w1 | %sum:gpr32 = ADDWrr [[add]], %b"),
    ("%‸7 = COPY", "3", ""),
    ("  bb.‸2:", "9", ""),
    (
        "%s‸lot = alloca",
        "cell",
        "- { id: 0, name: cell, | %sum:gpr32 = LDRWui %stack.0.cell, 0 :: (load (s32) from %ir.cell)",
    ),
]


def renamed(text, cursor, name):
    return apply_edits(text, rename(*at(text, cursor), name))


def patterns(text):
    return re.findall(r"[#;] (?:CHECK|IR|ASM|APPLE)[-A-Z]*: +(.*)", text)


@pytest.mark.parametrize(("cursor", "name", "expected"), RENAMES)
def test_the_check_lines_follow(cursor, name, expected):
    pairs = zip(patterns(TEST), patterns(renamed(TEST, cursor, name)), strict=True)
    assert " | ".join(new for old, new in pairs if old != new) == expected


@pytest.mark.parametrize(("cursor", "name"), [case[:2] for case in RENAMES])
def test_the_test_still_passes(cursor, name, tmp_path):
    tools = {"llc": require(LLC), "FileCheck": require("FileCheck-22"), "%s": str(tmp_path / "test.mir")}
    (tmp_path / "test.mir").write_text(renamed(TEST, cursor, name))
    for command in re.findall("RUN: (.*)", TEST):
        llc, check = ([tools.get(word, word) for word in part.split()] for part in command.split("|"))
        output = subprocess.run(llc, capture_output=True, check=True).stdout
        result = subprocess.run(check, input=output, capture_output=True, check=False)
        assert result.returncode == 0, result.stderr.decode()


def test_checks_that_stand_apart_go_by_their_labels():
    checks = "# CHECK-LABEL: name: f\n# CHECK: %x:_(s8)\n# CHECK-LABEL: name: g\n# CHECK: %x:_(s16)\n"
    functions = (f"---\nname: {name}\nbody: |\n  bb.0:\n    %x:_ = {name.upper()}\n" for name in "fg")
    text = checks + "".join(functions)
    assert patterns(renamed(text, "%‸x:_ = G", "y")) == ["name: f", "%x:_(s8)", "name: g", "%y:_(s16)"]


def test_the_start_of_a_name_follows_and_an_opcode_of_that_name_does_not():
    checks = (
        "# RUN: llc -mtriple=aarch64\n# CHECK-LABEL: name: CNTv8\n# CHECK: %a = CNTv8i8\n# CHECK: CNTv8i8\n"
    )
    text = renamed(checks + "---\nname: CNTv8i8\nbody: |\n  bb.0:\n", "name: ‸CNTv8i8", "count")
    assert patterns(text) == ["name: count", "%a = CNTv8i8", "CNTv8i8"]


def test_an_option_that_names_the_function_follows_and_prose_does_not():
    text = "# RUN: llc -filter-print-funcs=g,f %s\n# f is short. NOTE: f\n---\nname: f\nbody: |\n  bb.0:\n"
    assert renamed(text, "name: ‸f", "h") == text.replace("g,f", "g,h").replace("name: f", "name: h")
