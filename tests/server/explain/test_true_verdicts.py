"""A verdict says what it rests on, and what is wrong with its result."""

import pytest

from mirls.ir.text.document import Position
from mirls.server.explain.report import branch_json
from mirls.server.explain.wording.text import plain
from mirls.server.features.actions import actions
from mirls.server.features.diagnostics import Hints, hints
from mirls.server.features.hover import hover
from mirls.server.features.preview import preview, steps
from tests.support.llc import LLC, llc, run_arguments
from tests.support.mir import EXAMPLE, ROOT, explain, line_of
from tests.support.stress import stress
from tests.support.tools import require

PAIRS = ROOT / "tests/server/reasons"


def shown(e):
    return hover(e.snapshot, Position(e.line, 4)).markdown


def diagnostics(e):
    return list(hints(e.snapshot, e.analysis.section, Hints.NEAR_MISSES))


def triangle(triple, head, arm, tail):
    blocks = "".join(
        f"  bb.{n}:\n" + "".join(f"    {line}\n" for line in lines)
        for n, lines in enumerate([head, arm, tail])
    )
    run = f"# RUN: llc -mtriple={triple} -run-pass=if-converter"
    return f"{run}\n---\nname: f\ntracksRegLiveness: true\nbody: |\n{blocks}...\n"


LANES = "liveins: $r1, $q0_q1:0x00000000000003C0"
TEST = ["t2CMPri killed $r0, 7, 14, $noreg, implicit-def $cpsr", "t2Bcc %bb.2, 12, killed $cpsr"]
INVALID = {
    "lanes": (
        triangle(
            "thumbv7a-none-eabihf -mcpu=cortex-a7",
            ["liveins: $r0, $r1, $d2, $d3", *TEST],
            [LANES, "$d0 = VMOVD $d2, 14, $noreg ; HERE"],
            [LANES, "VSTRD killed $d3, killed $r1, 0, 14, $noreg", "tBX_RET 14, $noreg"],
        ),
        "adds `implicit $d0` to `VMOVD` (line 12)",
        "The cause is the live-in `$q0_q1:0x00000000000003C0` of bb.1",
    ),
    "stale": (
        triangle(
            "hexagon",
            [
                "liveins: $r0, $r1, $r31",
                "$p0 = C2_cmpgti $r0, 12",
                "J2_jumpf killed $p0, %bb.2, implicit-def dead $pc",
            ],
            ["liveins: $r1, $r7, $r31", "$r7 = L2_loadri_io $r1, 8 :: (load (s32)) ; HERE"],
            ["liveins: $r31", "PS_jmpret $r31, implicit-def dead $pc"],
        ),
        "adds `implicit $r7` to `L2_ploadrit_io` (line 12)",
        "bb.1 lists `$r7` as live-in, although bb.0 neither defines it nor has it live in",
    ),
    "read": (
        triangle(
            "thumbv7",
            ["liveins: $r0, $r1", *TEST],
            ["liveins: $r1, $r2", "t2STRi12 $r2, $r1, 0, 14, $noreg ; HERE"],
            ["liveins: $r1", "t2STRi12 $r1, $r1, 0, 14, $noreg", "tBX_RET 14, $noreg"],
        ),
        "`t2STRi12` (line 12) reads `$r2`",
        "bb.1 lists `$r2` as live-in",
    ),
}


@pytest.mark.parametrize("name", INVALID)
def test_invalid_output_names_the_line_the_operand_and_the_cause(name):
    text, operand, cause = INVALID[name]
    [e] = explain(text)
    assert e.analysis.errors == []
    found = branch_json(e, False)
    assert (found["verdict"], found["summary"]) == ("converted", "Triangle converted, into invalid code")
    [note] = found["invalid_output"]
    assert note["line"] == line_of(text, "HERE") + 1
    assert operand in note["message"] and cause in note["message"]
    assert (
        "fails the verifier" in shown(e) and "fails the verifier" in preview(e.snapshot, e.analysis).warning
    )
    warning = diagnostics(e)[0]
    assert (warning.code, warning.range.start.line + 1) == ("invalid-output", note["line"])


@pytest.mark.parametrize("name", INVALID)
def test_llc_accepts_that_input_and_refuses_that_output(name):
    require(LLC)
    text = INVALID[name][0]
    arguments = [*run_arguments(text)[0], "-verify-machineinstrs"]
    assert "body:" in llc(text, [word.replace("=if-converter", "=none") for word in arguments])
    with pytest.raises(Exception, match="undefined physical register"):
        llc(text, arguments)


def test_only_the_conversion_at_fault_is_blamed():
    text = stress("triangles", 3).replace("  bb.3:\n    liveins: $r0", "  bb.3:\n    liveins: $r5, $r0")
    found = explain(text.replace("killed $r0, 2,", "killed $r5, 2,"))
    assert [(e.verdict, len(e.invalid_output)) for e in found] == [("converted", n) for n in (0, 1, 0)]


def test_a_narrowed_register_class_is_no_error():
    text = (ROOT / "tests/passes/fixtures/aarch64/shapes.mir").read_text()
    declared = text.replace(
        "name: shared_tail\n", "name: shared_tail\nregisters: [{ id: 0, class: gpr64 }]\n"
    )
    [analysis] = {e.analysis for e in explain(declared) if e.analysis.function.name == "shared_tail"}
    assert "gpr64common" in str(analysis.run.result.first.instrs[0])
    assert analysis.errors == [] and analysis.invalid_output == ()


def test_a_preview_warns_of_an_error_in_its_input():
    text = EXAMPLE.replace("t2CMPrr killed $r2, $r1", "t2CMPrr killed $r2, $r9")
    e = explain(text)[0]
    warnings = {p.warning for p in (preview(e.snapshot, e.analysis), *steps(e.snapshot, e.analysis))}
    [warning] = warnings
    assert (
        f"$r9 is neither live into bb.0 nor defined in it before this (line {line_of(text, '$r9') + 1})"
        in warning
    )
    clean = explain(EXAMPLE)[0]
    assert preview(clean.snapshot, clean.analysis).warning == ""


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("-start-after=if-converter", "with `-start-after=if-converter`, llc does not run it"),
        (
            "-start-before=postrapseudos -stop-before=if-converter",
            "`-stop-before=if-converter`, llc does not",
        ),
        ("-run-pass=machine-cp", "with `-run-pass=machine-cp`, llc does not run it"),
        ("-start-before=our-own-pass", "llc may not run it"),
    ],
)
def test_a_pass_that_the_run_line_leaves_out_is_said_to_be_assumed(options, words):
    e = explain(EXAMPLE.replace("-run-pass=if-converter", options))[0]
    headline, second = shown(e).split("\n\n")[:2]
    assert "(if-converter assumed," in headline and words in second
    assert words in branch_json(e, False)["assumptions"][0]
    assert diagnostics(e)[0].message == "if-converter would convert this, if the RUN line ran it"


def test_a_run_line_that_starts_later_skips_the_earlier_pass():
    text = (PAIRS / "aarch64/arm-loads.mir").read_text()

    def passes(option):
        e = explain(text.replace("-run-pass=early-ifcvt", option))[0]
        assert e.assumptions == []
        return [each.finding.pass_name for each in e.passes]

    assert passes("") == ["aarch64-ccmp", "early-ifcvt"]
    assert passes("-start-before=early-ifcvt") == ["early-ifcvt"]


def test_a_finishing_pass_in_the_run_line_adds_no_branches():
    assert len(explain(EXAMPLE.replace("=if-converter", "=if-converter,thumb2-it"))) == 3


@pytest.mark.parametrize(
    ("old", "new", "release"),
    [
        ("---", '--- |\n  !0 = !{!"Debian clang version 14.0.6"}\n...\n---', "LLVM 14"),
        ("name: clamp", "name: clamp\nexposesReturnsTwice: false", "LLVM 19 or earlier"),
        ("---", '--- |\n  !0 = !{!"clang version 22.1.0"}\n...\n---', ""),
    ],
)
def test_a_file_from_another_release_gets_llvm_22s_verdict(old, new, release):
    e = explain(EXAMPLE.replace(old, new, 1))[0]
    said = [f"This file is from {release}, but the verdict is LLVM 22's"] if release else []
    assert [plain(text).partition(". ")[0] for text in e.assumptions] == said


def verdicts(text):
    return [e.causes[0].code if e.causes else "converted" for e in explain(text)]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("t2ADDri killed $r0, 2,", "t2FORK killed $r0, 2,", ["converted", "unknown-opcode", "converted"]),
        ("t2CMPri $r1, 4,", "t2FORK $r1, 4,", ["converted"] * 3),
        ("t2ADDri killed $r0, 4,", "t2FORK killed $r0, 4,", ["converted"] * 3),
        ("t2Bcc %bb.4", "t2FORK %bb.4", ["converted", "unknown-opcode", "converted"]),
        ("tBX_RET", "t2FORK", ["converted"] * 3),
        (
            "$r0 = t2ADDri killed $r0, 2,",
            "INLINEASM &nop, 1\n    t2FORK $r0, 2,",
            ["converted", "not-predicable", "converted"],
        ),
    ],
    ids=["arm", "head", "tail", "branch", "return", "beside a blocker"],
)
def test_an_unknown_opcode_costs_only_the_verdicts_that_it_bears_on(old, new, expected):
    text = stress("triangles", 3).replace(old, new)
    assert verdicts(text) == expected
    for e in explain(text):
        assert ("t2FORK" in shown(e).partition("---")[0]) == (e.verdict == "unknown")


def test_doubt_spreads_to_the_branches_around_an_unknown_one():
    text = stress("nested", 3)
    assert "unknown-opcode" not in verdicts(text)
    assert verdicts(text.replace("t2ADDri killed $r0, 1,", "t2FORK killed $r0, 1,")) == ["unknown-opcode"] * 3


def test_an_unknown_latency_on_the_trace_leaves_profit_in_doubt():
    def after_a_fork(pair):
        return verdicts((PAIRS / f"aarch64/{pair}.mir").read_text().replace("    RET_", "    FORK\n    RET_"))

    assert after_a_fork("arm-loads") == ["arm-loads", "unknown-opcode"]


def test_only_single_branches_are_rewritten_around_an_unknown_opcode():
    e = explain(stress("triangles", 3).replace("t2CMPri $r1, 6,", "t2FORK $r1, 6,"))[0]
    assert [action.title for action in actions(e.snapshot, e.line, e.line)] == [
        "Predicate this triangle (not validated)"
    ]
