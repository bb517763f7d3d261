"""The dumps are llc-22's of fixtures/gate.ll, with the option that each is named after."""

import pytest

from mirls.server.errors import InputError
from mirls.server.explain.wording.text import plain
from mirls.server.features.dumps import branch_life, dump_diff
from mirls.server.workspace.problems import section_problems
from tests.support.mir import ROOT, explain, line_of, snapshot_of

DUMPS = {path.stem: path.read_text() for path in (ROOT / "tests/ir/fixtures").glob("print-*.txt")}


def function_under(text, banner):
    snapshot = snapshot_of(text)
    return snapshot, snapshot.function_at(line_of(text, banner))


@pytest.mark.parametrize("name", DUMPS)
def test_every_dump_is_read_and_the_one_before_the_pass_gets_verdicts(name):
    snapshot = snapshot_of(DUMPS[name])
    for section in snapshot.document.functions():
        assert (section.name, snapshot.function(section).reading.problems) == ("gate", [])
    assert not any(section_problems(snapshot, section) for section in snapshot.document.sections)
    (found,) = explain(DUMPS[name])
    assert (found.verdict, found.shape) == ("converted", "triangle")
    assert "t2Bcc" in DUMPS[name].splitlines()[found.line]


def test_what_had_to_be_assumed_is_named():
    def assumed(name, *flags):
        return " ".join(map(plain, explain(DUMPS[name], *flags)[0].assumptions))

    assert "took `thumbv7` from its opcodes" in assumed("print-before")
    assert "names no CPU" in assumed("print-before", "-mtriple=thumbv7m")
    assert assumed("print-after").startswith("The dump cuts register masks short")
    assert explain(DUMPS["print-after"])[0].analysis.inputs.subtarget.cpu == "cortex-m3"


def test_a_dump_is_compared_with_the_one_before():
    diff = dump_diff(*function_under(DUMPS["print-after"], "(if-converter)")).diff
    assert "\n-  t2Bcc %bb.2, 11" in diff and "\n+  t2STRi12" in diff
    with pytest.raises(InputError, match="first dump"):
        dump_diff(*function_under(DUMPS["print-after"], "(finalize-isel)"))


def test_the_passes_that_created_and_removed_a_branch():
    text = DUMPS["print-after"]
    snapshot, analysis = function_under(text, "(greedy)")
    life = branch_life(snapshot, analysis, analysis.function.first)
    assert (life.created_by, life.removed_by.banner) == (None, "After If Converter (if-converter)")

    snapshot, analysis = function_under(text.replace("  t2Bcc %bb.2, 11, $cpsr\n", "", 1), "(arm-pseudo)")
    assert branch_life(snapshot, analysis, analysis.function.first).created_by.banner.endswith("(greedy)")
