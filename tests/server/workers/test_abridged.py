"""A worker gets only a part of a file of dumps, and must say what it would of the whole."""

import pytest

from mirls.ir.text.document import Position
from mirls.server.features import answers, survey
from mirls.server.features.diagnostics import Hints
from mirls.server.workers.abridged import abridged
from mirls.server.workspace.snapshot import Snapshot
from tests.support.mir import EXAMPLE, ROOT, snapshot_of

COMPLAINT = "*** Bad machine code: Using an undefined physical register ***\n- function:    f9\n"


@pytest.fixture(params=["print-after", "print-before", "print-changed-diff"])
def whole(request):
    text = (ROOT / f"tests/ir/fixtures/{request.param}.txt").read_text()
    return snapshot_of("".join(text.replace("gate", f"f{n}") + COMPLAINT * (n == 9) for n in range(12)))


def test_surveys_are_those_of_the_whole_file(whole):
    found = []
    for section in whole.document.sections:
        expected = survey.survey(whole, section, Hints.ALL)
        if survey.is_idle(whole.document, section):
            assert not (expected.diagnostics or expected.inlay_hints or expected.lens)
        else:
            part = abridged(whole, [section], reach=1)
            assert len(part.text) < len(whole.document.text)
            assert survey.survey(Snapshot(part), section, Hints.ALL) == expected
        found += expected.diagnostics
    assert {diagnostic.code for diagnostic in found} == {"convertible", "bad-machine-code"}


def test_hovers_are_those_of_the_whole_file(whole):
    dumps, hovers = whole.document.dumps_of["f10"], []
    for section in dumps:
        part, start = Snapshot(abridged(whole, [section])), whole.document.start_of(section)
        assert "f9" not in part.document.dumps_of
        for line in range(start, start + section.line_count):
            hovers.append(answers.hovered(Position(line, 4), "", False, part))
            assert hovers[-1] == answers.hovered(Position(line, 4), "", False, whole)
    assert any(hover and "Triangle" in hover.markdown for hover, _, _ in hovers)


def test_other_files_are_sent_whole():
    snapshot = snapshot_of(EXAMPLE)
    assert abridged(snapshot, snapshot.document.sections[-1:]) is snapshot.document
