"""What the validator takes instructions to compute."""

from itertools import product

import pytest

from mirls.ir.target.subtarget import make_subtarget
from mirls.passes.validation import arithmetic, smt
from mirls.passes.validation.arithmetic import NZCV_CONDITIONS, compare
from mirls.passes.validation.semantics import semantics_of
from mirls.passes.validation.smt import OutOfTime, Solver

NUMBERS = (0, 1, 5, -1, -5, 2**31 - 1, -(2**31))


@pytest.mark.parametrize("a", NUMBERS)
def test_condition_codes_mean_what_their_names_say(a):
    for b in NUMBERS:
        x, y = a % 2**32, b % 2**32
        wanted = {0: a == b, 2: x >= y, 8: x > y, 10: a >= b, 12: a > b}
        wanted |= {code + 1: not holds for code, holds in wanted.items()}
        flags = compare(32).evaluate(x, y)
        assert {code: bool(NZCV_CONDITIONS[code] >> flags & 1) for code in wanted} == wanted


def assert_solver_agrees(compute, rows):
    """That a meaning gives the same on unknowns with these values as on the values themselves."""
    solver = Solver()
    unknowns = [solver.unknown(64) for _ in rows[0]]
    result = compute(*unknowns)
    for row in rows:
        assert solver.can_hold([unknown == number for unknown, number in zip(unknowns, row, strict=True)])
        assert solver.values([result]) == [compute(*row)], row


@pytest.mark.parametrize(
    "operator",
    [
        arithmetic.compare(8, x86=True),
        arithmetic.compare_negated(64),
        arithmetic.order(32, True, 1, 4, 2),
        arithmetic.nzcv_of_floats(32),
        *(arithmetic.shift(kind, 32) for kind in ("lsl", "lsr", "asr", "ror")),
        *(arithmetic.binary(name, 32) for name in arithmetic.BINARY),
    ],
    ids=lambda operator: operator.name,
)
def test_the_solver_reads_a_meaning_as_python_does(operator):
    assert_solver_agrees(operator.evaluate, list(product((0, 33, 2**31, 2**64 - 1), repeat=2)))


@pytest.mark.parametrize(
    "triple", ["armv7a", "aarch64", "x86_64", "riscv64", "hexagon", "powerpc64le", "s390x"]
)
def test_each_formula_takes_the_sources_of_its_opcode(triple):
    subtarget = make_subtarget(triple)
    semantics, count = semantics_of(subtarget), 0
    for opcode in subtarget.backend.opcodes:
        if formula := semantics.formula(opcode):
            desc = subtarget.backend.instr(opcode)
            sources = [
                op for op in desc.operands[desc.num_defs :] if not (op.is_predicate or op.is_optional_def)
            ]
            args = [Solver().unknown(64) if op.reg_class or op.mode_reg_class else 3 for op in sources]
            count += isinstance(formula.compute(*args), int | smt.Word)
    assert count > 3


@pytest.mark.parametrize(
    ("triple", "opcode", "sources", "result"),
    [
        ("armv7a", "t2SXTB", (0x80, 0), 2**32 - 128),
        ("aarch64", "UBFMWri", (3, 30, 29), 12),
        ("aarch64", "SBFMXri", (2**31, 0, 31), 2**64 - 2**31),
        ("riscv64", "SH2ADD_UW", (2**32 + 3, 1), 13),
        ("riscv64", "MIN", (2**64 - 1, 1), 2**64 - 1),
        ("riscv64", "MAXU", (2**64 - 1, 1), 2**64 - 1),
        ("powerpc64le", "RLWINM", (0x1234, 24, 24, 31), 0x12),
        ("powerpc64le", "RLDIC", (1, 63, 0), 2**63),
        ("powerpc64le", "ANDI8_rec", (2**64 - 1, 0xFF00), 0xFF00),
        ("s390x", "SRLG", (0x300, 0, 8), 3),
        ("hexagon", "A2_subri", (10, 3), 7),
    ],
)
def test_formulas(triple, opcode, sources, result):
    formula = semantics_of(make_subtarget(triple)).formula(opcode)
    assert formula.compute(*sources) % 2**formula.bits == result


def test_the_solver_gives_up_when_its_time_is_spent(monkeypatch):
    monkeypatch.setattr(smt, "CPU_SECONDS", 1e-9)
    solver = Solver()
    assert solver.can_hold([solver.unknown(8) == 3])
    with pytest.raises(OutOfTime):
        solver.can_hold([solver.unknown(8) == 3])
