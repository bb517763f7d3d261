"""A large file is shared among processes."""

import pytest

from mirls.server.errors import InputError
from mirls.server.workers import pool
from mirls.server.workers import sections as parallel
from tests.support.llc import mirls_opt
from tests.support.mir import line_of
from tests.support.stress import stress

LARGE = stress("functions", 1500)


def test_several_processes_give_what_one_gives(monkeypatch):
    broken = LARGE.replace("name: f700\n", "name: f700\nstack: [\n").replace(
        "name: f9\n", "name: f9\nstack: [\n"
    )
    results, pools, real = [], [], pool.process_pool
    monkeypatch.setattr(pool, "process_pool", lambda size, start: pools.append(size) or real(size, start))
    for cores in (1, 3):
        monkeypatch.setattr(parallel, "cores", lambda cores=cores: cores)
        with pytest.raises(InputError, match=f":{line_of(broken, 'stack:') + 1}:1: invalid YAML") as error:
            mirls_opt(broken, ["-run-pass=if-converter"])
        results.append((mirls_opt(LARGE, ["-run-pass=if-converter"]), str(error.value)))
    assert results[0] == results[1] and pools == [2, 2]
