"""One slip at a time in a valid function: what is reported, on which token, and what mends it."""

import random
from collections import Counter

import pytest

from mirls.server.features.quick_fixes import quick_fixes
from mirls.server.workspace.problems import section_problems
from tests.ir.verifier import mutations
from tests.support.llc import LLC
from tests.support.mir import EXAMPLE, apply_edits, snapshot_of
from tests.support.tools import require

ALLOCATED = """\
# RUN: llc -mtriple=thumbv7
--- |
  @g = global i32 0
  define void @f(ptr %p) {
  entry:
    ret void
  }
...
---
name: f
tracksRegLiveness: true
stack:
  - { id: 0, size: 4 }
body: |
  bb.0.entry:
    successors: %bb.1(0x40000000), %bb.2(0x40000000)
    liveins: $r0, $r1
    t2CMPri $r0, 7, 14, $noreg, implicit-def $cpsr
    t2Bcc %bb.2, 0, killed $cpsr
  bb.1:
    successors: %bb.2
    liveins: $r1
    $r2 = t2MOVi16 target-flags(arm-lo16) @g, 14, $noreg
    $r2 = t2MOVTi16 $r2, 1, 14, $noreg
    $r1 = t2LDRi12 $r1, 0, 14, $noreg :: (load (s32) from %ir.p)
    t2STRi12 $r2, %stack.0, 0, 14, $noreg
  bb.2:
    liveins: $r1
    $r0 = tMOVr $r1, 14, $noreg
    tBX_RET 14, $noreg, implicit $r0
...
"""
SSA = """\
# RUN: llc -mtriple=aarch64
---
name: f
tracksRegLiveness: true
isSSA: true
body: |
  bb.0:
    liveins: $w0
    %0:gpr32 = COPY $w0
    %wide:_(s64) = G_CONSTANT i64 1
    %narrow:_(s32) = G_TRUNC %wide
    %sum:_(s32) = G_ADD %narrow, %narrow
    CBZW %0, %bb.2
  bb.1:
    %1:gpr32 = ADDWrr %0, %0
  bb.2:
    %2:gpr32 = PHI %0, %bb.0, %1, %bb.1
    $w0 = COPY %2
    RET_ReallyLR implicit $w0
...
"""

# The text, what is replaced with what, the code, the token that it points at, and the fix's title.
ERRORS = [
    (ALLOCATED, "t2CMPri", "t2CMPrj", "unknown-opcode", "t2CMPrj", "Change to 't2CMPr"),
    (ALLOCATED, "tMOVr $r1", "tMOVr $R1", "unknown-register", "$R1", "Change to '$r1'"),
    (ALLOCATED, "t2Bcc %bb.2", "t2Bcc %bb.7", "unknown-block", "%bb.7", None),
    (
        ALLOCATED,
        "tracksRegLiveness",
        "tracksRegLivenes",
        "unknown-key",
        "tracksRegLivenes",
        "Change to 'tracksRegLiveness'",
    ),
    (ALLOCATED, "size: 4", "size: big", "bad-value", "size", None),
    (ALLOCATED, "stack:", "name: f\nstack:", "duplicate-key", "name", None),
    (ALLOCATED, "  - { id: 0, size: 4 }\n", "  - { id: 0, size: 4 }\n" * 2, "duplicate-key", "0", None),
    (ALLOCATED, "implicit $r0\n", "implicit $r0\n  bb.1:\n", "duplicate-block", "bb.1", None),
    (ALLOCATED, "implicit $r0\n", "implicit $r0\n---\nname: f\n", "duplicate-function", "f", None),
    (ALLOCATED, "$r0, 7, 14", "$r0 7, 14", "syntax", "7", None),
    (ALLOCATED, "from %ir.p)", "from %ir.p", "syntax", "(", None),
    (ALLOCATED, "$r0 = tMOVr $r1, 14, $noreg", "COPY ...", "syntax", "...", None),
    (ALLOCATED, "    tBX_RET", "    # no\n    tBX_RET", "syntax", "#", "Change to ';'"),
    (
        ALLOCATED,
        "    tBX_RET 14, $noreg, implicit $r0",
        "tBX_RET 14, $noreg",
        "syntax",
        "tBX_RET 14, $noreg",
        None,
    ),
    (ALLOCATED, "$r1, 0, 14, $noreg ::", "$r1, 0 ::", "operand-count", "t2LDRi12", None),
    (ALLOCATED, "tMOVr $r1, 14, $noreg", "tMOVr $r1, 14, $noreg, 14", "operand-count", "14", None),
    (ALLOCATED, "tMOVr $r1", "tMOVr 5", "operand-kind", "5", None),
    (ALLOCATED, "$r0 = tMOVr", "tMOVr $r1,", "operand-kind", "$r1", None),
    (ALLOCATED, "$r1 = t2LDRi12", "$d1 = t2LDRi12", "register-class", "$d1", None),
    (ALLOCATED, "$r2 = t2MOVTi16", "$r3 = t2MOVTi16", "tied-operand", "$r2", None),
    (ALLOCATED, "$r0 = tMOVr", "killed $r0 = tMOVr", "register-flag", "$r0", None),
    (ALLOCATED, "= tMOVr", "= nsww tMOVr", "unknown-flag", "nsww", "Change to 'nsw'"),
    (ALLOCATED, "arm-lo16", "arm-lo61", "unknown-flag", "arm-lo61", "Change to 'arm-lo16'"),
    (ALLOCATED, ", implicit-def $cpsr", "", "missing-implicit", "t2CMPri", "Add 'implicit-def $cpsr'"),
    (ALLOCATED, "(load (s32) from", "(store (s32) into", "memory-operand", "(store (s32) into %ir.p)", None),
    (ALLOCATED, ") @g", ") @gg", "unknown-name", "@gg", "Change to '@g'"),
    (ALLOCATED, "%ir.p", "%ir.q", "unknown-name", "%ir.q", "Change to '%ir.p'"),
    (ALLOCATED, "%stack.0", "%stack.1", "unknown-name", "%stack.1", None),
    (ALLOCATED, "bb.0.entry", "bb.0.entri", "unknown-name", ".entri", "Change to '.entry'"),
    (ALLOCATED, ", %bb.2(0x40000000)", "", "missing-successor", "%bb.2", "Recompute the successors"),
    (ALLOCATED, "%bb.1(0x40000000), ", "", "missing-successor", "t2Bcc", "Recompute the successors"),
    (
        ALLOCATED,
        "successors: %bb.2",
        "successors: %bb.2, %bb.1",
        "extra-successor",
        "%bb.1",
        "Recompute the successors",
    ),
    (
        ALLOCATED,
        "successors: %bb.2",
        "successors: %bb.2, %bb.2",
        "duplicate-successor",
        "%bb.2",
        "Recompute the successors",
    ),
    (
        ALLOCATED,
        "killed $cpsr\n",
        "killed $cpsr\n    tHINT 0, 14, $noreg\n",
        "code-after-terminator",
        "tHINT",
        None,
    ),
    (ALLOCATED, "%bb.1(0x40000000)", "%bb.1(0x400000000)", "bad-probability", None, None),
    (
        ALLOCATED,
        "  bb.2:\n    liveins: $r1\n",
        "  bb.2:\n",
        "undefined-register",
        "$r1",
        "Recompute the live-ins",
    ),
    (ALLOCATED, "t2STRi12 $r2", "t2STRi12 $r4", "undefined-register", "$r4", "Recompute the live-ins"),
    (ALLOCATED, "$r2 = t2MOVTi16", "dead $r2 = t2MOVTi16", "killed-register", "$r2", None),
    (SSA, "%1:gpr32", "%1:gpr23", "unknown-class", "gpr23", "Change to 'gpr32'"),
    (
        SSA,
        "%1:gpr32 = ADDWrr %0, %0",
        "%1:gpr32 = ADDWrr %0, %0\n    %3:fpr32 = ADDWrr %0, %0",
        "register-class",
        "%3",
        None,
    ),
    (SSA, "COPY %2", "COPY %2:gpr64", "register-class", "%2", None),
    (SSA, "COPY %2", "COPY %2.sub_3", "unknown-subregister", ".sub_3", None),
    (SSA, "%narrow, %narrow", "%narrow, %wide", "register-type", "%wide", None),
    (SSA, "i64 1", "i32 1", "register-type", "G_CONSTANT", None),
    (SSA, "COPY %2", "COPY %1", "undefined-register", "%1", None),
    (SSA, "CBZW %0", "CBZW killed %0", "killed-register", "%0", None),
    (SSA, "    $w0 = COPY", "    %1:gpr32 = COPY %2\n    $w0 = COPY", "ssa", "%1", None),
    (SSA, ", %1, %bb.1", "", "phi", "PHI", None),
    (SSA, "tracksRegLiveness: true", "tracksRegLiveness: false", "phi", "PHI", None),
    (SSA, "%1, %bb.1", "%1, %bb.1, %0, %bb.2", "phi", "%bb.2", None),
    (SSA, "    %2:gpr32", "    %3:gpr32 = COPY %0\n    %2:gpr32", "phi", "PHI", None),
]
each_error = pytest.mark.parametrize(
    ("base", "old", "new", "code", "token", "fix"), ERRORS, ids=[f"{e[3]}-{i}" for i, e in enumerate(ERRORS)]
)


def problems(text, *flags):
    """Each with its line in the file, and its token."""
    snapshot = snapshot_of(text, *flags)
    return [
        (snapshot.document.start_of(section) + p.line, section.lines[p.line][p.start : p.end], p)
        for section in snapshot.document.sections
        for p in section_problems(snapshot, section)
    ]


def mended(text, line, title):
    (action,) = [a for a in quick_fixes(snapshot_of(text), line, line) if a.title.startswith(title)]
    return apply_edits(text, action.edits)


@pytest.mark.parametrize("text", [ALLOCATED, SSA, EXAMPLE], ids=["allocated", "ssa", "example"])
def test_valid_files_have_no_problems(text):
    assert problems(text) == []


@each_error
def test_an_error_is_on_its_token(base, old, new, code, token, fix):
    text = base.replace(old, new, 1)
    line, found, _ = next(row for row in problems(text) if (row[2].code, row[2].severity) == (code, "error"))
    assert found == (token or text.splitlines()[line].strip())
    if fix:
        assert code not in [problem.code for *_, problem in problems(mended(text, line, fix))]


@each_error
def test_llc_refuses_it_too(base, old, new, code, token, fix):
    require(LLC)
    assert mutations.llc_error(base.replace(old, new, 1), snapshot_of(base))


def test_all_errors_are_reported_at_once():
    text = ALLOCATED.replace("t2CMPri", "t2CMP(").replace("@g,", "@h,").replace("tMOVr $r1", "tMOVr $r5")
    assert [problem.code for *_, problem in problems(text)] == [
        "syntax",
        "unknown-name",
        "undefined-register",
    ]


@pytest.mark.parametrize(
    ("old", "new", "code", "severity", "fix"),
    [
        (
            "bb.2:\n    liveins: $r1",
            "bb.2:\n    liveins: $r1, $r7",
            "stale-live-in",
            "warning",
            "Recompute the live-ins",
        ),
        ("%bb.1(0x40000000)", "%bb.1(0x70000000)", "bad-probability", "warning", None),
        ("%bb.1(0x40000000)", "%bb.1", "bad-probability", "warning", None),
        ("    tBX_RET", "\ttBX_RET", "tab-indent", "warning", None),
        ("= tMOVr", "= wholly-new tMOVr", "unknown-flag", "warning", None),
        (
            "    t2Bcc",
            "    $r0 = t2ADCri $r0, 0, 14, $noreg, $noreg, implicit $cpsr ; carry\n    t2Bcc",
            "missing-implicit",
            "hint",
            "Add",
        ),
        (
            "    tBX_RET",
            "    $s0 = VADDS undef $s0, undef $s0, 14, $noreg\n    tBX_RET",
            "missing-implicit",
            "warning",
            "Add",
        ),
        ("stack:", "hasEHCatchret: false\nstack:", "unreadable", "hint", "Change"),
        ("stack:", "frameInfo:\n  savePoint: ''\nstack:", "unreadable", "hint", "Change"),
        ("# RUN: llc -mtriple=thumbv7", "#", "target-inferred", "hint", None),
        ("thumbv7", "z80", "target-unknown", "warning", None),
    ],
)
def test_what_is_less_than_an_error(old, new, code, severity, fix):
    text = ALLOCATED.replace(old, new, 1)
    ((line, _, problem),) = problems(text)
    assert (problem.code, problem.severity) == (code, severity)
    if fix:
        assert problems(mended(text, line, fix)) == []


def test_an_opcode_of_another_llvm_is_no_error():
    def severities(text, *flags):
        return [problem.severity for *_, problem in problems(text, *flags)]

    new_opcode = ALLOCATED.replace("tMOVr", "tFROB")
    ident = '  target triple = "thumbv7"\n  !0 = !{!"clang version 23.0.0"}\n...'
    assert severities(new_opcode) == ["error"]
    assert severities(new_opcode, "-fork") == ["warning"]
    assert severities(new_opcode.partition("\n")[2].replace("...", ident, 1)) == ["warning"]
    assert severities("# RUN: llc -mtriple=x86_64\n---\nname: f\nbody: |\n  bb.0:\n    SEH_Epilogue\n") == [
        "warning"
    ]


def test_seeded_slips_get_llcs_judgement():
    require(LLC)
    rng = random.Random(1)
    results = [mutations.mutate(rng.choice([ALLOCATED, SSA, EXAMPLE]), rng) for _ in range(120)]
    assert [result for result in results if result.outcome in ("missed", "false-error")] == []
    assert Counter(result.outcome for result in results)["found"] > 60


def test_a_lone_dollar_is_no_register_as_in_llc():
    assert mutations.errors(snapshot_of(ALLOCATED.replace("tBX_RET 14, $noreg", "tBX_RET 14, $"))) == {}


@pytest.mark.parametrize(("tracks", "codes"), [("true", ["unknown-register"]), ("false", [])])
def test_noreg_may_be_listed_as_live_where_liveness_is_not_tracked(tracks, codes):
    text = ALLOCATED.replace("Liveness: true", f"Liveness: {tracks}").replace("$r0, $r1", "$r0, $r1, $noreg")
    snapshot = snapshot_of(text)
    assert [p.code for s in snapshot.document.sections for p in section_problems(snapshot, s)] == codes
