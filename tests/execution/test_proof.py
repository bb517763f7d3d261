"""A quick, seeded part of `make proof`, and evidence that the proof can fail."""

import re
from pathlib import Path

import pytest

from tests.execution import arm, emulator, graph_proof, programs
from tests.execution.graph_proof import BATCH, Batch
from tests.support.tools import missing, require


@pytest.fixture
def unicorn_tools():
    for tool in emulator.TOOLS:
        require(tool)


def program(seed):
    target = programs.TARGETS[seed % len(programs.TARGETS)]
    for tool in target.tools:
        require(tool)
    if not Path(target.libc).exists():
        missing(f"{target.libc} is not installed")
    return programs.Program(seed, target)


def flipped(text, most=0):
    """With the opposite condition on instructions that the pass has predicated."""

    def opposite(match):
        return f"{match[1]}{int(match[2]) ^ 1}{match[3]}"

    predicated = r"^((?!.*Bcc).*, )(\d+)( /\* CC::(?!al)\w+ \*/, (?:killed )?\$cpsr)"
    return re.sub(predicated, opposite, text, count=most, flags=re.MULTILINE)


@pytest.mark.usefixtures("unicorn_tools")
@pytest.mark.parametrize("number", [1, 3, 5, 10 + 2], ids=lambda n: str(arm.VARIANTS[n % len(arm.VARIANTS)]))
def test_random_graphs_convert_as_in_llc_and_compute_the_same(number):
    report = graph_proof.prove(number)
    assert report.failures == report.llc_bugs == []
    assert report.counts["exactly llc's result of if-converter"] == BATCH
    assert report.counts["compute the same after the pass"] > 0.9 * BATCH
    assert report.counts["compute the same after a forced edit"] > 0


@pytest.mark.usefixtures("unicorn_tools")
@pytest.mark.parametrize("number", [0, 1], ids=["thumb", "arm"])
def test_a_flipped_predicate_changes_what_graphs_compute(number):
    batch = Batch.numbered(number)
    converted = list(batch.transformed())
    mutants = [f._replace(document=flipped(f.document, most=1)) for f in converted]
    mutants = [mutant for mutant in mutants if mutant not in converted]
    caught = [line for line in batch.miscompiled(mutants, "a flip") if "computes" in line]
    # Many random instructions compute nothing that is used.
    assert len(caught) > len(mutants) / 4 > 0


@pytest.mark.parametrize("seed", [4, 5], ids=["thumb", "arm"])
def test_a_program_keeps_its_checksum_unless_predicates_are_flipped(seed):
    subject = program(seed)
    converted = subject.converted()
    report = subject.prove(converted)
    assert report.failures == []
    assert report.counts["functions changed in them"] > 0
    (failure,) = subject.prove(flipped(converted)).failures
    assert " gave " in failure
