"""Whatever is assembled from phrases must be what the grammar gives for the whole line."""

import random
import re
from functools import cache

import pytest

from mirls.ir.syntax.parser import Line, parse_line
from mirls.ir.syntax.phrases import assemble
from tests.support.mir import ROOT

PIECES = [
    *(", ", " = ", " :: ", ",", "=", "::", ":", " ", "\t", "(", ")", '"', "`", ";", "/*", "*/", "{", "}"),
    *("/* a, b */", '&"a, b"', "<mcsymbol a, b>", "debug-location !3", "killed", "nop", "OP", "0x", "7", "é"),
]


@cache
def written():
    texts = (path.read_text() for path in sorted(ROOT.glob("tests/**/*.mir")))
    lines = {line.strip() for text in texts for line in text.partition("\nbody:")[2].splitlines()}
    return sorted(line for line in lines if line and line[0] not in ";#")


def disagreements(lines):
    return [line for line in lines if (found := assemble(line)) and Line((found,)) != parse_line(line)]


def damaged(rng):
    parts = re.findall(r"\w+|\W", rng.choice(written()))
    for _ in range(rng.choice([1, 1, 2, 3])):
        at = rng.randint(0, len(parts))
        other = re.split(r"(, | = | :: )", rng.choice(written()))
        parts[at : at + rng.choice([0, 0, 1, 3])] = [rng.choice(rng.choice([PIECES, other, [""]]))]
    return "".join(parts).strip() or "OP"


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
        "RET_ReallyLR",
    ],
)
def test_llcs_usual_lines_are_assembled(line):
    assert Line((assemble(line),)) == parse_line(line)


def test_the_fixtures_read_the_same_either_way():
    assert disagreements(written()) == []


@pytest.mark.parametrize("seed", range(4))
def test_damaged_lines_read_the_same_either_way(seed):
    rng = random.Random(seed)
    assert disagreements(damaged(rng) for _ in range(5000)) == []
