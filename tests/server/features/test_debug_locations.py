"""From MIR to its source line, and back."""

from pathlib import Path

from mirls.ir.text.document import Document, Position
from mirls.server.features.source.debug_locations import line_for, source_at
from tests.support.mir import line_of, snapshot_of

MIR = """\
# RUN: llc -mtriple=thumbv7em-none-eabi -run-pass=if-converter %s -o -
--- |
  define void @f() !dbg !2 { ret void }
  !1 = !DIFile(filename: "src/a.c", directory: "/built/elsewhere")
  !2 = distinct !DISubprogram(name: "f", file: !1, line: 1)
  !3 = !DILocation(line: 2, column: 7, scope: !2)
  !4 = !DILocation(line: 5, column: 3, scope: !2)
  !5 = !DILocation(line: 0, scope: !2)
...
---
name: f
body: |
  bb.0:
    t2CMPri $r0, 1, 14, $noreg, implicit-def $cpsr, debug-location !3
    t2Bcc %bb.1, 0, $cpsr, debug-location !3
  bb.1:
    tHINT 0, 14, $noreg, debug-location !5
    tBX_RET 14, $noreg, debug-location !4
...
"""
COMPARE, BRANCH, NOWHERE, RETURN = (line_of(MIR, word) for word in ("t2CMPri", "t2Bcc", "tHINT", "tBX_RET"))


def test_a_location_leads_to_a_file_that_exists(tmp_path):
    def place(text, line, column=60):
        return source_at(Document.parse(text), Position(line, column), tmp_path)

    assert place(MIR, BRANCH) is None
    (path := tmp_path / "src/a.c").parent.mkdir()
    path.touch()
    assert place(MIR, BRANCH) == (path.resolve(), 1, 6)
    assert place(MIR, BRANCH, 6) is None and place(MIR, NOWHERE) is None
    dumped = "  t2Bcc %bb.1, 0, $cpsr, debug-location !30; src/a.c:9:2 @[ b.c:1:1 ]\n"
    assert place(dumped, 0, 30) == (path.resolve(), 8, 1)


def test_a_source_line_leads_to_its_branch_or_to_the_next_code():
    def line(source_line, current=0, name="a.c"):
        return line_for(snapshot_of(MIR), Path("/anywhere", name), source_line, current)

    assert [line(n) for n in (0, 1, 2, 4, 99)] == [BRANCH, BRANCH, RETURN, RETURN, RETURN]
    assert line(1, current=COMPARE) == COMPARE and line(1, name="b.c") is None
