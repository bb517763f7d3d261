"""A what-if is run on the region that it can affect, and must come out as the full run does."""

import random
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
from mirls.server.workspace.shortcuts import nearby
from mirls.server.workspace.snapshot import Snapshot
from tests.execution import arm, graphs
from tests.support.llc import snapshot_of
from tests.support.mir import explain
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


@pytest.mark.parametrize("seed", range(2))
def test_after_edits_all_is_as_in_the_text_opened_afresh(seed, monkeypatch):
    snapshot_for, text = long_function(seed, monkeypatch)
    rng, snapshot = random.Random(seed), snapshot_for(text)
    next(snapshot.functions()).branches  # noqa: B018
    for _ in range(6):
        row, new = random_edit(rng, snapshot.document.text.splitlines(keepends=True))
        snapshot = edit(snapshot, row, new)
        afresh = Snapshot(Document.parse(snapshot.document.text), snapshot.given)
        assert all_that_is_said(snapshot, row) == all_that_is_said(afresh, row)


def test_ten_times_the_near_misses_cost_ten_times_the_blocks(blocks_run):
    def work(count):
        blocks_run.clear()
        found = explain(stress("near_misses", count))
        assert all(e.is_near_miss and len(what_ifs(e)) >= 2 for e in found)
        return sum(blocks_run)

    assert work(200) < 12 * work(20)
