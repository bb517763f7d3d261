"""A what-if, or a reason, claims no more than is so."""

import pytest

from mirls.ir.text.document import Position
from mirls.server.explain.modelled import modelled
from mirls.server.explain.report import branch_json
from mirls.server.explain.what_if.search import what_ifs
from mirls.server.explain.wording.text import plain
from mirls.server.features.actions import actions
from mirls.server.features.hover import hover
from tests.support.mir import EXAMPLE, ROOT, apply_line_edits, explain, line_of

PAIRS = ROOT / "tests/server/reasons"
CBZ = (PAIRS / "arm/prefers-cbz.mir").read_text()
RETURN = ['INLINEASM &"", 1', "tBX_RET 14, $noreg"]


def shown(e):
    return hover(e.snapshot, Position(e.line, 4)).markdown


def function(cpu, *blocks):
    body = "".join(
        f"  bb.{n}:\n" + "".join(f"    {line}\n" for line in lines) for n, lines in enumerate(blocks)
    )
    return f"# RUN: llc -mtriple=thumbv7em -mcpu={cpu}\n---\nname: f\nisSSA: false\nbody: |\n{body}...\n"


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        ("0 /* CC::eq */", "4", "a `CBZ` tests only `eq` or `ne`, and `t2Bcc` (line 13) tests `mi`"),
        ("  bb.2:\n", "  bb.2:\n    liveins: $cpsr\n", "bb.2 still reads those of the comparison"),
    ],
)
def test_a_cbz_that_cannot_form_is_said_to_be_assumed(old, new, why):
    e = explain(CBZ.replace(old, new, 1))[0]
    assert plain(e.headline) == "Triangle kept: LLVM assumes a CBZ, but none will form"
    assert e.reasons[0].code == "prefers-cbz" and why in plain(e.reasons[0].text)


def test_a_cbz_that_can_form_is_not_doubted():
    assert "a CBZ would be smaller" in (text := shown(explain(CBZ)[0])) and "None will form" not in text


def stores(*offsets):
    return [f"t2STRi12 $r0, $r2, {offset}, 14, $noreg" for offset in offsets]


def diamond(first, second):
    head = ["t2CMPrr $r0, $r1, 14, $noreg, implicit-def $cpsr", "t2Bcc %bb.2, 13, $cpsr"]
    return function("cortex-m4", head, [*first, "t2B %bb.3, 14, $noreg"], second, RETURN)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (diamond(stores(0, 4, 8, 12), stores(16, 20, 24)), "with 3 cycles fewer in bb.1,"),
        (diamond(stores(0, 4), stores(16, 20, 24, 28, 32)), "with 3 cycles fewer in bb.2,"),
    ],
    ids=["first arm", "second arm"],
)
def test_deleting_may_also_save_a_further_it_block(text, words):
    [e] = explain(text)
    assert "for further IT blocks" in shown(e)
    found = what_ifs(e)[0]
    assert plain(found.text).startswith(words)
    assert explain(apply_line_edits(text, found.edits))[0].verdict == "converted"


def test_finding_none_is_said():
    [e] = explain(diamond(stores(*range(0, 40, 4)), stores(*range(40, 80, 4))))
    assert what_ifs(e) == [] and "found no small change" in shown(e)
    assert "found no small change" not in shown(explain(EXAMPLE)[1])


def link(successors, exit_):
    return [
        f"successors: {successors}",
        f"$r2 = t2ADDri $r6, {len(successors)}, 14, $noreg, $noreg",
        "$r2 = t2UXTB $r2, 0, 14, $noreg",
        "t2CMPri $r2, 3, 14, $noreg, implicit-def $cpsr",
        f"t2Bcc %bb.{exit_}, 8, $cpsr",
    ]


def test_a_probability_is_that_of_the_edited_line_and_names_what_it_costs():
    links = (link(edges, 4) for edges in ("%bb.1(7), %bb.4(1)", "%bb.2(6), %bb.4(1)", "%bb.3(2), %bb.4(1)"))
    text = function("cortex-m7", *links, stores(0) + RETURN, RETURN)
    first, second, _ = explain(text)
    assert "bb.2 runs 75% of the time" in shown(second)
    [found] = (what_if for what_if in what_ifs(second) if what_if.action)
    row = line_of(text, "%bb.2(6)")
    lost = f"but the conversion at line {first.line + 1} is then lost"
    assert plain(found.text) == f"if line {row + 1} gave bb.2 at least 87% (now 85.7%), {lost}"
    assert [line for line, _ in found.edits] == [row]
    assert [e.verdict for e in explain(apply_line_edits(text, found.edits))[:2]] == ["kept", "converted"]
    assert any(
        action.title.endswith(f"87%, {lost}") for action in actions(second.snapshot, second.line, second.line)
    )


def test_a_bound_on_the_probability_has_a_break_even_value():
    text = (PAIRS / "hexagon/one-sided-branch.mir").read_text()
    [found] = (what_if for what_if in what_ifs(explain(text)[0]) if what_if.action)
    assert explain(apply_line_edits(text, found.edits))[0].verdict == "converted"


def test_a_setting_is_said_to_hold_for_this_mir():
    e = explain(CBZ)[0]
    [found] = branch_json(e, True)["what_if"]
    assert found["message"].startswith(
        "It would convert without the `optsize` attribute. That holds for this MIR."
    )
    assert "Compiling the source with the change gives other MIR" in shown(e)


def test_the_true_order_of_predecessors_decides_and_leaves_no_doubt():
    text = (PAIRS / "arm/minsize-shared-arm.mir").read_text().replace("t2CMPri $r3, 7", "t2CMPri $r3, 0")
    line = line_of(text, "; subject", 1)
    [e] = (e for e in modelled(text, "if-converter") if e.line == line)
    arm = e.analysis.function.blocks[e.attempt.arms[0].id]
    ids = [pred.id for pred in arm.preds]
    orders = (modelled(text, "if-converter", "converts", (), {arm.id: order}) for order in (ids, ids[::-1]))
    found = [e for each in orders for e in each if e.line == line]
    assert {e.verdict for e in found} == {"kept", "converted"}
    assert "MIR does not record" in shown(e) and "MIR does not record" not in "".join(map(shown, found))
