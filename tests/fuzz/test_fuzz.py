import random

import pytest

from tests.fuzz.harness import exercise


@pytest.mark.parametrize("seed", range(8))
def test_no_damage_breaks_a_feature(seed):
    rng = random.Random(seed)
    for _ in range(100):
        exercise(rng.randbytes(2 + 4 * rng.choice([1, 1, 2, 5])))
