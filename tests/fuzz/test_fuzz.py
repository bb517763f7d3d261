import random

import pytest

from mirls.server.explain.wording.text import plain
from tests.fuzz.harness import exercise
from tests.fuzz.ir_harness import exercise_ir
from tests.support.mir import explain, line_of


@pytest.mark.parametrize("seed", range(8))
def test_no_damage_breaks_a_feature(seed):
    rng = random.Random(seed)
    for _ in range(100):
        exercise(rng.randbytes(2 + 4 * rng.choice([1, 1, 2, 5])))


def test_no_damage_breaks_a_feature_of_llvm_ir():
    rng = random.Random(1)
    for _ in range(200):
        exercise_ir(rng.randbytes(2 + 4 * rng.choice([1, 1, 2, 5])))


def test_branch_folding_gives_up_on_code_after_a_terminator():
    text = """\
# RUN: llc -mtriple=hexagon -run-pass=if-converter %s
---
name: f
tracksRegLiveness: true
isSSA: false
body: |
  bb.0:
    J2_jumpt $p0, %bb.2, implicit-def dead $pc
    INLINEASM &"", 1
  bb.1:
    $r0 = A2_tfrsi 1
  bb.2:
    INLINEASM &"", 1
    PS_jmpret $r31, implicit-def dead $pc
...
"""
    [branch] = explain(text)
    [reason] = branch.reasons
    assert (reason.code, reason.line) == ("broken-line", line_of(text, "INLINEASM"))
    assert "comes after the terminator" in plain(reason.text)
