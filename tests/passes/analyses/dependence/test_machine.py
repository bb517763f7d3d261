"""What a jump of the final code reads, through registers, flags and spill slots."""

import pytest

from mirls.ir.dumps.printed import PrintedFile
from mirls.passes.analyses.dependence.leaks import LeakFinder
from mirls.passes.analyses.dependence.values import ProgramFlow

AL = "14, $noreg"
FILE = f"""--- |
  target triple = "thumbv7em-none-eabi"
  define void @f(ptr %a, ptr %b) {{
  entry:
    %x = load i32, ptr %a
    %y = load i32, ptr %b
    ret void
  }}
...
---
name:            f
stack:
  - {{ id: 0, name: '', type: spill-slot, offset: -4, size: 4 }}
body:             |
  bb.0.entry:
    successors: %bb.1, %bb.2
    $r4 = tLDRi $r0, 0, {AL} :: (load (s32) from %ir.a)
    $r5 = tLDRi $r1, 0, {AL} :: (load (s32) from %ir.b)
    CODE
    tBcc %bb.2, 0, $cpsr

  bb.1:
    tBX_RET {AL}

  bb.2:
    tBX_RET {AL}
...
"""


def compare(register):
    return f"tCMPi8 {register}, 0, {AL}, implicit-def $cpsr"


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ([compare("$r4"), compare("$r5")], "b"),
        ([f"$r5 = t2ADDrr $r5, $r4, {AL}, $noreg", compare("$r5")], "ab"),
        (
            [
                f"tSTRspi $r4, $sp, 0, {AL} :: (store (s32) into %stack.0)",
                f"$r5 = tLDRspi $sp, 0, {AL} :: (load (s32) from %stack.0)",
                compare("$r5"),
            ],
            "a",
        ),
        # A predicated instruction passes on its condition, and the old value of what it writes.
        ([compare("$r4"), "$r5 = t2MOVi 1, 0, $cpsr, $noreg, implicit $r5", compare("$r5")], "ab"),
        # The code after a conditional return runs only if that restored nothing.
        ([compare("$r4"), "tPOP_RET 0, $cpsr, def $r5, def $pc", compare("$r5")], "b"),
    ],
)
def test_the_memory_that_the_last_jump_depends_on(code, expected):
    file = PrintedFile(FILE.replace("CODE", "\n    ".join(code)))
    flow = LeakFinder(file, ProgramFlow(file.module)).function("f")
    inputs = flow.values.inputs_behind([[*flow.jumps.values()][-1]])
    assert "".join(sorted({input_.region.name for input_ in inputs})) == expected
