"""`early-if-predicator` has the reasons of `early-ifcvt`, whose facts differ from those of `if-converter`."""

from mirls.server.explain.wording.text import plain
from tests.support.mir import explain

TWO_RETURNS = """\
# RUN: llc -mtriple=hexagon -run-pass=early-if-predicator %s -o -
---
name: f
tracksRegLiveness: true
body: |
  bb.0:
    liveins: $r0
    %0:intregs = COPY $r0
    %1:predregs = C2_cmpeqi %0, 0
    J2_jumpt %1, %bb.2, implicit-def $pc
    J2_jump %bb.1, implicit-def $pc
  bb.1:
    PS_jmpret $r31, implicit-def $pc
  bb.2:
    PS_jmpret $r31, implicit-def $pc
...
"""


def test_a_branch_without_a_shape_is_put_into_words():
    (branch,) = explain(TWO_RETURNS)
    (reason,) = branch.reasons
    assert reason.code == "no-matching-shape" and "bb.2" in plain(reason.text)
