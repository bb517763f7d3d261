"""A quick, seeded part of the proof for regions."""

import pytest

from tests.execution import emulator, qemu_proof, region_proof, select_proof
from tests.support.tools import require


@pytest.mark.parametrize(
    ("prove", "number", "tools"),
    [
        (region_proof.prove_on_arm, 0, emulator.TOOLS),
        (region_proof.prove_under_qemu, 0, qemu_proof.VARIANTS[0].tools),
    ],
    ids=["thumb", "hexagon"],
)
def test_predicated_regions_compute_the_same(prove, number, tools):
    for tool in tools:
        require(tool)
    report = prove(number)
    assert report.failures == []
    assert report.counts["compute the same after predicate-regions"] > 5
    assert report.counts["compute the same after the action on a region"] > 0


def test_regions_of_selects_and_conditional_compares_compute_the_same():
    number = next(n for n, variant in enumerate(select_proof.VARIANTS) if variant.pass_name == "aarch64-ccmp")
    for tool in select_proof.VARIANTS[number].tools:
        require(tool)
    report = region_proof.prove_with_selects(number)
    assert report.failures == []
    assert report.counts["blocks that it removed"] > select_proof.BATCH
