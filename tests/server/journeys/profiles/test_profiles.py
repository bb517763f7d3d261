"""Ranking by measured mispredictions, by the compiler's profile, and by loop depth."""

import json
import subprocess
from pathlib import Path

import pytest

from mirls.server.errors import InputError
from mirls.server.journeys.profiles.measured import read_measurement
from tests.support.tools import require

SOURCE = """\
void count(const int *v, int n, int *low, int *odd) {
  if (n < 9)
    *low = 0;
  for (int i = 0; i < n; i++) {
    if (v[i] < 0)
      *low += i;
    if (v[i] & 1)
      *odd += i;
  }
}
"""
X86 = ["--", "--target=x86_64-linux-gnu", "-O1"]
CACHEGRIND = (
    "cmd: ./a\nevents: Ir Bc Bcm Bi Bim\nfl=/src/a.c\nfn=count\n2 5 1 1\n5 90 1000 3 0 0\n{} 90 1000 480\n"
)
PERF = """\
 a 8 1.0: 100 branch-misses:pp:  401005 count+0x5 (/src/a)
  a.c:5
 a 8 1.1: 700 branch-misses:pp:
\t401025 count+0x25 (/src/a)
  a.c:7
\t401125 main+0x25 (/src/a)
  main.c:3

 a 8 1.2: 9000 cycles:  401005 count+0x5 (/src/a)
  a.c:5
"""


@pytest.fixture
def ranked(explain):
    """The jumping conditions that are no loop's test, costliest first, and the notes."""
    Path("a.c").write_text(SOURCE)

    def run(*words, flags=()):
        status, out, errors = explain("a.c", "--json", "--no-what-if", *words, *X86, *flags)
        assert status == 0, errors
        report = json.loads(out)
        found = [c for c in report["functions"][0]["conditions"] if c["rank"] and not c["routine"]]
        return sorted(found, key=lambda condition: condition["rank"]), " ".join(report["notes"])

    return run


def test_without_a_profile_a_loop_comes_first(ranked):
    assert [(c["line"], c["cost"]["loop_depth"]) for c in ranked()[0]] == [(5, 1), (7, 1), (2, 0)]


@pytest.mark.parametrize(("profile", "counts"), [(CACHEGRIND.format(7), [480, 3, 1]), (PERF, [700, 100, 0])])
def test_measured_mispredictions_rank(ranked, profile, counts):
    Path("profile").write_bytes(profile.replace("\n", "\r\n").encode())
    found, notes = ranked("--profile=profile")
    assert [(c["line"], c["cost"]["mispredictions"]) for c in found] == list(
        zip([7, 5, 2], counts, strict=True)
    )
    assert "another" not in notes


@pytest.mark.parametrize(
    "profile", [CACHEGRIND.format(8), CACHEGRIND.format(7).replace("fn=count", "fn=other")]
)
def test_a_profile_of_another_build_gets_a_warning(ranked, profile):
    Path("profile").write_text(profile)
    assert "another" in ranked("--profile=profile")[1]


def test_the_compilers_own_profile_gives_runs_and_odds(ranked):
    command = [require("clang-22"), *X86[1:], "-S", "-emit-llvm", "-o-", "-fprofile-instr-generate", "a.c"]
    instrumented = subprocess.check_output(command, text=True)
    function_hash = int(instrumented.partition("@__profd_count =")[2].split("i64 ")[2].split(",")[0]) % 2**64
    Path("a.txt").write_text(f"count\n{function_hash}\n5\n10\n1\n10000\n100\n4000\n")
    subprocess.run([require("llvm-profdata-22"), "merge", "a.txt", "-o", "a.profdata"], check=True)
    first, second, _ = ranked(flags=["-fprofile-use=a.profdata"])[0]
    assert (first["line"], second["line"]) == (7, 5)
    assert first["cost"]["runs"] == pytest.approx(10000, abs=2)
    assert first["cost"]["odds"] == pytest.approx(0.6, abs=0.001)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("cmd: ./a\nevents: Ir\nfn=f\n1 2\n", "--branch-sim=yes"),
        ("PERFILE2\0\0", "perf script"),
        (" a 8 1.2: 9000 cycles:  401005 count+0x5 (/src/a)\n  a.c:5\n", "cycles"),
        (" a 8 1.0: 100 branch-misses:  401005 count+0x5 (/src/a)\n", "srcline"),
        ("", "cachegrind"),
    ],
)
def test_a_profile_that_cannot_rank_says_how_to_get_one(text, advice):
    Path("profile").write_text(text)
    with pytest.raises(InputError, match=advice):
        read_measurement(Path("profile"))
