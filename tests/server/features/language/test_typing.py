"""Completion and signature help, which only ever see unfinished lines."""

import pytest

from mirls.server.features.language.completion import MOST_ITEMS, completions
from mirls.server.features.language.signature import signature_help
from mirls.server.ranges import TextEdit
from tests.support.cursor import NAMED, at, function
from tests.support.mir import apply_edits

ARM = "thumbv7em-none-eabi"


def offered(text, marked=None):
    found = completions(*at(text, marked))
    return [item.label for item in found.items] if found else []


def in_pick(line):
    return NAMED.replace("$eax = COPY %10", line)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("$eax = cmov32rr‸", ["CMOV32rr", "CMOV32rr_ND"]),
        ("frame-s‸", ["frame-setup"]),
        ("succ‸", ["successors:"]),
        ("JMP_1 ‸", ["%bb.0", "%bb.7", "%bb.3"]),
        ("JCC_1 %bb.7‸", ["%bb.7"]),
        ("bb.9: NOO‸", ["NOOP"]),
        ("liveins: $edi, $esi‸, $eax", ["$esi"]),
        ("CFI_INSTRUCTION offset $rb‸", ["$rbp", "$rbx"]),
        ("CALL64pcrel32 target-flags(x86-plt) @s‸", ["@sink"]),
        ("dead %1.sub_32‸", ["sub_32bit"]),
        ("successors: %bb.0(0x1), ‸", ["%bb.0", "%bb.7", "%bb.3"]),
        ("$eax = COPY %s‸", ["%sum", "%stack.0", "%stack.1"]),
        ("$eax = COPY %1.sub_32‸", ["sub_32bit"]),
        ("%20:gr32_ab‸", ["gr32_abcd"]),
        ("$eax = COPY $efl‸", ["$eflags"]),
        ("RET 0, implicit-d‸", ["implicit-def"]),
        ("CALL64pcrel32 @s‸", ["@sink"]),
        ("CALL64pcrel32 @sink, csr_64_swi‸", ["csr_64_swifterror", "csr_64_swifttail"]),
        ("RET 0 :: (load from %ir.‸", ["%ir.n", "%ir.out", "%ir.slot"]),
        ("$rax = MOV64ri blockaddress(@pick, %ir-block.t‸", ["%ir-block.then"]),
        ("%20:_(s1) = G_ICMP intpred(sg‸", ["sgt", "sge"]),
    ],
)
def test_completion(line, expected):
    assert offered(in_pick(line))[: len(expected)] == expected


@pytest.mark.parametrize(
    "line", ["RET 0 ; $e‸", 'INLINEASM &"mov $e‸', "$eax = MOV32ri ‸", "bb.9‸", "JCC_1 %bb.0, 4 /* ‸"]
)
def test_nothing_is_offered(line):
    assert offered(in_pick(line)) == []


@pytest.mark.parametrize(
    "line",
    [
        *("bb.9:", "bb.9.then:", "bb.9 (align 4):", "bb.9: ", "bb.9 (al", "bb.9."),
        *("successors:", "liveins:", "liveins: $edi:", "successors: %bb.0(", "successors: %bb.0 "),
        *("RET 0 ::", "RET 0 :", "RET 0 :: (lo", "%20:_(s", "$eax ", "$eax = $", "$eax = COPY $ecx "),
        *("$eax = COPY $ecx k", "%20:_(s32) = G_CONSTANT i32 ", "NOOP debug-location ", "}", "BUNDLE {"),
    ],
)
def test_nothing_is_offered_where_nothing_can_follow(line):
    """Enter would take the first item."""
    assert offered(in_pick(f"{line}‸")) == []


@pytest.mark.parametrize(
    "line",
    [
        *("NOOP", "NOOP ", "JMP_1 %bb.7", "$eax = COPY %1", "$rax = COPY $r8", "liveins: $r8"),
        *("successors: %bb.3", "$al = SETCCr 1", "CALL64pcrel32 @sink, csr_64"),
    ],
)
def test_nothing_is_offered_at_the_end_of_a_complete_line(line):
    assert offered(in_pick(f"{line}‸")) == []
    if line[-1] != " ":
        assert completions(*at(in_pick(f"{line[:-1]}‸"))).incomplete, "the client would not ask again"


def test_nothing_is_offered_on_a_line_that_is_not_indented():
    assert offered(NAMED.replace("    RET 0, $eax\n", "    RET 0, $eax\nna‸\n")) == []


def test_blocks_are_offered_in_a_jump_table():
    assert offered(NAMED, "[ '%bb.‸7'") == ["%bb.0", "%bb.7", "%bb.3"]


def test_registers_are_those_of_the_operands_class():
    assert offered(function("bb.0:\n$r0, $cpsr = tADDi8 $‸")) == [*(f"$r{n}" for n in range(8)), "$noreg"]


def test_a_long_list_is_cut_and_says_so():
    found = completions(*at(function("bb.0:\nV‸", "x86_64")))
    assert found.incomplete and len(found.items) == MOST_ITEMS
    found = completions(*at(function("bb.0:\nADDri1‸ $r0")))
    assert not found.incomplete and "t2ADDri12" in [item.label for item in found.items]


@pytest.mark.parametrize(
    ("triple", "line", "code", "result"),
    [
        (ARM, "t2Bcc %bb.0, ‸", "ne", "t2Bcc %bb.0, 1 /* CC::ne */"),
        (ARM, "t2Bcc %bb.0, 1‸3 /* CC::le */, $cpsr", "gt", "t2Bcc %bb.0, 12 /* CC::gt */, $cpsr"),
        (ARM, "t2MOVi 1, a‸", "al", "t2MOVi 1, 14 /* CC::al */"),
        ("aarch64", "Bcc g‸", "ge", "Bcc 10"),
        ("aarch64", "$w0 = CSELWr $w0, $w1, ‸", "hi", "$w0 = CSELWr $w0, $w1, 8"),
        ("x86_64", "JCC_1 %bb.0, n‸, implicit $eflags", "ne", "JCC_1 %bb.0, 5, implicit $eflags"),
        ("powerpc64", "BCC e‸", "eq", "BCC 76"),
    ],
)
def test_a_condition_is_chosen_by_name_and_written_as_llc_would(triple, line, code, result):
    snapshot, position = at(function(f"bb.0:\n{line}\n".replace("‸\n", "‸"), triple))
    found = completions(snapshot, position)
    (item,) = [item for item in found.items if item.label == code]
    assert f"  {result}\n" in apply_edits(snapshot.document.text, [TextEdit(found.range, item.text)])


def test_an_unknown_target_offers_what_the_function_already_has():
    body = "bb.0:\n$acc = LOAD 1\n"
    assert offered(function(body + "$acc = L‸", "nonesuch")) == ["LOAD"]
    assert offered(function(body + "STORE $‸", "nonesuch")) == ["$acc"]
    assert signature_help(*at(function(body + "LOAD ‸", "nonesuch"))) is None


@pytest.mark.parametrize(
    ("triple", "line", "label"),
    [
        (
            ARM,
            "$r0 = t2ADDri $r1, ‸",
            "def:rgpr = t2ADDri use:gprnopc, «imm», condition, predicate:ccr, optional-def:ccr",
        ),
        (
            ARM,
            "t2ADDri ‸",
            "def:rgpr = t2ADDri «use:gprnopc», imm, condition, predicate:ccr, optional-def:ccr",
        ),
        (ARM, "t2Bcc %bb.0, 0 /* a, b */, ‸", "t2Bcc target, condition, «predicate:ccr»"),
        (ARM, "tPUSH 14, $noreg, $r4, $r5, ‸", "tPUSH condition, predicate:ccr, imm, «...»"),
        ("x86_64", "$e‸ax = ADD32rr", "«def:gr32» = ADD32rr use:gr32(tied-def 0), use:gr32"),
        (
            "x86_64",
            "$eax = MOV32rm $rdi, 1, ‸",
            "def:gr32 = MOV32rm base:gr64, scale, «index:gr64_nosp», displacement, segment:segment_reg",
        ),
        (
            "aarch64",
            "%2:_(<2 x s32>) = nsw G_ADD %0(<2 x s32>), ‸",
            "def:type0 = G_ADD use:type0, «use:type0»",
        ),
        ("aarch64", "Bcc 0, %bb.0, implicit ‸", "Bcc condition, target"),
    ],
)
def test_signature(triple, line, label):
    found = signature_help(*at(function(f"bb.0:\n{line}", triple)))
    text = found.label
    if found.active is not None:
        start, end, _ = found.parameters[found.active]
        text = f"{text[:start]}«{text[start:end]}»{text[end:]}"
    assert text == label


def test_a_signature_names_the_implicit_operands():
    assert signature_help(*at(in_pick("$eax = ADC32rr ‸"))).about == (
        "Implicitly writes `$eflags`. Implicitly reads `$eflags`."
    )
