"""A what-if or an edit is run on the region that it can affect, and must come out as the full run does."""

import random
from collections import Counter
from functools import partial

import pytest

from mirls.ir.text.document import Document, Position
from mirls.server.explain.explanation import explanations
from mirls.server.explain.regions import nested_around
from mirls.server.explain.report import file_json
from mirls.server.explain.what_if import trial
from mirls.server.explain.what_if.search import what_ifs
from mirls.server.features.diagnostics import Hints, hints
from mirls.server.features.hover import hover
from mirls.server.workspace import analysis
from mirls.server.workspace.shortcuts import edited, nearby
from mirls.server.workspace.snapshot import Snapshot
from tests.execution import arm, graphs
from tests.support.llc import snapshot_of
from tests.support.mir import explain, line_of
from tests.support.stress import stress


@pytest.fixture
def blocks_run(monkeypatch):
    """The size of each function that the passes get."""
    sizes, real = [], analysis.run_passes

    def run_passes(passes, start, *rest, **more):
        sizes.append(len(start.function.blocks))
        return real(passes, start, *rest, **more)

    monkeypatch.setattr(analysis, "run_passes", run_passes)
    return sizes


def long_function(seed, monkeypatch):
    """Some hundred blocks, thick with shapes, loops and tails to merge."""
    monkeypatch.setattr(
        arm, "random_graph", lambda rng: max((graphs.random_graph(rng, 10) for _ in "ab"), key=len)
    )
    variant = arm.VARIANTS[seed % len(arm.VARIANTS)]
    text = arm.module([arm.random_function(seed, variant)]).replace("isSSA: false\n", "")
    return partial(snapshot_of, arguments=variant.arguments), text.replace("body:", "isSSA: false\nbody:")


@pytest.mark.parametrize("seed", [*range(6), 18])
def test_what_ifs_are_those_of_full_runs(seed, monkeypatch, blocks_run):
    snapshot_for, text = long_function(seed, monkeypatch)

    def offered(largest_share):
        monkeypatch.setattr(nearby, "LARGEST_SHARE", largest_share)
        snapshot = snapshot_for(text)
        return [what_ifs(e) for e in explanations(snapshot, next(snapshot.functions()))]

    monkeypatch.setattr(trial, "_MANY_BLOCKS", 0)
    found = offered(largest_share=1)
    assert any(found) and min(blocks_run) < max(blocks_run) / 2
    assert found == offered(largest_share=0)


def random_edit(rng, lines):
    """Of a line that is no terminator: its row, and what takes its place."""
    plain = [
        n for n, line in enumerate(lines) if " = " in line and line.startswith("    $") and "RET" not in line
    ]
    row = rng.choice(plain)
    other = lines[rng.choice(plain)]
    return row, rng.choice(
        ["", other, lines[row] + other, "    INLINEASM &nop, 1\n" + lines[row], f"\n{lines[row]}"]
    )


def edit(snapshot, row, text):
    return Snapshot(
        snapshot.document.edit(Position(row, 0), Position(row + 1, 0), text), snapshot.given, snapshot
    )


def all_that_is_said(snapshot, near):
    [function] = snapshot.functions()
    hovers = [hover(snapshot, Position(line, 4)) for line in range(near - 1, near + 2)]
    found = (nested_around(function, block) for block in function.function)
    nests = [pair and (pair[0].line, pair[1]) for pair in found]
    return file_json("", snapshot, False), list(hints(snapshot, function.section, Hints.ALL)), hovers, nests


@pytest.mark.parametrize("seed", range(4))
def test_after_edits_all_is_as_in_the_text_opened_afresh(seed, monkeypatch):
    snapshot_for, text = long_function(seed, monkeypatch)
    monkeypatch.setattr(edited, "LONG_FUNCTION", 0)
    monkeypatch.setattr(nearby, "LARGEST_SHARE", 1)
    rng, snapshot, patched = random.Random(seed), snapshot_for(text), Counter()
    next(snapshot.functions()).branches  # noqa: B018
    for _ in range(6):
        row, new = random_edit(rng, snapshot.document.text.splitlines(keepends=True))
        snapshot = edit(snapshot, row, new)
        afresh = Snapshot(Document.parse(snapshot.document.text), snapshot.given)
        assert all_that_is_said(snapshot, row) == all_that_is_said(afresh, row)
        patched[bool(next(snapshot.functions())._patches)] += 1
    assert patched[True]


def test_typing_through_broken_lines_never_runs_the_whole_function_again(blocks_run, monkeypatch):
    monkeypatch.setattr(edited, "LONG_FUNCTION", 0)
    text = stress("triangles", 200)
    [first, *_], row = explain(text), line_of(text, "t2ADDri", 100)
    snapshot, branch, line = first.snapshot, Position(row - 3, 4), text.splitlines(keepends=True)[row]
    assert "Triangle converted" in hover(snapshot, branch).markdown
    blocks_run.clear()
    for typed, said in [
        ("    INLINEASM &nop, ?\n", "No verdict"),
        ("    INLINEASM &nop, 1\n", "inline assembly"),
        (line, "converted"),
    ]:
        snapshot = edit(snapshot, row, typed)
        assert said in hover(snapshot, branch).markdown
    assert 0 < max(blocks_run) < 40


def test_an_edit_reaches_a_far_branch_whose_arm_it_is_part_of(monkeypatch, blocks_run):
    monkeypatch.setattr(edited, "LONG_FUNCTION", 0)
    # Branch folding joins these into the first branch's arm, which is then longer than any excerpt's radius.
    link = "  bb.{}:\n    liveins: $r0, $r1\n    $r0 = t2EORri killed $r0, 1, 14, $noreg, $noreg\n"
    chain = "".join(map(link.format, range(1000, 1030)))
    text = stress("triangles", 200).replace("  bb.2:\n", f"{chain}  bb.2:\n")
    outer = explain(text)[0]
    row, whole = line_of(text, "t2EORri", 25), blocks_run.pop()
    snapshot = edit(outer.snapshot, row, "    INLINEASM &nop, 1\n")
    after = explanations(snapshot, next(snapshot.functions()))[0]
    assert (outer.category, after.category) == ("unprofitable", "illegal")
    assert 0 < max(blocks_run) < whole / 2
    afresh = explain(snapshot.document.text)[0].snapshot
    assert all_that_is_said(snapshot, row) == all_that_is_said(afresh, row)


def test_ten_times_the_near_misses_cost_ten_times_the_blocks(blocks_run):
    def work(count):
        blocks_run.clear()
        found = explain(stress("near_misses", count))
        assert all(e.is_near_miss and len(what_ifs(e)) >= 2 for e in found)
        return sum(blocks_run)

    assert work(200) < 12 * work(20)
