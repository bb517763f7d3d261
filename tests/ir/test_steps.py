import pytest

from mirls.ir.steps import Resumable, finish


def test_work_that_one_caller_drops_is_finished_by_the_next_and_done_once():
    done = []

    def work():
        for step in range(3):
            done.append(step)
            yield
        return "result"

    result = Resumable()
    dropped, paused = result.advance(work), result.advance(work)
    next(dropped), next(paused), dropped.close()
    assert done == [0, 1]
    assert result.get(work) == finish(paused) == result.get(work) == "result"
    assert done == [0, 1, 2]


def test_every_caller_meets_a_failure():
    def work():
        yield
        raise ValueError

    result = Resumable()
    for _ in range(2):
        with pytest.raises(ValueError):
            result.get(work)
