"""The dumps are llc-22's of fixtures/gate.ll, with the option that each is named after."""

import pytest

from mirls.server.errors import InputError
from mirls.server.explain.wording.text import plain
from mirls.server.features.dumps import branch_life, dump_diff
from mirls.server.workspace.problems import section_problems
from tests.support.mir import ROOT, explain, line_of, snapshot_of

DUMPS = {path.stem: path.read_text() for path in (ROOT / "tests/ir/fixtures").glob("print-*.txt")}


def function_under(text, banner):
    snapshot = snapshot_of(text)
    return snapshot, snapshot.function_at(line_of(text, banner))


@pytest.mark.parametrize("name", DUMPS)
def test_every_dump_is_read_and_the_one_before_the_pass_gets_verdicts(name):
    snapshot = snapshot_of(DUMPS[name])
    for section in snapshot.document.functions():
        assert (section.name, snapshot.function(section).reading.problems) == ("gate", [])
    assert not any(section_problems(snapshot, section) for section in snapshot.document.sections)
    (found,) = explain(DUMPS[name])
    assert (found.verdict, found.shape) == ("converted", "triangle")
    assert "t2Bcc" in DUMPS[name].splitlines()[found.line]


def test_what_had_to_be_assumed_is_named():
    def assumed(name, *flags):
        return " ".join(map(plain, explain(DUMPS[name], *flags)[0].assumptions))

    assert "took `thumbv7` from its opcodes" in assumed("print-before")
    assert "names no CPU" in assumed("print-before", "-mtriple=thumbv7m")
    assert assumed("print-after").startswith("The dump cuts register masks short")
    assert explain(DUMPS["print-after"])[0].analysis.inputs.subtarget.cpu == "cortex-m3"


def test_a_dump_is_compared_with_the_one_before():
    diff = dump_diff(*function_under(DUMPS["print-after"], "(if-converter)")).diff
    assert "\n-  t2Bcc %bb.2, 11" in diff and "\n+  t2STRi12" in diff
    with pytest.raises(InputError, match="first dump"):
        dump_diff(*function_under(DUMPS["print-after"], "(finalize-isel)"))


def test_the_passes_that_created_and_removed_a_branch():
    text = DUMPS["print-after"]
    snapshot, analysis = function_under(text, "(greedy)")
    life = branch_life(snapshot, analysis, analysis.function.first)
    assert (life.created_by, life.removed_by.banner) == (None, "After If Converter (if-converter)")

    snapshot, analysis = function_under(text.replace("  t2Bcc %bb.2, 11, $cpsr\n", "", 1), "(arm-pseudo)")
    assert branch_life(snapshot, analysis, analysis.function.first).created_by.banner.endswith("(greedy)")


def dump(banner, *blocks):
    head = f"# *** IR Dump After {banner} ***:\n# Machine code for function f: NoPHIs, NoVRegs\n\n"
    return head + "".join(blocks) + "# End machine code for function f.\n\n"


def block(number, ir, compared=None, target=None, preds=""):
    text = f"bb.{number} (%ir-block.{ir}):\n" + f"; predecessors: {preds}\n" * bool(preds)
    if compared is not None:
        text += f"  successors: %bb.{number + 1}, %bb.{target}\n"
        text += f"  t2CMPri $r0, {compared}, 14, $noreg, implicit-def $cpsr\n"
        text += f"  t2Bcc %bb.{target}, 11, killed $cpsr\n"
    return text


def test_a_branch_is_followed_into_the_block_that_absorbs_its_own():
    before = dump("A", block(0, 3, 4, 2), block(1, 5), block(2, 6, 10, 4), block(3, 8), block(4, 10))
    text = before + dump("If Converter", block(0, 3, 10, 2), block(1, 8), block(2, 10))
    snapshot, analysis = function_under(text, "After A")
    first, second = (branch_life(snapshot, analysis, analysis.function.blocks[id_]) for id_ in (0, 2))
    assert (first.removed_by.banner, second.removed_by) == ("After If Converter", None)


def test_predecessors_keep_the_order_of_the_dump():
    falling = block(1, 5) + "  successors: %bb.2\n"
    text = dump("A", block(0, 3, 4, 2), falling, block(2, 6, preds="%bb.1, %bb.0"))
    function = function_under(text, "After A")[1].function
    assert [pred.id for pred in function.clone().last.preds] == [1, 0]


def test_a_block_without_a_list_of_successors_has_none():
    text = dump("A", block(0, 3, 4, 2), block(1, 5), block(2, 6))
    assert function_under(text, "After A")[1].function.blocks[1].succs == []


def test_clangs_dumps_tell_the_target_and_the_last_attributes():
    def module(cpu):
        text = '; *** IR Dump After P on [module] ***\ntarget triple = "thumbv7em"\n'
        return text + f'define void @f() "target-cpu"="{cpu}" {{\n  ret void\n}}\n'

    assert snapshot_of(module("swift")).document.is_dump
    text = module("swift") + module("cortex-m7") + dump("A", block(0, 3))
    assert function_under(text, "After A")[1].inputs.subtarget.cpu == "cortex-m7"


def test_a_report_of_bad_machine_code_points_at_its_instruction():
    compare = "t2CMPri $r0, 4, 14, $noreg, implicit-def $cpsr"
    text = dump("A", block(0, 3, 4, 2), block(1, 5, 4, 2), block(2, 6)) + (
        "*** Bad machine code: Using an undefined physical register ***\n- function:    f\n"
        f"- basic block: %bb.1  (0x55e5)\n- instruction: {compare}\n- operand 0:   $r0\n"
    )
    snapshot = snapshot_of(text)
    (error,) = (p for p in section_problems(snapshot, snapshot.document.sections[0]) if p.severity == "error")
    assert error[:3] == (line_of(text, compare, 1), 10, 13) and "undefined physical" in error.message
