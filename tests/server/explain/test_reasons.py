"""Each reason has a pair of functions: with its cause the branch stays, and without it the branch converts.

The file is reasons/TARGET/CODE[.VARIANT].mir. The branch in question is the one with the comment
`; subject`, or else the function's first.
"""

import pytest

from mirls.server.explain.wording.catalogue import catalogue
from mirls.server.explain.wording.manual import manual
from mirls.server.explain.wording.text import plain
from tests.support import mirtext
from tests.support.llc import LLC, llc, mirls_opt, run_arguments
from tests.support.mir import ROOT, explain
from tests.support.tools import require

PAIRS = sorted((ROOT / "tests/server/reasons").glob("*/*.mir"))
each_pair = pytest.mark.parametrize("pair", PAIRS, ids=lambda path: f"{path.parent.name}/{path.stem}")

WITHOUT_A_PAIR = {
    "candidate-stale": "the next round looks at the branch again, so it is never the last word",
    "condition-not-a-predicate": "llc lacks the check, and predicates on a code that does not exist",
}


def code_of(pair):
    return pair.name.partition(".")[0]


def subject(text, function):
    lines = text.splitlines()
    found = [e for e in explain(text) if e.analysis.function.name == function]
    return next((e for e in found if lines[e.line].endswith("; subject")), found[0])


@each_pair
def test_the_cause_decides(pair):
    text = pair.read_text()
    kept, converts = subject(text, "kept"), subject(text, "converts")
    assert (kept.verdict, kept.reasons[0].code) == ("kept", code_of(pair))
    assert converts.verdict == "converted"
    for words in (kept.headline, *(note.text for note in kept.reasons), converts.result):
        assert plain(words) and "None" not in plain(words) and "{" not in plain(words)


@each_pair
def test_llc_decides_the_same(pair):
    require(LLC)
    text = pair.read_text()
    arguments = run_arguments(text)[0]
    own = [
        word.replace("-start-before", "-run-pass") for word in arguments if not word.startswith("-stop-after")
    ]
    theirs, ours = (mirtext.functions(result) for result in (llc(text, arguments), mirls_opt(text, own)))
    # Where llc breaks the code, mirls keeps the branch on purpose.
    for function in ("kept", "converts"):
        agrees = ours[function].code() == theirs[function].code()
        assert agrees == (f"# LLC-MISCOMPILES {function}" not in text)


def test_every_reason_for_keeping_has_a_pair():
    keeping = {
        code for code, entry in catalogue().reasons.items() if entry.category not in ("folded", "unknown")
    }
    # Those have no MIR to show them; tests/server/journeys has their sources.
    keeping -= catalogue().sections["Conditions in source files"].keys()
    assert keeping - set(map(code_of, PAIRS)) == set(WITHOUT_A_PAIR)


def test_the_manual_is_current():
    assert (ROOT / "docs" / "reasons.md").read_text() == "\n".join(manual()), "run `make docs`"
