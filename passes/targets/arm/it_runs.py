"""Which predicated instructions of a block share an IT instruction, and why each run ends where it does."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ....ir.model.instr import MachineInstr
from ....ir.model.operand import KILL, NOREG
from ...decisions import Reason
from . import conditions
from .branches import CONDITIONAL
from .hooks import ARMHooks

_COPIES = ("MOVr", "MOVr_TC", "tMOVr", "t2MOVr")
_LONGEST = 4


def it_code(mi: MachineInstr) -> int:
    """A conditional branch carries its own condition, and needs no IT."""
    return conditions.AL if mi.opcode in CONDITIONAL else conditions.code_of(mi)


def sets_flags(mi: MachineInstr) -> bool:
    return mi.is_call or any(op.is_def and op.reg == conditions.CPSR for op in mi.operands)


@dataclass(slots=True)
class ITRun:
    """The plan for one IT block."""

    start: int
    stop: int
    """It takes the place of these instructions of its basic block."""
    members: list[MachineInstr] = field(default_factory=list)
    hoisted: dict[MachineInstr, MachineInstr] = field(default_factory=dict)
    """The copies that stood among the members, each with the form in which it goes in front of them."""
    end: Reason = field(default_factory=lambda: Reason("it-ends-with-block"))

    @property
    def elses(self) -> list[bool]:
        """For each member after the first, whether it has the opposite condition."""
        return [it_code(mi) != it_code(self.members[0]) for mi in self.members[1:]]

    @property
    def spelling(self) -> str:
        letters = "".join("E" if is_else else "T" for is_else in self.elses)
        return f"IT{letters} {conditions.name(it_code(self.members[0]))}"

    def admits(self, mi: MachineInstr) -> bool:
        """An IT block has one condition, and its opposite."""
        code = it_code(self.members[0])
        return it_code(mi) in (code, conditions.opposite(code))


def runs_in(instrs: Sequence[MachineInstr], hooks: ARMHooks) -> Iterator[ITRun]:
    stop = 0
    for start, mi in enumerate(instrs):
        if start >= stop and it_code(mi) != conditions.AL:
            run = _run_from(start, instrs, hooks)
            stop = run.stop
            yield run


def _run_from(start: int, instrs: Sequence[MachineInstr], hooks: ARMHooks) -> ITRun:
    run = ITRun(start, start + 1, [instrs[start]])
    upcoming = (place for place in range(start + 1, len(instrs)) if not instrs[place].is_debug)
    for place in upcoming:
        mi, copy = instrs[place], None
        if it_code(mi) == conditions.AL:
            copy, place = mi, next(upcoming, place)
            mi = instrs[place]
        if end := _why_not_joined(run, copy, mi, hooks):
            run.end = end
            break
        if copy:
            read = _registers(run, hooks, written=False)
            spared = (op.with_flag(KILL, False) if op.reg in read else op for op in copy.operands)
            run.hoisted[copy] = copy.with_operands(spared)
        run.members.append(mi)
        run.stop = place + 1
    else:
        run.end = _why_last(run) or run.end
    return run


def _why_last(run: ITRun) -> Reason | None:
    last = run.members[-1]
    return Reason("it-after-exit", last) if last.is_branch or last.is_return else None


def _why_not_joined(
    run: ITRun, between: MachineInstr | None, mi: MachineInstr, hooks: ARMHooks
) -> Reason | None:
    """Why `mi` cannot join the IT block. Of several causes, the one that would outlast the others."""
    if between and (
        rule := _why_it_stays(between, run, hooks) or (not run.admits(mi) and "it-copy-not-alone")
    ):
        return Reason("it-interrupted", between, rule=rule)
    if leaves := _why_last(run):
        return leaves
    if not run.admits(mi):
        return Reason("it-other-condition", mi, condition=conditions.name(it_code(mi)))
    if hooks.restricts_it:
        return Reason("it-restricted")
    return Reason("it-block-full") if len(run.members) == _LONGEST else None


def _why_it_stays(mi: MachineInstr, run: ITRun, hooks: ARMHooks) -> str | None:
    """The rule that keeps an unpredicated instruction from moving in front of the run."""
    if mi.opcode not in _COPIES or sets_flags(mi):
        return "it-not-a-copy"
    if mi.operands[0].reg in _registers(run, hooks, written=False):
        return "it-copy-overwrites"
    return "it-copy-depends" if mi.operands[1].reg in _registers(run, hooks, written=True) else None


def _registers(run: ITRun, hooks: ARMHooks, *, written: bool) -> set[str]:
    named = (op.reg for mi in run.members for op in mi.operands if op.is_def == written)
    return {
        part for reg in named if reg not in ("", NOREG, "$sp") for part in hooks.registers.with_sub_regs(reg)
    }
