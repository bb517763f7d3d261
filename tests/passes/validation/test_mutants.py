"""A small run of `make mutants`."""

import pytest

from tests.execution import emulator
from tests.execution.mutant_dialects import DIALECTS
from tests.execution.mutants import fuzz
from tests.support.tools import require


@pytest.mark.parametrize("target", DIALECTS)
def test_unicorn_bears_out_each_proof_and_each_witness(target):
    for tool in emulator.TOOLS:
        require(tool)
    statuses, complaints = fuzz(target, range(20))
    assert complaints == []
    assert statuses["equivalent"] and statuses["differs"] > statuses["unknown"], statuses
