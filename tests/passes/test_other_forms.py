"""What mirls says that instruction selection makes of a select under other features, against llc."""

import re

import pytest

from mirls.passes.analyses.target import target_hooks
from mirls.server.explain.what_if.search import what_ifs
from tests.support.llc import LLC, llc
from tests.support.mir import apply_line_edits, explain
from tests.support.mirtext import functions
from tests.support.tools import require

OPCODES = {
    "form-czero": "CZERO_",
    "form-short-forward-branch": "PseudoCCMOVGPR",
    "form-th-mv": "TH_MV",
    "form-mips-ccmov": "MIPS_CCMOV",
    "form-vt-maskc": "VT_MASKC",
    "form-it-block": "t2MOVCCr",
    "form-cmov": "CMOV32rr",
    "form-masked-move": "VMOVSSZrrk",
}


def selected(triple, kind, *flags, tests=("slt",)):
    word = "i64" if "64" in triple else "i32"
    ir = "".join(
        f"define {kind} @{test}({word} %a, {word} %b, {kind} %x, {kind} %y) {{\n"
        f"  %c = icmp {test} {word} %a, %b\n  %r = select i1 %c, {kind} %x, {kind} %y\n  ret {kind} %r\n}}\n"
        for test in tests
    )
    return llc(ir, [f"-mtriple={triple}", *flags, "-stop-before=finalize-isel"], "ir")


@pytest.mark.parametrize(
    ("triple", "kind", "flags", "count"),
    [
        ("riscv64", "i64", [], 5),
        ("riscv32", "i32", [], 4),
        ("riscv64", "i64", ["-mcpu=sifive-u74"], 1),
        ("riscv64", "i64", ["-mcpu=sifive-p670"], 1),
        ("riscv64", "double", ["-mattr=+d"], 0),
        ("thumbv6m-none-eabi", "i32", [], 1),
        ("thumbv8m.base-none-eabi", "i32", [], 1),
        ("thumbv5-none-eabi", "i32", [], 1),
        ("i586", "i32", ["-mcpu=pentium"], 1),
        ("x86_64", "float", [], 1),
    ],
)
def test_llc_selects_each_form_under_its_features_and_on_its_cpu(triple, kind, flags, count):
    require(LLC)
    (select,) = explain(selected(triple, kind, *flags), f"-mtriple={triple}", *flags)
    forms = list(select.analysis.analyses.get(target_hooks).other_forms(select.instr))
    assert len(forms) == count
    for form in forms:
        for changed in ([*flags * bool(form.features), form.flag], *[[f"-mcpu={form.cpu}"]] * bool(form.cpu)):
            code = str(functions(selected(triple, kind, *changed))["slt"])
            assert OPCODES[form.phrase] in code and select.instr.opcode not in code, changed


LOOP = """
define i32 @f(ptr %table, i32 %key, i32 %count) {
entry:
  br label %loop
loop:
  %n = phi i32 [%count, %entry], [%left, %loop]
  %at = phi i32 [0, %entry], [%next, %loop]
  %place = getelementptr i32, ptr %table, i32 %at
  %loaded = load i32, ptr %place
  %square = mul i32 %loaded, %loaded
  %is_less = icmp slt i32 %square, %key
  %next = select i1 %is_less, i32 %n, i32 %at
  %left = add i32 %n, -1
  %is_done = icmp eq i32 %left, 0
  br i1 %is_done, label %done, label %loop
done:
  ret i32 %next
}
"""


def only_what_ifs(ir, *flags):
    text = llc(ir, [*flags, "-stop-before=finalize-isel"], "ir")
    (select,) = (e for e in explain(text, *flags) if not e.instr.is_conditional_branch)
    return what_ifs(select)


def test_the_flags_of_a_cmov_keep_it_one_to_the_end():
    require(LLC)
    target = ["-mtriple=i586", "-mcpu=pentium"]
    (what_if,) = only_what_ifs(LOOP, *target)
    assert "\tcmov" not in llc(LOOP, [*target, what_if.flags[0]], "ir")
    assert "\tcmov" in llc(LOOP, [*target, *what_if.flags], "ir")


def test_thumb1_is_told_of_a_cpu_and_not_of_a_feature():
    require(LLC)
    (what_if,) = only_what_ifs(LOOP, "-mtriple=thumbv6m-none-eabi")
    assert "\tit\t" in llc(LOOP, ["-mtriple=thumbv6m-none-eabi", *what_if.flags], "ir")
    assert what_if.flags == ("-mcpu=cortex-m3",)


def test_no_czero_is_promised_between_two_constants():
    require(LLC)
    ir = "define i64 @f(i64 %a) {\n  %c = icmp eq i64 %a, 0\n"
    ir += "  %r = select i1 %c, i64 6, i64 10\n  ret i64 %r\n}"
    assert "czero" not in llc(ir, ["-mtriple=riscv64", "-mattr=+zicond"], "ir").partition("f:")[2]
    (select,) = explain(llc(ir, ["-mtriple=riscv64", "-stop-before=finalize-isel"], "ir"), "-mtriple=riscv64")
    forms = select.analysis.analyses.get(target_hooks).other_forms(select.instr)
    assert next(forms).phrase == "form-czero-of-constants"


def test_the_previewed_code_is_llcs():
    require(LLC)
    tests = ("eq", "ne", "slt", "sge", "ult", "uge")
    text = selected("riscv64", "i64", tests=tests)
    each_form = zip(*map(what_ifs, explain(text, "-mtriple=riscv64")), strict=True)

    def plain(mir):
        numbered = re.sub(r"%(test|true|false)_\d+", lambda m: f"%{100 + ord(m[1][1])}", mir)
        return {name: f.code() for name, f in functions(numbered.replace("disjoint ", "")).items()}

    compared = 0
    for alike in each_form:
        ours = apply_line_edits(text, [edit for what_if in alike for edit in what_if.edits])
        assert plain(ours) == plain(selected("riscv64", "i64", *alike[0].flags, tests=tests))
        compared += 1
    assert compared == 5
