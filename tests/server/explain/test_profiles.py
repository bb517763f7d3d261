"""How often a branch runs, in hovers, JSON and the summary."""

import json

import pytest

from mirls.ir.text.document import Position
from mirls.server.cli.main import main
from mirls.server.explain.report import branch_json
from mirls.server.features.hover import hover
from tests.support.mir import explain, line_of, snapshot_of

SUMMARY = """\
  !llvm.module.flags = !{!0}
  !0 = !{i32 1, !"ProfileSummary", !1}
  !1 = !{!2, !3}
  !2 = !{!"ProfileFormat", !"InstrProf"}
  !3 = !{!"DetailedSummary", !4}
  !4 = !{!5, !6}
  !5 = !{i32 990000, i64 1000, i32 10}
  !6 = !{i32 999999, i64 10, i32 20}
"""
# Its loop runs four times for each entry, and both branches in it are near misses.
FUNCTION = """\
---
name: {name}
tracksRegLiveness: true
isSSA: false
body: |
  bb.0:
    liveins: $r0, $r1
  bb.1:
    liveins: $r0, $r1
    t2CMPri $r0, 1, 14, $noreg, implicit-def $cpsr
    t2Bcc %bb.3, 0, killed $cpsr
  bb.2:
    liveins: $r0, $r1
    INLINEASM &"", 1
  bb.3:
    successors: %bb.1(3), %bb.4(1)
    liveins: $r0, $r1
    t2CMPri $r1, 1, 14, $noreg, implicit-def $cpsr
    t2Bcc %bb.1, 0, killed $cpsr
  bb.4:
    INLINEASM &"", 1
    tBX_RET 14, $noreg
...
"""


def module(summary=SUMMARY, **counts):
    lines = []
    for node, (name, count) in enumerate(counts.items(), 10):
        lines.append(f"  define void @{name}() {'' if count is None else f'!prof !{node} '}{{ ret void }}\n")
        lines.append(f'  !{node} = !{{!"function_entry_count", i64 {count or 0}}}\n')
    head = f'--- |\n  target triple = "thumbv7m-none-eabi"\n{"".join(lines)}{summary}...\n'
    return head + "".join(FUNCTION.format(name=name) for name in counts)


@pytest.mark.parametrize(
    ("text", "sentence", "profile"),
    [
        (
            module(f=300_000),
            "Hot: by the profile, this branch runs about 1,200,000 times.",
            (1_200_000, "hot"),
        ),
        (module(f=250), "Hot: by", (1000, "hot")),
        (module(f=249), "Neither hot nor cold: by", (996, "warm")),
        (module(f=2), "Cold: by the profile, this branch runs about 8 times.", (8, "cold")),
        (module(f=0), "Cold: by the profile, this branch never runs.", (0, "cold")),
        (module("", f=5), "\nBy the profile, this branch runs about 20 times.", (20, None)),
    ],
)
def test_a_verdict_says_how_often_its_branch_runs(text, sentence, profile):
    assert sentence in hover(snapshot_of(text), Position(line_of(text, "t2Bcc"), 5)).markdown.replace(
        "\\", ""
    )
    found = json.loads(json.dumps(branch_json(explain(text)[0], False)))["profile"]
    assert (found["runs"], found["temperature"]) == profile


def test_a_function_without_a_count_gets_no_word_on_it():
    text = module(f=None)
    assert "profile" not in hover(snapshot_of(text), Position(line_of(text, "t2Bcc"), 5)).markdown
    assert branch_json(explain(text)[0], False)["profile"] is None


def test_the_summary_ranks_near_misses_by_how_often_they_run(tmp_path, capsys):
    file = tmp_path / "a.mir"
    file.write_text(module(never=0, unknown=None, seldom=1, often=5000))
    assert main(["explain", "--summary", "--json", str(file)]) == 0
    misses = [(miss["function"], miss["runs"]) for miss in json.loads(capsys.readouterr().out)["near_misses"]]
    assert misses[::2] == [("often", 20_000), ("seldom", 4), ("unknown", None), ("never", 0)]
    main(["explain", "--summary", str(file)])
    title, first = capsys.readouterr().out.split("\n\n")[-1].splitlines()[:2]
    assert title == "Near misses, most often run first (8 of 8)"
    assert first.endswith("(20,000 runs, hot)")
