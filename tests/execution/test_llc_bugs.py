"""Shapes that llc-22's own pass miscompiles. `mirls opt` follows it there; the editor's edits must not."""

import pytest

from tests.execution import arm, emulator
from tests.execution.graph_proof import Batch
from tests.support.tools import require

SWIFT, R52 = arm.Variant("thumbv7a", "swift"), arm.Variant("thumbv8r", "cortex-r52")

# The one block is taken for both the arm and what follows it, and is jumped to once it is gone.
ONE_DESTINATION = """
  bb.0:
    liveins: $r0
    t2CMPri $r0, 1, 14, $noreg, implicit-def $cpsr
    t2Bcc %bb.1, 0, $cpsr
    t2B %bb.1, 14, $noreg
  bb.1:
    liveins: $r0
    tBX_RET 14, $noreg, implicit $r0
"""

# The last folding then comes across that jump.
ONE_DESTINATION_LATER = """
  bb.0:
    liveins: $r0
    t2CMPri $r0, 2, 14, $noreg, implicit-def $cpsr
    t2Bcc %bb.3, 0, $cpsr
  bb.1:
    liveins: $r0
    INLINEASM &"", 1
    t2CMPri $r0, 1, 14, $noreg, implicit-def $cpsr
    t2Bcc %bb.2, 0, $cpsr
    t2B %bb.2, 14, $noreg
  bb.2:
    liveins: $r0
    tBX_RET 14, $noreg, implicit $r0
  bb.3:
    liveins: $r0
    INLINEASM &"", 1
    tBX_RET 14, $noreg, implicit $r0
"""

# The first arm's 16-bit move stays unpredicated, and outside an IT block it sets the flags.
UNPREDICATED_FLAG_SETTER = """
  bb.0:
    liveins: $r0
    t2CMPri $r0, 1, 14, $noreg, implicit-def $cpsr
    t2Bcc %bb.2, 0, $cpsr
  bb.1:
    $r0, dead $cpsr = tMOVi8 5, 14, $noreg
    t2B %bb.3, 14, $noreg
  bb.2:
    $r0, dead $cpsr = tMOVi8 6, 14, $noreg
  bb.3:
    liveins: $r0
    INLINEASM &"", 1
    tBX_RET 14, $noreg, implicit $r0
"""

# The shared load keeps the `dead` of one arm, so the scheduler lets an older write of $r0 overtake it.
DEAD_IN_ONE_ARM = """
  bb.0:
    liveins: $r1, $r2, $r4
    dead $r0 = t2MUL $r1, $r1, 14, $noreg
    t2CMPri $r2, 1, 14, $noreg, implicit-def $cpsr
    t2Bcc %bb.2, 0, $cpsr
  bb.1:
    liveins: $r2, $r4
    $r0 = t2LDRi12 $r4, 4, 14, $noreg
    $r0 = t2ADDrr $r0, $r2, 14, $noreg, $noreg
    t2B %bb.3, 14, $noreg
  bb.2:
    liveins: $r4
    dead $r0 = t2LDRi12 $r4, 4, 14, $noreg
    $r0 = t2MOVi 9, 14, $noreg, $noreg
  bb.3:
    liveins: $r0
    INLINEASM &"", 1
    tBX_RET 14, $noreg, implicit $r0
"""


@pytest.fixture(
    params=[
        (SWIFT, "", ONE_DESTINATION),
        (SWIFT, "", ONE_DESTINATION_LATER),
        (SWIFT, "", UNPREDICATED_FLAG_SETTER),
        (R52, "minsize", DEAD_IN_ONE_ARM),
    ],
    ids=["one destination", "one destination, later", "unpredicated flag setter", "dead in one arm"],
)
def batch(request):
    for tool in emulator.TOOLS:
        require(tool)
    variant, attribute, body = request.param
    document = f"---\nname: f\ntracksRegLiveness: true\nbody: |{body}...\n"
    return Batch(
        variant, [arm.Function("f", f"define void @f() nounwind {attribute} {{ ret void }}", document, 1)]
    )


def test_the_pass_is_wrong_exactly_as_llc_is(batch):
    assert batch.miscompiled(batch.agreeing_with_llc(), "the pass")


def test_a_forced_conversion_is_right_or_refused(batch):
    batch.run_forced()
    assert batch.report.failures == []
