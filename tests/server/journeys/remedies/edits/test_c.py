"""Each edit on a small example, and where it has to stay silent. One file serves several."""

from pathlib import Path

from mirls.server.journeys.remedies.sources import Sources
from mirls.server.toolchain.control import Control

MEMORY = """\
void keep(int *p, int x) {
  if (x > *p) // the best so far
    *p = x;
}
int load(const int *t, int c) {
  return c > 3
    ? t[2]
    : 7;
}
void swap(int *a, int i, int j) {
  if (a[i] > a[j]) { int t = a[i]; a[i] = a[j]; a[j] = t; }
}
void g(void);
void join(int a, const int *b) { if (a > 3 && b[1] < 9) g(); }
int table(int c) {
  switch (c) {
  case 2: return 7;
  case 40: case 41: return 3;
  case 90: return 1;
  default: return 0;
  }
}
int null(int *p) { return p ? *p : 0; }
void bound(int *a, int i, int n) { if (i < n) a[i] = 0; }
void divide(int a, int b) { if (b && a / b > 3) g(); }
void port(volatile int *p, int x) { if (x) *p = 1; }
int here(int *p, int x) {
  /* A comment that
     ends here. */ if (x > 2) {
    *p = x;
  }
  return __LINE__;
}
"""


def test_stores_loads_joins_and_tables(remedies):
    found = remedies("a.c", MEMORY)
    kept = found.edit("keep", "*p = __builtin_unpredictable(x > *p) ?")
    assert kept["form"] == "select" and kept["bytes"] is not None and "// the best so far" in kept["text"]
    (assumption,) = kept["assumes"]
    assert "`*p`" in assumption and "thread" in assumption
    assert assumption in kept["message"] and assumption in kept["text"]
    assert found.edit("load", "t[2];")["assumes"] == ["`t[2]` can always be read"]
    assert len(found.edit("swap", "a[j] = __builtin_unpredictable")["assumes"]) == 2
    assert found.edit("join", "(a > 3) & (b[1] < 9)")["form"] == "chained"
    assert found.edit("table", "static const unsigned char")["assumes"] == []
    assert "ends here. */ /* Assumes" in found.edit("here", "*p = ")["text"]
    for function in ("null", "bound"):
        assert found.edit(function, "*place")["assumes"] == [] and "safe" in found.withheld(function)
    assert "*place" in found.functions["keep"][0]["what_if"][0]["edits"][-1]["text"]
    assert not found.edit("divide", " & ") and "divide" in found.withheld("divide")
    assert not found.edit("port", "")


def test_a_hint_over_several_lines_in_a_template_of_a_header(remedies):
    Path("pick.h").write_text("template <class T> T pick(T a, T b, T c) {\n  return a >\n    b ? c : a;\n}\n")
    found = remedies(
        "a.cpp", '#include "pick.h"\nextern "C" long f(long a, long b) { return pick(a, b, 5L); }\n'
    )
    trial = found.edit("f", "__builtin_expect(a >")
    assert trial["form"] == "branch"
    assert [(Path(e["file"]).name, e["line"]) for e in trial["edits"]] == [("pick.h", 2), ("pick.h", 3)]


MASKS = """\
static short sign(short x) { return x >> 15; }
short part(short u) { u += (u >> 15) & 3329; return u; }
short helper(short u) { return u + (sign(u) & 3329); }
short earlier(short u, unsigned *count) {
  const short mask = u >> 15;
  ++*count;
  return u + (mask & 3329);
}
"""


def test_a_barrier_goes_where_the_mask_is_made(remedies):
    found = remedies("a.c", MASKS, "--target=thumbv6m-none-eabi -mcpu=cortex-m0 -Os")
    for function in ("part", "helper", "earlier"):
        trial = found.edit(function, '__asm__("" : "+r"')
        assert (trial["form"], trial["assumes"]) == ("arithmetic", [])
    assert [edit["line"] for edit in found.edit("earlier", "__asm__")["edits"]] == [5]


LOOPS = """\
void mark(int *restrict a, const int *restrict b, int n) {
  for (int i = 0; i < n; i++)
    if (b[i] > 3) a[i] = 1;
}
float sum(int *restrict a, const float *restrict b, int n) {
  float total = 0;
  for (int i = 0; i < n; i++)
    if (b[i] > 3) a[i] = 1, total += b[i];
  return total;
}
"""


def test_a_loop_pragma_is_proposed_unless_it_could_reorder_a_sum(tracer):
    traced = tracer(LOOPS, "--target=x86_64-linux-gnu -O1 -mavx2")
    sources = Sources(traced.compiles(Control()))
    proposed = {
        function.name: [p for c in function.conditions for p in sources.proposals(function.name, c)]
        for function in traced.quick()
    }
    plain, trusting = (proposal for proposal in proposed["mark"] if "pragma" in proposal.message)
    assert not plain.assumes and trusting.assumes
    (edit,) = plain.rewrite.line_edits(sources.tree(traced.build.path))
    assert edit.line == 2 and edit.text.startswith("  #pragma clang loop vectorize(enable)")
    assert not any("pragma" in proposal.message for proposal in proposed["sum"])


def test_a_loop_pragma_is_offered_where_it_gives_a_masked_store(remedies):
    found = remedies("a.c", LOOPS.partition("float sum")[0], "--target=x86_64-linux-gnu -O1 -mavx2")
    assert found.edit("mark", "vectorize(enable)")["form"] == "predicated"


def test_a_division_does_not_rule_out_early_if_conversion(remedies):
    text = "unsigned f(unsigned a, unsigned b, int c) { return c > 7 ? a / b : a; }"
    (condition,) = remedies("a.c", text, "--target=aarch64 -mcpu=neoverse-n1 -O3").functions["f"]
    assert any("-stress-early-ifcvt" in trial["flags"] for trial in condition["what_if"])


def test_an_edit_that_brings_a_warning_is_withheld(remedies):
    text = "void keep(int *p, int x) {\n  if (x > *p) *p = x;\n}\n"
    found = remedies("a.c", text, "--target=x86_64-linux-gnu -O2 -Wgnu-auto-type")
    assert not found.edit("keep", "__auto_type") and "-Wgnu-auto-type" in found.withheld("keep")


def test_a_remedy_changes_this_condition_and_not_its_neighbour(remedies):
    text = "int top(unsigned long long bits) {\n  return bits ? __builtin_clzll(bits) : 64;\n}\n"
    found = remedies("a.c", text, "--target=riscv32-none-elf -march=rv32imac -Oz")
    (halves,) = (c for c in found.functions["top"] if not c["written"] and c["form"] == "branch")
    flags = [" ".join(trial["flags"]) for trial in halves["what_if"]]
    assert any("zicond" in flag for flag in flags) and not any("zbb" in flag for flag in flags)
