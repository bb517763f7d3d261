"""Forms that a target chooses on purpose, as its final instructions and pseudo instructions show them."""

from __future__ import annotations

from collections.abc import Iterator

from ..model import Cause, Event, Form, SourceCondition
from .wording import reason


def of_target(condition: SourceCondition) -> Iterator[Cause]:
    mnemonics = [word for line in condition.instructions for word in line.split()[:1]]
    if condition.form is Form.SELECT and any(word.startswith("czero.") for word in mnemonics):
        yield reason("riscv-isel", "select-zicond")
    # SILowerControlFlow narrows EXEC for an arm, and jumps over it on `execz`. A loop goes round on `execnz`.
    elif "s_cbranch_execz" in mnemonics and condition.routine != "loop":
        yield reason("si-lower-control-flow", "lane-mask-skip")
    elif condition.form is Form.PREDICATED and any(
        "saveexec" in w or w.startswith("v_cmpx") for w in mnemonics
    ):
        yield reason("si-lower-control-flow", "lane-mask")


def is_short_forward_branch(step: Event) -> bool:
    """RISC-V has `PseudoCC...` only for CPUs that fuse a branch with the instruction that it skips."""
    return step.old_opcode.startswith("PseudoCC")
