"""The language features in a `.ll` file."""

import re
import subprocess

import pytest

from mirls.ir.llvm.verifier import verify
from mirls.ir.text.document import Position
from mirls.ir.text.ir_document import IRDocument, read_ll
from mirls.server.features.language.about_ir import about_ir_name
from mirls.server.features.language.completion import completions
from mirls.server.features.language.navigation import definition, references
from mirls.server.features.language.outline import folding_ranges
from mirls.server.features.language.rename import RenameError, rename
from mirls.server.workspace.snapshot import Snapshot
from tests.support import cursor
from tests.support.cursor import shown
from tests.support.mir import ROOT, apply_edits
from tests.support.tools import require

CLAMP = (ROOT / "examples/clamp.ll").read_text()
EVERY_FORM = (ROOT / "tests/ir/llvm/every_form.ll").read_text()
TEST = """\
; RUN: opt -passes=instcombine,simplifycfg -S %s | FileCheck %s
; RUN: llc -mtriple=aarch64 %s -o - | FileCheck %s --check-prefix=ASM
%pair = type { i32, i32 }
; CHECK: %pair = type
@g = global %pair zeroinitializer

; CHECK-LABEL: @csel(
; CHECK: %c.not = icmp
; CHECK: select i1 %c.not
; ASM-LABEL: csel:
; ASM: csel w0
define i32 @csel(i32 %a, i32 %b, i32 %x) {
  %c = icmp sle i32 %a, %b
  %r = select i1 %c, i32 %x, i32 %b
  ret i32 %r
}

define i32 @select(i1 %c, i32 %x) {
; CHECK-LABEL: define i32 @select(
; CHECK-NEXT: entry:
; CHECK: select i1 %c, i32 %x, i32 7
; CHECK: call i32 @csel(i32 %x,
; ASM: bl csel
entry:
  br i1 %c, label %then, label %out
then:
  br label %out
out:
  %p = phi i32 [ %x, %then ], [ 7, %entry ]
  %r = call i32 @csel(i32 %x, i32 %p, i32 1)
  ret i32 %r
}
"""
NUMBERED = """\
define i32 @f(i32 %0, i1 %1) {
  br i1 %1, label %3, label %5
3:
  %4 = add i32 %0, 1
  br label %5
5:
  %6 = phi i32 [ %4, %3 ], [ 0, %2 ]
  ret i32 %6
}
"""


def at(text, marked=None):
    snapshot, position = cursor.at(text, marked)
    return Snapshot(IRDocument.parse(snapshot.document.text)), position


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("ult i32 %p‸air", "«%pair» = or disjoint i32 %sum, 1 ; a value with the name of a type"),
        ("alloca %p‸air", "«%pair» = type { i32, ptr }"),
        ("byval(%p‸air) align 8 %to", "«%pair» = type { i32, ptr }"),
        ('%neg, %"b‸ c"', 'float «%"b c"»,'),
        ("(@jumps, %f‸ar", "«far»:"),
        ('label %"far‸ away"', '«"far away"»:'),
        (
            "...) #‸0",
            "attributes «#0» = { nounwind memory(argmem: readwrite, inaccessiblemem: read) alignstack=16",
        ),
        ("!prof !‸1", '«!1» = !{!"branch_weights", i32 1, i32 2, i32 3, i32 4}'),
        ("ptr @pers‸onality", "declare i32 «@personality»(...)"),
    ],
)
def test_definition(marked, expected):
    snapshot, position = at(EVERY_FORM, marked)
    assert shown(snapshot, definition(snapshot, position)) == [expected]


def test_references_keep_to_their_function():
    snapshot, position = at(CLAMP, "sgt i32 %‸x, %limit\n  br")
    assert [found.start.line for found in references(snapshot, position)] == [8, 12, 20]


def test_functions_and_blocks_fold():
    folds = {(first, last) for first, last, _ in folding_ranges(at(CLAMP, "‸define")[0])}
    assert folds == {(5, 7), (8, 22), (9, 13), (15, 17), (19, 21), (24, 25), (26, 30)}


@pytest.mark.parametrize(
    ("marked", "facts"),
    [
        ("extractelement <4 x i1> %la‸nes", ["`<4 x i1>`", "`%entry`", "icmp eq"]),
        ("i32 %co‸unt)", ["`%count`**: `i32`"]),
        ("shl <2 x i32> %ha‸lf", ["`%half`**: `<2 x i32>`"]),
        ("%tw‸ice", ["No instruction uses it"]),
        ("ptr %‸p sync", ["`ptr`, parameter 1"]),
        ("label %jo‸in [\n", ["From `%entry`, `%call`, `%far`"]),
        ("...) #‸0", ["nounwind", '"frame-pointer"="all"']),
        ("!dbg !‸6", ["`every form.c:2:3` in `memory`"]),
        ("@pri‸ntf(ptr @text", ["declare i32 @printf", "nounwind"]),
    ],
)
def test_hover(marked, facts):
    snapshot, position = at(EVERY_FORM, marked)
    found = about_ir_name(snapshot.document, position).markdown
    assert [fact for fact in facts if fact not in found] == []


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (
            "%y = add i32 %‸",
            ["%result", "%below", "%over", "%limit", "%field", "%x", "%range", "%struct.range"],
        ),
        ("br label %‸", ["%then", "%done"]),
        ("%y = phi i32 [ 0, %‸", ["%entry", "%then"]),
        ("%y = sd‸", ["sdiv"]),
        ("%y = icmp s‸", ["sge", "sgt", "sle", "slt", "samesign"]),
        ("%y = add n‸", ["nsw", "nuw"]),
        ("%y = select i1 t‸", ["true"]),
        ("call void @tw‸", ["@twice"]),
        ("call void @twice() #‸", ["#0"]),
        ("call void @twice() nounw‸", ["nounwind"]),
        ("%y = add i32 1, %x‸", None),
        ("; %‸", None),
    ],
)
def test_completion(line, expected):
    found = completions(*at(CLAMP.replace("  ret i32 %result", f"  {line}\n  ret i32 %result")))
    assert (found and [item.label for item in found.items]) == expected


@pytest.mark.parametrize(
    "marked",
    [
        "%‸c = icmp",
        "@c‸sel(i32 %a",
        "@sel‸ect(i1",
        "\nent‸ry:",
        "i1 %c, i32 %‸x) {",
        "\n%p‸air = type",
        "%b, i32 %‸x) {",
    ],
)
def test_a_test_passes_after_a_rename(marked, tmp_path):
    renamed = apply_edits(TEST, rename(*at(TEST, marked), "other"))
    assert "other" in renamed and verify(renamed) == []
    (path := tmp_path / "test.ll").write_text(renamed)
    for run in re.findall("RUN: (.*)", TEST):
        command = re.sub(r"\b(opt|llc|FileCheck) ", lambda tool: f"{require(f'{tool[1]}-22')} ", run)
        done = subprocess.run(command.replace("%s", path.name), shell=True, cwd=tmp_path, capture_output=True)
        assert not done.returncode, done.stderr.decode()


@pytest.mark.parametrize("marked", ["%‸4 = ", "label %‸3"])
def test_a_number_can_give_way_to_a_name(marked):
    renamed = apply_edits(NUMBERED, rename(*at(NUMBERED, marked), "named"))
    assert renamed.count("named") >= 2 and verify(renamed) == []


@pytest.mark.parametrize(
    ("text", "marked"),
    [
        (NUMBERED, "i32 %‸0, i1"),
        (NUMBERED, "0, %‸2"),
        (NUMBERED.replace("%6 = ", ""), "%‸4 = "),
        (f"; CHECK: %4\n{NUMBERED}", "%‸4 = "),
    ],
)
def test_but_not_where_other_numbers_would_shift(text, marked):
    with pytest.raises(RenameError, match="numbered by its place"):
        rename(*at(text, marked), "named")


def test_what_else_is_saved_as_ll():
    banner = "; *** IR Dump After SimplifyCFGPass on f ***\n"
    assert read_ll(banner + NUMBERED).is_ir
    assert read_ll((banner + NUMBERED) * 2).is_dump
    scanner = read_ll("%option c++\n%%\n[a-z]+ return WORD;\n")
    assert not (scanner.is_ir or scanner.is_mir)


def test_a_file_can_be_emptied_and_typed_again():
    empty = IRDocument.parse(NUMBERED).edit(Position(0, 0), Position(99, 0), "")
    assert [
        item.label
        for item in completions(Snapshot(empty.edit(*[Position(0, 0)] * 2, "def")), Position(0, 3)).items
    ] == ["define"]


DERIVED = """\
; RUN: opt -passes=inline,mem2reg -S %s | FileCheck %s
define internal i32 @callee(i32 %in) {
  %square = mul i32 %in, %in
  ret i32 %square
}
; CHECK-LABEL: @caller(
; CHECK: %square.i = mul
; CHECK: %slot.0 = phi i32 [ %square.i,
define i32 @caller(i32 %a, i1 %c) {
entry:
  %slot = alloca i32
  store i32 0, ptr %slot
  br i1 %c, label %then, label %out
then:
  %r = call i32 @callee(i32 %a)
  store i32 %r, ptr %slot
  br label %out
out:
  %v = load i32, ptr %slot
  ret i32 %v
}
"""


@pytest.mark.parametrize("marked", ["ret i32 %‸square", "%‸slot = alloca"])
def test_the_checks_follow_names_that_inlining_and_promotion_derive(tmp_path, marked):
    path = tmp_path / "a.ll"
    path.write_text(apply_edits(DERIVED, rename(*at(DERIVED, marked), "new")))
    output = subprocess.check_output([require("opt-22"), "-passes=inline,mem2reg", "-S", path])
    assert b"%new." in output
    subprocess.run([require("FileCheck-22"), path], input=output, check=True)


def test_a_vector_variant_is_not_renamed_behind_its_attribute():
    text = 'declare void @vec()\nattributes #0 = { "vector-function-abi-variant"="_ZGV_LLVM_N4_f(vec)" }\n'
    with pytest.raises(RenameError):
        rename(*at(text, "@‸vec"), "new")
