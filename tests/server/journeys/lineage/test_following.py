"""What becomes of conditions, on real compilers."""

import pickle
import re
from pathlib import Path
from unittest.mock import Mock

import pytest

from mirls.server.errors import InputError
from mirls.server.journeys.capture import back_end, compiles, optimiser
from mirls.server.journeys.report import journey_line
from mirls.server.toolchain.control import Cancelled, Control
from mirls.server.toolchain.drivers import Crash
from tests.support.inlining import nested_calls
from tests.support.tools import missing, require

X86, M4 = "--target=x86_64-none-elf -O2", "--target=thumbv7em-none-eabihf -mcpu=cortex-m4 -O2"
INLINING = """\
int ask(int);
static int larger(int a, int b) { return a > b ? a : b; }
static int fetch(int *p, int b) { if (p) return *p; return b; }
int total(int *p, int *q, int n) {
  int sum = fetch(0, n);
#pragma nounroll
  for (int i = 0; i < n; i++)
    sum += larger(p[i], 3) ^ fetch(q, i);
  if (sum == 9) sum = ask(sum) + 1;
  return sum;
}
int twice(int a) { return larger(a, 1) * larger(a, 7); }
"""


def journeys(tracer):
    return {function.name: function.conditions for function in tracer.journeys()}


def told(conditions):
    return [([at.line for at in c.chain], journey_line(c)) for c in conditions if c.is_written]


@pytest.mark.parametrize(
    ("flags", "body", "journey", "decider"),
    [
        (X86, "return c > 7 ? a : b;", "branch → simplifycfg select", "simplifycfg"),
        (X86, "return c > 7 ? a * 2 : a + a;", "branch → simplifycfg gone", "simplifycfg"),
        (M4, "if (c > 7) *p = a; return b;", "branch → if-converter predicated", "if-converter"),
        (
            "--target=riscv32 -march=rv32im -O2",
            "return c ? __builtin_ctz(c) : 32;",
            "branch → simplifycfg select → instcombine arithmetic → codegenprepare branch",
            "codegenprepare",
        ),
        ("--target=thumbv6m-none-eabi -O2", "return a == c;", "arithmetic from the front end on", "frontend"),
        (
            "--target=msp430 -O2",
            "return c > 7 ? a : b;",
            "branch → simplifycfg select → finalize-isel branch",
            "finalize-isel",
        ),
        (
            "--target=aarch64 -O2 -fglobal-isel",
            "return c > 7 ? a : b;",
            "branch → simplifycfg select",
            "simplifycfg",
        ),
        (
            "--target=powerpc64le -O2",
            "if (c > 7) *p = b; return a;",
            "branch → if-converter exit",
            "if-converter",
        ),
    ],
)
def test_one_condition(tracer, flags, body, journey, decider):
    text = f"int ask(int, int, int, int *);\nint f(int a, int b, int c, int *p) {{ {body} }}"
    (condition,) = journeys(tracer(text, flags))["f"]
    assert (journey_line(condition), condition.decided_by) == (journey, decider)


def test_each_reason_for_a_kept_branch(tracer):
    arms = {
        "arm-call": "a = ask(a)",
        "arm-asm": '__asm__ volatile("" : "+r"(a))',
        "arm-volatile": "a = port",
        "arm-store": "*p = a",
        "arm-division": "a /= b",
        "arm-load": "a = *p",
        "arms-too-costly": "a = ((a * b + c) ^ (a >> 3)) * (b | 5) + (a & c)",
    }
    bodies = {code: f"if (c > 7) {arm}; return a + 1;" for code, arm in arms.items()} | {
        "predictable-branch": "if (__builtin_expect(c > 7, 1)) a = a * b + c; else a = a - b ^ c; return a;",
        "switch": "switch (c) { case 1: return ask(a); case 5: return *p; case 9: port = 1; } return 0;",
        "loop-test": "do port = a; while (port); return 0;",
    }
    functions = (
        f"int f{n}(int a, int b, int c, int *p) {{ {body} }}\n" for n, body in enumerate(bodies.values())
    )
    found = journeys(
        tracer("int ask(int); volatile int port;\n" + "".join(functions), "--target=riscv64 -O2")
    )
    assert [conditions[0].reasons[0].code for conditions in found.values()] == list(bodies)


@pytest.mark.parametrize("target", ["aarch64", "s390x"])
def test_a_call_is_no_return(tracer, target):
    text = "void g(int);\nint f(void (*p)(int), int a) { if (a) { p(a); g(a); } return a; }"
    assert [c.form for c in journeys(tracer(text, f"--target={target} -O2"))["f"]] == ["branch"]


def test_a_pass_that_is_off_is_never_blamed(tracer):
    (condition,) = journeys(tracer("int f(int *p, int b) { return p ? *p : b; }", X86))["f"]
    assert [reason.code for reason in condition.reasons] == ["arm-load"]


def test_both_halves_of_a_pair_are_told_apart(tracer):
    text = "void g(void);\nint f(int a, int b) {\n  if (a > 3 && b < 9) g();\n  return a;\n}"
    first, second = journeys(tracer(text, "--target=riscv64 -O2"))["f"]
    assert (first.column, second.column) == (9, 18)
    assert journey_line(second) == "branch → simplifycfg chained → riscv-isel branch"
    assert second.reasons[0].code == "condition-split" and first.decided_by == "frontend"
    assert "a0" in first.instructions[-1] and "a1" in second.instructions[-1]
    first, second = journeys(tracer(text, X86))["f"]
    assert (second.form, second.joined_to, second.is_branchless, first.form) == (
        "chained",
        "branch",
        False,
        "branch",
    )


@pytest.mark.parametrize("clang", ["clang-22", "clang-19"])
def test_two_branches_on_one_test_stay_two(tracer, monkeypatch, clang):
    monkeypatch.setattr(optimiser, "SMALL_MODULE", 0)
    many = " ".join(f"g({n});" for n in range(12))
    text = f"void g(int);\nvoid f(int *p) {{\n  if (p) g(1);\n  {many}\n  if (p != 0) g(2);\n  g(3);\n}}"
    found = journeys(tracer(text, X86, clang=clang))["f"]
    assert told(found) == [([line], "branch from the front end on") for line in (3, 5)]


def test_selects_that_share_one_branch_are_both_branches(tracer):
    text = "long f(long a, long b, long c, long *p) {\n  *p = c > 7 ? a : 5;\n  return c > 7 ? b : 9;\n}"
    found = journeys(tracer(text, "--target=riscv64 -march=rv64gc -O2"))["f"]
    assert [(c.line, c.form) for c in found] == [(2, "branch"), (3, "branch")]


def test_inlined_conditions_have_a_journey_for_each_call(tracer):
    found = journeys(tracer(INLINING, X86))
    assert told(found["twice"]) == [([2, 12], "branch → simplifycfg select")] * 2
    forms = {tuple(at.line for at in c.chain): c.form for c in found["total"] if c.is_written}
    assert forms.pop((3, 5), "gone") == "gone"
    assert forms == {(7,): "branch", (2, 8): "select", (3, 8): "branch", (9,): "branch"}
    assert [c.routine for c in found["total"] if c.line in (7, 9) and c.is_written] == ["loop", "call"]


@pytest.mark.parametrize("clang", ["clang-22", "clang-19"])
def test_a_large_module_gets_the_same_journeys(tracer, monkeypatch, clang):
    small = journeys(tracer(INLINING, M4, clang=clang))
    for module in (back_end, compiles, optimiser):
        monkeypatch.setattr(module, "SMALL_MODULE", 0)
    large = journeys(tracer(INLINING + "\n", M4, clang=clang))
    for name, conditions in small.items():
        lasting = ([c for c in found if c.form != "gone"] for found in (conditions, large[name]))
        assert told(next(lasting)) == told(next(lasting)) != []


@pytest.mark.parametrize(
    ("flags", "jump"),
    [
        (X86, r"j(?!mp)\w+ \.L"),
        (M4, r"(b(?!\.w)\w\w(\.w)?|cbn?z) .*\.L"),
        ("--target=mipsel -O2", r"b\w\w+ .*\$BB"),
    ],
)
def test_both_tiers_list_every_jump_once(tracer, flags, jump):
    traced = tracer(INLINING, flags)
    for function in (traced.forms().functions[0], next(traced.journeys(["total"]))):
        lines = [" ".join(line.split()) for line in function.assembly.split("\n")]
        jumps = [row for row, line in enumerate(lines) if re.match(jump, line)]
        assert jumps and sorted(row for c in function.conditions for row in c.rows if row in jumps) == jumps


def test_the_drivers_own_options_reach_the_mir(tracer):
    text = "void f(int *p, int a) { if (a) { p[0] = 1000; p[700] = a; } p[9] = 2; }"
    usual, restricted = (
        tracer(text, f"--target=thumbv8a-none-eabi -mthumb -O2 {flag}") for flag in ("", "-mrestrict-it")
    )
    (condition,) = journeys(usual)["f"]
    assert condition.reasons[0][:3] == ("if-converter", "converted", "modelled")
    code = restricted.mir_before("f", journeys(restricted)["f"][0], "if-converter")
    assert "-arm-restrict-it" in code.text.partition("\n")[0]
    assert "t2Bcc" in code.text.split("\n")[code.row]


def test_an_event_shows_the_condition_before_and_after(tracer):
    (condition,) = journeys(tracer("int f(int a, int b, int c) { return c > 7 ? a : b; }", X86))["f"]
    before, after = (
        region.text.split("\n")[region.marks[0]]
        for region in (condition.steps[0].before, condition.steps[0].after)
    )
    assert "br i1" in before and "select i1" in after and "!dbg" not in before + after
    assert pickle.loads(pickle.dumps(condition)) == condition


def test_results_last_until_a_header_changes(tracer, project, monkeypatch):
    (project / "a.h").write_text("#define ARM a")
    first = tracer('#include "a.h"\nint f(int a, int *p) { return p ? ARM : 3; }', X86)
    assert journeys(first)["f"][0].form == "select"
    again = type(first)(first.build)
    with monkeypatch.context() as patch:
        patch.setattr("mirls.server.journeys.tracer.journeys_of", None)
        assert journeys(again)["f"][0].form == "select"
    (project / "a.h").write_text("#define ARM *p")
    assert not again.is_current() and journeys(type(first)(first.build))["f"][0].form == "branch"


def test_one_function_of_a_large_module_is_optimised_alone(tracer, monkeypatch):
    whole = journeys(tracer(INLINING, X86))["twice"]
    for module in (compiles, optimiser):
        monkeypatch.setattr(module, "SMALL_MODULE", 4000)
    monkeypatch.setattr(optimiser, "_watch_changes", None)
    (alone,) = tracer(INLINING + "\n", X86).journeys(["twice"])
    assert told(alone.conditions) == told(whole)


def test_a_crash_while_watching_costs_only_the_optimisers_steps(tracer, monkeypatch):
    monkeypatch.setattr(optimiser, "only", Mock(side_effect=Crash("clang crashed")))
    (condition,) = journeys(tracer("int f(int a, int b, int c) { return c > 7 ? a : b; }", X86))["f"]
    assert (condition.form, condition.decided_by) == ("select", "unknown")
    assert "clang crashed" in condition.reasons[0].message


def test_work_can_be_cancelled(tracer):
    seen = []
    with pytest.raises(Cancelled):
        list(tracer(INLINING, X86).journeys(None, Control(seen.append, lambda: bool(seen))))


def test_a_select_that_takes_over_the_test_that_fed_it_is_still_a_select(tracer):
    require("rustc")
    text = "#[no_mangle] pub fn find(s: &[u32], k: u32) -> usize { s.partition_point(|&x| x < k) }"
    found = journeys(tracer(text, "-Copt-level=3", "a.rs"))["find"]
    assert {c.form for c in found if c.file.endswith("hint.rs")} - {"gone"} == {"select"}


def test_two_bools_joined_by_and_are_two_conditions(tracer):
    text = "struct S { _Bool on, up; int x; };\n"
    text += "int f(struct S *s, int y) { if (s->on && s->up) y += s->x; return y; }\n"
    found = journeys(tracer(text, X86))["f"]
    assert [(c.column, c.form) for c in found] == [(36, "branch"), (45, "branch")]


def test_each_condition_of_deep_inlining_keeps_its_own_select(tracer):
    (top,) = tracer(nested_calls(80), X86).quick(["top"])
    assert {(c.line, c.copies) for c in top.conditions} == {(line, ("select",)) for line in range(1, 81)}


def test_past_the_limit_on_inlining_a_function_is_refused_and_others_are_followed(tracer, monkeypatch):
    monkeypatch.setattr("mirls.ir.limits.INLINING_DEPTH", 5)
    assert [f.name for f in tracer(nested_calls(5), X86).quick()] == ["top", "other"]
    traced = tracer(nested_calls(6), X86)
    assert [f.name for f in traced.journeys()] == ["other"] and "'top'" in traced.outline().notes[-1]
    with pytest.raises(InputError, match="more than 5 deep"):
        traced.quick(["top"])


def test_a_chained_test_that_gets_its_own_jump_is_put_down_to_instruction_selection(tracer):
    """Here the first machine code does not yet show which of the two jumps is `fw > 0`."""
    header = Path("/usr/include/stb/stb_sprintf.h")
    if not header.exists():
        missing("libstb-dev is not installed")
    flags = f"{X86} -w -nostdlibinc -isystem/usr/include/newlib -DSTB_SPRINTF_IMPLEMENTATION"
    traced = tracer(text := header.read_text(), flags)
    line = text[: text.index("if (fw > 0) {\n               while (fw)")].count("\n") + 1
    (function,) = traced.journeys(["stbsp_vsprintfcb"])
    (condition,) = (c for c in function.conditions if c.line == line)
    assert [(step.pass_name, step.form) for step in condition.steps] == [
        ("simplifycfg", "chained"),
        ("x86-isel", "branch"),
    ]


CHOICE = "{ if (a > 9) a = b; return a; }"
INDIRECT = {
    "alias": (
        """struct S { S(int, int); int v; };

        S::S(int a, int b) { if (a > 9) a = b; v = a; }
        extern "C" int user(int a, int b) { return S(a, b).v; }""",
        "simplifycfg",
    ),
    "argument": (
        f"""static int apply(int (*f)(int, int), int a, int b) {{ return f(a, b); }}

        static int pick(int a, int b) {CHOICE}
        extern "C" int user(int a, int b) {{ return apply(pick, a, b); }}""",
        "simplifycfg",
    ),
    "table": (
        f"""static int pick(int, int);
        static int (*const table[])(int, int) = {{pick, 0}};
        static int pick(int a, int b) {CHOICE}
        extern "C" int user(int a, int b) {{ int i = a & 0; return table[i](a, b); }}""",
        "simplifycfg",
    ),
    # Both instances have the same locations, so the condition's past cannot be told.
    "template": (
        f"""static int apply(int (*f)(int, int), int a, int b) {{ return f(a, b); }}
        template <class T>
        T pick(T a, T b) {CHOICE} template long pick(long, long);
        extern "C" int user(int a, int b) {{ return apply(pick<int>, a, b); }}""",
        "unknown",
    ),
}


@pytest.mark.parametrize("call", INDIRECT)
def test_a_callee_that_is_not_called_by_its_name_brings_its_conditions(tracer, call):
    text, decider = INDIRECT[call]
    traced = tracer(text, "--target=x86_64-linux -O2", "a.cpp")
    ((condition,),) = (function.conditions for function in traced.journeys(["user"]))
    assert (condition.line, condition.is_written, condition.form) == (3, True, "select")
    assert condition.decided_by == decider
    assert "user" in traced.holders_of([condition.function], Control())
