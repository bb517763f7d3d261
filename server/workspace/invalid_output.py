"""Where a pass makes valid code invalid: the line, the operand that it added, and the cause in the input."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ...ir.model.function import Block, MachineFunction, differing_blocks
from ...ir.model.instr import MachineInstr
from ...ir.model.operand import DEAD, KILL, LiveIn
from ...ir.model.virtual_registers import declared_classes, spelled_class
from ...ir.problem import Flaw, Severity
from ...ir.target.registers import RegisterInfo
from ...ir.text.printer import spell_live_in
from ...passes.analyses import Analyses
from ...passes.decisions import Reason
from ...passes.framework.verify import verify

# llc's parser refuses these in a text, but its verifier lets a pass leave them.
_ONLY_WHEN_READ = ("missing-implicit",)
_NO_VALUE = ("undefined-register", "killed-register")

Errors = list[tuple[MachineInstr | Block, Flaw]]


def errors_before_and_after(written: Analyses, changed: MachineFunction) -> tuple[Errors, Errors]:
    """The errors of the blocks that differ. The input is only verified if the changed function has some."""

    def errors(analyses: Analyses) -> Errors:
        blocks = analyses.function.blocks
        found = verify(analyses, [blocks[id_] for id_ in differing if id_ in blocks]) if differing else ()
        return [(at, flaw) for at, flaw in found if flaw.severity is Severity.ERROR]

    differing = differing_blocks(written.function, changed)
    after = errors(Analyses(changed, written.options))
    if any(flaw.code == "register-class" for _, flaw in after):
        narrowed = _narrowed(changed)
        after = [
            (at, flaw) for at, flaw in after if flaw.code != "register-class" or flaw.token not in narrowed
        ]
    return errors(written) if after else [], after


def _narrowed(function: MachineFunction) -> set[str]:
    """The registers whose entry in `registers:` only the printer brings up to date."""
    declared = declared_classes(function.header)
    operands = (op for block in function for mi in block.instrs for op in mi.operands)
    return {op.reg for op in operands if (name := spelled_class(op)) and declared.get(op.reg, name) != name}


def new_errors(
    written: Analyses, instrs: Mapping[int, tuple[Block, MachineInstr]], changed: MachineFunction
) -> Iterator[Reason]:
    """`instrs` are those as written, by line. Input that is invalid there itself gets its own errors."""
    before, after = errors_before_and_after(written, changed)
    assert changed.subtarget
    for at, flaw in () if before else after:
        if flaw.code in _ONLY_WHEN_READ:
            continue
        block, old = instrs.get(at.line or -1, (None, None)) if isinstance(at, MachineInstr) else (None, None)
        what, causes = Reason("invalid-other", at, error=flaw.message), []
        if isinstance(at, MachineInstr) and block and old and flaw.code in _NO_VALUE:
            reg = flaw.token
            operand = next(op for op in reversed(at.operands) if op.reg == reg and op.reads_reg)
            is_new = not any(op.reg == reg and op.reads_reg for op in old.operands)
            spelled = operand.with_flag(KILL, False).spell()
            what = Reason("invalid-added" if is_new else "invalid-read", at, operand=spelled, reg=reg)
            causes = list(_why_it_seemed_live(reg, block, changed.subtarget.backend.registers))[:1]
        yield Reason("invalid-output", at, what=what, causes=causes)


def _why_it_seemed_live(reg: str, arm: Block, registers: RegisterInfo) -> Iterator[Reason]:
    """Passes trust the `liveins:` of the arm and of its head's other successors, so look for a wrong one."""
    wider = {reg, *registers.aliases(reg)}
    beside = [succ for head in arm.preds for succ in head.succs]
    listed = [(b, live) for b in dict.fromkeys((arm, *beside)) for live in b.live_ins if live.reg in wider]
    for block, live in listed:
        if live.lanes is not None:
            yield Reason("invalid-lanes", block, live_in=spell_live_in(live), reg=reg)
    for block, live in listed:
        for head in arm.preds:
            yield from _why_absent(live, block, head, wider)


def _why_absent(live: LiveIn, block: Block, head: Block, aliases: set[str]) -> Iterator[Reason]:
    for mi in reversed(head.instrs):
        touching = [op for op in mi.bundle_operands() if op.reg in aliases]
        # A definition has the last word over a kill on the same instruction.
        deciding = [op for op in touching if op.is_def] or [op for op in touching if op.flags & KILL]
        if deciding and all(op.flags & (DEAD | KILL) for op in deciding):
            flag = "dead" if deciding[0].is_def else "killed"
            yield Reason("invalid-flag", mi, flag=flag, block=block, reg=live.reg)
        if deciding:
            return
    if not any(own.reg in aliases for own in head.live_ins):
        yield Reason("invalid-stale", block, reg=live.reg, head=head)
