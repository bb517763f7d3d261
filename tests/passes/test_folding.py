"""What branch folding must not do. What it does is in the recorded fixtures."""

import pytest

from tests.support.llc import mirls_opt
from tests.support.mir import explain

ARGUMENTS = ["-mtriple=thumbv7m-none-eabi", "-run-pass=if-converter"]
LABELLED = """\
---
name: f
tracksRegLiveness: true
isSSA: false
body: |
  bb.0:
    successors: %bb.1, %bb.2
    liveins: $r0
    tBRIND $r0, 14, $noreg
  bb.1:
    $r0 = t2MOVi 1, 14, $noreg, $noreg
    {0}
    $r1 = t2MOVi 3, 14, $noreg, $noreg
    tBX_RET 14, $noreg, implicit $r0
  bb.2:
    $r0 = t2MOVi 2, 14, $noreg, $noreg
    {0}
    $r1 = t2MOVi 3, 14, $noreg, $noreg
    tBX_RET 14, $noreg, implicit $r0
...
"""
# bb.1 has edges to bb.2 and bb.3 that no branch takes, so each keeps stepping aside for the other.
RESTLESS = """\
---
name: f
isSSA: false
failsVerification: true
body: |
  bb.0:
    t2Bcc %bb.3, 0, $cpsr
  bb.1:
    successors: %bb.1, %bb.2, %bb.3
    t2B %bb.1, 14, $noreg
  bb.2:
    tTRAP
  bb.3:
    tBX_RET 14, $noreg
...
"""


@pytest.mark.parametrize(
    "labelled",
    [
        "EH_LABEL <mcsymbol {}>",
        "ANNOTATION_LABEL <mcsymbol {}>",
        "$r2 = t2MOVi 4, 14, $noreg, $noreg, pre-instr-symbol <mcsymbol {}>",
        "$r2 = t2MOVi 4, 14, $noreg, $noreg, post-instr-symbol <mcsymbol {}>",
    ],
)
@pytest.mark.parametrize(("name", "left"), [("", 2), (".Lsame", 1)])
def test_symbols_without_a_name_are_distinct(labelled, name, left):
    assert mirls_opt(LABELLED.format(labelled.format(name)), ARGUMENTS).count("<mcsymbol") == left


def test_folding_that_never_settles_is_named_as_the_cause():
    (explanation,) = explain(RESTLESS, *ARGUMENTS)
    assert (explanation.verdict, explanation.causes[0].code) == ("unknown", "folding-unsettled")
