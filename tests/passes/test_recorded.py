"""Passes against llc-22's recorded results. A new test is a new fixture, then `make record`.

A comment `# CONVERTS function: kind kind` in a fixture also pins the conversions of its first RUN line.
"""

import re

import pytest

from tests.support.llc import LLC, llc, mirls_opt, run_arguments, snapshot_of
from tests.support.record import FIXTURES, fixtures, recording_of, results
from tests.support.tools import require


def over(paths):
    return pytest.mark.parametrize("fixture", paths, ids=lambda path: str(path.relative_to(FIXTURES)))


def promised_conversions(fixture):
    found = re.findall(r"^# CONVERTS (\S+):(.*)", fixture.read_text(), re.MULTILINE)
    return {name: kinds.split() for name, kinds in found}


@over(fixtures())
def test_mirls_gives_the_recorded_result(fixture):
    assert results(fixture, mirls_opt) == recording_of(fixture).read_text()


@over(fixtures())
def test_the_recording_is_current(fixture):
    require(LLC)
    assert recording_of(fixture).read_text() == results(fixture, llc), "run `make record`"


@over(list(filter(promised_conversions, fixtures())))
def test_the_conversions_are_of_the_promised_kinds(fixture):
    text, promised = fixture.read_text(), promised_conversions(fixture)
    made = {}
    for analysis in snapshot_of(text, run_arguments(text)[0]).functions():
        context = analysis.context()
        for pass_ in analysis.pipeline.passes:
            pass_.run(context.function, context)
        made[analysis.function.name] = [conversion.attempt.shape for conversion in context.record.conversions]
    assert {name: made.get(name) for name in promised} == promised


def test_no_recording_has_lost_its_fixture():
    assert set(FIXTURES.rglob("*.llc")) == set(map(recording_of, fixtures()))
