"""An action is validated before it is offered, and a hover does not wait for that."""

from mirls.ir.text.document import Position
from mirls.passes import validation
from mirls.passes.targets.arm.hooks import ARMHooks
from mirls.server.features.actions import actions
from mirls.server.features.hover import hover
from tests.support.mir import EXAMPLE, ROOT, explain, line_of, snapshot_of

TRIANGLE, DIAMOND = (line_of(EXAMPLE, "t2Bcc", nth) for nth in range(2))


def titles(line):
    return [action.title for action in actions(snapshot_of(EXAMPLE), line, line)]


def test_a_conversion_that_would_miscompile_is_withheld(monkeypatch, caplog):
    assert len(titles(TRIANGLE)) == 2 and "Predicate this diamond anyway" in titles(DIAMOND)
    predicate = ARMHooks.predicate
    monkeypatch.setattr(ARMHooks, "predicate", lambda self, mi, test: predicate(self, mi, self.reverse(test)))
    assert titles(TRIANGLE) == [] and "Predicate this diamond anyway" not in titles(DIAMOND)
    assert "'Predicate this diamond anyway' is withheld, since it would miscompile. With " in caplog.text


def test_a_conversion_in_doubt_says_so(monkeypatch):
    monkeypatch.setattr(validation, "validate", lambda *_: validation.undecided("why"))
    assert titles(TRIANGLE)[0] == "Predicate this triangle (not validated)"


def test_a_hover_names_the_action_without_validating_it(monkeypatch):
    monkeypatch.setattr(validation, "validate", None)
    selects = (ROOT / "tests/server/reasons/aarch64/critical-path-too-long.arm.mir").read_text()
    for text in (EXAMPLE, selects):
        line = next(e.line for e in explain(text) if e.category == "unprofitable")
        assert "Legal to force: " in hover(snapshot_of(text), Position(line, 5)).markdown
