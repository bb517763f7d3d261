"""What is done the short way, to answer sooner, must come out as it does the long way."""

import pytest

from mirls.passes.decisions import Verdict
from mirls.server.explain.what_if import trial
from mirls.server.explain.what_if.other_forms import other_forms
from mirls.server.explain.what_if.search import what_ifs
from mirls.server.features.actions import conversion_action, conversion_title
from tests.support.mir import EXAMPLE, ROOT, apply_line_edits, explain, line_of

TARGETS = sorted(path for path in (ROOT / "tests/server/reasons").iterdir() if path.is_dir())
each_target = pytest.mark.parametrize("target", TARGETS, ids=lambda path: path.name)


def branches_of(target):
    texts = [path.read_text() for path in sorted(target.glob("*.mir"))]
    return [(text, explanation) for text in texts for explanation in explain(text)]


def assert_converts(text, explanation, what_if):
    edits = [(line, new or "") for line, new in what_if.edits]
    line = explanation.line + sum(new.count("\n") for at, new in edits if at < explanation.line)
    verdicts = {e.line: e.verdict for e in explain(apply_line_edits(text, edits), *what_if.flags)}
    assert verdicts[line] is Verdict.CONVERTED, what_if


@each_target
def test_a_what_if_holds_for_the_changed_file_read_afresh(target):
    offered = [(text, e, what_if) for text, e in branches_of(target) for what_if in what_ifs(e)]
    assert offered
    for text, explanation, what_if in offered:
        # Another form of a select needs instruction selection, so test_other_forms.py asks llc about those.
        if what_if not in other_forms(explanation):
            assert_converts(text, explanation, what_if)


def test_a_glance_spares_the_runs_that_would_fail_in_a_long_function(monkeypatch):
    def tried():
        diamond = explain(EXAMPLE)[1]
        return what_ifs(diamond), len(diamond.analysis.trials)

    offered, runs = tried()
    monkeypatch.setattr(trial, "_LONG_FUNCTION", 0)
    settings = sum(what_if.is_setting for what_if in offered)
    assert runs > settings > 0
    assert tried() == (offered, settings)


@each_target
def test_a_hover_names_just_the_action_that_is_offered(target):
    found = [explanation for _, explanation in branches_of(target)]
    titles = [action and action.title for action in map(conversion_action, found)]
    assert None in titles and any(titles)
    assert list(map(conversion_title, found)) == titles


def test_attributes_are_read_back_from_a_definition_and_group_of_several_lines():
    module = """\
--- |
  define void @clamp() #0 { ret void }
  define void @steer(i32 %a,
                     i32 %b) #1
      nounwind {
    ret void
  }
  attributes #0 = { optnone noinline }
  attributes #1 = { "target-cpu"="cortex-m4"
                    nofree }
...
---"""
    text = EXAMPLE.replace("---", module, 1)
    diamond = explain(text)[1]
    [on_m55] = [what_if for what_if in what_ifs(diamond) if "cortex-m55" in str(what_if.text)]
    assert on_m55.edits == (
        (line_of(text, "attributes #1"), '  attributes #1 = { "target-cpu"="cortex-m55"'),
    )
    assert_converts(text, diamond, on_m55)
