"""`mirls explain --diff`, and remedies across builds."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.mir import MIRLS
from tests.support.tools import require

SOURCE = """\
typedef unsigned long u64; /* caf\xe9 */
u64 choose(u64 secret, const u64 *fresh, u64 old) {
\tu64 mask = -(secret & 1);
\treturn (*fresh & mask) | (old & ~mask);
}
int keep(int *p, int x) { return x > 3 ? p[1] + x : 0; }"""
X86 = ["--", "--target=x86_64-linux-gnu", "-O2"]


def patched(name, *words):
    command = [*MIRLS, "explain", "--diff", "--clang", require("clang-22"), name, *words, *X86]
    subprocess.run([require("patch"), "-p1", "--binary"], input=subprocess.check_output(command), check=True)
    return Path(name).read_bytes()


@pytest.mark.parametrize(("end", "start"), [("\n", b""), ("\r\n", b"\xef\xbb\xbf")])
def test_a_patch_keeps_every_other_byte_and_assumes_nothing(end, start):
    old = start + SOURCE.replace("\n", end).encode("latin-1")
    Path("a b.c").write_bytes(old)
    added = f'\t__asm__("" : "+r"(mask));{end}\treturn'.encode()
    assert patched("a b.c") == old.replace(b"\treturn", added)


def test_an_edit_that_assumes_something_needs_its_line_named(conditions):
    Path("a.c").write_bytes(SOURCE.encode("latin-1"))
    assert b"/* Assumes that `p[1]`" in patched("a.c", "--line=6")
    assert "branch" not in [c["form"] for c in conditions("a.c", "--forms", *X86)["keep"]]


def test_a_remedy_that_works_in_every_build_comes_first(explain):
    Path("a.c").write_bytes(SOURCE.encode("latin-1"))
    builds = ["--build=--target=x86_64-linux-gnu", "--build=--target=riscv64-linux-gnu -march=rv64gc"]
    _, out, _ = explain("a.c", "--json", "--function=choose", *builds, "--", "-O2")
    reports = list(map(json.loads, out.splitlines()))
    assert len({report["build"] for report in reports}) == 2
    for report in reports:
        (jump,) = (c for c in report["functions"][0]["conditions"] if c["form"] == "branch")
        first, *others = jump["what_if"]
        assert first["edits"] and len(first["builds"]) == 2
        assert {len(trial["builds"]) for trial in others if trial["flags"]} == {1}


def test_the_journey_is_printed_before_any_experiment(explain, monkeypatch):
    Path("a.c").write_bytes(SOURCE.encode("latin-1"))

    def experiments(self, functions, *_):
        print("experiments", file=sys.stdout)
        return functions

    monkeypatch.setattr("mirls.server.journeys.tracer.Tracer.experiments", experiments)
    before, after = explain("a.c", *X86)[1].split("experiments")
    assert before.count("= journey") == 2 and "= journey" not in after
