"""What the editors' views are made of: tidy diffs, origins of lines, short hints and labels."""

import random
import re

from mirls.server.explain.before_after import Preview, tidy
from mirls.server.explain.wording.text import plain
from mirls.server.features.cfg import dot
from mirls.server.features.diagnostics import Hints, hints
from mirls.server.features.preview import preview, steps
from tests.support.cursor import DUMP
from tests.support.llc import mirls_opt
from tests.support.mir import EXAMPLE, ROOT, explain, line_of, snapshot_of
from tests.support.stress import stress


def changed_lines(shown):
    return [" ".join(line.split()) for line in shown.diff.splitlines()[2:] if line[0] in "+-"]


def sections(text):
    return ["".join(section.lines) for section in snapshot_of(text).document.functions()]


def renumbered(text, rng):
    for pattern in (r"(?<=\bbb\.)\d+", r"(?<=%)\d+|(?<=id: )\d+(?=, class)"):
        olds = sorted(set(re.findall(pattern, text)))
        news = dict(zip(olds, map(str, rng.sample(range(100, 999), len(olds))), strict=True))
        text = re.sub(pattern, lambda match, news=news: news[match[0]], text)
    return text


def test_renumbering_alone_is_no_difference():
    text = re.sub(r"(?m)\s*[;#].*", "", (ROOT / "tests/passes/fixtures/aarch64/shapes.mir").read_text())
    previews = [Preview("", before, renumbered(before, random.Random(1))) for before in sections(text)]
    assert len(previews) > 3 and all(shown.diff for shown in previews)
    assert [line for shown in previews for line in changed_lines(tidy(shown))] == []


def test_a_conversion_shows_through_llcs_numbering():
    text = stress("triangles", 4).replace("  bb.3:\n", "  bb.3:\n    ; CHECK: bb.3\n")
    for n in (2, 3, 4):
        text = text.replace(
            f"    $r0 = t2ADDri killed $r0, {n},",
            f"    INLINEASM &nop{n}, 1\n    $r0 = t2ADDri killed $r0, {n},",
        )
    [before], [after] = sections(text), sections(mirls_opt(text, ["-run-pass=if-converter"]))
    shown = tidy(Preview("", before, after))
    assert re.findall(r"^  (bb\.\d+):", shown.after, re.MULTILINE) == [
        "bb.0",
        *(f"bb.{n}" for n in range(3, 9)),
    ]
    assert re.findall(r"t2Bcc (\S+),", shown.after) == ["%bb.4", "%bb.6", "%bb.8"]
    assert "; CHECK: bb.3" in shown.after and not re.search("killed|liveins|successors", shown.after)


def test_a_register_that_a_pass_replaces_stays_a_difference():
    lines = "".join(f"    %{n}:gpr32 = ADDWri %{n - 1}, {n}, 0\n" for n in range(1, 7))
    before = f"---\nname: f\nbody: |\n  bb.0:\n    %0:gpr32 = COPY $w0\n{lines}...\n"
    shown = tidy(Preview("", before, before.replace("ADDWri %3", "ADDWri %1")))
    assert changed_lines(shown) == ["- %4:gpr32 = ADDWri %3, 4, 0", "+ %4:gpr32 = ADDWri %1, 4, 0"]


def test_details_are_hidden_unless_asked_for():
    detailed = (
        "    renamable $r0 = tMOVr killed renamable $r1, debug-location !12 :: (load (s32))\n"
        '    INLINEASM &"renamable debug-location !3", 1, debug-location !DILocation(line: 1, scope: !2)\n'
        "16B\t  tBX_RET debug-location !4; a.c:3:4 @[ a.c:9:1 ]\r\n"
    )
    assert tidy(Preview("", detailed, detailed), details=True).after == detailed
    assert tidy(Preview("", detailed, "")).before == (
        "    $r0 = tMOVr $r1 :: (load (s32))\n"
        '    INLINEASM &"renamable debug-location !3", 1\n\t  tBX_RET\r\n'
    )


def test_dumps_are_matched_too():
    before = sections(DUMP)[0]
    assert tidy(Preview("", before, before.replace("bb.4", "bb.1"))).diff == ""


def test_each_line_of_a_preview_knows_its_origin():
    e = explain(f"# a line\n{EXAMPLE}")[0]
    source = e.snapshot.document.text.splitlines()
    for shown in (preview(e.snapshot, e.analysis, final=True), steps(e.snapshot, e.analysis)[0]):
        pairs = list(zip(shown.after.splitlines(), shown.origins, strict=True))
        origin = {line.split()[0]: row for line, row in pairs if line.strip()}
        assert "t2STRi12" in source[origin["t2STRi12"]] and source[origin["name:"]] == "name: clamp"
        assert source[origin["..."]] == "..." and source[origin["tBX_RET"]] in shown.after
        assert origin.get("BUNDLE") is None


def test_a_near_miss_leaves_its_headline_to_the_hover():
    _, costly, blocked = explain(EXAMPLE)
    [by_cost], [by_blocker] = (hints(e.snapshot, e.analysis.section, Hints.ALL) for e in (costly, blocked))
    assert "0.5 cycles" in by_cost.message and plain(costly.headline) not in by_cost.message
    assert "INLINEASM" not in by_blocker.message
    assert "`" in plain(blocked.headline)
    assert [(at.start.line, text) for at, text in by_blocker.related] == [
        (line_of(EXAMPLE, "INLINEASM"), "in the way")
    ]


def test_the_graphs_labels_are_short():
    text = (ROOT / "tests/server/reasons/arm/predicated-arm-unanalyzable.mir").read_text()
    e = explain(text.replace("bb.0:", f"bb.0.{'for.body.' * 20}i42:"))[0]
    labels = re.findall(r'^  bb\d+ \[.*label="(.*)"', dot(e.snapshot, e.analysis), re.MULTILINE)
    assert max(len(line) for label in labels for line in label.split("\\n")) <= 36
    assert "i42" in labels[0] and "kept: " in labels[0]


def test_origins_follow_the_lines_that_stay_and_a_change_of_flags_alone_shows():
    before = "body: |\n  bb.0:\n    liveins: $r1\n\n    $r0 = tMOVr $r1\n"
    shown = tidy(Preview("", before, before.replace("tMOVr", "t2MOVr"), origins=(0, 1, 2, 3, 4)))
    assert shown.origins == (0, 1, 4) and shown.after.count("\n") == 3
    assert "killed" in tidy(Preview("", before, before.replace("tMOVr", "tMOVr killed"))).after
