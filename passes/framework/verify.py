"""The verifier, completed with what only a target's hooks know."""

from collections.abc import Collection, Iterator

from ...ir.model.function import Block, MachineFunction
from ...ir.problem import Flaw, Severity
from ...ir.target import mcid
from ...ir.text.reader import MISSING_SUCCESSOR, about_missing_successor
from ...ir.verifier import check_instructions, check_virtual_registers
from ...ir.verifier.cfg import check_block, stranded_successors
from ...ir.verifier.defect import Defect
from ...ir.verifier.liveness import LivenessCheck
from ..analyses import Analyses
from ..analyses.target import target_hooks
from ..edit.live_regs import pristine_registers
from ..hooks.target import TargetHooks


def verify(
    analyses: Analyses,
    blocks: Collection[Block] | None = None,
    broken_rows: Collection[int] = (),
    broken_blocks: Collection[Block] = (),
) -> list[Defect]:
    """With `blocks`, all else is taken as sound, but for virtual registers, which no one block holds.

    What the reader found broken is left out, to avoid echoes.
    """
    function, hooks = analyses.function, analyses.get(target_hooks)
    # llc only parses what GlobalISel gave up on.
    if (subtarget := function.subtarget) is None or function.header.flag("failedISel"):
        chosen = function if blocks is None else blocks
        return [defect for block in chosen for defect in check_instructions(block, None, broken_rows)]
    registers, liveness = subtarget.backend.registers, None
    if function.tracks_liveness:
        reserved = (hooks.reserved if hooks else registers.reserved) | registers.constant
        liveness = LivenessCheck(registers, reserved, pristine_registers(hooks) if hooks else ())
    found: list[Defect] = []
    on_liveness: list[Defect] = []
    for block in function if blocks is None else blocks:
        found += check_instructions(block, subtarget, broken_rows)
        if block not in broken_blocks:
            found += check_block(block)
            found += _check_successors(function, block, hooks)
            on_liveness += liveness.walk(block) if liveness else ()
    found += check_virtual_registers(function, subtarget, complete=not broken_rows)
    if hooks:
        entered = function if blocks is None else dict.fromkeys(s for block in blocks for s in block.succs)
        return [*found, *on_liveness, *(liveness.stale_live_ins(entered) if liveness else ())]
    # Without hooks, a register might be reserved in this function for all that mirls knows.
    doubts = (f for f in on_liveness if f.flaw.code in ("undefined-register", "killed-register"))
    return found + [Defect(at, flaw._replace(severity=Severity.WARNING)) for at, flaw in doubts]


def _check_successors(function: MachineFunction, block: Block, hooks: TargetHooks | None) -> Iterator[Defect]:
    if hooks is None or (branches := hooks.analyze_branch(block)) is None:
        # llc checks nothing here, which is how it lets its own miscompiles pass.
        last = block.last_non_debug()
        stops = hooks and last and last.has(mcid.BARRIER) and not hooks.is_predicated(last)
        for succ in stranded_successors(function, block, falls=not stops):
            yield Defect(block, _extra_successor(block, succ, Severity.WARNING))
        return
    taken, other, condition = branches
    for target in (taken, other):
        if target and target not in block.succs:
            branch = next(mi for mi in block.instrs[::-1] if target.id in mi.block_ids())
            yield Defect(
                branch, Flaw(f"%{target}", MISSING_SUCCESSOR, about_missing_successor(block, target))
            )
            return
    if condition and not other and block.next not in block.succs:
        branch = block.terminators()[0]
        fault = (
            f"falls into {block.next}, which is not among its successors"
            if block.next
            else "runs off the function's end"
        )
        yield Defect(
            branch,
            Flaw(branch.opcode, MISSING_SUCCESSOR, f"when this branch is not taken, {block} {fault}"),
        )
    falls = not taken or (condition and not other)
    for succ in block.succs:
        entered_otherwise = succ.is_eh_pad or succ.is_asm_goto_target
        if succ not in (taken, other) and not (falls and succ is block.next) and not entered_otherwise:
            yield Defect(block, _extra_successor(block, succ, Severity.ERROR))


def _extra_successor(block: Block, succ: Block, severity: Severity) -> Flaw:
    return Flaw(
        f"%{succ}", "extra-successor", f"{block} neither branches nor falls through to {succ}", severity
    )
