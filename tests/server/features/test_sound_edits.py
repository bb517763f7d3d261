"""An action leaves no problem, not even a warning, that the text did not have."""

from collections import Counter

import pytest

from mirls.ir.model.probability import ONE
from mirls.server.features.actions import actions
from tests.execution import arm, graph_proof
from tests.support.llc import run_arguments, snapshot_of
from tests.support.mir import apply_edits
from tests.support.record import FIXTURES

SLIPS = ["exit_odds_go_by_layout", "impossible_arm_counts_fully", "copied_exits_lose_odds"]


def results(text, arguments):
    """The function before, and after each action by its title."""
    snapshot = snapshot_of(text, arguments)
    (before,) = snapshot.functions()
    for action in actions(snapshot, snapshot.start_of(before), text.count("\n")):
        (after,) = snapshot_of(apply_edits(text, action.edits), arguments).functions()
        yield before, action.title, after


def new_problems(before, after):
    return Counter(p.code for p in after.problems) - Counter(p.code for p in before.problems)


def quirk(name):
    text = (FIXTURES / "quirks" / f"{name}.mir").read_text()
    return list(results(text, run_arguments(text)[0]))


@pytest.mark.parametrize("name", SLIPS)
def test_where_llc_miscounts_probabilities(name):
    edited = quirk(name)
    assert len(edited) >= 2
    assert [(title, new_problems(old, new)) for old, title, new in edited if new_problems(old, new)] == []


@pytest.mark.parametrize(
    ("name", "shares"),
    [
        ("exit_odds_go_by_layout", {3: 3 / 4, 2: 1 / 4}),
        ("fork_loses_fall_through", {3: 1 / 2, 4: 1 / 2}),
        ("rejoining_share_is_spread", {2: 7 / 8, 3: 1 / 8}),
        ("copied_exits_lose_odds", {1: 1 / 2, 3: 1 / 16, 4: 7 / 16}),
    ],
)
def test_one_converted_branch_keeps_how_often_each_block_is_reached(name, shares):
    head = quirk(name)[0][2].function.first
    assert {succ.id: head.probability(succ) / ONE for succ in head.succs} == pytest.approx(shares)


def test_on_random_graphs():
    batch, count = graph_proof.Batch.numbered(0), 0
    for function in batch.functions[:20]:
        for before, title, after in results(arm.module([function]), batch.variant.arguments):
            assert not new_problems(before, after), (function.name, title)
            count += 1
    assert count > 20
