"""ARM's test of whether predication pays."""

from collections.abc import Sequence

from ....ir.model import probability
from ....ir.model.function import Block
from ....ir.model.instr import MachineInstr
from ....ir.target.registers import RegisterInfo
from ....ir.target.subtarget import Subtarget
from ...decisions import BlockCost, Cost, Reason, Term
from ...edit.live_regs import modifies, reads
from . import conditions

_UNIT = 1024
_LOW_REGISTERS = {f"$r{n}" for n in range(8)}


def cbz_compare(block: Block, branch: MachineInstr, registers: RegisterInfo) -> MachineInstr | None:
    """The comparison with zero that a later pass could fold, with this branch, into a CBZ or CBNZ."""
    if branch.opcode != "t2Bcc":
        return None
    earlier = block.instrs[: block.instrs.index(branch)]
    for index in reversed(range(len(earlier))):
        mi = earlier[index]
        if modifies(mi, conditions.CPSR, registers) or reads(mi, conditions.CPSR, registers):
            if mi.opcode not in ("tCMPi8", "t2CMPri") or conditions.code_of(mi) != conditions.AL:
                return None
            tested, zero = mi.operands[0].reg, mi.operands[1].value == 0
            changed = any(modifies(later, tested, registers) for later in earlier[index + 1 :])
            return mi if zero and tested in _LOW_REGISTERS and not changed else None
    return None


def cbz_outlook(block: Block) -> Reason:
    """Whether the CBZ that LLVM counts on can form from the branch that ends the block."""
    branch = block.instrs[-1]
    if (name := conditions.name(conditions.code_of(branch))) not in ("eq", "ne"):
        return Reason("arm-cbz-wrong-test", branch, condition=name)
    for succ in block.succs:
        if any(live_in.reg == conditions.CPSR for live_in in succ.live_ins):
            return Reason("arm-cbz-flags-read", succ)
    return Reason("arm-cbz-may-form")


def _fixed_point(term: Term) -> int:
    """In LLVM's unsigned 1/1024 cycles. A diamond's count can be negative, and then wraps."""
    amount = int(term.amount * _UNIT) % 2**32
    return amount if term.weight is None else probability.scale(term.weight, amount)


def cycle_cost(subtarget: Subtarget, arms: Sequence[BlockCost], likelihood: int) -> Cost:
    """`likelihood` is that of the first arm, which in a diamond is the taken one."""
    first, second = arms[0], arms[1] if len(arms) > 1 else None
    unlikelihood = probability.ONE - likelihood
    penalty = subtarget.sched.mispredict_penalty
    predicated = [Term("arm", arm.cycles, arm.block) for arm in arms]
    if extra := sum(arm.predication_cycles for arm in arms):
        predicated.append(Term("arm-flag-setting", extra))

    if not subtarget.has("no-branch-predictor"):
        branching = [
            Term("path", first.cycles, first.block, likelihood),
            Term("path", second.cycles if second else 0, second.block if second else None, unlikelihood),
            Term("branch", 1),
            Term("arm-mispredict", penalty / 10),
        ]
    elif second:
        predicated.append(Term("dropped-branch", -1))
        branching = [
            Term("arm-taken-path", first.cycles + penalty, first.block, likelihood),
            Term("arm-untaken-path", second.cycles + 1, second.block, unlikelihood),
        ]
    else:
        branching = [
            Term("arm-untaken-path", first.cycles + 1, first.block, likelihood),
            Term("arm-taken-path", penalty, None, unlikelihood),
        ]
    if subtarget.has("no-branch-predictor") and subtarget.has("thumb-mode"):
        if (more_it_blocks := sum(arm.cycles for arm in arms) // 4 - 1) > 0:
            predicated.append(Term("arm-it-blocks", more_it_blocks))

    totals = [sum(map(_fixed_point, terms)) % 2**32 / _UNIT for terms in (predicated, branching)]
    return Cost("cycles", totals[0], totals[1], tuple(predicated), tuple(branching), tuple(arms))
