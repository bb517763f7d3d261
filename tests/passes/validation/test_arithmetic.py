"""What the validator takes instructions to compute."""

import pytest

from mirls.ir.target.subtarget import make_subtarget
from mirls.passes.validation.arithmetic import NZCV_CONDITIONS, compare
from mirls.passes.validation.semantics import semantics_of

NUMBERS = (0, 1, 5, -1, -5, 2**31 - 1, -(2**31))


def estimate(triple, opcode):
    return semantics_of(make_subtarget(triple)).estimate(opcode)


@pytest.mark.parametrize("a", NUMBERS)
def test_condition_codes_mean_what_their_names_say(a):
    for b in NUMBERS:
        x, y = a % 2**32, b % 2**32
        wanted = {0: a == b, 2: x >= y, 8: x > y, 10: a >= b, 12: a > b}
        wanted |= {code + 1: not holds for code, holds in wanted.items()}
        flags = compare(32).evaluate(x, y)
        assert {code: bool(NZCV_CONDITIONS[code] >> flags & 1) for code in wanted} == wanted


@pytest.mark.parametrize("triple", ["armv7a", "aarch64", "x86_64", "hexagon", "powerpc64le", "s390x"])
def test_each_estimate_takes_the_sources_of_its_opcode(triple):
    subtarget = make_subtarget(triple)
    semantics, results = semantics_of(subtarget), []
    for opcode in subtarget.backend.opcodes:
        if found := semantics.estimate(opcode):
            desc = subtarget.backend.instr(opcode)
            sources = [
                op for op in desc.operands[desc.num_defs :] if not (op.is_predicate or op.is_optional_def)
            ]
            for number in (0, 3, 2**64 - 1):
                immediates = [None if op.reg_class or op.mode_reg_class else number % 32 for op in sources]
                results.append(found.of(immediates).compute(*[number] * len(sources)) >> found.bits)
    assert results and not any(results)


@pytest.mark.parametrize(
    ("triple", "opcode", "sources", "result"),
    [
        ("armv7a", "t2ADDrs", (1, 3, 4 << 3 | 2), 49),
        ("armv7a", "MOVsi", (-16, 2 << 3 | 1), 2**32 - 4),
        ("armv7a", "t2SXTB", (0x80, 0), 2**32 - 128),
        ("aarch64", "ANDWri", (0xFFFF, 7), 0xFF),
        ("aarch64", "UBFMWri", (3, 30, 29), 12),
        ("aarch64", "SBFMXri", (2**31, 0, 31), 2**64 - 2**31),
        ("x86_64", "LEA64r", (100, 4, 3, 8, 0), 120),
        ("powerpc64le", "RLWINM", (0x1234, 24, 24, 31), 0x12),
        ("powerpc64le", "RLDIC", (1, 63, 0), 2**63),
        ("s390x", "TMLMux", (0b100, 0b110), 2),
        ("s390x", "SRLG", (0x300, 0, 8), 3),
        ("hexagon", "A2_subri", (10, 3), 7),
    ],
)
def test_estimates(triple, opcode, sources, result):
    assert estimate(triple, opcode).of(sources).compute() == result
