"""Whether every physical register that is read holds a value, by the rules of llc's verifier."""

from collections.abc import Collection, Iterator

from ..instr import MachineInstr
from ..model import Block, MachineFunction
from ..operand import DEAD, DEF, KILL, RENAMABLE, Kind, preserved_by
from ..problem import Flaw, Severity
from ..target.registers import RegisterInfo
from .finding import Finding, operand_flaw


class LivenessCheck:
    def __init__(self, registers: RegisterInfo, reserved: Collection[str], pristine: Collection[str]) -> None:
        """`pristine` registers are live into every block: callee-saved ones that the function never saves."""
        self.registers, self.reserved = registers, reserved
        self.pristine = {part for reg in pristine for part in self.parts(reg)}
        self.live_out: dict[Block, set[str]] = {}

    def parts(self, reg: str) -> tuple[str, ...]:
        return reg, *self.registers.sub_regs(reg)

    def check(self, function: MachineFunction, skipped: Collection[Block]) -> Iterator[Finding]:
        for block in function:
            if block not in skipped:
                yield from self.walk(block)
        for block in function:
            if block.prev and not block.is_eh_pad and all(pred in self.live_out for pred in block.preds):
                yield from self.stale_live_ins(block)

    def walk(self, block: Block) -> Iterator[Finding]:
        live = self.pristine.union(*(self.parts(reg) for reg, _ in block.live_ins))
        held = set(live)
        lost: dict[str, MachineInstr] = {}
        for bundle in block.instrs:
            ended: set[str] = set()
            started: set[str] = set()
            for mi in (bundle, *bundle.bundled):
                for index, op in enumerate(() if mi.is_debug else mi.operands):
                    if op.kind is Kind.REGISTER_MASK:
                        ended |= live - preserved_by(op, self.registers)
                    if not op.is_physical:
                        continue
                    if op.flags & RENAMABLE and op.reg in self.reserved:
                        message = f"{op.reg} is reserved, and so cannot be 'renamable'"
                        yield Finding(mi, operand_flaw(mi, index, "register-flag", message))
                    if op.flags & DEF:
                        (ended if op.flags & DEAD else started).update(self.parts(op.reg))
                    elif op.reads_reg:
                        if op.reg not in live and not self.is_excused(mi, op.reg, live):
                            yield Finding(mi, _undefined(mi, index, block, lost.get(op.reg)))
                            live.add(op.reg)
                        if op.flags & KILL:
                            ended.update(self.parts(op.reg))
            if ended:
                lost.update(dict.fromkeys(ended, bundle))
                live -= ended
            live |= started
            held |= started | ended
        # llc's own flags are often too eager, so only a register that the block never had counts as absent.
        self.live_out[block] = held

    def is_excused(self, mi: MachineInstr, reg: str, live: set[str]) -> bool:
        """A live part will do, and so will an implicit use of a wider register, which is checked itself."""
        if reg in self.reserved or not live.isdisjoint(self.registers.sub_regs(reg)):
            return True
        wider = self.registers.super_regs(reg)
        return any(op.is_implicit and not op.is_def and op.reg in wider for op in mi.operands)

    def stale_live_ins(self, block: Block) -> Iterator[Finding]:
        for reg, _ in block.live_ins if block.preds else ():
            related = (reg, *self.registers.aliases(reg))
            if reg not in self.reserved and all(self.live_out[p].isdisjoint(related) for p in block.preds):
                message = f"{reg} is live into {block}, but no predecessor defines it or has it live in"
                yield Finding(block, Flaw(reg, "stale-live-in", message, Severity.WARNING))


def _undefined(mi: MachineInstr, index: int, block: Block, ender: MachineInstr | None) -> Flaw:
    reg = mi.operands[index].reg
    if ender is None:
        message = f"{reg} is neither live into {block} nor defined in it before this"
        return operand_flaw(mi, index, "undefined-register", message)
    how = (
        "killed" if any(op.flags & KILL and op.reg == reg for op in ender.operands) else "killed or clobbered"
    )
    return operand_flaw(mi, index, "killed-register", f"{reg} was {how} by the earlier {ender.opcode}")
