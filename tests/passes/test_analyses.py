"""Dominators, loops, frequencies and liveness: on a small graph, against their definitions, against llc."""

import random
import re
import subprocess

import pytest

from mirls.passes.analyses import Analyses
from mirls.passes.analyses.dominators import dominators, reverse_post_order
from mirls.passes.analyses.frequency import block_frequencies
from mirls.passes.analyses.live_ins import live_in_registers
from mirls.passes.analyses.loops import loops
from tests.execution import arm
from tests.support.llc import LLC, snapshot_of
from tests.support.tools import require

VARIANT = arm.VARIANTS[0]


def analyses_of(text):
    found = [Analyses(analysis.function) for analysis in snapshot_of(text, VARIANT.arguments).functions()]
    assert len(found) == text.count("body:") and all(analyses.function.blocks for analyses in found)
    return found


def graph_text(name, edges):
    """`edges` has each block's successors, with their weights."""
    lines = ["---", f"name: {name}", "body: |"]
    for block, succs in enumerate(edges):
        listed = ", ".join(f"%bb.{succ}({weight})" for succ, weight in succs.items())
        lines += [f"  bb.{block}:", f"    successors: {listed}", "    tBRIND $r0, 14, $noreg"]
    return "\n".join([*lines, "...\n"])


def graph(*edges):
    return analyses_of(graph_text("f", edges))[0]


def tangle(rng):
    """Edges from anywhere to anywhere but the entry, so that loops nest and most are irreducible."""
    count = rng.randint(2, 12)
    targets = (rng.choices(range(1, count), k=rng.choice([0, 1, 1, 2, 2, 2, 3])) for _ in range(count))
    return [{target: rng.choice([0, 1, 1, 2, 7, 31, 2000]) for target in some} for some in targets]


def tangles(count):
    return "".join(graph_text(f"f{seed}", tangle(random.Random(seed))) for seed in range(count))


def reachable(start, avoiding=None):
    seen, work = set(), [start]
    while work:
        if (block := work.pop()) not in seen and block is not avoiding:
            seen.add(block)
            work += block.succs
    return seen


def test_a_block_dominates_those_that_cannot_be_reached_without_it():
    for analyses in analyses_of(tangles(150)):
        tree, entry = analyses.get(dominators), analyses.function.first
        for upper in analyses.function:
            cut_off = reachable(entry) - reachable(entry, avoiding=upper)
            assert {block for block in analyses.function if tree.dominates(upper, block)} == cut_off


def test_a_loop_holds_the_blocks_that_reach_a_back_edge_without_passing_its_header():
    for analyses in analyses_of(tangles(150)):
        tree, forest, order = (analyses.get(a) for a in (dominators, loops, reverse_post_order))
        expected = {}
        for header in order:
            if latches := {pred for pred in header.preds if tree.dominates(header, pred)}:
                expected[header] = {header} | {b for b in order if reachable(b, avoiding=header) & latches}
        assert {loop.header: set(forest.blocks(loop)) for loop in forest.innermost_first} == expected


@pytest.mark.parametrize(
    ("edges", "expected"),
    [
        pytest.param([{1: 1, 2: 3}, {3: 1}, {3: 1}, {}], [1, 0.25, 0.75, 1], id="diamond"),
        pytest.param([{1: 1}, {1: 7, 2: 1}, {}], [1, 8, 1], id="loop"),
        pytest.param([{1: 1}, {2: 1}, {2: 3, 3: 1}, {1: 1, 4: 1}, {}], [1, 2, 8, 2, 1], id="nested loops"),
        pytest.param([{1: 1}, {1: 1}], [1, 4096], id="endless loop"),
        pytest.param([{1: 1, 2: 1}, {2: 1, 3: 1}, {1: 1, 3: 1}, {}], [1, 1, 1, 1], id="irreducible"),
    ],
)
def test_frequencies_relative_to_the_entry(edges, expected):
    found = graph(*edges).get(block_frequencies)
    assert [found[block] / found[0] for block in sorted(found)] == pytest.approx(expected)


def test_frequencies_are_llcs_to_the_last_bit():
    text = tangles(400)
    command = [
        require(LLC),
        *VARIANT.arguments,
        "-x=mir",
        "-passes=print<machine-block-freq>",
        "-filetype=null",
    ]
    printed = subprocess.run(command, input=text, capture_output=True, text=True, check=True).stderr
    for analyses, table in zip(analyses_of(text), printed.split("block-frequency-info:")[1:], strict=True):
        expected = {int(b): int(n) for b, n in re.findall(r"BB(\d+).* int = (\d+)", table) if n != "0"}
        assert analyses.get(block_frequencies) == expected, analyses.function.name


def test_liveness_finds_the_live_ins_that_generated_functions_declare():
    tracked = {"$r0", "$r1", "$r2", "$cpsr", "$s0", "$s1"}
    for analyses in analyses_of(arm.module([arm.random_function(seed, VARIANT) for seed in range(60)])):
        assert set(analyses.get(live_in_registers)) == set(analyses.function)
        for block, live in analyses.get(live_in_registers).items():
            declared = {reg for reg, _ in block.live_ins}
            declared |= {"$s0", "$s1"} if "$d0" in declared else set()
            assert live & tracked == declared & tracked, (analyses.function.name, block)


def test_a_result_is_kept_until_a_pass_outdates_it():
    analyses = graph({1: 1}, {1: 1})
    tree, forest = analyses.get(dominators), analyses.get(loops)
    analyses.invalidate(preserved=[dominators])
    assert analyses.get(dominators) is tree
    assert analyses.get(loops) is not forest
