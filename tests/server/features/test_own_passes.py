"""Hovers, what-ifs, actions and previews for the passes that belong to one back end."""

import pytest

from mirls.ir.text.document import Position
from mirls.server.explain.what_if.search import what_ifs
from mirls.server.explain.wording.text import plain
from mirls.server.features.actions import actions
from mirls.server.features.hover import hover
from mirls.server.features.preview import steps
from tests.support.llc import LLC, llc, run_arguments
from tests.support.mir import ROOT, apply_edits, explain, line_of, snapshot_of
from tests.support.tools import require

PAIRS, FIXTURES = ROOT / "tests/server/reasons", ROOT / "tests/passes/fixtures"


def pair(name):
    return (PAIRS / f"{name}.mir").read_text()


def in_pipeline(text):
    """Without `-run-pass`, so that each pass of the target has its turn."""
    return " ".join(word for word in text.split(" ") if not word.startswith("-run-pass"))


def shown(text, needle, nth=0):
    return hover(snapshot_of(text), Position(line_of(text, needle, nth), 0)).markdown


def edited(text, needle, nth=0):
    line = line_of(text, needle, nth)
    return [apply_edits(text, action.edits) for action in actions(snapshot_of(text), line, line)]


def function_of(name, fixture):
    snapshot = snapshot_of((FIXTURES / fixture).read_text())
    return snapshot, next(analysis for analysis in snapshot.functions() if analysis.function.name == name)


@pytest.mark.parametrize(
    ("name", "flag"),
    [
        ("aarch64/second-test-too-long", "-aarch64-ccmp-limit=3"),
        ("aarch64/no-idle-cycles", "-mcpu=neoverse-v2"),
        ("aarch64/second-test-late", "-aarch64-stress-ccmp"),
        ("hexagon/too-much-to-flatten", "-eif-limit=7"),
        ("hexagon/one-sided-branch", "-enable-hexagon-br-prob=false"),
        ("arm/it-restricted", "-arm-restrict-it=false"),
    ],
)
def test_a_what_if_names_the_option(name, flag):
    kept = next(e for e in explain(pair(name)) if e.verdict == "kept")
    assert (flag,) in [what_if.flags for what_if in what_ifs(kept)]


@pytest.mark.parametrize(
    ("name", "switch"),
    [("aarch64/immediate-too-large", "-aarch64-enable-ccmp"), ("hexagon/no-mux", "-hexagon-eif")],
)
def test_a_pass_that_is_switched_off_says_so(name, switch):
    found = next(e for e in explain(pair(name), f"{switch}=false") if e.analysis.function.name == "converts")
    assert found.reasons[0].code == "target-disabled"
    assert [what_if.flags for what_if in what_ifs(found)] == [(switch,)]


def test_both_branches_of_a_chain_tell_of_it():
    text = in_pipeline(pair("aarch64/immediate-too-large"))
    first, second = shown(text, "Bcc", 2), shown(text, "Bcc", 3)
    assert "becomes `CCMPXi`: it compares if `ne` holds, and otherwise sets flags that lead to bb.3" in first
    assert "(aarch64-ccmp)" in second.partition("\n")[0] and "2 tests" in second
    assert "(early-ifcvt, illegal)" in second


def test_a_chain_can_open_the_way_for_a_select():
    text = in_pipeline(pair("aarch64/phi-tells-tests-apart"))
    text = text.replace("    STRXui %0, %1, 0 :: (store (s64))\n", "")
    found = [
        (e.finding.pass_name, e.verdict) for e in explain(text) if e.analysis.function.name == "converts"
    ]
    assert found == [("aarch64-ccmp", "converted"), ("early-ifcvt", "converted")]


# The trace to the two tests runs through whichever arm of the diamond is listed first.
AFTER_A_DIAMOND = """# RUN: llc -mtriple=aarch64 -mcpu=cortex-a55 -run-pass=aarch64-ccmp %s -o -
---
name: f
tracksRegLiveness: true
body: |
  bb.0:
    liveins: $x0
    %0:gpr64common = COPY $x0
    TBZX %0, 40, %bb.2
  bb.1:
    B %bb.3
  bb.2:
{stores}
  bb.3:
    %1:gpr64common = LDRXui %0, 0 :: (load (s64))
    %2:gpr64common = LDRXui %1, 0 :: (load (s64))
    CBZX %2, %bb.6
  bb.4:
    CBNZX %0, %bb.6
  bb.5:
    STRXui %0, %0, 0 :: (store (s64))
  bb.6:
    RET_ReallyLR
...
"""


@pytest.mark.parametrize(("stores", "depends"), [(1, False), (12, True)])
def test_a_verdict_says_when_it_depends_on_the_order_of_predecessors(stores, depends):
    text = AFTER_A_DIAMOND.format(stores="    STRXui %0, %0, 1 :: (store (s64))\n" * stores)
    (chained,) = (e for e in explain(text) if e.verdict == "converted")
    assert any("order of the predecessors" in plain(note) for note in chained.assumptions) == depends


@pytest.mark.parametrize(("stored", "doubted"), [("%2", True), ("%0", False)])
def test_a_test_that_a_later_pass_may_have_made_is_doubted_in_what_llc_wrote(stored, doubted):
    text = pair("aarch64/immediate-too-large").replace("STRXui %0", f"STRXui {stored}")
    text = text.replace("bb.0:", "bb.0.entry:").replace("body:", "noPhis: false\nbody:")
    module = "".join(
        f"  define void @{name}() {{\n  entry:\n    ret void\n  }}\n" for name in ("kept", "converts")
    )
    text = text.replace("---\n", f"--- |\n{module}...\n---\n", 1)
    assert ("`-stop-before=early-ifcvt`" in shown(text, "Bcc", 2)) == doubted


def test_each_step_of_a_preview_chains_one_test():
    previews = steps(*function_of("three_tests", "aarch64/chains.mir"))
    assert [preview.after.count(" CCM") for preview in previews] == [1, 2]


def test_a_flattened_side_block_leaves_its_branch():
    text = pair("hexagon/predicate-reaches-phi")
    assert "The branch itself stays, but now goes straight to bb.4" in shown(text, "J2_jumpt %2", 1)
    assert "J2_jumpf %2, %bb.4" in edited(text, "J2_jumpt %2", 1)[0]


def test_hexagon_names_the_pass_that_comes_later():
    assert "`if-converter` may still remove the branch" in shown(
        in_pipeline(pair("hexagon/arm-loads")), "J2_jumpt"
    )


def test_no_edit_speculates_a_write_to_a_live_register():
    text = pair("hexagon/no-mux").replace("  bb.2:\n", "  bb.2:\n    liveins: $r1\n")
    assert edited(text, "J2_jumpt", 1)
    assert not edited(text.replace("A2_addi %1, 1\n", "A2_addi %1, 1\n    $r1 = COPY %3\n"), "J2_jumpt", 1)


def test_an_early_return_after_if_conversion_may_be_undone_by_layout():
    text = pair("powerpc/target-does-more")
    found = [
        e
        for e in explain(in_pipeline(text), "-disable-ifcvt-simple")
        if e.analysis.function.name == "converts"
    ]
    early, late = found[0].passes
    assert (early.verdict, late.finding.pass_name, late.verdict) == ("kept", "ppc-early-ret", "converted")
    assert "present order" in plain(late.assumptions[-1])
    assert explain(text)[-1].assumptions == []


def test_a_converted_branch_tells_of_its_it_blocks():
    stores = "".join(f"    t2STRi12 $r1, $r0, {4 * n}, 14, $noreg\n" for n in range(5))
    head = "    successors: %bb.2(1), %bb.1(99)\n    t2CMPri $r0, 0, 14, $noreg, implicit-def $cpsr\n"
    body = f"  bb.0:\n{head}    t2Bcc %bb.2, 0, $cpsr\n  bb.1:\n{stores}  bb.2:\n    BX\n"
    text = f"---\nname: f\nisSSA: false\nbody: |\n{body}...\n".replace(
        "BX", 'INLINEASM &"", 1\n    tBX_RET 14, $noreg'
    )
    (branch,) = explain(text, "-mtriple=thumbv7a", "-mcpu=cortex-a9")
    assert plain(branch.passes[-1].headline).startswith(
        "Under `ITTTT ne`, which is full → `IT ne`, which ends because `INLINEASM`"
    )


@pytest.mark.parametrize("fixture", ["aarch64/chains.mir", "hexagon/early.mir", "powerpc/early-returns.mir"])
def test_each_conversion_has_an_edit_that_llc_accepts(fixture):
    require(LLC)
    text = (FIXTURES / fixture).read_text()
    snapshot, results = snapshot_of(text), set()
    for e in explain(text):
        offered = actions(snapshot, e.line, e.line)
        assert len(offered) == 2 or e.verdict == "kept"
        results |= {apply_edits(text, action.edits) for action in offered}
    for result in results:
        llc(result, [word for word in run_arguments(text)[0] if "-run-pass" not in word] + ["-run-pass=none"])
