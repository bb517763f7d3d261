"""Whether every physical register that is read holds a value, by the rules of llc's verifier."""

from collections.abc import Collection, Iterable, Iterator

from ..model.function import Block
from ..model.instr import DEBUG, MachineInstr
from ..model.operand import DEAD, DEF, INTERNAL, KILL, NOREG, RENAMABLE, UNDEF, Kind, preserved_by
from ..model.shape import operand_flaw
from ..problem import Flaw, Severity
from ..target.registers import RegisterInfo
from .defect import Defect

_MASK = Kind.REGISTER_MASK


class LivenessCheck:
    def __init__(self, registers: RegisterInfo, reserved: Collection[str], pristine: Collection[str]) -> None:
        """`pristine` registers are live into every block: callee-saved ones that the function never saves."""
        self.registers, self.reserved = registers, reserved
        self.parts = registers.with_sub_regs
        self.pristine = {part for reg in pristine for part in self.parts(reg)}
        self.live_out: dict[Block, set[str]] = {}

    def walk(self, block: Block) -> Iterator[Defect]:
        parts = self.parts
        live = self.pristine.union(*[parts(live_in.reg) for live_in in block.live_ins])
        held = set(live)
        lost: dict[str, MachineInstr] = {}
        for bundle in block.instrs:
            ended: list[str] = []
            started: list[str] = []
            for mi in (bundle, *bundle.bundled):
                for index, op in enumerate(() if mi.properties & DEBUG else mi.operands):
                    reg, flags = op.reg, op.flags
                    if not reg or reg == NOREG or reg[0] != "$":
                        if op.kind is _MASK:
                            ended += live - preserved_by(op, self.registers)
                        continue
                    if flags & RENAMABLE and reg in self.reserved:
                        message = f"{reg} is reserved, and so cannot be 'renamable'"
                        yield Defect(mi, operand_flaw(mi, index, "register-flag", message))
                    if flags & DEF:
                        (ended if flags & DEAD else started).extend(parts(reg))
                    elif not flags & (UNDEF | INTERNAL):
                        if reg not in live and not self.is_excused(mi, reg, live):
                            yield Defect(mi, _undefined(mi, index, block, lost.get(reg)))
                            live.add(reg)
                        if flags & KILL:
                            ended += parts(reg)
            for reg in ended:
                lost[reg] = bundle
            live.difference_update(ended)
            live.update(started)
            held.update(started)
        # llc's own flags are often too eager, so only a register that the block never had counts as absent.
        held.update(lost)
        self.live_out[block] = held

    def is_excused(self, mi: MachineInstr, reg: str, live: set[str]) -> bool:
        """A live part will do, and so will an implicit use of a wider register, which is checked itself."""
        if reg in self.reserved or not live.isdisjoint(self.registers.sub_regs(reg)):
            return True
        wider = self.registers.super_regs(reg)
        return any(op.is_implicit and not op.is_def and op.reg in wider for op in mi.operands)

    def stale_live_ins(self, blocks: Iterable[Block]) -> Iterator[Defect]:
        """Of those whose predecessors have all been walked."""
        for block in blocks:
            held = [self.live_out[pred] for pred in block.preds if pred in self.live_out]
            if not (block.prev and held and len(held) == len(block.preds)) or block.is_eh_pad:
                continue
            for reg, _ in block.live_ins:
                if reg in held[0] or reg in self.reserved:
                    continue
                if all(regs.isdisjoint((reg, *self.registers.aliases(reg))) for regs in held):
                    message = f"{reg} is live into {block}, but no predecessor defines it or has it live in"
                    yield Defect(block, Flaw(reg, "stale-live-in", message, Severity.WARNING))


def _undefined(mi: MachineInstr, index: int, block: Block, ender: MachineInstr | None) -> Flaw:
    reg = mi.operands[index].reg
    if ender is None:
        message = f"{reg} is neither live into {block} nor defined in it before this"
        return operand_flaw(mi, index, "undefined-register", message)
    how = (
        "killed" if any(op.flags & KILL and op.reg == reg for op in ender.operands) else "killed or clobbered"
    )
    return operand_flaw(mi, index, "killed-register", f"{reg} was {how} by the earlier {ender.opcode}")
