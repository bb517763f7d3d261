"""Trace metrics on functions of any length."""

import random

import pytest

from mirls.passes.analyses import schedule, traces
from tests.agreement import remarks
from tests.support.llc import LLC, mirls_opt, snapshot_of
from tests.support.mirtext import normal_form
from tests.support.tools import require

ARGUMENTS = ["-mtriple=aarch64", "-mcpu=neoverse-n1", "-run-pass=early-ifcvt"]


def row_of_triangles(count, seed=None):
    """Each works on the result of the one before. With a seed, some are slow or read older values."""
    chance = random.Random(seed)
    lines = ["bb.0:", "liveins: $x0, $x1", "%0:gpr64 = COPY $x1", "%4:gpr64 = COPY $x0"]
    for n in range(count):
        last, opcode, other = 4 * n + 4, "EORXrr", 0
        if seed is not None:
            opcode = chance.choices(["EORXrr", "SMULHrr", "UDIVXr"], [30, 3, 1])[0]
            other = 4 * chance.randint(0, n + 1)
        lines += [
            f"%{last + 1}:gpr64 = SMULHrr %{last}, %0",
            f"%{last + 2}:gpr64 = SUBSXrr %{last + 1}, %0, implicit-def $nzcv",
            f"Bcc 11, %bb.{2 * n + 2}, implicit $nzcv",
            f"bb.{2 * n + 1}:",
            f"%{last + 3}:gpr64 = {opcode} %{last + 1}, %{other}",
            f"bb.{2 * n + 2}:",
            f"%{last + 4}:gpr64 = PHI %{last + 1}, %bb.{2 * n}, %{last + 3}, %bb.{2 * n + 1}",
        ]
    lines += [f"$x0 = COPY %{4 * count + 4}", "RET_ReallyLR implicit $x0"]
    body = "".join(f"{'  ' if line.startswith('bb.') else '    '}{line}\n" for line in lines)
    return f"---\nname: f\ntracksRegLiveness: true\nbody: |\n{body}...\n"


@pytest.mark.parametrize("seed", [None, *range(6)])
def test_summing_up_a_long_block_changes_no_figure(seed, monkeypatch):
    text = row_of_triangles(40, seed)
    measured = remarks.by_mirls(text, ARGUMENTS)
    monkeypatch.setattr(traces, "LONG_BLOCK", 8)
    assert remarks.by_mirls(text, ARGUMENTS) == measured
    assert mirls_opt(text, ARGUMENTS).count("CSELXr") > 30


@pytest.mark.parametrize("seed", [None, 1])
def test_a_long_row_has_the_figures_and_the_code_of_llc(seed):
    require(LLC)
    text = row_of_triangles(120, seed)
    result, figures = remarks.by_llc(text, ARGUMENTS)
    assert remarks.by_mirls(text, ARGUMENTS) == figures
    assert normal_form(mirls_opt(text, ARGUMENTS)) == normal_form(result)


def test_work_grows_in_step_with_the_function(monkeypatch):
    asked, delay = [], schedule.Schedule.delay
    monkeypatch.setattr(schedule.Schedule, "delay", lambda *args: asked.append(None) or delay(*args))

    def work(count):
        asked.clear()
        assert mirls_opt(row_of_triangles(count), ARGUMENTS).count("CSELXr") == count
        return len(asked)

    assert work(1200) < 4.5 * work(300)


def test_a_branch_that_ends_a_growing_block_is_not_weighed_after_every_join():
    count = 400
    text = row_of_triangles(count).replace(
        f"%{4 * count + 3}:gpr64 = EORXrr", f"%{4 * count + 3}:gpr64 = UDIVXr"
    )
    (analysis,) = snapshot_of(text, ARGUMENTS).functions()
    *converted, kept = analysis.branches
    assert all(outcome.verdict == "converted" and outcome.attempt.cost.exact for outcome in converted)
    assert kept.verdict == "kept" and not kept.attempt.cost.exact
    assert len(remarks.by_mirls(text, ARGUMENTS)["f"]) < 1.5 * count
