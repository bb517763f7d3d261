"""Whether every physical register that is read holds a value, by the rules of llc's verifier."""

from collections.abc import Collection, Iterator

from ..instr import MachineInstr
from ..model import Block, MachineFunction
from ..operand import DEAD, DEF, KILL, Kind, preserved_by
from ..target.registers import RegisterInfo
from .finding import Finding


def check_liveness(
    function: MachineFunction, always_live: Collection[str], pristine: Collection[str]
) -> Iterator[Finding]:
    """`pristine` registers are live into every block: callee-saved ones that the function never saves."""
    if function.subtarget and function.tracks_liveness:
        for block in function:
            yield from _check_block(block, function.subtarget.backend.registers, always_live, pristine)


def _check_block(
    block: Block, registers: RegisterInfo, always_live: Collection[str], pristine: Collection[str]
) -> Iterator[Finding]:
    def parts(reg: str) -> tuple[str, ...]:
        return reg, *registers.sub_regs(reg)

    def covered(mi: MachineInstr, reg: str) -> bool:
        """An implicit use of a wider register answers for its parts."""
        wider = registers.super_regs(reg)
        return any(op.is_implicit and not op.is_def and op.reg in wider for op in mi.operands)

    live = {part for reg in (*(live_in.reg for live_in in block.live_ins), *pristine) for part in parts(reg)}
    for bundle in block.instrs:
        ended: set[str] = set()
        started: set[str] = set()
        for mi in (bundle, *bundle.bundled):
            for op in () if mi.is_debug else mi.operands:
                if op.kind is Kind.REGISTER_MASK:
                    ended |= live - preserved_by(op, registers)
                elif op.is_physical and op.flags & DEF:
                    (ended if op.flags & DEAD else started).update(parts(op.reg))
                elif op.is_physical and op.reads_reg:
                    if (
                        op.reg not in always_live
                        and live.isdisjoint(parts(op.reg))
                        and not covered(mi, op.reg)
                    ):
                        yield Finding(mi, op.reg, "undefined-register", f"{op.reg} holds no value here")
                    if op.flags & KILL:
                        ended.update(parts(op.reg))
        live = live - ended | started
