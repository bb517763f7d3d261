"""A seeded part of `make jumps`."""

import pytest

from tests.execution import steering
from tests.support.tools import require


@pytest.fixture(autouse=True)
def tools(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for tool in steering.TOOLS:
        require(tool)


@pytest.mark.parametrize("seed", range(5))
def test_no_form_and_no_check_contradicts_running_the_code(tmp_path, seed):
    counts, misses = steering.score(tmp_path, seed, 8)
    assert [miss for miss in misses if " wrong: " in miss] == []
    assert counts["journeys", "right"] >= 20 and len(misses) <= 1


def test_running_the_code_tells_a_jump_from_a_select(tmp_path):
    _, (function,) = steering.program(0, 1)
    function.lines = [3, 4]
    (source := tmp_path / "a.c").write_text(
        '__attribute__((noinline)) void touch(void) { __asm__ volatile(""); }\n'
        "int f0(int *s, int *out, int k0, int k1) {\n  if (k0 > 9) touch();\n  return k1 > 9 ? k0 : 77;\n}\n"
    )
    assert steering.steering_lines(source, next(iter(steering.BUILDS)), [function]) == {3}
