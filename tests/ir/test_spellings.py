"""Odd spellings that llc 22 reads, each with the usual one that means the same."""

import pytest

from mirls.ir.syntax.parser import parse_line
from mirls.ir.syntax.statements import Instruction, Invalid
from tests.support.llc import LLC, llc
from tests.support.tools import require

SPELLINGS = [
    ("bb.1 ():", "bb.1:"),
    ("bb.1.:", "bb.1:"),
    ("bb.1 (, align 4,):", "bb.1 (align 4):"),
    ("$eax, = MOV32ri 1", "$eax = MOV32ri 1"),
    ("NOOP ::", "NOOP"),
    ("NOOP cfi-type 1 debug-instr-number 2", "NOOP cfi-type 1, debug-instr-number 2"),
    ("NOOP pcsections !0, $noreg", "NOOP pcsections !0"),
    ("NOOP heap-alloc-marker !0, 0", "NOOP heap-alloc-marker !0"),
    ("NOOP {\nNOOP\n} NOOP {\nNOOP\n}", "NOOP {\nNOOP\n}\nNOOP {\nNOOP\n}"),
]
FILE = """\
--- |
  define void @f() !pcsections !0 { ret void }
  !0 = !{!"a"}
...
---
name: f
body: |
  bb.0:
"""


def meaning(text):
    found = [s for line in text.split("\n") for s in parse_line(line).statements]
    return [s._replace(text="") if isinstance(s, Instruction) else s for s in found]


@pytest.mark.parametrize(("odd", "usual"), SPELLINGS)
def test_an_odd_spelling_reads_as_the_usual_one(odd, usual):
    assert meaning(odd) == meaning(usual)
    assert not any(isinstance(found, Invalid) for found in meaning(odd))


@pytest.mark.parametrize(("odd", "usual"), SPELLINGS)
def test_llc_agrees(odd, usual):
    require(LLC)
    files = (FILE + "".join(f"  {line}\n" for line in text.split("\n")) for text in (odd, usual))
    first, second = (llc(file, ["-mtriple=x86_64", "-run-pass=none"]) for file in files)
    assert first == second


@pytest.mark.parametrize(
    "line", ["NOOP pcsections !0, implicit $eax", "NOOP pcsections !0 0", "NOOP debug-location !1, 0"]
)
def test_what_llc_refuses_after_an_attachment_is_refused(line):
    assert [type(found) for found in meaning(line)] == [Invalid]
