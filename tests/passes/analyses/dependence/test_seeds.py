"""Where a secret enters a function that has inlined the marked one."""

import pytest

from mirls.ir.llvm.debug_info import Scopes
from mirls.ir.llvm.module import Module
from mirls.passes.analyses.dependence.regions import ANYWHERE
from mirls.passes.analyses.dependence.seeds import SecretPart, Seeder
from mirls.passes.analyses.dependence.values import ProgramFlow

MODULE = """
define i32 @first(ptr %p) {
entry:
  %x = load i32, ptr %p
  ret i32 %x
}
define i32 @outer(ptr %key, ptr %other) !dbg !1 {
entry:
  OTHER
  RECORD
  %r = READ, !dbg !5
  ret i32 %r, !dbg !4
}
!1 = distinct !DISubprogram(name: "outer", line: 9)
!2 = distinct !DISubprogram(name: "marked", line: 1)
!3 = !DILocalVariable(name: "s", arg: 1, scope: !2, line: 1)
!4 = !DILocation(line: 10, column: 3, scope: !1)
!5 = !DILocation(line: 2, column: 3, scope: !2, inlinedAt: !4)
!6 = !DILocation(line: 11, column: 3, scope: !1)
!7 = !DILocation(line: 2, column: 3, scope: !2, inlinedAt: !6)
"""


@pytest.mark.parametrize("read", ["load i32, ptr %key", "call i32 @first(ptr %key)"])
@pytest.mark.parametrize("other", ["", "#dbg_value(ptr %other, !3, !DIExpression(), !7)"])
@pytest.mark.parametrize("value", ["%key", "poison", None])
def test_what_the_copy_reads_is_secret_even_if_its_debug_record_is_lost(read, value, other):
    record = f"#dbg_value(ptr {value}, !3, !DIExpression(), !5)" if value else ""
    module = Module(MODULE.replace("RECORD", record).replace("READ", read).replace("OTHER", other))
    flow = ProgramFlow(module).of("outer")
    seeder = Seeder(flow, Scopes(module.metadata), "!2", ["!3"], is_inlined=True)
    assert flow.result in flow.graph.reach(seeder.seeds(SecretPart("!3", (ANYWHERE,)), ["!3"]))
