import subprocess

import pytest

from mirls.ir.llvm.extract import extract, stubbed
from mirls.ir.llvm.locations import locations_in
from mirls.ir.llvm.module import Module
from mirls.ir.llvm.names import names_in
from mirls.ir.llvm.profile import branch_weights
from tests.support.tools import require

TEXT = r"""target triple = "x86_64-linux"
%pair = type { i32, i32 }
%unused = type { i8 }
$helper = comdat any
@table = global [1 x ptr] [ptr @helper]
@other = global i32 0

; Function Attrs: nounwind
define i32 @f(i32 %0, ptr byval({ i8, i8 }) %"p q") #0 personality ptr @helper !dbg !2 !prof !6 {
  switch i32 %0, label %out [
    i32 1, label %call
  ], !dbg !4, !prof !7 ; a.h:1:34 @[ a.c:3 ]

call:                                   ; preds = %1
  %r = invoke i32 @helper(ptr @table)
          to label %out unwind label %pad, !dbg !5 ; a.c:3

pad:
  %e = landingpad %pair
          cleanup
  tail call void asm "; label %no", ""()
  br label %out

out:
  %x = phi i32 [ 1, %1 ], [ %r, %call ], [ 2, %pad ]
  ret i32 %x
}

define linkonce_odr i32 @helper(ptr %p) #1 comdat { ret i32 0 }

attributes #0 = { optsize "target-cpu"="znver2" }
attributes #1 = { nounwind }
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!8, !9}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1)
!1 = !DIFile(filename: "a.c", directory: "/src")
!2 = distinct !DISubprogram(name: "f", file: !1, line: 2, unit: !0, spFlags: DISPFlagDefinition)
!3 = distinct !DISubprogram(name: "g", linkageName: "_Z1g", file: !1, unit: !0, spFlags: DISPFlagDefinition)
!4 = !DILocation(line: 1, column: 34, scope: !3, inlinedAt: !5)
!5 = !DILocation(line: 3, scope: !2)
!6 = !{!"function_entry_count", i64 40}
!7 = !{!"branch_weights", i32 1, i32 -1}
!8 = !{i32 2, !"Debug Info Version", i32 3}
!9 = !{i32 1, !"ProfileSummary", !10}
!10 = !{!{!"ProfileFormat", !"InstrProf"}, !{!"TotalCount", i64 90},
        !{!"DetailedSummary", !{!{i32 990000, i64 7, i32 2}}}}
"""


@pytest.fixture(params=["\n", "\r\n", "\r"])
def module(request):
    return Module(TEXT.replace("\n", request.param))


def test_blocks_and_instructions(module):
    f = module.definition("f")
    assert (f.rows, f.parameters) == (range(8, 27), ["0", "p q"])
    assert [(b.name, b.row, b.successors) for b in f.blocks] == [
        ("1", 9, ["out", "call"]),
        ("call", 13, ["out", "pad"]),
        ("pad", 17, ["out"]),
        ("out", 23, []),
    ]
    switch, invoke, _, asm, _, phi, _ = f.instructions()
    assert switch.attachments == {"dbg": "!4", "prof": "!7"}
    assert switch.locations == (("a.h", 1, 34), ("a.c", 3, 0))
    assert (invoke.result, invoke.operation.callee, invoke.row) == ("r", "helper", 14)
    assert (asm.opcode, asm.operation.uses, asm.comment) == ("call", [], "")
    assert [(v.text, block) for v, block in phi.operation.incoming] == [
        ("1", "1"),
        ("%r", "call"),
        ("2", "pad"),
    ]
    assert [i.operation.type for i in module.definition("helper").instructions()] == ["i32"]
    assert dict(f.values).keys() == {"r", "e", "x"} and f.values["x"] is phi
    assert f.predecessors["out"] == ["1", "call", "pad"]
    assert list(f.instructions_with("phi", "call")) == [asm, phi]
    assert (f.block_at(asm.offset + 3).name, f.instruction_at(asm.offset + 3)) == ("pad", asm)
    assert [(d := module.definition_at(row)) and d.name for row in (7, 26, 27, 28)] == [
        None,
        "f",
        None,
        "helper",
    ]


def test_locations(module):
    inner, outer = module.frames("!4")
    assert inner == (("a.c", 1, 34), "/src", "g", "_Z1g")
    assert (outer.location, outer.function) == (("a.c", 3, 0), "f")
    inline = "!DILocation(line: 8, scope: !3, inlinedAt: !DILocation(line: 9, column: 2, scope: !2))"
    assert [frame.location[1:] for frame in module.frames(inline)] == [(8, 0), (9, 2)]
    assert locations_in(r" C:\a b.c:1:2 @[ b.c:0 @[ c.c:5:6 ] ]") == (
        (r"C:\a b.c", 1, 2),
        ("b.c", 0, 0),
        ("c.c", 5, 6),
    )
    assert locations_in("preds = %3") == ()


def test_profiles(module):
    function = module.function("f")
    assert (function.entry_count, module.function("helper").entry_count) == (40, None)
    assert function.profile == ("InstrProf", 90, 0, False, 0.0, ((990000, 7, 2),))
    assert branch_weights(module.metadata, "!7") == (1, 2**32 - 1)


def test_names():
    found = names_in('a: %"x\\20y" = call @g(ptr blockaddress(@f, %b)), !dbg !07 ; %no')
    assert [(n.sigil + n.name, n.defines, n.owner) for n in found] == [
        ("%a", True, ""),
        ("%x y", True, ""),
        ("@g", False, ""),
        ("@f", False, ""),
        ("%b", False, "f"),
        ("!7", False, ""),
    ]


def test_extracting_keeps_only_what_is_used(module):
    cut = Module(extract(module, ["f"]))
    assert [(g.keyword, g.name) for g in cut.globals] == [
        ("", "table"),
        ("define", "f"),
        ("declare", "helper"),
    ]
    assert (cut.type_names, cut.function("f")) == ({"pair"}, module.function("f"))
    bare = Module(extract(module, ["helper"], used_by="CALL @other", bodies=False))
    assert bare.global_names == {"helper", "other"}
    assert [i.opcode for i in bare.definition("helper").instructions()] == ["unreachable"]


def test_llvm_reads_what_is_cut(module):
    for name in ("f", "helper"):
        for text in (stubbed(module, name), extract(module, [name]), extract(module, [name], bodies=False)):
            done = subprocess.run(
                [require("llvm-as-22"), "--disable-output"], input=text, text=True, capture_output=True
            )
            assert (done.returncode, done.stderr) == (0, "")
