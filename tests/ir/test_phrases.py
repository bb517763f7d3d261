"""Whatever is assembled from phrases must be what the grammar gives for the whole line."""

import random

import pytest

from mirls.ir.syntax.parser import Line, parse_line
from mirls.ir.syntax.phrases import assemble
from tests.support.body_lines import damaged, written


def disagreements(lines):
    return [line for line in lines if (found := assemble(line)) and Line((found,)) != parse_line(line)]


@pytest.mark.parametrize(
    "line",
    [
        "bb.3.if.then:",
        "bb.4 (%ir-block.17):",
        "successors: %bb.1(0x50000000), %bb.2(0x30000000)",
        "liveins: $r0, $lr",
        "t2Bcc %bb.2, 11 /* CC::lt */, killed $cpsr, debug-location !25",
        "renamable $r1, dead $cpsr = nuw nsw tADDi8 killed renamable $r1, 2, 14 /* CC::al */, $noreg",
        "%3:gr32 = MOV32rm %1, 1, $noreg, 4, $noreg :: (load (s32) from %ir.29, !tbaa !6)",
        "t2STRDi8 $r0, $r1, $sp, 8, 14, $noreg :: (store (s32) into %stack.1), (store (s32) into %stack.2)",
        "RET_ReallyLR",
        "%12:gpr64 = MOVaddr target-flags(aarch64-pageoff, aarch64-nc) @a, undef %34.sub_32(tied-def 0), -56",
        "$r0, $r1 = t2LDRDi8 $sp, 8, 14, $noreg :: (load (s32) from %stack.0, align 8), (load (s32))",
        "DBG_VALUE %7(<2 x s32>), $noreg, !12, !DIExpression(DW_OP_plus_uconst, 4), debug-location !9",
    ],
)
def test_llcs_usual_lines_are_assembled(line):
    assert Line((assemble(line),)) == parse_line(line)


def test_a_last_comment_is_the_lines_even_with_a_comma_in_it():
    assert disagreements(["INLINEASM &dmb, 25 /* mayload,maystore */"]) == []


def test_the_fixtures_read_the_same_either_way():
    assert disagreements(written()) == []


@pytest.mark.parametrize("seed", range(4))
def test_damaged_lines_read_the_same_either_way(seed):
    rng = random.Random(seed)
    assert disagreements(damaged(rng) for _ in range(5000)) == []
