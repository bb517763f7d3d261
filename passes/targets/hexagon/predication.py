"""Hexagon predicates an instruction by giving it another opcode, which reads a predicate register."""

from collections.abc import Sequence
from functools import cached_property
from itertools import takewhile

from ....ir.model.function import Block
from ....ir.model.instr import MachineInstr
from ....ir.model.operand import DEF, IMPLICIT, KILL, Kind, preserved_by
from ....ir.target import mcid
from ....ir.target.hexagon_maps import predicated_opcode
from ...decisions import BlockCost, Cost, Reason, Term
from ...hooks.target import Condition, PredicationHooks, Profit, generic_rule
from ...options import flag
from . import opcodes
from .branches import HexagonBranchHooks, plain_use
from .opcodes import LOOP_SETUPS, PREDICATED_JUMPS

PREDICATED_CALLS = flag("hexagon-pred-calls", "let calls be predicated")

_ARM_LIMIT = 3
_PREDICATE_REGISTERS = frozenset(f"$p{n}" for n in range(4))


def _calls(mi: MachineInstr) -> bool:
    symbols = (Kind.GLOBAL_ADDRESS, Kind.EXTERNAL_SYMBOL)
    return mi.is_call or (mi.is_branch and any(op.kind in symbols for op in mi.operands))


class HexagonPredicationHooks(HexagonBranchHooks, PredicationHooks):
    # LLVM would copy four, but then refuses to predicate them.
    duplication_limit = _ARM_LIMIT
    predicates_in_ssa = True

    def why_unpredicable(self, mi: MachineInstr) -> str | None:
        if mi.bundled:
            return "hexagon-packet"
        if not mi.has(mcid.PREDICABLE):
            if self.is_predicated(mi):
                return "hexagon-predicated"
            writes_predicate = any(op.is_def and op.reg in _PREDICATE_REGISTERS for op in mi.operands)
            compares = writes_predicate and not mi.is_call
            return generic_rule(mi, otherwise="hexagon-compare" if compares else "no-predicated-form")
        if _calls(mi) and not self.given[PREDICATED_CALLS]:
            return "hexagon-call"
        if mi.opcode.startswith("V6_vL32b") and not self.subtarget.has("v62"):
            return "hexagon-vector-load"
        return None

    def why_not_on(self, condition: Condition) -> Reason | None:
        if condition.opcode in LOOP_SETUPS:
            return Reason("hardware-loop-end", opcode=condition.opcode)
        if condition.opcode not in PREDICATED_JUMPS:
            return Reason("new-value-jump", opcode=condition.opcode)
        return None

    def why_irreversible(self, condition: Condition) -> Reason:
        return self.why_not_on(condition) or super().why_irreversible(condition)

    def predicate(self, mi: MachineInstr, condition: Condition) -> MachineInstr:
        opcode = predicated_opcode(
            self.subtarget.backend, mi.opcode, if_false=opcodes.runs_on_false(self.branch_desc(condition))
        )
        assert opcode
        explicit = [op for op in mi.operands if not op.is_implicit]
        results = len(list(takewhile(lambda op: op.flags & (DEF | IMPLICIT) == DEF, explicit)))
        explicit.insert(results, plain_use(condition.operands[0]))
        # The new opcode brings its implicit operands, and the old ones stay behind them.
        return self.rebuild(mi, opcode, self.build(opcode, explicit).operands)

    def after_predicating(self, condition: Condition) -> None:
        """LLVM drops the predicate register's kill flags throughout the function."""
        reg = condition.operands[0].reg
        cleared_in = self._cleared.setdefault(reg, {})
        for block in [block for block in self.function if cleared_in.get(block) != block.instrs]:
            for index, mi in enumerate(block.instrs):
                for op in mi.operands:
                    if op.reg == reg and op.flags & KILL:
                        cleared = (op.with_flag(KILL, False) if op.reg == reg else op for op in mi.operands)
                        block.instrs[index] = mi.with_operands(cleared)
                        break
            cleared_in[block] = block.instrs[:]

    @cached_property
    def _cleared(self) -> dict[str, dict[Block, list[MachineInstr]]]:
        """By register, the code that each block had when it was last cleared, so that it can be skipped."""
        return {}

    def clobbers_predicate(self, mi: MachineInstr, skip_dead: bool) -> bool:
        return any(
            not preserved_by(op, self.registers) >= _PREDICATE_REGISTERS
            if op.kind is Kind.REGISTER_MASK
            else op.is_def and op.reg in _PREDICATE_REGISTERS
            for op in mi.operands
        )

    def weigh(self, head: Block, arms: Sequence[BlockCost], probability: int) -> Profit:
        for arm in arms:
            counted = [mi for top in arm.block.instrs for mi in (top, *top.bundled) if not mi.is_debug]
            if len(counted) > _ARM_LIMIT:
                size = len(counted)
                terms = (Term("arm", size, arm.block),), (Term("hexagon-limit", _ARM_LIMIT),)
                objection = Reason("arm-too-long", arm.block, size=size, limit=_ARM_LIMIT)
                return Profit(objection, Cost("instructions", size, _ARM_LIMIT, *terms))
        return Profit()
