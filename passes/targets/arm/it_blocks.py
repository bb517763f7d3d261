"""`thumb2-it`: bundles predicated instructions under the IT instructions that Thumb2 needs."""

from ....ir.model.function import Block, MachineFunction
from ....ir.model.instr import MachineInstr
from ....ir.model.operand import IMPLICIT, KILL, NOREG, immediate, register
from ...analyses.dominators import dominators, reverse_post_order
from ...analyses.loops import loops
from ...edit.bundles import bundle
from ...framework.base import BlockPass, Context, Statistic
from ...options import ANNOTATE
from . import conditions
from .branches import CONDITIONAL
from .hooks import ARMHooks

_DEBUG_TYPE = "thumb2-it"
IT_BLOCKS = Statistic(_DEBUG_TYPE, "Number of IT blocks inserted")
MOVED = Statistic(_DEBUG_TYPE, "Number of predicated instructions moved")
_ITSTATE = "$itstate"
_COPIES = ("MOVr", "MOVr_TC", "tMOVr", "t2MOVr")


def _code(mi: MachineInstr) -> int:
    """A conditional branch carries its own condition, and needs no IT."""
    return conditions.AL if mi.opcode in CONDITIONAL else conditions.code_of(mi)


class Thumb2ITBlocks(BlockPass):
    name = "thumb2-it"
    title = "Thumb IT blocks insertion pass"
    debug_type = _DEBUG_TYPE
    preserves = (reverse_post_order, dominators, loops)

    def run(self, function: MachineFunction, context: Context) -> bool:
        return context.hooks(ARMHooks).is_thumb2 and super().run(function, context)

    def run_on_block(self, block: Block, context: Context) -> bool:
        before = context.statistics[IT_BLOCKS]
        rest, block.instrs = block.instrs[::-1], []
        while rest:
            if _code(rest[-1]) == conditions.AL:
                block.instrs.append(rest.pop())
            else:
                block.instrs += _ITBlock(context).take(rest)
        return context.statistics[IT_BLOCKS] > before


class _ITBlock:
    def __init__(self, context: Context) -> None:
        self.context, self.hooks = context, context.hooks(ARMHooks)
        self.members: list[MachineInstr] = []
        self.codes: list[int] = []
        self.written: set[str] = set()
        self.read: set[str] = set()

    def take(self, rest: list[MachineInstr]) -> list[MachineInstr]:
        """Pop one IT block off a reversed list. Returns the copies hoisted out of it, then its bundle."""
        hoisted = []
        self.add(rest.pop())
        last = self.members[0]
        while len(self.codes) < (1 if self.hooks.restricts_it else 4) and not (
            last.is_branch or last.is_return
        ):
            upcoming = (index for index in reversed(range(len(rest))) if not rest[index].is_debug)
            if (index := next(upcoming, None)) is None:
                break
            last, after = rest[index], next(upcoming, None)
            if self.belongs(last):
                self.members += rest[:index:-1]
                del rest[index:]
                self.add(last)
            elif after is not None and self.belongs(rest[after]) and self.can_hoist(last):
                del rest[index]
                hoisted.append(
                    last.with_operands(
                        op.with_flag(KILL, False) if op.reg in self.read else op for op in last.operands
                    )
                )
                self.context.statistics[MOVED] += 1
            else:
                break
        return [*hoisted, self.finish()]

    def belongs(self, mi: MachineInstr) -> bool:
        return _code(mi) in (self.codes[0], conditions.opposite(self.codes[0]))

    def add(self, mi: MachineInstr) -> None:
        self.members.append(mi.with_operands((*mi.operands, register(_ITSTATE, IMPLICIT))))
        self.codes.append(_code(mi))
        for op in mi.operands:
            if op.reg not in ("", NOREG, "$sp"):
                (self.written if op.is_def else self.read).update(self.hooks.registers.with_sub_regs(op.reg))

    def can_hoist(self, mi: MachineInstr) -> bool:
        if mi.opcode not in _COPIES or _code(mi) != conditions.AL:
            return False
        sets_flags = any(op.is_def and op.reg == conditions.CPSR for op in mi.operands)
        return not (sets_flags or mi.operands[0].reg in self.read or mi.operands[1].reg in self.written)

    def finish(self) -> MachineInstr:
        # From bit 3 down: a 1 for each "else", and a last 1 that ends the block.
        first, *others = self.codes
        mask = sum((code != first) << 3 - slot for slot, code in enumerate(others)) | 8 >> len(others)
        *operands, state = self.members[-1].operands
        self.members[-1] = self.members[-1].with_operands((*operands, state.with_flag(KILL)))
        spelled = f"IT{''.join('T' if code == first else 'E' for code in others)} {conditions.name(first)}"
        operands = [immediate(first), immediate(mask, spelled if self.context.options[ANNOTATE] else "")]
        it = self.hooks.build("t2IT", operands, self.members[0].debug_location)
        self.context.trace(_DEBUG_TYPE, spelled)
        self.context.statistics[IT_BLOCKS] += 1
        return bundle([it, *self.members], self.hooks)
