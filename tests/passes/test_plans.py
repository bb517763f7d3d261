"""Applying plans to functions of any length."""

from mirls.passes.edit import apply, live_regs
from tests.support.llc import mirls_opt

ARGUMENTS = ["-mtriple=thumbv7-none-eabi", "-run-pass=if-converter"]


def row_of_diamonds(count):
    """From the last up, each head takes in all that follows it. Every third leaves $r2 unread."""
    lines = []
    for n in range(count):
        live = "liveins: $r0, $r1, $r2"
        lines += [
            *(f"bb.{3 * n}:", live, "t2CMPri $r1, 1, 14, $noreg, implicit-def $cpsr"),
            f"t2Bcc %bb.{3 * n + 2}, 0, $cpsr",
            *(f"bb.{3 * n + 1}:", live, f"$r0 = t2ADDrr $r0, $r{min(n % 3, 1) * 2}, 14, $noreg, $noreg"),
            f"t2B %bb.{3 * n + 3}, 14, $noreg",
            *(f"bb.{3 * n + 2}:", live, "$r2 = t2MOVi 1, 14, $noreg, $noreg"),
        ]
    lines += [f"bb.{3 * count}:", "liveins: $r0", "tBX_RET 14, $noreg, implicit $r0"]
    body = "".join(f"{'  ' if line.startswith('bb.') else '    '}{line}\n" for line in lines)
    return f"---\nname: f\ntracksRegLiveness: true\nbody: |\n{body}...\n"


def test_resuming_where_flags_are_known_changes_none(monkeypatch):
    resumed = mirls_opt(row_of_diamonds(20), ARGUMENTS)
    assert "t2Bcc" not in resumed and "killed" in resumed
    monkeypatch.setattr(
        apply, "recompute_flags", lambda block, hooks, _: live_regs.recompute_flags(block, hooks)
    )
    assert mirls_opt(row_of_diamonds(20), ARGUMENTS) == resumed


def test_work_grows_in_step_with_the_function(monkeypatch):
    steps, add_uses = [], live_regs.LiveRegs.add_uses
    monkeypatch.setattr(live_regs.LiveRegs, "add_uses", lambda *args: steps.append(None) or add_uses(*args))

    def work(count):
        steps.clear()
        mirls_opt(row_of_diamonds(count), ARGUMENTS)
        return len(steps)

    assert 0 < work(200) < 4.5 * work(50)
