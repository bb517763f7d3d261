"""The call graph, the scope of its components, and `ipra`."""

import random
import re
import subprocess

import pytest

from mirls.api import CallGraph, CallGraphPass, call_sites
from mirls.passes.framework.manager import PassManager
from mirls.passes.options import Options
from tests.support.llc import mirls_opt
from tests.support.mir import snapshot_of
from tests.support.tools import require

CALL = "CALL64pcrel32 @{}, csr_64, implicit $rsp, implicit $ssp"
SOURCE = """
#define N __attribute__((noinline))
void outside(int);
int leaf(int), middle(int, int), replaceable(int), escapes(int), recursive(int), tail(int);
int top(int a) { return middle(a, a + 1) + replaceable(a) + escapes(a) + recursive(a) + tail(a); }
N int middle(int a, int b) { return leaf(a) + leaf(b) * b; }
N int tail(int a) { return leaf(a + 1); }
N int recursive(int a) { return a > 1 ? recursive(a - 1) * recursive(a - 2) + leaf(a) : 1; }
N int escapes(int a) { outside(a); return a + 1; }
N __attribute__((weak)) int replaceable(int a) { return a + 2; }
N int leaf(int a) { return a * 3 + 1; }
"""


def module(bodies):
    functions = (
        f"---\nname: {name}\nbody: |\n  bb.0:\n" + "".join(f"    {line}\n" for line in lines)
        for name, lines in bodies.items()
    )
    return "# RUN: llc -mtriple=x86_64 %s\n" + "".join(functions)


def calling(edges):
    return list(snapshot_of(module({f: map(CALL.format, to) for f, to in edges.items()})).functions())


def test_each_kind_of_call_is_a_site():
    lines = [
        "$rdi = MOV64ri @address",
        CALL.format('"odd name"'),
        "CALL64pcrel32 target-flags(x86-plt) &memcpy, csr_64",
        "CALL64r $rdi, csr_64",
        "BUNDLE {",
        CALL.format("bundled"),
        "}",
        "OURCALL @forked, csr_64",
        "TCRETURNdi64 @last, 0, csr_64",
    ]
    (function,) = snapshot_of(module({"f": lines})).functions()
    found = [site.callee for site in function.analyses.get(call_sites)]
    assert found == ["odd name", "memcpy", None, "bundled", "forked", "last"]


def test_a_pass_gets_the_components_callees_first():
    class Noting(CallGraphPass):
        name = title = debug_type = "noting"

        def run_on_scc(self, scc):
            seen.append("".join(context.function.name for context in scc))
            return False

    seen, manager = [], PassManager(Options())
    functions = calling({"a": "bx", "b": "cd", "c": "b", "d": "d", "e": "a"})
    manager.run([Noting()], [manager.context(function.function) for function in functions])
    assert seen == ["d", "bc", "a", "e"]


@pytest.mark.parametrize("seed", range(20))
def test_components_are_the_functions_that_reach_each_other(seed):
    rng, names = random.Random(seed), "abcdefghij"
    edges = {name: rng.sample(names, rng.randint(0, 2)) for name in names}
    reach = {name: {name, *edges[name]} for name in names}
    for via in names:
        reach = {name: found | reach[via] if via in found else found for name, found in reach.items()}
    components = CallGraph(function.analyses for function in calling(edges)).components
    place = {name: index for index, component in enumerate(components) for name in component}
    assert sorted(name for component in components for name in component) == list(names)
    for a in names:
        assert all(place[b] <= place[a] and (place[b] == place[a]) == (a in reach[b]) for b in reach[a])


def test_a_long_chain_of_calls_needs_no_recursion():
    functions = calling({f"f{n}": [f"f{n + 1}"] for n in range(1500)})
    assert CallGraph(function.analyses for function in functions).components[0] == ["f1499"]


def test_a_mask_takes_in_what_the_callees_callees_overwrite():
    bodies = {
        "top": [CALL.format("middle"), CALL.format("early")],
        "middle": ["$ecx = MOV32ri 1", CALL.format("leaf")],
        "leaf": ["$edx = MOV32ri 1"],
        "early": ["%0:gr32 = MOV32ri 1"],
    }
    text = mirls_opt(module(bodies), ["-run-pass=ipra"])
    masks = {callee: kept.split(",") for callee, kept in re.findall(r"@(\w+), CustomRegMask\((.*?)\)", text)}
    lost = {callee: {"$rcx", "$dl", "$rsi"} - {*kept} for callee, kept in masks.items()}
    assert lost == {"middle": {"$rcx", "$dl"}, "leaf": {"$dl"}}


@pytest.mark.parametrize(
    ("triple", "usual"),
    [
        ("thumbv7em-none-eabi", "csr_aapcs"),
        ("aarch64-linux-gnu", "csr_aarch64_aapcs"),
        ("x86_64-linux", "csr_64"),
    ],
)
def test_ipra_gives_the_masks_that_llvm_does(triple, usual):
    flags = f"--target={triple} -O2 -S -mllvm -enable-ipra -mllvm -stop-before=funclet-layout -xc - -o -"
    command = [require("clang-22"), *flags.split()]
    printed = subprocess.run(command, input=SOURCE, capture_output=True, text=True, check=True).stdout
    # LLVM has printed them callees first.
    ir, *functions = re.split(r"(?m)^(?=---\n)", printed)
    expected = "".join([ir, *reversed(functions)])
    before, count = re.subn(r"CustomRegMask\(.*?\)", usual, expected)
    calls = re.compile(r"@(\w+), (?:0, )?(CustomRegMask\(.*?\)|csr_\w+)").findall
    assert count >= 8 and calls(mirls_opt(before, ["-run-pass=ipra"])) == calls(expected)
