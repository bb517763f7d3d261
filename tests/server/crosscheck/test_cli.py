"""`mirls explain` on source files, and `--verify-with`."""

import asyncio
import json
import subprocess
import sys
from pathlib import Path

import pytest

from mirls.server.cli.main import main
from tests.support import stand_ins
from tests.support.mir import MIRLS, ROOT
from tests.support.stand_ins import StandIn
from tests.support.tools import require

EXAMPLE = str(ROOT / "examples" / "steer.mir")
SOURCE = "void clear(int *p, int *q) {\n  if (p) *p = 3;\n  *q = 4;\n}\n"
FLAGS = ("--", "--target=thumbv7em-none-eabi", "-O2")


@pytest.fixture
def explain(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    Path("clear.c").write_text(SOURCE)
    return lambda *words: (main(["explain", *words]), *capsys.readouterr())


@pytest.fixture
def compile_(explain):
    return lambda *words: explain(
        "--no-what-if", "--llc", require("llc-22"), "--clang", require("clang-22"), *words
    )


def branches(out):
    return [branch for function in json.loads(out)["functions"] for branch in function["branches"]]


def test_verdicts_lead_with_the_c_line(compile_):
    status, out, _ = compile_("clear.c", "--verify-with", "llc-22", *FLAGS)
    assert status == 0
    assert "\nclear.c:2:7: Triangle converted\n   2 |   if (p) *p = 3;\n" in out
    assert "Confirmed by llc 22." in out and "--save-mir" in out


def test_the_saved_mir_is_what_was_explained(compile_, explain):
    flags = (*FLAGS, "-mllvm", "-disable-ifcvt-triangle-false", "-mllvm", "-disable-ifcvt-triangle")
    _, out, _ = compile_("clear.c", "--json", "--save-mir=clear.mir", *flags)
    (branch,) = branches(out)
    assert (json.loads(out)["mir"], branch["source"]["line"], branch["verdict"]) == ("clear.mir", 2, "kept")
    assert "t2Bcc" in Path("clear.mir").read_text().splitlines()[branch["line"] - 1]
    assert branches(explain("clear.mir", "--json", "--no-what-if")[1]) == [branch]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (("--", "--target=aarch64", "-O2"), "early-ifcvt"),
        (("-mtriple=thumbv7m-none-eabi", "--", "-Os"), "if-converter"),
        (("-run-pass=if-converter", "--", "--target=s390x-linux-gnu", "-O2"), "if-converter"),
    ],
)
def test_llc_stops_before_the_targets_pass(compile_, words, expected):
    assert [b["pass"] for b in branches(compile_("clear.c", "--json", *words)[1])] == [expected]


def test_without_optimisation_the_pass_does_not_run(compile_):
    (branch,) = branches(compile_("clear.c", "--json", "-mtriple=thumbv7m-none-eabi")[1])
    assert branch["reasons"][0]["code"] == "pass-not-in-pipeline"


def test_ir_goes_straight_to_llc(compile_):
    subprocess.run([require("clang-22"), *FLAGS[1:], "-S", "-emit-llvm", "clear.c"], check=True)
    assert [b["verdict"] for b in branches(compile_("clear.ll", "--json", *FLAGS)[1])] == ["converted"]


@pytest.mark.parametrize(
    ("name", "text", "flags", "message"),
    [
        ("bad.ll", "", (), "bad.ll: the module names no target"),
        ("bad.ll", "", (*FLAGS, "-fPIC"), "'-fPIC' does not apply to LLVM IR"),
        ("good.c", "", ("absent.c", *FLAGS), "absent.c: no such file"),
        ("good.c", "", ("--save-mir=good.c",), "needs the name of a MIR file"),
        ("good.c", "", ("--summary", "--line=1"), "takes no --line"),
        ("good.c", "", ("--llc-timeout=0",), "--llc-timeout takes"),
        ("good.mir", "", FLAGS, "is for clang"),
        ("good.mir", "", ("--verify-with=./absent",), "cannot run './absent' as llc"),
    ],
)
def test_errors_are_one_line(compile_, name, text, flags, message):
    Path(name).write_text(text)
    status, _, errors = compile_(name, *flags)
    assert status == 2 and message in errors and errors.count("\n") == 1


def test_llc_19_shows_its_difference(explain):
    fixture = ROOT / "tests" / "passes" / "fixtures" / "arm" / "hard-endings.mir"
    status, out, _ = explain(str(fixture), "--verify-with", require("llc-19"))
    assert status == 1 and "Your llc's result is wrong (llc 19." in out and "\n+++ llc 19." in out


def test_json_has_a_check_for_each_function(explain, tmp_path):
    status, out, _ = explain(EXAMPLE, "--json", "--verify-with", StandIn(tmp_path, stand_ins.IDLE).path)
    checks = [function["verification"] for function in json.loads(out)["functions"]]
    assert status == 1 and [check["status"] for check in checks] == ["differs", "confirmed", "confirmed"]
    assert checks[0]["diff"].startswith("--- mirls\n+++ llc 22.9.9\n")


def test_a_crash_leaves_the_verdicts(explain, tmp_path):
    status, out, _ = explain(EXAMPLE, "--verify-with", StandIn(tmp_path, stand_ins.CRASH).path)
    assert status == 2 and "Diamond kept" in out and out.count("Not checked: llc 22.9.9 crashed") == 3


async def test_llc_does_not_outlive_a_terminated_mirls(tmp_path):
    llc = StandIn(tmp_path, stand_ins.HANG)
    mirls = await asyncio.create_subprocess_exec(*MIRLS, "explain", EXAMPLE, "--verify-with", llc.path)
    await llc.started()
    mirls.terminate()
    assert await mirls.wait() < 0
    await llc.gone()


def test_plain_explain_does_not_load_the_bridge():
    script = "import sys; from mirls.server.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", script, "explain", EXAMPLE]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "mirls.server.cli.explain" in loaded
    assert not {"asyncio", "pygls", "mirls.server.toolchain.process"} & set(loaded)
