"""Nested conditions, whose selects lose their locations or get that of the branch above them."""

import pytest

ZICOND = "riscv32 -march=rv32gc_zicond"
THREE_DEEP = """\
int f(int a, int b, int c, int x, int y, int z) {
  int r;
  if (a > 100) {
    if (b < 120) {
      if (c > 140) r = 0;
      else r = x;
    } else r = y;
  } else r = z;
  return r;
}
"""


def two_deep(inner, other, first="7"):
    return f"""\
int f(int a, int b, int x) {{
  int r;
  if (a > 100) r = {first};
  else if (b > 120) r = {inner};
  else r = {other};
  return r;
}}
"""


def both_tiers(tracer):
    return tracer.forms().functions[0].conditions, next(iter(tracer.journeys())).conditions


def forms(conditions):
    return [(c.line, c.form) for c in conditions]


@pytest.mark.parametrize("target", ["aarch64", "powerpc64le-linux-gnu -mcpu=pwr9"])
def test_a_select_without_a_location_is_found_in_the_assembly(tracer, target):
    for conditions in both_tiers(tracer(THREE_DEEP, f"--target={target} -O2")):
        assert forms(conditions) == [(3, "select"), (4, "select"), (5, "select")]


def test_the_code_of_a_select_has_the_comparison_that_it_reads(tracer):
    _, conditions = both_tiers(tracer(THREE_DEEP, "--target=powerpc64le-linux-gnu -mcpu=pwr9 -O2"))
    bounds = [int(c.instructions[0].rpartition(" ")[2]) for c in conditions]
    assert [round(bound, -1) for bound in bounds] == [100, 120, 140]


@pytest.mark.parametrize(
    ("target", "arms", "outer"),
    [("riscv64 -march=rv64gc", ("-1", "x"), "branch"), ("x86_64", ("x + 1", "x"), "select")],
)
def test_of_two_at_one_location_the_right_one_becomes_arithmetic(tracer, target, arms, outer):
    for conditions in both_tiers(tracer(two_deep(*arms), f"--target={target} -O2")):
        assert forms(conditions) == [(3, outer), (4, "arithmetic")]


@pytest.mark.parametrize("first", ["x + 1", "0"])
def test_a_zicond_select_is_not_given_to_the_mask_inside_it(tracer, first):
    for conditions in both_tiers(tracer(two_deep("-1", "x", first), f"--target={ZICOND} -O2")):
        assert forms(conditions) == [(3, "select"), (4, "arithmetic")]


@pytest.mark.parametrize("target", [ZICOND, "loongarch64", "mips -march=mips32r6"])
def test_both_halves_of_a_select_are_one_copy_of_its_condition(tracer, target):
    for conditions in both_tiers(tracer(two_deep("x", "a", "b"), f"--target={target} -O2")):
        assert [condition.copies for condition in conditions] == [("select",)] * 2
        for condition in conditions:
            test, *halves = (line.replace(",", "").split() for line in condition.instructions)
            assert sorted(half[0][-3:] for half in halves) == ["eqz", "nez"]
            assert {half[-1] for half in halves} == {test[1]}


def test_a_select_keeps_its_condition_when_another_test_joins_it(tracer):
    text = "long f(long a, long b, _Bool flip) {\n_Bool big = a > b;\n"
    text += "if (flip) big = !big;\nreturn big ? a : b; }"
    _, conditions = both_tiers(tracer(text, "--target=aarch64 -O2"))
    assert forms(conditions) == [(3, "chained"), (4, "select")]


def test_a_bool_argument_is_no_condition_of_its_own(tracer):
    text = "int f(_Bool c, _Bool d, int a, int b) { return c || d ? a : b / 7; }"
    for conditions in both_tiers(tracer(text, "--target=x86_64 -O2")):
        assert [c.is_written for c in conditions] == [True, True]
