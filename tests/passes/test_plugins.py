"""Plug-ins as the manual prints them, installed through entry points."""

import json
import re

import pytest

from tests.support.mir import EXAMPLE, ROOT, line_of
from tests.support.plugins import install, mirls_with


def listings(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


SPARC, FORK = listings("adding-a-target.md", "python")
[WORDING] = [text for text in listings("adding-a-target.md", "toml") if "[phrase]" in text]
MOVE = "$o0 = ORrr $g0, $o1"


def triangle(name, *arm):
    return f"""---
name: {name}
isSSA: false
body: |
  bb.0:
    $g0 = SUBCCri $o2, 3, implicit-def $icc
    BCOND %bb.2, 1, implicit $icc
  bb.1:
    {(chr(10) + "    ").join(arm)}
  bb.2:
    RETL 8
...
"""


SELECT = """---
name: select
body: |
  bb.0:
    %0:intregs = COPY $o0
    $g0 = SUBCCri %0, 3, implicit-def $icc
    BCOND %bb.2, 1, implicit $icc
  bb.1:
    %1:intregs = ADDri %0, 1
  bb.2:
    %2:intregs = PHI %0, %bb.0, %1, %bb.1
    $o0 = COPY %2
    RETL 8
...
"""


@pytest.fixture
def plug_in(tmp_path):
    """Returns a function that runs mirls on a text."""

    def plug_in(code, entry, wording=WORDING, group="mirls.targets"):
        (tmp_path / "my_package.py").write_text(code)
        (tmp_path / "wording.toml").write_text(wording)
        install(tmp_path, f"[{group}]\n{entry}\n")
        return lambda text, *words: mirls_with(tmp_path, text, *words, "-")

    return plug_in


def words_of(run):
    return " ".join((run.stdout + run.stderr).split())


def branches(mirls, text, *words):
    run = mirls(text, "explain", "--json", *words)
    assert run.stderr == ""
    return [branch for function in json.loads(run.stdout)["functions"] for branch in function["branches"]]


def test_a_target_from_the_manual_gives_worded_verdicts(plug_in):
    assert set(re.findall(r"^(?:from|import) (mirls.*)", SPARC, re.MULTILINE)) == {"mirls import api"}
    mirls = plug_in(SPARC, "Sparc = my_package:SparcHooks")
    text = triangle("short", MOVE) + triangle("long", *[MOVE] * 3) + triangle("store", "STri $o1, 0, $o0")
    short, long, store, select = branches(mirls, text + SELECT, "-mtriple=sparc")
    assert (short["summary"], short["pass"]) == ("Triangle converted", "if-converter")
    assert (select["summary"], select["pass"]) == ("Triangle converted", "early-ifcvt")
    assert long["summary"] == "Triangle kept: the arms take longer than the branch"
    assert long["reasons"][0]["message"].startswith("The arms take 3 cycles, and a branch")
    assert (long["category"], long["near_miss"]) == ("unprofitable", True)
    assert "with 1 cycle fewer in bb.1" in long["what_if"][0]["message"]
    assert store["reasons"][0]["message"].endswith("is no move between registers.")
    assert "branching: the branch and its delay slot" in mirls(text, "explain", "-mtriple=sparc").stdout
    assert "For `mirls explain --code`" in mirls("", "explain", "--code=sparc-too-slow").stdout
    converted = mirls(text, "opt", "-mtriple=sparc", "-run-pass=if-converter").stdout
    assert "$o0 = MOVICCrr $o1, $o0, 9, implicit $icc" in converted


def test_a_pass_from_the_manual_gives_verdicts(plug_in):
    code = listings("writing-a-pass.md", "python")[1]
    mirls = plug_in(code, "keep-all = my_package:KeepAll", group="mirls.passes")
    found = branches(mirls, EXAMPLE, "-run-pass=keep-all")
    assert [(b["pass"], b["summary"]) for b in found] == [("keep-all", "Branch kept: keep-all")] * 3


def test_a_subclass_replaces_a_built_in_target(plug_in):
    mirls = plug_in(FORK, "ARM = my_package:ForkHooks")
    clamp = branches(mirls, EXAMPLE)[0]
    assert (clamp["verdict"], clamp["reasons"][0]["code"]) == ("kept", "unprofitable")
    assert clamp["cost"]["converted"] >= 9


@pytest.mark.parametrize("command", ["explain", "opt -run-pass=if-converter", "check"])
def test_an_exception_names_the_plugin_and_its_line(plug_in, tmp_path, command):
    code = SPARC.replace("ending = block.terminators()", "ending = block.terminators()[9]")
    run = plug_in(code, "Sparc = my_package:SparcHooks")(
        triangle("f", MOVE), *command.split(), "-mtriple=sparc"
    )
    place = f"{tmp_path / 'my_package.py'}:{line_of(code, '[9]') + 1}"
    said = words_of(run)
    assert f"plug-in 'Sparc' (my_package:SparcHooks) failed at {place} with IndexError" in said
    assert "Traceback" not in said and "bug in" not in said


@pytest.mark.parametrize(
    ("code", "entry", "wording", "expected"),
    [
        ("\nimport absent", "SparcHooks", "", "my_package.py:2 with ModuleNotFoundError"),
        ("\n\nclass (", "SparcHooks", "", "my_package.py, line 3"),
        (SPARC, "Absent", "", "has no attribute 'Absent'"),
        (SPARC, "CONDITIONS", "", "is no subclass of TargetHooks"),
        (SPARC.replace("def spell", "def spelt"), "SparcHooks", "", "lacks spell"),
        (SPARC, "SparcHooks\nSparc = other:Hooks", "", "both claim 'Sparc'"),
        (SPARC, "SparcHooks", "[reason", "wording.toml, the wording of the plug-in 'Sparc'"),
        (SPARC, "SparcHooks", WORDING.replace("{cycles:", "{cyles:"), "KeyError('cyles')"),
    ],
    ids=["import", "syntax", "name", "class", "abstract", "rivals", "toml", "template"],
)
def test_a_faulty_plugin_is_named_and_spares_other_targets(plug_in, code, entry, wording, expected):
    mirls = plug_in(code, f"Sparc = my_package:{entry}", wording)
    run = mirls(triangle("f", *[MOVE] * 3), "explain", "-mtriple=sparc")
    assert expected in words_of(run) and "Traceback" not in run.stderr
    assert [b["verdict"] for b in branches(mirls, EXAMPLE)] == ["converted", "kept", "kept"]
