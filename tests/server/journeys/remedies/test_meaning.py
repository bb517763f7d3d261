"""No offered edit changes what a program prints."""

import subprocess
from pathlib import Path

from mirls.server.journeys.model import Form, SourceCondition, Trial
from mirls.server.journeys.report import aim
from tests.support.tools import require

TRAPS = """\
struct Counter { int n; void bump() { ++n; } };
void count(int v, Counter &hi, Counter &lo) { (v > 3 ? hi : lo).bump(); }
const int &larger(const int &a, const int &b) { return a < b ? b : a; }
void put(char); void put(int);
void show(int v, char y, char n) { put(v > 3 ? y : n); }
#define RW 1 | 4
int mode(int c, int other) { return c > 3 ? RW : other; }
int tab(const double *w, int i, int a, int b) { return w[i < 4] ? a : b; }
"""
MAIN = r"""
extern "C" int printf(const char *, ...);
struct Counter { int n; };
void count(int, Counter &, Counter &); const int &larger(const int &, const int &);
void show(int, char, char); int mode(int, int); int tab(const double *, int, int, int);
void put(char c) { printf("%c ", c); } void put(int i) { printf("%d ", i); }
int main() {
  Counter h{}, l{}; count(9, h, l); int a = 1, b = 2; double w[] = {0, .5}; show(9, 'y', 'n');
  printf("%d %d %d %d", h.n, &larger(a, b) == &b, mode(9, 1), tab(w, 0, 1, 2));
}
"""


def test_references_overloads_macros_and_floats_keep_their_meaning(conditions):
    Path("a.cpp").write_text(TRAPS)
    Path("main.cpp").write_text(MAIN)
    clang = [require("clang-22"), "-w", "-O2"]
    subprocess.run([*clang, "-c", "main.cpp"], check=True)
    found = conditions("a.cpp", "--", "-O2").values()
    offered = [t["edits"] for function in found for c in function for t in c["what_if"] if t["edits"]]
    assert offered
    for edits in offered:
        lines = dict(enumerate(TRAPS.splitlines(), 1)) | {edit["line"]: edit["text"] for edit in edits}
        Path("b.cpp").write_text("\n".join(line for line in lines.values() if line is not None))
        subprocess.run([*clang, "b.cpp", "main.o", "-o", "b"], check=True)
        assert subprocess.check_output(["./b"], text=True) == "y 1 1 5 1", edits


def test_only_an_edit_that_makes_a_branch_is_called_one():
    select = SourceCondition("a.c", 1, 1, (), 0, "f", True, Form.BRANCH, Form.SELECT, "simplifycfg")
    assert aim(select, Trial("", Form.BRANCH)) == "a branch"
    assert aim(select, Trial("", Form.ARITHMETIC)) == "arithmetic"
