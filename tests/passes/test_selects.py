"""What the recorded fixtures of `early-ifcvt` and `x86-cmov-conversion` do not show."""

import pytest

from mirls.passes.analyses.target import target_hooks
from mirls.passes.hooks.target import Branches
from tests.agreement import remarks
from tests.support.llc import LLC, llc, mirls_opt, run_arguments, snapshot_of
from tests.support.mir import ROOT
from tests.support.tools import require

PAIRS = ROOT / "tests/server/reasons"
AARCH64 = ["-mtriple=aarch64", "-run-pass=early-ifcvt"]


def function(body, keys="", attributes=""):
    module = f"--- |\n  define void @f() {attributes} {{ ret void }}\n...\n"
    return f"{module}---\nname: f\ntracksRegLiveness: true\n{keys}body: |{body}...\n"


def hooks_of(text, *arguments):
    (analysis,) = snapshot_of(text, arguments).functions()
    return analysis.analyses.get(target_hooks)


@pytest.mark.parametrize(
    "name", ["critical-path-too-long.arm", "critical-path-too-long.condition", "not-enough-ilp"]
)
def test_the_cycles_are_those_of_the_remarks(name):
    require(LLC)
    text = (PAIRS / "aarch64" / f"{name}.mir").read_text()
    (arguments,) = run_arguments(text)
    ours = remarks.by_mirls(text, arguments)
    assert ours == remarks.by_llc(text, arguments)[1] and len(ours) == 2


SHARED_TAIL = """
  bb.0:
    liveins: $w0, $w1
    %0:gpr32 = COPY $w0
    %1 = COPY $w1
    CBZW %0, %bb.3
  bb.1:
    TBZW %0, 3, %bb.3
  bb.2:
    %2:gpr32all = COPY $wzr
  bb.3:
    %3:gpr32all = PHI %0, %bb.0, %1, %bb.1, %2, %bb.2
    $w0 = COPY %3
    RET_ReallyLR implicit $w0
"""
REGISTER_LISTS = {
    "as llc writes it": (
        "registers:\n  - { id: 1, class: gpr32all, preferred-register: '', flags: [  ] }\n"
        "  - { id: 7, class: gpr64, preferred-register: '', flags: [  ] }\n",
        "  - { id: 1, class: gpr32, preferred-register: '', flags: [  ] }\n"
        "  - { id: 7, class: gpr64, preferred-register: '', flags: [  ] }\n"
        "  - { id: 8, class: gpr32, preferred-register: '', flags: [  ] }\n",
    ),
    "in block style": (
        "registers:\n- class: gpr32all # second\n  id: 1\n# the end\n",
        "- class: gpr32 # second\n  id: 1\n- { id: 4, class: gpr32 }\n# the end\n",
    ),
    "on one line": (
        "registers: [{id: 1, class: gpr32all}, {id: 2, class: 'gpr32all'}]\n",
        "registers: [{id: 1, class: gpr32}, {id: 2, class: gpr32}]\n",
    ),
}


@pytest.mark.parametrize(("keys", "expected"), REGISTER_LISTS.values(), ids=REGISTER_LISTS)
def test_the_list_of_registers_follows_new_and_narrowed_ones(keys, expected):
    result = mirls_opt(function(SHARED_TAIL, keys), AARCH64)
    assert expected in result
    require(LLC)
    assert "CSELWr" in llc(result, ["-mtriple=aarch64", "-run-pass=none"])


def test_a_function_that_gains_phis_no_longer_claims_to_have_none():
    text = (PAIRS / "x86/cmov-unpredictable.mir").read_text().replace("body:", "noPhis: true\nbody:")
    result = mirls_opt(text, ["-mtriple=x86_64", "-run-pass=x86-cmov-conversion"])
    assert [line for line in result.splitlines() if "noPhis" in line] == ["noPhis: true", "noPhis: false"]


def test_both_operands_of_a_narrow_comparison_are_extended():
    """llc 22 extends the second twice, and compares the first with whatever its upper bits hold."""
    body = SHARED_TAIL.replace("%1 =", "%1:gpr32 =").replace("CBZW %0, %bb.3", "B %bb.1")
    body = body.replace("TBZW %0, 3, %bb.3", "CBBAssertExt 10, %0, %1, %bb.3, 4, 4").replace(
        "%0, %bb.0, ", ""
    )
    result = mirls_opt(function(body), [*AARCH64, "-mattr=+cmpbr"])
    assert "%4:gpr32common = SBFMWri %0, 0, 7\n    $wzr = SUBSWrx %4, %1, 32," in result


@pytest.mark.parametrize(
    ("triple", "ending"),
    [
        ("aarch64", "Bcc 11, %bb.2, implicit $nzcv"),
        ("aarch64", "TBNZW $w0, 3, %bb.2"),
        ("aarch64", "CBZX $x0, %bb.2"),
        ("aarch64", "CBWPri 12, $w0, 9, %bb.2"),
        ("x86_64", "JCC_1 %bb.2, 4, implicit $eflags"),
        ("x86_64", "JCC_1 %bb.2, 5, implicit $eflags\n    JCC_1 %bb.2, 10, implicit $eflags"),
    ],
)
def test_a_branch_that_is_reversed_twice_comes_back_the_same(triple, ending):
    hooks = hooks_of(function(f"\n  bb.0:\n    {ending}\n  bb.1:\n  bb.2:\n"), f"-mtriple={triple}")
    head, endings = hooks.function.first, []
    for _ in range(2):
        taken, _, condition = hooks.analyze_branch(head)
        hooks.remove_branch(head)
        hooks.insert_branch(head, Branches(taken, None, hooks.reverse(condition)))
        endings.append("\n    ".join(map(str, head.instrs)))
    assert endings[0] != endings[1] == ending


SMALL_FRAME = "frameInfo: { maxCallFrameSize: 0 }\n"
RESERVED = [
    ("aarch64-linux", "$fp", SMALL_FRAME, "", False),
    ("aarch64-linux", "$fp", SMALL_FRAME, '"frame-pointer"="non-leaf"', True),
    ("aarch64-linux", "$fp", SMALL_FRAME, '"frame-pointer"="non-leaf-no-reserve"', False),
    ("aarch64-linux", "$fp", "", "", True),
    ("aarch64-windows", "$fp", SMALL_FRAME, "", True),
    ("aarch64-linux", "$x18", "", "", False),
    ("aarch64-linux-android", "$x18", "", "", True),
    ("arm64-apple-ios", "$x18", "", "", True),
    ("aarch64-linux", "$x5", "", '"target-features"="+reserve-x5"', True),
    ("aarch64-linux", "$x16", "", "speculative_load_hardening", True),
    ("x86_64-linux", "$rbp", "", "", False),
    ("x86_64-linux", "$rbp", "", '"frame-pointer"="all"', True),
    ("x86_64-linux", "$rbp", "frameInfo: { maxAlignment: 32 }\n", "", True),
    ("x86_64-linux", "$rbx", "frameInfo: { maxAlignment: 32, hasOpaqueSPAdjustment: true }\n", "", True),
    ("x86_64-linux", "$r16", "", "", True),
    ("x86_64-linux", "$r16", "", '"target-features"="+egpr"', False),
    ("x86_64-linux", "$r8", "", "", False),
    ("i686-linux", "$r8", "", "", True),
]


@pytest.mark.parametrize(("triple", "reg", "keys", "attributes", "reserved"), RESERVED)
def test_only_reserved_registers_can_be_read_undefined(triple, reg, keys, attributes, reserved):
    text = function(f"\n  bb.0:\n    dead {reg} = KILL {reg}\n", keys, attributes)
    assert (reg in hooks_of(text, f"-mtriple={triple}").reserved) == reserved
    if reserved:
        require(LLC)
        assert reg in llc(text, [f"-mtriple={triple}", "-run-pass=none"])


@pytest.mark.parametrize(
    ("triple", "saved"),
    [
        ("aarch64-linux", ["fp", "lr", *(f"x{n}" for n in range(19, 29)), *(f"d{n}" for n in range(8, 16))]),
        ("x86_64-linux", "rbx rbp r12 r13 r14 r15".split()),
        ("x86_64-windows", [*"rbx rbp rdi rsi r12 r13 r14 r15".split(), *(f"xmm{n}" for n in range(6, 16))]),
        ("i686-linux", "ebx ebp esi edi".split()),
    ],
)
def test_callee_saved_registers(triple, saved):
    hooks = hooks_of(function("\n  bb.0:\n"), f"-mtriple={triple}")
    assert sorted(hooks.callee_saved) == sorted(f"${name}" for name in saved)
