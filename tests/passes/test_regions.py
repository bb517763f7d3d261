"""Single-entry single-exit regions, against their definition."""

import random

import pytest

from mirls.api import Analyses, Block, MachineFunction, RegionPass, regions
from mirls.ir.graphs import post_order
from mirls.ir.llvm.module import IRFunction
from mirls.passes.framework.manager import PassManager
from mirls.passes.options import Options
from tests.execution.graphs import random_graph


def function_of(succs):
    function = MachineFunction("f", None, IRFunction(), None)
    for number in range(len(succs)):
        function.append(Block(number, number))
    for block, targets in zip(function, succs, strict=True):
        for target in dict.fromkeys(targets):
            block.add_successor(function.blocks[target])
    return function


def outline(region):
    return region.entry.id, region.exit and region.exit.id, sorted(block.id for block in region.blocks())


def between(entry, exit_):
    return set(post_order(entry, lambda block: [succ for succ in block.succs if succ is not exit_]))


def is_region(entry, exit_, reachable):
    """Nothing enters but by the entry, and every way on leads to the exit."""
    inside = between(entry, exit_)
    entered = any(
        pred in reachable - inside or not b.preds for b in inside - {entry} for pred in b.preds or [b]
    )
    ends_inside, leaves = any(not b.succs for b in inside), any(exit_ in b.succs for b in inside)
    return not entered and (exit_ is None or (leaves and not ends_inside))


@pytest.mark.parametrize(
    ("succs", "expected"),
    [
        ([[]], [(0, None, [0])]),
        ([[1, 2], [2], [3, 4], [4], []], [(2, 4, [2, 3]), (0, 2, [0, 1]), (0, None, [0, 1, 2, 3, 4])]),
        ([[1, 3], [2, 3], [3], []], [(1, 3, [1, 2]), (0, 3, [0, 1, 2]), (0, None, [0, 1, 2, 3])]),
        ([[1, 3], [2, 3], [4], [4], []], [(0, 4, [0, 1, 2, 3]), (0, None, [0, 1, 2, 3, 4])]),
        ([[1], [2, 3], [3], [1, 4], []], [(1, 3, [1, 2]), (1, 4, [1, 2, 3]), (0, None, [0, 1, 2, 3, 4])]),
        ([[1, 2], [], [3, 4], [], [], [4]], [(2, None, [2, 3, 4]), (0, None, [0, 1, 2, 3, 4])]),
    ],
    ids=["one block", "in a row", "nested", "a shared else", "a loop", "returns and dead code"],
)
def test_a_region_pass_gets_the_inner_ones_first(succs, expected):
    seen = []

    class Outlines(RegionPass):
        name = title = debug_type = "outlines"

        def run_on_region(self, region, context):
            seen.append(outline(region))
            return False

    manager = PassManager(Options())
    manager.run([Outlines()], [manager.context(function_of(succs))])
    assert seen == expected


def test_on_random_graphs():
    checked = 0
    for seed in range(400):
        nodes = random_graph(random.Random(seed))
        function = function_of([[nodes.index(target) for target in node.targets] for node in nodes])
        tree, reachable = regions(Analyses(function)), between(function.first, None)
        assert set(tree.region_of) == set(tree.innermost_first[-1].blocks()) == reachable
        for place, region in enumerate(tree.innermost_first):
            assert is_region(region.entry, region.exit, reachable), seed
            assert sorted(region.blocks(), key=id) == sorted(between(region.entry, region.exit), key=id), seed
            assert region.parent is None or region.parent in tree.innermost_first[place + 1 :]
        # Code that never ends has no block that must follow it.
        if not all(any(not b.succs for b in between(block, None)) for block in reachable):
            continue
        for head in (block for block in reachable if len(block.succs) > 1):
            exits = [x for x in (*reachable, None) if x is not head and is_region(head, x, reachable)]
            sizes = [len(between(head, x)) for x in exits]
            own = tree.region_of[head]
            assert (len(list(own.blocks())) if own.entry is head else None) == min(sizes, default=None), seed
            checked += bool(sizes)
    assert checked > 500


def test_depth_is_no_limit():
    depth = 5000
    function = function_of([*([n + 1, depth] for n in range(depth)), []])
    assert len(regions(Analyses(function)).innermost_first) == depth
