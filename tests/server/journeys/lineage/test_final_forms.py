"""Forms that only data flow in the final machine code gives, at both levels of detail."""

import pytest

from mirls.server.journeys.capture import compiles
from mirls.server.journeys.lineage import evidence
from mirls.server.journeys.report import journey_line

M4 = "--target=thumbv7em-none-eabi -mcpu=cortex-m4 -O2"
SWITCH = """\
long f(long a, long b, long c, long d, long e, long g, long h, long n) {
  switch (n & 7) {
  case 0: return a * b + n; case 1: return b / c; case 2: return c * d - a; case 3: return d / e;
  case 4: return e * g - b; case 5: return g / h; case 6: return h * a - c; case 7: return a % h;
  }
  __builtin_unreachable();
}
"""
TRIANGLE = """\
define i32 @f(i32 %c, i32 %a, i32 %b) {
entry:
  %t = icmp sgt i32 %c, 3
  br i1 %t, label %arm, label %join
arm:
  %m = mul i32 %a, %b
  br label %join
join:
  %r = phi i32 [%m, %arm], [%a, %entry]
  ret i32 %r
}
"""
PICK = "int f(int a, int b, int c) { return c > 7 ? a : b; }"


def both_tiers(tracer):
    return [
        next(f for f in functions if f.name == "f").conditions
        for functions in (tracer.quick(), tracer.journeys())
    ]


def written(conditions):
    return {c.line: c.joined_to or c.form for c in conditions if c.is_written}


@pytest.mark.parametrize(
    ("flags", "text", "forms"),
    [
        pytest.param(
            M4, "void g(void), h(void);\nvoid f(int a) { if (a) g(); h(); h(); }", {2: "branch"}, id="call"
        ),
        pytest.param(
            "--target=s390x -O2",
            "int f(int a) { if (a > 9) __builtin_trap(); return a; }",
            {1: "branch"},
            id="trap",
        ),
        pytest.param(
            "--target=aarch64 -O2",
            "void g(void), h(void);\nvoid f(int a) { (a & 1 ? g : h)(); }",
            {2: "branch"},
            id="chosen callee",
        ),
        pytest.param(
            "--target=thumbv7-windows-msvc -O2",
            "int g(int);\nint f(int a, int x) { if (a) return g(x) + 1; return g(3) * 3; }",
            {2: "branch"},
            id="Windows on ARM",
        ),
        pytest.param(
            "--target=thumbv8.1m.main-none-eabihf -mcpu=cortex-m85 -O2",
            "void f(int *restrict p, int *q) {\nfor (int i = 0; i < 1024; i++)\nif (q[i] > 3) p[i] = q[i]; }",
            {2: "branch", 3: "predicated"},
            id="masked store",
        ),
        pytest.param(
            "--target=aarch64 -O2",
            "unsigned f(unsigned a, unsigned n) {\nif (n == 12) return a / 12;\nreturn a / n; }",
            {2: "gone"},
            id="folded away",
        ),
        *(
            pytest.param(f"--target={target} -O2", SWITCH, {2: "branch"}, id=f"jump table on {target}")
            for target in ("riscv64", "loongarch64", "sparcv9", "mips64el", "wasm32")
        ),
        *(
            pytest.param(f"--target={target} -O2", PICK, {1: "select"}, id=target)
            for target in ("nvptx64", "arm64ec-pc-windows-msvc", "spirv64")
        ),
    ],
)
def test_what_steers_a_jump(tracer, flags, text, forms):
    assert [written(conditions) for conditions in both_tiers(tracer(text, flags))] == [forms, forms]


def test_a_computed_goto_is_a_branch(tracer):
    text = "int g(int);\nint f(int n) { static void *t[] = {&&a, &&b};"
    text += " goto *t[n]; a: return g(1) + 1; b: return 9; }"
    for conditions in both_tiers(tracer(text, "--target=x86_64 -O2")):
        assert [(c.line, c.form) for c in conditions] == [(2, "branch")]


def test_a_lane_mask_is_a_predicate(tracer):
    for conditions in both_tiers(tracer(TRIANGLE, "-mtriple=amdgcn-amd-amdhsa -mcpu=gfx1030", "a.ll")):
        assert written(conditions) == {4: "predicated"}


def test_a_test_that_feeds_a_jump_through_a_predicated_compare_steers_it(tracer):
    text = "int g(int);\nint f(int a, int b) {\n"
    text += "  if (a != 2\n      && b != 5) return g(a) + g(b);\n  return 0;\n}"
    for conditions in both_tiers(tracer(text, M4)):
        assert any(line.startswith("cmpne") for c in conditions for line in c.instructions)
        assert all(c.is_branchless is False and c.jumps for c in conditions) and len(conditions) == 2


def test_each_test_of_a_pair_lists_its_own_compare(tracer):
    text = (
        "int f(int a, int b, int c, int d) { int r = d;\n  if (a > b &&\n      c > d) r = a;\n  return r;\n}"
    )
    for conditions in both_tiers(tracer(text, "--target=x86_64-linux-gnu -O2")):
        assert [c.instructions[0] for c in conditions] == ["cmpl %esi, %edi", "cmpl %ecx, %edx"]


def test_an_unswitched_condition_keeps_its_line_and_names_the_pass(tracer):
    text = (
        "void f(int *p, int n, int c) {\n  for (int i = 0; i < n; i++)\n    p[i] = c > 7 ? p[i] * 5 : i;\n}"
    )
    quick, full = both_tiers(tracer(text, "--target=riscv32 -march=rv32im -O3"))
    assert written(quick)[3] == written(full)[3] == "branch"
    (own,) = (c for c in full if c.line == 3)
    assert "simple-loop-unswitch" in [event.pass_name for event in own.events], journey_line(own)


def test_conditions_that_cannot_be_told_apart_are_unknown_only_if_they_end_differently(tracer, monkeypatch):
    monkeypatch.setattr(evidence, "WEIGHTS", {lambda *_: True: 9})
    monkeypatch.setattr("mirls.server.journeys.lineage.pairing.keys", lambda _: {"any"})
    template = "int g(int);\nint f(int a, int b, int c) {{\n  if (a > 3) g(1);\n  {}\n  return c;\n}}"
    alike, apart = (
        tracer(template.format(line), "--target=aarch64 -O2", name).quick()[0].conditions
        for line, name in (("if (b > 9) g(2);", "a.c"), ("c = b > 9 ? c : a;", "b.c"))
    )
    assert (written(alike), written(apart)) == ({3: "branch", 4: "branch"}, {3: "unknown", 4: "unknown"})


def test_a_target_without_tables_says_what_it_cannot_classify(tracer, monkeypatch):
    monkeypatch.setattr(compiles, "backend_name", lambda _: "")
    text = "int g(int);\nint f(int a, int b) {\n  if (a > 3) g(1);\n  return b > 9 ? 8 : 0;\n}"
    trace = tracer(text, "--target=riscv64 -march=rv64gc -O2").forms()
    assert written(trace.functions[0].conditions) == {3: "branch", 4: "unknown"}
    assert any("no tables for riscv64" in note and "ADDI" in note for note in trace.notes)
