"""The measure itself: what it overlooks, what it counts, and the command."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.agreement import corpus
from tests.agreement.score import score
from tests.measure import agreement
from tests.support.llc import LLC, run_arguments
from tests.support.mir import ROOT
from tests.support.record import FIXTURES
from tests.support.tools import missing, require

BEFORE = "---\nname: f\nbody: |\n  bb.0:\n    B %bb.0\n...\n"
AFTER = """---
name: f
body: |
  bb.0:
    successors: %bb.1(0x80000000)
    $r0 = LDRi12 killed $r1, 4, 0 /* CC::eq */, $cpsr, implicit $r0 :: (load (s32))
  bb.1:
    BX_RET 14, $noreg
...
"""


@pytest.mark.parametrize(
    ("old", "new", "code", "exact"),
    [
        ("bb.1", "bb.7.exit", 1, 1),
        (" /* CC::eq */", "", 1, 1),
        ("$noreg", "_, debug-location !4 ; done", 1, 1),
        ("killed ", "", 1, 0),
        (", implicit $r0", "", 1, 0),
        ("0x80000000", "0x7fffffff", 1, 0),
        ("(load", "(volatile load", 1, 0),
        ("4, 0", "4, 1", 0, 0),
        ("%bb.1", "%bb.0", 0, 0),
        ("name: f", "name: g", 0, 0),
    ],
)
def test_what_each_share_overlooks(old, new, code, exact):
    counts = score("", BEFORE, AFTER, AFTER.replace(old, new)).counts
    assert (counts["changed"], counts["code"], counts["exact"]) == (1, code, exact)


def test_doing_nothing_scores_only_where_llc_does_nothing():
    assert score("", BEFORE, AFTER, BEFORE).percent("code") == 0
    assert score("", BEFORE, BEFORE, BEFORE).percent("left") == 100
    assert score("", BEFORE, BEFORE, AFTER).percent("left") == 0


def test_a_prefix_chooses_the_functions():
    assert [score("", BEFORE, AFTER, AFTER, prefix).counts["changed"] for prefix in "fg"] == [1, 0]


def test_run_lines_lose_their_files_and_pipes():
    text = "# RUN: llc -o - %s -run-pass if-converter -mcpu=swift 2>&1 | FileCheck %s\n"
    assert run_arguments(text + BEFORE) == [["-run-pass=if-converter", "-mcpu=swift"]]


def measure(*words):
    command = [sys.executable, "-m", "tests.measure.agreement", *words]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)


def test_the_command_scores_a_mir_test():
    require(LLC)
    run = measure(FIXTURES / "arm" / "diamond.mir", "--exact", "100")
    assert run.returncode == 0
    assert "code 7/7" in run.stdout


def test_the_command_scores_a_c_file_and_fails_below_the_bar(tmp_path, monkeypatch):
    require(LLC), require(corpus.CLANG)
    if not Path(corpus.LIBC_HEADERS).exists():
        missing("newlib's headers are not installed")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    source = tmp_path / "clear.c"
    source.write_text("void clear(int *p, int n) { if (n > 3) *p = 0; }\n")
    words = [str(source), "--clang=--target=thumbv7m-none-eabi -O2", "--code"]
    run = measure(*words, "100")
    assert run.returncode == 0
    assert "exact 1/1" in run.stdout
    assert measure(*words, "101").returncode == 1


def test_an_unknown_configuration_is_named():
    assert "unknown: z80; choose from arm," in measure("--only", "z80").stderr


def test_a_drawn_seed_is_printed_and_repeats_the_run(tmp_path, monkeypatch, capsys):
    require(LLC), require(corpus.CLANG), require("csmith")
    if not Path(corpus.LIBC_HEADERS).exists():
        missing("newlib's headers are not installed")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(corpus, "fresh_seed", lambda: 101)
    words = ["--only", "cortex-m55", "--programs", "1"]
    assert agreement.main([*words, "--set", "fresh"]) == 0
    drawn = capsys.readouterr().out
    assert drawn.startswith("fresh: --seed 101 --programs 1\n") and "code 0/" not in drawn
    assert not list(tmp_path.rglob("*.mir"))

    monkeypatch.setattr(corpus, "fresh_seed", lambda: 102)
    assert agreement.main([*words, "--seed", "101", "--source", "stb_rect_pack"]) == 0
    both = capsys.readouterr().out
    assert both.startswith("fixed: stb_rect_pack\n") and both.endswith(drawn)


@pytest.mark.parametrize(
    ("words", "sets"),
    [
        ("", {"fixed", "fresh"}),
        ("--source xxhash", {"fixed"}),
        ("--source qoi", {"held-out"}),
        ("a.c", {"fixed"}),
        ("--set all", {"fixed", "fresh", "held-out"}),
    ],
)
def test_the_held_out_libraries_are_compiled_only_on_request(words, sets):
    parser = agreement._parser()
    chosen = agreement._sources(parser, parser.parse_args(words.split()))
    assert {name for name, sources in chosen.items() if sources} == sets
