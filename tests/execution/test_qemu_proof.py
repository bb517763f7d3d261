"""A quick, seeded part of the proof for Hexagon, PowerPC and SystemZ, and evidence that it can fail."""

import pytest

from tests.execution import qemu_proof
from tests.execution.arm import Function
from tests.execution.graph_proof import BATCH
from tests.execution.qemu_proof import VARIANTS, Batch
from tests.support.tools import require

SYSTEMZ = VARIANTS[2]
TARGETS = ["hexagon", "powerpc", "systemz"]


def needs(variant):
    for tool in variant.tools:
        require(tool)


@pytest.mark.parametrize("number", [3, 4, 5], ids=TARGETS)
def test_random_graphs_convert_as_in_llc_and_compute_the_same(number):
    needs(VARIANTS[number])
    report = qemu_proof.prove(number)
    assert report.failures == report.llc_bugs == []
    assert report.counts["exactly llc's result of if-converter"] == BATCH
    assert report.counts["compute the same after the pass"] > BATCH / 2
    assert report.counts["compute the same after a forced edit"] > 0


def function_of(body, attributes=""):
    document = f"---\nname: f\ntracksRegLiveness: true\nbody: |{body}...\n"
    return Function("f", f"define void @f() nounwind {attributes} {{ ret void }}", document, 1)


def early_return(dialect, branch):
    """It returns its first argument or zero, by its second."""
    result, tested = (f"${reg}" for reg in dialect.data[:2])
    fields = {"d": result, "a": tested, "n": 1, "p": f"${next(iter(dialect.condition_registers))}"}
    return function_of(f"""
  bb.0:
    liveins: {result}, {tested}
    {dialect.comparisons[0].format(**fields)}
    {branch.format(to="%bb.2", **fields)}
  bb.1:
    {dialect.zero.format(**fields)}
    INLINEASM &"", 1
  bb.2:
    liveins: {result}
    {next(iter(dialect.exits))}
""")


@pytest.mark.parametrize("variant", VARIANTS[:3], ids=TARGETS)
def test_a_conditional_return_computes_the_same_unless_it_is_flipped(variant):
    needs(variant)
    right, flipped = (Batch(variant, [early_return(variant.dialect, b)]) for b in variant.dialect.branches[0])
    (converted,) = right.readable(right.functions)
    assert "%bb.2" not in converted.document
    assert right.miscompiled([converted], "the pass") == []
    assert right.report.counts["compute the same after the pass"] == 1
    (line,) = right.miscompiled(flipped.readable(flipped.functions), "a flip")
    assert "computes" in line


# The addition that both arms start with sets the condition code.
SHARED_START_SETS_CC = """
  bb.0:
    liveins: $r2d, $r3d
    CGHI $r3d, 0, implicit-def $cc
    BRC 14, 8, %bb.2, implicit $cc
  bb.1:
    liveins: $r2d
    $r2d = AGHI $r2d, 1, implicit-def dead $cc
    Return implicit $r2d
  bb.2:
    liveins: $r2d
    $r2d = AGHI $r2d, 1, implicit-def dead $cc
    CallJG &ext, csr_systemz_elf, implicit $r2d
"""

# Both arms end in the same conditional return, and then fall into different blocks.
ARMS_FALL_APART = """
  bb.0:
    liveins: $r2d, $r3d
    CGHI $r3d, 0, implicit-def $cc
    BRC 14, 8, %bb.3, implicit $cc
  bb.1:
    liveins: $r2d, $cc
    CondReturn 14, 4, implicit $cc, implicit $r2d
  bb.2:
    $r2d = LGHI 5
    Return implicit $r2d
  bb.3:
    liveins: $r2d, $cc
    CondReturn 14, 4, implicit $cc, implicit $r2d
  bb.4:
    $r2d = LGHI 6
    Return implicit $r2d
"""


@pytest.mark.parametrize("body", [SHARED_START_SETS_CC, ARMS_FALL_APART], ids=["shared start", "fall apart"])
def test_llc_miscompiles_these_diamonds_under_minsize_and_edits_do_not(body):
    needs(SYSTEMZ)
    batch = Batch(SYSTEMZ, [function_of(body, "minsize")])
    assert batch.miscompiled(batch.agreeing_with_llc(), "the pass")
    batch.run_forced()
    assert batch.report.failures == []
