"""Findings are plain data, and several passes may speak of one branch."""

import dataclasses
import io
import pickle
from collections import Counter

import pytest

from mirls.ir.model.function import Block
from mirls.ir.model.instr import MachineInstr
from mirls.ir.text.document import Position
from mirls.passes.decisions import Attempt, Decision, Reason, Stage
from mirls.passes.framework.base import IfConversionPass
from mirls.passes.framework.registry import PASSES
from mirls.passes.hooks.pipeline import Pipeline
from mirls.passes.targets.arm.hooks import ARMHooks
from mirls.passes.targets.x86.hooks import X86Hooks
from mirls.server.explain.modelled import modelled
from mirls.server.explain.report import branch_json
from mirls.server.features.hover import hover
from tests.support.mir import EXAMPLE, ROOT, explain, snapshot_of
from tests.support.stress import stress

PAIRS = ROOT / "tests/server/reasons"


def across_a_process(findings):
    class NothingLive(pickle.Pickler):
        def persistent_id(self, value):
            assert not isinstance(value, Block | MachineInstr | Reason)

    stream = io.BytesIO()
    NothingLive(stream).dump(findings)
    return pickle.loads(stream.getvalue())


def test_the_findings_on_300_triangles_cross_a_process():
    [analysis] = snapshot_of(stress("triangles", 300)).functions()
    assert Counter(finding.verdict for finding in analysis.branches) == {"converted": 300}
    assert across_a_process(analysis.findings) == analysis.findings
    assert len(pickle.dumps(analysis.branches[150])) < 3000
    with pytest.raises(dataclasses.FrozenInstanceError):
        analysis.branches[0].line = 0


def test_every_reason_is_plain_data():
    texts = [path.read_text() for path in PAIRS.glob("*/*.mir")]
    findings = tuple(f for text in texts for a in snapshot_of(text).functions() for f in a.findings)
    assert len({reason.code for finding in findings for reason in finding.reasons}) > 60
    assert set(across_a_process(findings)) == set(findings)


class Doubter(IfConversionPass):
    """Keeps every branch, having come as far as `stage`."""

    name = debug_type = title = "doubter"
    stage = Stage.SHAPE

    def run(self, function, context):
        for block in function:
            for mi in block.conditional_branches():
                attempt = Attempt("triangle", (), self.stage, [Reason("self-loop", head=block)])
                context.record.decisions[mi.line] = Decision(block, [attempt], 0)
        return False


@pytest.fixture
def doubter(monkeypatch):
    get = PASSES.get
    monkeypatch.setattr(PASSES, "get", lambda name: Doubter if name == "doubter" else get(name))
    monkeypatch.setattr(ARMHooks, "pipeline", Pipeline(allocated=("doubter", "if-converter")))
    return EXAMPLE.replace(" -run-pass=if-converter", "")


def test_a_branch_has_one_entry_that_lists_each_pass(doubter):
    found = [branch_json(e, False) for e in explain(doubter)]
    assert [(b["pass"], b["verdict"]) for b in found] == [
        ("if-converter", verdict) for verdict in ("converted", "kept", "kept")
    ]
    assert [(p["pass"], p["verdict"]) for p in found[0]["passes"]] == [
        ("doubter", "kept"),
        ("if-converter", "converted"),
    ]
    shown = hover(snapshot_of(doubter), Position(found[0]["line"] - 1, 4)).markdown
    assert "`doubter`: Triangle kept" in shown and shown.count("Triangle converted") == 1


def test_the_pass_that_came_nearest_leads(doubter, monkeypatch):
    monkeypatch.setattr(Doubter, "stage", Stage.PROFIT)
    assert [e.finding.pass_name for e in explain(doubter)] == ["if-converter", "if-converter", "doubter"]


@pytest.mark.parametrize(
    ("pair", "function", "words"),
    [
        ("systemz/no-select.cpu", "kept", "Later, `if-converter` may still remove the branch."),
        ("x86/no-select.byte", "converts", "Later, `x86-cmov-conversion` may still make a branch of it"),
    ],
)
def test_a_verdict_does_not_pass_for_the_final_code(pair, function, words):
    text = (PAIRS / f"{pair}.mir").read_text()
    [e] = modelled(text, "early-ifcvt", function)
    assert words in hover(e.snapshot, Position(e.line, 4)).markdown


def test_the_last_pass_has_the_last_word():
    assert [e.later_passes for e in explain(EXAMPLE)] == [[], [], []]
    assert modelled(EXAMPLE, "machine-sink") == []


def test_a_list_of_passes_and_a_pipeline_give_each_other():
    class Listing(X86Hooks):
        passes = ("mine", "early-ifcvt", "x86-cmov-conversion", "if-converter")

    class Declaring(Listing):
        pipeline = Pipeline(ssa=("a",), allocated=("b",), finishing=("c",))

    assert (Listing.pipeline.ssa, Listing.pipeline.allocated) == (Listing.passes[:3], ("if-converter",))
    assert (Declaring.passes, Declaring.preview_passes) == (("a", "b"), ("c",))
