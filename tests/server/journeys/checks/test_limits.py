"""What bounds the work on a large file, and that none of it passes a leak."""

import pytest

from mirls.passes.analyses.dependence import budget
from mirls.passes.analyses.dependence.regions import ANYWHERE, MemoryRegion, Root, joined, union
from mirls.server.journeys.checks.build import BuildFacts
from mirls.server.journeys.checks.findings import UNDECIDED
from tests.support.inlining import nested_calls

MASK = """// mirls: %s
static int mix(int key) { return key * 3; }
int first(int key, const int *p, int n) {
  int sum = 0;
  for (int i = 0; i < n; i++)
    sum += p[i];
  return sum + mix(key);
}
"""
INDEXED = """struct table { int *rows[4]; };
// mirls: secret key
int f(struct table *t, int i, int c, int key, void (*g)(void)) {
  int *volatile p = c ? t->rows[1] : t->rows[i];
  *p = key;
  if (*(volatile int *)t->rows[%s]) g();
  return 0;
}
"""


@pytest.mark.parametrize("comment", ["secret key", "branchless"])
def test_past_the_limit_a_check_is_undecided(codes, monkeypatch, comment):
    assert codes(MASK % comment) == []
    monkeypatch.setattr(budget, "MOST_STEPS", 3)
    assert codes(MASK % comment) == [(1, "expectation-undecided")]


@pytest.mark.parametrize("row", ["1", "2", "i"])
def test_an_indexed_pointer_stands_for_each_member(codes, monkeypatch, row):
    monkeypatch.setattr(BuildFacts, "follow", lambda self, names: False)
    assert (6, "secret-branch") in codes(INDEXED % row)


def test_a_target_is_dropped_only_where_another_includes_it():
    one, any_ = (MemoryRegion(Root.ARGUMENT, "t", (step,)) for step in (8, None))
    wide = {any_: ANYWHERE}
    assert joined(wide, {one: (4, 4)}) is wide
    assert joined({one: (4, 4)}, wide) == union([{one: (4, 4)}, wide]) == wide
    both = {one: (4, 4), any_: (0, 0)}
    assert joined({one: (4, 4)}, {any_: (0, 0)}) == union([both]) == both


CALLERS = """struct job { void (*done)(int); char *out; };
void g(void);
// mirls: %s
static int mix(int key) { return key * 77 >> 8; }
__attribute__((noinline)) int run(struct job *j, const char *in, int n) {
  for (int i = 0; i < n; i++) { ((char *)j)[i] = mix(in[i]); j->done(i); }
  return mix(*in);
}
int reversed(int key, int n) {
  for (int k = mix(key); k < n; k += 3) g();
  return 0;
}
void far(struct job *j, const char *in) { if (run(j, in, 9) > 2) g(); g(); }
"""


@pytest.mark.parametrize("comment", ["secret key", "branchless"])
def test_the_callers_own_jumps_are_cleared_without_its_conditions(codes, monkeypatch, comment):
    """Among them a call through a pointer that the helper's result may have overwritten."""
    monkeypatch.delattr(BuildFacts, "function")
    asked, real = [], BuildFacts._flow
    monkeypatch.setattr(BuildFacts, "_flow", lambda self, name: asked.append(name) or real(self, name))
    found = codes(CALLERS % comment, "--target=thumbv7em-none-eabi -O2")
    assert found == [] and "run" in asked


def test_a_function_past_the_limit_on_inlining_leaves_compiler_made_undecided(codes, monkeypatch):
    assert codes(nested_calls(6), compiler_made=True) == []
    monkeypatch.setattr("mirls.ir.limits.INLINING_DEPTH", 5)
    assert codes(nested_calls(6) + "\n", compiler_made=True) == [(1, UNDECIDED)]
