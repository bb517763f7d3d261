"""A quick, seeded part of the proof for selects, and evidence that it can fail."""

import re

import pytest

from tests.execution.select_proof import BATCH, VARIANTS, Batch, prove
from tests.support.tools import require


def needs(number):
    for tool in VARIANTS[number].tools:
        require(tool)


NUMBERS = {
    "csel": 0,
    "cmov": 1,
    "isel": 3,
    "loc": 4,
    "cmov to branch": 9,
    "ccmp": 11,
    "return": 13,
    "mux": 16,
}


@pytest.mark.parametrize("number", NUMBERS.values(), ids=NUMBERS)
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


def test_a_conditional_compare_that_makes_up_the_wrong_flags_is_caught():
    needs(NUMBERS["ccmp"])
    batch = Batch(NUMBERS["ccmp"])
    wrong = re.sub(
        r"(CCMP[WX][ir] [^,]*, [^,]*, )(\d+)", lambda m: f"{m[1]}{int(m[2]) ^ 4}", batch.converted()
    )
    assert batch.behaviour(batch.hashes(batch.before), wrong, "a flip").failures
