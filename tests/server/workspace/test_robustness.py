"""Large input and failing passes leave the rest of a file usable."""

import pytest

from mirls.ir import limits
from mirls.passes.targets.arm.branches import ARMBranchHooks
from mirls.passes.transforms.ifcvt.queue import Rounds
from mirls.server.cli.main import main
from mirls.server.errors import InputError
from mirls.server.workspace.problems import section_problems
from tests.support.llc import mirls_opt
from tests.support.mir import EXAMPLE, explain, snapshot_of
from tests.support.stress import SHAPES, stress


def messages(text):
    snapshot = snapshot_of(text)
    return [p.message for section in snapshot.document.sections for p in section_problems(snapshot, section)]


@pytest.mark.parametrize("shape", SHAPES)
def test_no_shape_of_graph_hits_the_recursion_limit(shape):
    text = stress(shape, 1200)
    assert messages(text) == []
    converted = sum(e.verdict == "converted" for e in explain(text))
    assert (converted > 0) == (shape in ("functions", "triangles", "nested"))
    assert mirls_opt(text, ["-run-pass=if-converter"]).count("t2Bcc") == text.count("t2Bcc") - converted


def test_limits_give_a_clear_refusal(monkeypatch, tmp_path, capsys):
    with (tmp_path / "huge.mir").open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    assert main(["check", file.name]) == 2
    assert limits.FILE_TOO_LARGE in capsys.readouterr().err
    assert messages(stress("long_line", limits.LINE_CHARACTERS // 10)) == [limits.LINE_TOO_LONG]
    monkeypatch.setattr(limits, "BLOCKS", 10)
    assert messages(stress("triangles", 5)) == [limits.TOO_MANY_BLOCKS]


def test_a_failure_in_one_function_leaves_the_others_working(monkeypatch):
    def run(converter, real=Rounds.run):
        return 1 / 0 if converter.context.function.name == "steer" else real(converter)

    monkeypatch.setattr(Rounds, "run", run)
    assert [(e.verdict, e.causes[0].code if e.causes else []) for e in explain(EXAMPLE)] == [
        ("converted", []),
        ("unknown", "internal-error"),
        ("kept", "not-predicable"),
    ]
    with pytest.raises(InputError, match="a pass failed on 'steer'"):
        mirls_opt(EXAMPLE, ["-run-pass=if-converter"])


def test_a_hook_that_fails_in_the_verifier_too_still_gives_a_verdict(monkeypatch):
    monkeypatch.setattr(ARMBranchHooks, "analyze_branch", lambda *_, **__: 1 / 0)
    assert {e.causes[0].code for e in explain(EXAMPLE)} == {"internal-error"}
