"""A quick, seeded part of the proof for selects, and evidence that it can fail."""

import re

import pytest

from tests.execution.select_proof import BATCH, VARIANTS, Batch, prove
from tests.support.tools import require


def needs(number):
    for tool in VARIANTS[number].tools:
        require(tool)


@pytest.mark.parametrize("number", [0, 1, 3, 4, 9], ids=["csel", "cmov", "isel", "loc", "cmov to branch"])
def test_random_functions_convert_as_in_llc_and_compute_the_same(number):
    needs(number)
    report = prove(number)
    assert report.failures == []
    assert report.counts[f"functions that {VARIANTS[number].pass_name} changes"] > BATCH / 2
    assert report.counts["functions that compute the same after the pass"] == BATCH
    assert report.counts["functions that compute the same after forcing"] == BATCH


def test_selects_on_the_opposite_condition_are_caught():
    needs(0)
    batch = Batch(0)
    flipped = re.sub(r"(= CSEL[WX]r .*, )(\d+)", lambda m: f"{m[1]}{int(m[2]) ^ 1}", batch.converted())
    assert batch.behaviour(batch.hashes(batch.before), flipped, "a flip").failures
