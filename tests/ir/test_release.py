import gc
import weakref

import pytest

from mirls.ir import caches
from mirls.ir.syntax import lines
from mirls.ir.text.document import Position
from mirls.server.explain.explanation import explanations
from mirls.server.workspace.problems import section_problems
from mirls.server.workspace.snapshot import Snapshot
from tests.support.mir import EXAMPLE, ROOT, line_of, snapshot_of


def use(text):
    at = Position(line_of(text, "t2Bcc"), 1000)
    snapshot = Snapshot(snapshot_of(text).document.edit(at, at, " ; never seen before"))
    assert [e.verdict for analysis in snapshot.functions() for e in explanations(snapshot, analysis)]
    assert not any(section_problems(snapshot, section) for section in snapshot.document.sections)
    return [weakref.ref(kept) for kept in (snapshot.document, *snapshot.document.sections)]


@pytest.mark.parametrize(
    "text", [EXAMPLE, (ROOT / "tests/ir/fixtures/print-after.txt").read_text()], ids=["mir", "dump"]
)
def test_nothing_outlives_a_closed_file(text):
    references = use(text)
    caches.forget()
    gc.collect()
    assert [reference() for reference in references if reference()] == [] and not lines._lines
