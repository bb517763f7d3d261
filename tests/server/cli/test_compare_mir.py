"""`mirls compare` on MIR."""

import json
import shutil
from pathlib import Path

import pytest

from mirls.ir.target.tables import DATA
from tests.support.llc import LLC
from tests.support.mir import EXAMPLE, apply_line_edits, explain
from tests.support.tools import require


def changes(result):
    return json.loads(result.out)["changes"]


def function(name, count, probability="1"):
    arm = "    $r0 = t2ADDri $r0, 1, 14, $noreg, $noreg\n" * count
    return f"""---
name: {name}
isSSA: false
body: |
  bb.0:
    successors: %bb.1({probability}), %bb.2(1)
    t2CMPri $r1, 0, 14, $noreg, implicit-def $cpsr
    t2Bcc %bb.2, 0, $cpsr
  bb.1:
{arm}  bb.2:
    $r0 = t2MUL $r0, $r0, 14, $noreg
    tBX_RET 14, $noreg
...
"""


def write(name, *functions):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("# RUN: llc -mtriple=thumbv7em -mcpu=cortex-m4 %s\n" + "".join(functions))
    return name


def test_the_same_file_twice_has_no_difference(mirls):
    result = mirls("compare", "--json", "steer.mir", "steer.mir")
    assert (result.status, changes(result)) == (0, [])
    assert json.loads(result.out)["compared"] == len(explain(EXAMPLE)) > 0


def test_flips_come_before_margins_and_the_closest_first(mirls):
    write("a.mir", function("far", 12), function("near", 8), function("flips", 8), function("same", 1))
    write("b.mir", function("same", 1), function("far", 11), function("near", 7), function("flips", 1))
    result = mirls("compare", "--json", "a.mir", "b.mir")
    found = changes(result)
    assert [(c["kind"], c["function"]) for c in found] == [
        ("verdict", "flips"),
        ("margin", "near"),
        ("margin", "far"),
    ]
    assert (found[0]["first"]["verdict"], found[0]["second"]["verdict"]) == ("kept", "converted")
    assert found[1]["first"]["margin"] < found[1]["second"]["margin"] < 0
    for side in ("first", "second"):
        assert "t2Bcc" in Path(found[0][side]["file"]).read_text().splitlines()[found[0][side]["line"] - 1]
    assert result.status == mirls("compare", "a.mir", "b.mir").status == 1


def test_other_flags_apply_to_every_file_of_a_folder(mirls):
    write("tests/a.mir", function("f", 1)), write("tests/b.mir", function("g", 2), function("h", 12))
    found = changes(mirls("compare", "--json", "--other-flags=-ifcvt-limit=0", "tests"))
    assert [(c["kind"], c["function"]) for c in found] == [
        ("verdict", "g"),
        ("verdict", "f"),
        ("reason", "h"),
    ]


def test_folders_pair_by_path_and_a_missing_file_is_an_error(mirls):
    write("old/a.mir", function("f", 1)), write("new/a.mir", function("f", 9), function("added", 1))
    write("old/gone.mir", function("f", 1))
    result = mirls("compare", "--json", "old", "new")
    assert [(c["kind"], c["function"]) for c in changes(result)] == [("verdict", "f"), ("unpaired", "added")]
    assert result.status == 2 and "gone.mir" in result.err


def test_branches_keep_their_twins_when_a_block_is_added(mirls):
    text = function("f", 1)
    guard = "  bb.9:\n    t2CMPri $r2, 0, 14, $noreg, implicit-def $cpsr\n    $r3 = tMOVr $r2, 14, $noreg\n"
    longer = text.replace("  bb.0:", f"{guard}    t2Bcc %bb.2, 1, $cpsr\n  bb.0:")
    report = json.loads(mirls("compare", "--json", write("a.mir", text), write("b.mir", longer)).out)
    (unpaired,) = [change for change in report["changes"] if change["kind"] == "unpaired"]
    assert report["compared"] == 1 and unpaired["first"] is None
    assert "%bb.2, 1," in Path("b.mir").read_text().splitlines()[unpaired["second"]["line"] - 1]


def test_a_cpu_that_the_attributes_override_is_pointed_out(mirls):
    write("a.mir", '--- |\n  define void @f() "target-cpu"="cortex-m4" { ret void }\n...\n', function("f", 1))
    ignored = json.loads(mirls("compare", "--json", "--other-flags=-mcpu=cortex-m7", "a.mir").out)
    assert ignored["notes"] and not ignored["changes"]
    assert changes(mirls("compare", "--json", "--other-flags=-force-cpu=cortex-m7", "a.mir"))


def test_tables_that_lack_the_back_end_are_pointed_out(mirls, tmp_path):
    def notes():
        words = "--json", f"--other-flags=-tables={folder}", write("a.mir", function("f", 1))
        return json.loads(mirls("compare", *words).out)["notes"]

    folder = DATA
    assert not notes()
    folder = shutil.copytree(DATA, tmp_path / "others", ignore=shutil.ignore_patterns("ARM.*"))
    assert "ARM" in notes()[0]


def test_branches_without_a_verdict_are_counted(mirls):
    write("a.mir", apply_line_edits(function("f", 1), [(6, "    t2CMPri $r1 0")]))
    assert json.loads(mirls("compare", "--json", "a.mir", "a.mir").out)["unknown"] == 1


def test_two_llcs_are_compared_by_their_code(mirls):
    require(LLC)
    words = ["compare", "--json", f"--llc={LLC}", f"--other-llc={LLC}", write("a.mir", function("f", 1))]
    assert mirls(*words).status == 0
    (found,) = json.loads(mirls(*words, "--other-flags=-disable-ifcvt-triangle-false").out)["functions"]
    assert (found["function"], found["branches"]) == ("f", [0, 1])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("steer.mir", "two MIR files"),
        ("steer.mir .", "two MIR files"),
        ("steer.mir absent.mir", "absent.mir"),
        ("steer.mir a.c", "MIR or with source files"),
        ("--other-flags=-mcpu=cortex-m99 steer.mir", "cortex-m99"),
        ("--other-flags=-O3x steer.mir", "-O"),
        ("--other-clang=clang steer.mir", "--other-clang"),
    ],
)
def test_bad_usage_gets_one_line(mirls, words, message):
    result = mirls("compare", *words.split())
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1) and message in result.err
