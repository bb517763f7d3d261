"""The first cause of each kind of condition, and the evidence for it."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

from mirls.server.journeys.causes import evidence
from mirls.server.journeys.causes.limits import least_values
from tests.support.tools import require

X86 = "--target=x86_64-linux-gnu -O2"
PRELUDE = "int g(int); void h(void); _Noreturn void die(void);\n"
COSTLY = "if (c > 7) a = ((a * b + c) ^ (a >> 3)) * (b | 5) + (a & c); return a + 1;"
TRIANGLE = """define i32 @f(i32 %c, i32 %a, i32 %b) {
entry:
  %t = icmp sgt i32 %c, 3
  br i1 %t, label %then, label %join
then:
  %m = mul i32 %a, %b
  %x = xor i32 %m, %a
  br label %join
join:
  %r = phi i32 [ %x, %then ], [ %a, %entry ]
  ret i32 %r
}
"""


def program(bodies):
    head = "int f{}(int a, int b, int c, int *restrict p, int *restrict q)"
    return PRELUDE + "".join(f"{head.format(n)} {{ {body} }}\n" for n, body in enumerate(bodies))


def causes(tracer):
    """For each function, those of its first condition that is not on a `for` or a `while`."""
    lines = tracer.build.path.read_text().split("\n")

    def is_meant(condition):
        before = lines[condition.line - 1][: condition.column + 2]
        return condition.routine != "loop" and not re.search(r"for(?: \([^)]*)?$", before)

    return [next(filter(is_meant, function.conditions)).reasons for function in tracer.journeys()]


FIRST_CAUSES = {
    ("arms-too-costly", "experiment"): COSTLY,
    ("arm-store", "experiment"): "if (c > 7) *p = *q; return a;",
    (
        "too-many-phis",
        "experiment",
    ): "int d = *p; if (*q) a ^= b, b = c, c = d + 1, d = 9; return g(a) + g(b) + g(c) + g(d);",
    ("arm-branches", "observed"): "if (a > 3) { h(); if (b > 4) c = g(b); } return c;",
    ("arm-never-returns", "observed"): "for (int i = 0; i < a; i++) if (g(i)) die(); return 0;",
    ("arm-has-loop", "observed"): "if (a == 9) do h(); while (*p); return 0;",
    ("loop-exit", "observed"): "for (int i = 0; i < a; i++) if (p[i] == b) return i; return -1;",
    (
        "switch-lookup-guarded",
        "observed",
    ): "switch (c) { case 1: return 7; case 2: return 19; case 3: return 4; } return 2;",
    (
        "switch-sparse",
        "experiment",
    ): "switch (c) { case 1: return 7; case 20: return 19; case 300: return 4; } return 2;",
    (
        "switch-has-gaps",
        "experiment",
    ): "switch (c) { case 1: return 7; case 2: return 19; case 4: return 88; } return g(c);",
}


@pytest.mark.parametrize("clang", ["clang-22", "clang-19"])
def test_the_first_cause(tracer, clang):
    found = causes(tracer(program(FIRST_CAUSES.values()), X86, clang=clang))
    assert [(own[0].code, own[0].basis) for own in found] == list(FIRST_CAUSES)


def test_a_margin_is_the_least_that_the_compiler_needs(tracer):
    """The loop's copies and the sunk load make the last run's arms other than an earlier run's."""
    bodies = [
        COSTLY,
        "for (int i = 0; i < 2; i++) if (c > i) a = ((a * b + c) ^ (a >> 3)) * (b | 5); return a;",
        "int v = *p; *q = v; if (c > 7) b = (((v * a) ^ b) * c + a) ^ (a >> 3); return b;",
    ]
    for body, (cause, *_) in zip(bodies, causes(tracer(program(bodies), X86)), strict=True):
        option, limit, needed = cause.margin

        def branches(value, body=body, option=option):
            words = [
                require("clang-22"),
                *shlex.split(X86),
                "-mllvm",
                f"{option}={value}",
                "-S",
                "-emit-llvm",
            ]
            done = subprocess.run(
                [*words, "-xc", "-", "-o-"], input=program([body]), capture_output=True, text=True
            )
            return "br i1" in done.stdout

        assert (limit, branches(needed - 1), branches(needed)) == (4, True, False)


def test_a_load_that_the_optimiser_moved_is_told_from_one_in_the_arm(tracer):
    bodies = ["int v = *p; if (c > 7) b = v * a; return b;", "if (c > 7) b = *p * a; return b;"]
    found = [own[0] for own in causes(tracer(program(bodies), X86))]
    assert [(cause.code, "sank" in cause.message) for cause in found] == [
        ("arm-load", True),
        ("arm-load", False),
    ]


def test_without_opt_a_cause_is_only_inferred(tracer, monkeypatch):
    monkeypatch.setattr(evidence, "opt_beside", lambda *_: None)
    found = [own[0] for own in causes(tracer(program([COSTLY, "if (c) *p = 1; return 0;"]), X86))]
    assert [(c.code, c.basis, c.margin) for c in found] == [
        ("arms-too-costly", "inferred", None),
        ("arm-store", "inferred", None),
    ]


@pytest.mark.parametrize("target", ["x86_64", "aarch64"])
def test_how_a_switch_is_lowered(tracer, target):
    bodies = {
        "jump table": " ".join(f"case {n}: return g(a * {n + 3}) ^ b >> {n};" for n in range(14)),
        "bit of a mask": "case 1: case 5: case 9: case 17: case 30: h();",
        "tree": "case 1: return g(3) + 1; case 500: h(); return 3; case 9000: return g(g(1)) * 3;",
    }
    text = program(f"switch (c) {{ {cases} }} return g(0) + 2;" for cases in bodies.values())
    for words, own in zip(bodies, causes(tracer(text, f"--target={target} -O2")), strict=True):
        assert [cause.code for cause in own[:2]] == ["switch", "switch-cases-work"]
        assert words in own[0].message


def test_each_loop_gets_its_own_remark(tracer):
    """The vectoriser gives no verdict after its cause for the first loop."""
    bodies = [
        "for (int i = 0; i < a; i++) if (p[i] == b) return i; return -1;",
        "for (int i = 0; i < a; i++) if (p[i] > 3) g(i); return 0;",
    ]
    exits, calls = (own[1] for own in causes(tracer(program(bodies), X86)))
    assert (exits.code, calls.code) == ("stops-vectoriser", "stops-vectoriser")
    assert "faulting" in exits.message and "faulting" not in calls.message


def test_a_test_before_two_loops_that_share_code_leaves_no_loop(tracer):
    body = """if (a == 0) return -1; if (a > 99) goto second;
        while (1) { g(1); if (!*p) return 0; if (*p == 3) goto mid; g(*p++); }
        second: while (1) { g(2); mid: if (!*p) return 1; g(*p++); }"""
    assert causes(tracer(program([body]), X86))[0][0].code == "arm-branches"


def test_only_the_invariant_test_is_called_unswitched(tracer):
    body = """for (int i = 0; i < a; i++) {
        if (b) p[i] = g(i); else h();
        if (q[i]) g(0);
        if (q[i] == 9) break;
    } return 0;"""
    (function,) = tracer(program([body]), "--target=x86_64 -O3").journeys()
    assert [c.line for c in function.conditions for cause in c.reasons if cause.code == "unswitched"] == [3]


def test_a_threaded_test(tracer):
    body = "int k; if (a > b) h(), k = 1; else g(2), k = 0; if (k) return g(5) + 1; h(); return 7;"
    (function,) = tracer(program([body]), X86).journeys()
    assert function.conditions[1].reasons[0][:2] == ("jump-threading", "threaded")


@pytest.mark.parametrize(
    ("flags", "body", "code"),
    [
        ("--target=riscv64 -O2 -mcpu=sifive-u74", "if (a) b += c; return b;", "short-forward-branch"),
        ("--target=riscv32 -march=rv32imc_zicond -Oz", "return a ? b : c;", "select-zicond"),
        (
            f"{X86} -mavx2",
            "for (int i = 0; i < 1024; i++) if (q[i] > 3) p[i] = q[i]; return 0;",
            "vectorised",
        ),
        (X86, "for (int i = 0; i < a; i++) if (q[i] > 3) p[i] = q[i]; return 0;", "vectorised-by-lane"),
        (X86, "int dummy; if (!p) p = &dummy; h(); *p = a; return 0;", "select-of-a-local"),
        (f"{X86} -Xclang -disable-llvm-passes", COSTLY, "arm-store"),
    ],
)
def test_what_a_build_chooses(tracer, flags, body, code):
    (found,) = causes(tracer(program([body]), flags))
    assert found[0].code == code and found[0].pass_name != "simplifycfg"


def test_stores_that_simplifycfg_merged_keep_a_loop_scalar(tracer):
    text = """double x[999], y[999], z[999];
    void f(void) { for (int k = 0; k < 999; k++)
        if (z[k] < 0) y[k] = x[k] * x[k] + 2; else x[k] = z[k] + 1; }"""
    (found,) = causes(tracer(text, "--target=aarch64 -march=armv8.2-a+sve -O3"))
    assert found[0][:3] == ("simplifycfg", "stores-sunk", "experiment")


def test_rust(tracer):
    require("rustc")
    text = """#[no_mangle] pub fn pick(a: &[u32], n: usize, k: u32) -> usize { if a[n] < k { n } else { 7 } }
    #[no_mangle] pub fn sum(a: i32, b: i32) -> i32 { a + b }
    #[no_mangle] pub fn both(x: u64, y: u64, z: u64) -> u64 {
        let big = x > 3 && y > 4; let w = z.wrapping_mul(x);
        if big { w.wrapping_mul(y) ^ z } else { w.wrapping_add(9) }
    }"""
    found = {f.name: f.conditions for f in tracer(text, "-O -Coverflow-checks=on", "a.rs").journeys()}
    assert [(c.routine, c.reasons[0].code) for c in found["pick"]] == [
        ("", "arms-speculated"),
        ("check", "bounds-check"),
    ]
    assert [c.reasons[0].code for c in found["sum"]] == ["overflow-check"]
    assert found["both"][0].reasons[0][1:3] == ("threaded-by-rustc", "experiment")


@pytest.mark.parametrize("units", [1, 16])
def test_the_vectoriser_is_heard_through_rustc(tracer, units):
    require("rustc")
    text = """#[no_mangle] pub fn f(a: &[u32], at: &[usize]) -> u32 {
        let mut s = 0; for &i in at { s ^= a[i] } s }"""
    (function,) = tracer(text, f"-O -Ccodegen-units={units}", "a.rs").journeys()
    (check,) = (condition for condition in function.conditions if condition.routine == "check")
    assert [cause.code for cause in check.reasons] == ["bounds-check", "stops-vectoriser"]


def test_simplifycfg_is_not_blamed_where_it_never_ran(tracer):
    (found,) = causes(tracer(TRIANGLE, "-mtriple=x86_64", "a.ll"))
    assert [cause[:2] for cause in found] == [("frontend", "not-simplified")]


def test_the_json_has_the_margin(conditions):
    Path("a.c").write_text(program([COSTLY]))
    ((condition,),) = conditions("a.c", "--no-what-if", "--", *shlex.split(X86)).values()
    option = "-two-entry-phi-node-folding-threshold"
    assert condition["reasons"][0]["margin"] == {"option": option, "limit": 4, "needed": 8}


def test_one_search_serves_many_branches():
    needs, runs = {"a": 5, "b": 5, "c": 9, "d": 700}, []

    def removed_at(value, keys):
        runs.append(value)
        return [key for key in keys if needs[key] <= value]

    found = least_values("-limit", 4, removed_at, dict.fromkeys(needs, 4096), {"d": 700})
    assert {key: margin.needed for key, margin in found.items()} == needs
    assert len(runs) == len(set(runs)) <= 9


@pytest.mark.parametrize(
    ("run_line", "words", "form", "code"),
    [
        ("", ["--passes", "simplifycfg"], "select", "arms-speculated"),
        (
            "",
            ["--passes=function(sroa,simplifycfg<no-keep-loops;bonus-inst-threshold=2>),verify"],
            "select",
            "arms-speculated",
        ),
        ("", ["--passes=instcombine"], "branch", "not-simplified"),
        ("opt -passes=simplifycfg", [], "select", "arms-speculated"),
        ("opt -passes=simplifycfg", ["--passes="], "branch", "not-simplified"),
        ("opt -O2 -two-entry-phi-node-folding-threshold=1", [], "branch", "arms-too-costly"),
        ("opt -passes=simplifycfg,view-cfg", [], "branch", "not-simplified"),
    ],
)
def test_opt_runs_first_as_the_option_or_the_run_line_says(conditions, run_line, words, form, code):
    Path("a.ll").write_text(f"; RUN: {run_line or 'llc'} -mtriple=x86_64 %s\n{TRIANGLE}")
    ((condition,),) = conditions("a.ll", "--no-what-if", *words).values()
    assert (condition["form"], condition["reasons"][0]["code"]) == (form, code)


@pytest.mark.parametrize(
    ("arm", "code"), [("", "lane-mask"), ("store volatile i32 1, ptr null", "lane-mask-skip")]
)
def test_a_lane_mask(tracer, arm, code):
    text = TRIANGLE.replace("  br label %join", f"  {arm}\n  br label %join")
    (function,) = tracer(text, "-mtriple=amdgcn-amd-amdhsa -mcpu=gfx1030", "a.ll").journeys()
    assert [c.reasons[0].code for c in function.conditions if c.line == 4] == [code]
