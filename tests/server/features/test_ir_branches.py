"""The hover and the actions on a `br`, against opt itself. `MIRLS_SHAPES=200` draws more shapes."""

import os
import random
import re
import subprocess

import pytest

from mirls.ir.llvm.module import Module
from mirls.server.features.ir_branches import branch_actions, branch_hover
from mirls.server.journeys.causes.branch_verdict import BranchFate, SimplifyCFG
from mirls.server.toolchain.choice import Toolchain
from mirls.server.toolchain.control import Control
from mirls.server.toolchain.opt import find_opt
from tests.support.tools import require

TARGETS = ["x86_64-linux-gnu", "aarch64-linux-gnu", "thumbv7em-none-eabi", "riscv64-linux-gnu"]
SEEDS = range(int(os.environ.get("MIRLS_SHAPES", "12")))
HEAD = "define i32 @f(i32 %a, i32 %b, ptr %p, ptr dereferenceable(8) align 4 %safe) {\nentry:\n"
TEST = "  %c = icmp sgt i32 %a, 3\n"


@pytest.fixture(scope="module")
def toolchain():
    return Toolchain(require("llc-22"), timeout=300)


def opt(text, *options):
    done = subprocess.run([require("opt-22"), "-S", *options], input=text, capture_output=True, text=True)
    assert not done.returncode, done.stderr + text
    return done.stdout


def row_of(text):
    return next(row for row, line in enumerate(text.split("\n")) if "br i1 %c" in line)


def verdict(toolchain, text):
    module = Module([text])
    simplify = SimplifyCFG(find_opt(toolchain), "simplifycfg", (), Control())
    return simplify.verdict(module, module.definition("f"), "entry")


def rewritten(toolchain, text):
    """The action's title and result."""
    lines = text.splitlines(keepends=True)
    for action in branch_actions(text, row_of(text), toolchain, Control()):
        for edit in reversed(action.edits):
            lines[edit.range.start.line : edit.range.end.line] = [edit.text]
        opt("".join(lines), "-passes=verify")
        return action.title, "".join(lines)
    return None, None


def triangle(arm, branch="", tail="", more=""):
    return (
        f"{HEAD}{TEST}  br i1 %c, label %then, label %join{branch}\nthen:\n  {arm}\n  br label %join\n"
        f"join:\n  %r = phi i32 [ %x, %then ], [ %b, %entry ]\n{tail}  ret i32 %r\n}}\n{more}"
    )


def drawn(seed):
    """A triangle or diamond whose arms are safe, with numbered values, in any layout."""
    draw = random.Random(seed)
    arms = ["then", "else"][: draw.choice([1, 2])]
    layout = draw.sample([*arms, "join"], len(arms) + 1)
    numbers, blocks, ends = iter(range(99)), {}, {"entry": "%b"}
    is_shared = draw.random() < 0.15
    for arm in (name for name in layout if name != "join"):
        lines, last = [], "%a"
        for _ in range(draw.randint(1, 6)):
            other = draw.choice(["%a", "%b", "7", "123456"])
            step = draw.choice(
                [
                    *(f"{name} i32 {last}, {other}" for name in ("add", "mul", "xor", "sub nsw", "or")),
                    f"udiv i32 {last}, 10",
                    f"call noundef i32 @llvm.smax.i32(i32 {last}, i32 noundef {other})",
                    "load",
                ]
            )
            if step == "load":
                lines.append(
                    f"{(loaded := f'%{next(numbers)}')} = load i32, ptr %safe, align 4, !noundef !{{}}"
                )
                step = f"xor i32 {last}, {loaded}"
            lines.append(f"{(last := f'%{next(numbers)}')} = {step}")
        blocks[arm], ends[arm] = "".join(f"  {line}\n" for line in [*lines, "br label %join"]), last
    sides = arms if len(arms) == 2 else ["then", "entry"]
    incoming = ", ".join([*(f"[ {ends[side]}, %{side} ]" for side in sides), *["[ 0, %start ]"] * is_shared])
    blocks["join"] = f"  %r = phi i32 {incoming}\n  ret i32 %r\n"
    targets = draw.sample([*arms, "join"][:2], 2)
    start = "start:\n  %z = icmp eq i32 %b, 0\n  br i1 %z, label %join, label %entry\n"
    head = HEAD.replace("entry:\n", f"{start}entry:\n  store i32 %a, ptr %p\n") if is_shared else HEAD
    return (
        f'target triple = "{TARGETS[seed % 4]}"\n{head}{TEST}'
        f"  br i1 %c, label %{targets[0]}, label %{targets[1]}\n"
        + "".join(f"\n{name}:\n{blocks[name]}" for name in layout)
        + "}\ndeclare i32 @llvm.smax.i32(i32, i32)\n"
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_the_verdict_and_the_margin_are_those_of_opt(toolchain, seed):
    text = drawn(seed)

    def stays(*options):
        return "br i1 %c" in opt(text, "-passes=simplifycfg", *options)

    found = verdict(toolchain, text)
    assert found.fate is (BranchFate.KEPT if stays() else BranchFate.SELECT)
    for cause, _ in found.causes:
        assert cause.basis == "experiment"
        if margin := cause.margin:
            assert stays(f"{margin.option}={margin.needed - 1}") and not stays(
                f"{margin.option}={margin.needed}"
            )
            assert len(found.costs) == len(re.findall(r"%\d+ = ", text))
        else:
            assert cause.code == ("tail-shared" if "%start" in text else "arms-too-costly")


def test_each_action_computes_the_same(toolchain, tmp_path):
    functions, checks = [], []
    for seed in SEEDS:
        text = drawn(seed)
        title, result = rewritten(toolchain, text)
        assert title.startswith("Speculate this ") and "br i1 %c" not in result and "noundef" not in result
        assert title.endswith("anyway") == ("br i1 %c" in opt(text, "-passes=simplifycfg"))
        for name, version in ((f"old{seed}", text), (f"new{seed}", result)):
            functions.append(Module([version]).definition("f").text.replace("@f(", f"@{name}("))
        checks.append(
            f"int old{seed}(), new{seed}(); if (old{seed}(a, b, &p, s) != new{seed}(a, b, &p, s)) return 1;"
        )
    (tmp_path / "all.ll").write_text("\n".join(functions))
    loops = "for (int a = -9; a < 30; a++) for (int b = -9; b < 30; b++)"
    (tmp_path / "main.c").write_text(
        f"int p, s[2] = {{41}}; int main(void) {{ {loops} {{ {' '.join(checks)} }} }}"
    )
    subprocess.run([require("clang-22"), "-w", "all.ll", "main.c", "-o", "all"], cwd=tmp_path, check=True)
    subprocess.run([tmp_path / "all"], check=True)


FOUR_PHIS = "".join(f"  %r{n} = phi i32 [ {n}, %then ], [ %a, %entry ]\n" for n in range(3))
WEIGHTS = '!0 = !{!"branch_weights", i32 1, i32 2000}\n'
HINDERED = {
    "arm-load": triangle("%y = load i32, ptr %safe\n  %w = load i32, ptr %p ; HERE\n  %x = add i32 %y, %w"),
    "arm-division": triangle("%y = udiv i32 %a, 3\n  %x = sdiv i32 %y, -1 ; HERE"),
    "arm-store": triangle("%x = add i32 %a, 1\n  store i32 %x, ptr %p ; HERE"),
    "arm-volatile": triangle("%x = load volatile i32, ptr %safe ; HERE"),
    "arm-call": triangle("%x = call i32 (i32, ...) @g(i32 %a) ; HERE", more="declare i32 @g(i32, ...)\n"),
    "arm-asm": triangle('%x = call i32 asm "", "=r,0"(i32 %a) ; HERE'),
    "arm-intrinsic": triangle("%x = add i32 %a, 1\n  call void @llvm.sideeffect() ; HERE"),
    "arm-unused": triangle("%w = add i32 %a, 1\n  %x = mul i32 %w, %b\n  %y = mul i32 %a, %b ; HERE"),
    "too-many-phis": triangle("%y = add i32 %a, 1\n  %x = mul i32 %y, %b", tail=FOUR_PHIS),
    "predictable-branch": triangle("%x = add i32 %a, 1", ", !prof !0", more=WEIGHTS),
    "boolean-phi": triangle("%y = icmp eq i32 %b, 1\n  %w = icmp eq i32 %a, 9\n  %x = or i1 %y, %w")
    .replace("phi i32 [ %x, %then ], [ %b,", "phi i1 [ %x, %then ], [ false,")
    .replace("ret i32 %r", "%s = zext i1 %r to i32\n  ret i32 %s"),
}


@pytest.mark.parametrize("code", HINDERED)
def test_what_is_in_the_way_is_named_and_only_cost_is_overridden(toolchain, code):
    text = HINDERED[code]
    ((cause, quote),) = verdict(toolchain, text).causes
    marked = next((row for row, line in enumerate(text.split("\n")) if "HERE" in line), None)
    assert (cause.code, cause.basis, quote and quote.row) == (code, "experiment", marked)
    is_safe = code == "arm-unused" or not code.startswith("arm-")
    assert rewritten(toolchain, text)[0] == ("Speculate this triangle anyway" if is_safe else None)


def test_the_run_line_gives_the_target_and_the_limits(toolchain):
    text = triangle(
        "\n  ".join(
            [
                "%v = mul i32 %a, %b",
                *(f"%{n} = mul i32 %{o}, %b" for o, n in zip("vwyz", "wyzx", strict=True)),
            ]
        )
    )
    kept = branch_hover(text, row_of(text), toolchain, Control())
    assert kept.startswith("**Branch**") and "`%x = mul i32 %z, %b` (line 10)" in kept
    assert verdict(toolchain, text).causes[0][0].margin == ("-two-entry-phi-node-folding-threshold", 4, 5)
    text = (
        f"; RUN: opt -mtriple=aarch64 -two-entry-phi-node-folding-threshold=5 -passes=simplifycfg %s\n{text}"
    )
    converted = branch_hover(text, row_of(text), toolchain, Control())
    assert converted.startswith("**Select**") and converted.endswith("aarch64")
    assert not branch_hover(text, row_of(text) - 1, toolchain, Control())


@pytest.mark.parametrize("code", ["arm-load", "predictable-branch"])
def test_a_hover_names_an_action_only_where_it_is_offered(toolchain, code):
    text = HINDERED[code]
    asked = text, row_of(text), toolchain, Control()
    named = re.findall(r"\*(Speculate [^*]*)\*", branch_hover(*asked))
    assert named == [action.title for action in branch_actions(*asked)]
    assert "Speculate" not in branch_hover(*asked, is_valid=False)


def test_a_branch_that_is_folded_is_no_select(toolchain):
    text = triangle("%x = add i32 %a, 1").replace("label %then, label %join", "label %then, label %then")
    assert verdict(toolchain, text.replace(", [ %b, %entry ]", "")).fate is BranchFate.REMOVED


def test_the_edit_is_small_and_keeps_comments_and_line_ends(toolchain):
    text = triangle("; why\n  %x = load i32, ptr %safe, !range !1, !noundef !{} ; note", ", !prof !0")
    text += WEIGHTS.replace("2000", "2") + "!1 = !{i32 0, i32 9}\n"
    title, result = rewritten(toolchain, text.replace("\n", "\r\n"))
    assert title == "Speculate this triangle"
    assert result.split("\r\n")[3:9] == [
        "  ; why",
        "  %x = load i32, ptr %safe, !range !1 ; note",
        "  br label %join",
        "join:",
        "  %r = select i1 %c, i32 %x, i32 %b, !prof !0",
        "  ret i32 %r",
    ]


def test_without_opt_only_what_needs_no_analysis_is_offered(monkeypatch):
    monkeypatch.setenv("PATH", "")
    pure, loading = triangle("%x = add i32 %a, 1"), triangle("%x = load i32, ptr %safe")
    assert [a.title for a in branch_actions(pure, 3, Toolchain(), Control())] == ["Speculate this triangle"]
    assert not branch_actions(loading, 3, Toolchain(), Control())
    assert "unknown" in branch_hover(pure, 3, Toolchain(), Control())


def test_an_arm_whose_address_is_taken_stays(toolchain):
    text = triangle("%x = add i32 %a, 1", more="@at = global ptr blockaddress(@f, %then)\n")
    assert rewritten(toolchain, text) == (None, None)
    assert (verdict(toolchain, text).fate is BranchFate.KEPT) == ("br i1" in opt(text, "-passes=simplifycfg"))


AFTER_A_SELECT = """define i32 @f(i1 %c, i32 %a, ptr %p) {
start:
  br i1  %c, label %one, label %two
one:
  br label %two
two:
  %v = phi i32 [ 1, %one ], [ %a, %start ]
  br i1  %c, label %out, label %entry
out:
  store i32 %v, ptr %p
  ret i32 0
entry:
  br i1 %c, label %then, label %join
then:
  %x = load i32, ptr %p
  br label %join
join:
  %r = phi i32 [ %x, %then ], [ %v, %entry ]
  ret i32 %r
}
"""
FOLDED_USER = """  %w = phi i32 [ %y, %then ], [ 0, %entry ]
  %t = icmp eq i32 %w, 1
  br i1 %t, label %end, label %end
end:
"""
PROMISED = (
    "%q = load ptr, ptr %safe, align 4, !dereferenceable !{i64 4}, !align !{i64 4}\n  %x = load i32, ptr %q"
)


@pytest.mark.parametrize(
    "text",
    [
        AFTER_A_SELECT,
        triangle("%y = load i32, ptr %p\n  %x = add i32 %a, 1", tail=FOLDED_USER),
        triangle(PROMISED),
    ],
    ids=["dead arm", "dead load", "safe by metadata that would go"],
)
@pytest.mark.parametrize("llc", ["llc-22", "llc-19"])
def test_a_load_that_may_trap_is_not_speculated(llc, text):
    assert rewritten(Toolchain(require(llc), timeout=300), text)[0] is None


def test_a_select_is_not_ascribed_to_the_wrong_branch(toolchain):
    assert verdict(toolchain, AFTER_A_SELECT).fate is BranchFate.GONE
    copied = "  br label %head\nhead:\n  %c = phi i1 [ %d, %entry ]\n"
    text = triangle("%x = add i32 %a, 1").replace("%entry ]", "%head ]")
    text = text.replace(TEST, TEST.replace("%c", "%d") + copied)
    assert "either" in branch_hover(text, row_of(text), toolchain, Control())


@pytest.mark.parametrize("label", ["entry", "0"])
def test_the_targets_of_a_computed_goto_stay_reachable(toolchain, label):
    start = f"start:\n  indirectbr ptr %p, [label %{label}, label %other]\nother:\n  ret i32 0\n{label}:\n"
    table = f"@table = global [2 x ptr] [ptr blockaddress(@f, %{label}), ptr blockaddress(@f, %other)]\n"
    for arm, word in (
        ("%x = load i32, ptr %p", "`%x = load i32, ptr %p`"),
        ("%x = add i32 %a, 1", "**Select**"),
    ):
        text = table + triangle(arm).replace("entry:\n", start).replace("%entry ]", f"%{label} ]")
        assert word in branch_hover(text, row_of(text), toolchain, Control())


def test_an_address_that_the_copy_would_lose_leaves_the_verdict_unknown(toolchain):
    text = "@where = global ptr blockaddress(@f, %then)\n" + triangle("%x = add i32 %a, 1")
    assert "is unknown" in branch_hover(text, row_of(text), toolchain, Control())
