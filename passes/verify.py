"""The verifier, completed with what only a target's hooks know."""

from collections.abc import Collection, Iterator

from ..ir.model import Block
from ..ir.problem import Flaw, Severity
from ..ir.verifier import check_function
from ..ir.verifier.finding import Finding
from ..ir.verifier.liveness import LivenessCheck
from .analyses import Analyses
from .liveness import pristine_registers
from .targets import target_hooks
from .targets.hooks import TargetHooks


def verify(
    analyses: Analyses, broken_rows: Collection[int] = (), broken_blocks: Collection[Block] = ()
) -> Iterator[Finding]:
    function, hooks = analyses.function, analyses.get(target_hooks)
    yield from check_function(function, broken_rows, broken_blocks)
    if function.subtarget is None:
        return
    for block in function:
        if hooks and block not in broken_blocks:
            yield from _check_successors(block, hooks)
    if function.tracks_liveness:
        registers = function.subtarget.backend.registers
        if hooks:
            check = LivenessCheck(registers, hooks.reserved | registers.constant, pristine_registers(hooks))
            yield from check.check(function, broken_blocks)
        else:
            # Without hooks, a register might be reserved in this function for all that mirls knows.
            found = LivenessCheck(registers, registers.reserved | registers.constant, ()).check(
                function, broken_blocks
            )
            doubts = (f for f in found if f.flaw.code in ("undefined-register", "killed-register"))
            yield from (Finding(at, flaw._replace(severity=Severity.WARNING)) for at, flaw in doubts)


def _check_successors(block: Block, hooks: TargetHooks) -> Iterator[Finding]:
    if (branches := hooks.analyze_branch(block)) is None:
        return
    taken, other, condition = branches
    if condition and not other and block.next not in block.succs:
        branch = block.terminators()[0]
        fault = (
            f"falls into {block.next}, which is not among its successors"
            if block.next
            else "runs off the function's end"
        )
        yield Finding(
            branch,
            Flaw(branch.opcode, "missing-successor", f"when this branch is not taken, {block} {fault}"),
        )
    falls = not taken or (condition and not other)
    for succ in block.succs:
        entered_otherwise = succ.is_eh_pad or succ.is_asm_goto_target
        if succ not in (taken, other) and not (falls and succ is block.next) and not entered_otherwise:
            message = f"{block} neither branches nor falls through to {succ}"
            yield Finding(block, Flaw(f"%{succ}", "extra-successor", message))
