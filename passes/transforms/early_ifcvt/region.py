"""The triangle or diamond that a block heads, and whether its arms may run unconditionally."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import ClassVar, Generic, NamedTuple, TypeVar

from ....ir.model.function import Block
from ....ir.model.instr import INLINE_ASM, PHI, MachineInstr
from ....ir.model.operand import DEF, Kind
from ....ir.model.ssa import Values, incoming, phis
from ....ir.target import mcid
from ...analyses.loops import LoopForest
from ...decisions import CRASHES, Attempt, Reason, Stage
from ...hooks.selects import Select, SelectCycles, SelectHooks
from ...hooks.target import Condition, TargetHooks

H = TypeVar("H", bound=TargetHooks)

# The first that applies is named. None marks a load, which has a reason of its own.
_HAZARDS = {
    mcid.CALL: "speculate-call",
    INLINE_ASM: "speculate-asm",
    mcid.MAY_STORE: "speculate-store",
    mcid.MAY_LOAD: None,
    mcid.MAY_RAISE_FP_EXCEPTION: "speculate-fp",
}


class Merge(NamedTuple):
    """A PHI of the tail, and the select that would stand for it."""

    phi: MachineInstr
    select: Select
    cycles: SelectCycles


@dataclass(slots=True)
class SSARegion:
    head: Block
    tail: Block
    true: Block
    """Where the branch goes when its condition holds: an arm, or the tail."""
    false: Block
    condition: Condition
    merges: list[Merge] = field(default_factory=list)
    insertion_point: int = 0
    """The place in the head for the arms' instructions."""

    @property
    def arms(self) -> tuple[Block, ...]:
        return tuple(block for block in (self.true, self.false) if block is not self.tail)

    @property
    def true_pred(self) -> Block:
        """The tail's predecessor when the condition holds."""
        return self.head if self.true is self.tail else self.true

    @property
    def false_pred(self) -> Block:
        return self.head if self.false is self.tail else self.false


def body(block: Block) -> list[MachineInstr]:
    return block.instrs[: block.first_terminator()]


def hazard(mi: MachineInstr) -> Reason | None:
    """Why the instruction may run only on its own path."""
    if mi.has(PHI):
        return Reason("arm-has-phi", mi)
    if mi.has(mcid.MAY_LOAD) or not mi.is_safe_to_speculate:
        rule = next((rule for flag, rule in _HAZARDS.items() if mi.has(flag)), "speculate-effects")
        return Reason("unsafe-to-speculate", mi, rule=rule) if rule else Reason("arm-loads", mi)
    return None


def worth_telling(hazards: Iterable[Reason | None]) -> list[Reason]:
    """Of one block's. The markers around a call would only repeat its reason."""
    found = [(reason, reason.facts.get("rule")) for reason in hazards if reason]
    calls = any(rule == "speculate-call" for _, rule in found)
    return [reason for reason, rule in found if not (calls and rule == "speculate-effects")]


class Examiner(ABC, Generic[H]):
    """As SSAIfConv::canConvertIf, but it goes on after the first obstacle to name them all."""

    needs_phis: ClassVar[bool] = False
    """Whether a region without PHIs is pointless, as it is for arms that have no effects."""

    def __init__(self, hooks: H, values: Values, loops: LoopForest, limit: int | None) -> None:
        self.hooks, self.values, self.loops, self.limit = hooks, values, loops, limit

    @abstractmethod
    def why_not_merged(self, region: SSARegion) -> Iterator[Reason]:
        """Why the condition cannot pick the results of the two ways."""

    @abstractmethod
    def why_not_moved(self, mi: MachineInstr) -> Reason | None:
        """Why an instruction of an arm cannot run in the head."""

    def examine(self, head: Block) -> tuple[Attempt, SSARegion | None]:
        """There is a region only where converting is legal."""
        if len(head.succs) != 2:
            reason = Reason("not-two-successors", head=head, count=len(head.succs))
            return Attempt(None, (), Stage.HEAD, [reason]), None
        first, second = head.succs if len(head.succs[0].preds) == 1 else head.succs[::-1]
        if detail := self._why_no_shape(head, first, second):
            return Attempt(None, (), Stage.SHAPE, [Reason("no-matching-shape", detail=detail)]), None

        tail = first.succs[0]
        arms = tuple(succ for succ in head.succs if succ is not tail)
        attempt = Attempt("diamond" if len(arms) == 2 else "triangle", arms, Stage.LEGALITY)
        reasons = attempt.reasons
        if len(arms) == 2 and tail.live_ins:
            reasons.append(Reason("tail-live-ins", tail, regs=[live.reg for live in tail.live_ins]))
        if self.needs_phis and not phis(tail):
            reasons.append(Reason("no-phis", tail))
        branches = self.hooks.analyze_branch(head)
        if not (branches and branches.taken in head.succs and branches.taken and branches.condition):
            reasons.append(Reason("branch-unanalyzable", terminators=head.terminators()))
            return attempt, None

        other = second if branches.taken is first else first
        region = SSARegion(head, tail, branches.taken, other, branches.condition)
        reasons += self.why_not_merged(region)
        for arm in region.arms:
            reasons += self._obstacles(head, arm)
        if not reasons and (no_place := self._find_insertion_point(region)):
            reasons.append(no_place)
        return attempt, None if reasons else region

    def _why_no_shape(self, head: Block, first: Block, second: Block) -> Reason | None:
        """`first` has the head as its only predecessor, if either has."""

        def flaw(arm: Block) -> Reason | None:
            if len(arm.preds) != 1:
                other = next((pred for pred in arm.preds if pred is not head), head)
                return Reason("way-is-shared", arm, other=other)
            if len(arm.succs) != 1:
                return Reason("way-forks" if arm.succs else "way-ends", arm, exits=arm.succs[:])
            return None

        found = flaw(first)
        if not found and first.succs[0] is not second:
            found = flaw(second)
            if len(second.preds) != 1 and second.succs != first.succs:
                found = Reason("way-misses", first, next=first.succs[0], other=second)
            elif not found and second.succs != first.succs:
                exits = {"next": first.succs[0], "other_next": second.succs[0]}
                found = Reason("ways-part", first, other=second, **exits)
        loop = self.loops.loop_of.get(head)
        if found and loop and loop.header in head.succs:
            return Reason("way-loops", loop.header)
        return found

    def _obstacles(self, head: Block, arm: Block) -> Iterator[Reason]:
        if arm.live_ins:
            yield Reason("arm-live-ins", arm, regs=[live.reg for live in arm.live_ins])
        instrs = [mi for mi in body(arm) if not mi.is_debug]
        yield from worth_telling(self._obstacle(head, mi) for mi in instrs[: self.limit])
        if self.limit is not None and len(instrs) > self.limit:
            yield Reason("arm-too-large", arm, size=len(instrs), limit=self.limit)

    def _obstacle(self, head: Block, mi: MachineInstr) -> Reason | None:
        if reason := self.why_not_moved(mi):
            return reason
        for op in mi.operands:
            if op.kind is Kind.REGISTER_MASK:
                return Reason("arm-has-regmask", mi)
            found = self.values.definitions.get(op.reg) if op.reads_reg else None
            if found and found.instr.is_terminator and self.values.block_of(found) is head:
                return Reason("depends-on-terminator", mi, definition=found.instr, reg=op.reg)
        return None

    def _find_insertion_point(self, region: SSARegion) -> Reason | None:
        """The last place after all that the arms read, at which nothing that they overwrite is live."""
        units, head = self.hooks.registers.units, region.head
        moved = [mi for arm in region.arms for mi in body(arm) if not mi.is_debug]
        inputs = {op.reg for mi in moved for op in mi.operands if op.is_virtual and op.reads_reg}
        writers = {
            unit: mi for mi in moved[::-1] for op in mi.operands if op.flags & DEF for unit in units(op.reg)
        }
        live: dict[int, tuple[MachineInstr, str]] = {}
        first_terminator, needed = head.first_terminator(), None
        for index in reversed(range(len(head.instrs))):
            mi = head.instrs[index]
            if any(op.flags & DEF and op.reg in inputs for op in mi.operands):
                needed = mi
                break
            for op in mi.operands:
                for unit in units(op.reg) if op.flags & DEF else ():
                    live.pop(unit, None)
            for op in mi.operands:
                for unit in units(op.reg) if op.reads_reg else ():
                    if unit in writers:
                        live.setdefault(unit, (mi, op.reg))
            if not live and (index == first_terminator or not mi.is_terminator):
                region.insertion_point = index
                return None
        unit, (reader, reg) = next(iter(live.items()))
        rule = "hoist-needs" if needed else "hoist-live-in"
        return Reason("no-insertion-point", writers[unit], reg=reg, reader=reader, rule=rule, needed=needed)


class SelectExaminer(Examiner[SelectHooks]):
    needs_phis = True

    def why_not_moved(self, mi: MachineInstr) -> Reason | None:
        return hazard(mi)

    def why_not_merged(self, region: SSARegion) -> Iterator[Reason]:
        """It also fills in the region's selects."""
        for phi in phis(region.tail):
            true, false = incoming(phi, region.true_pred), incoming(phi, region.false_pred)
            if not (true and false):
                yield Reason("no-select", phi, rule="select-incomplete")
                continue
            result, *inputs = (phi.operands[index].reg for index in (0, true, false))
            select = Select(result, region.condition, *inputs)
            cycles = self.hooks.select_cycles(select, self.values)
            if isinstance(cycles, SelectCycles):
                if reg := self.hooks.undefined_input(select, self.values):
                    yield Reason(CRASHES, phi, reg=reg)
                region.merges.append(Merge(phi, select, cycles))
            else:
                found = map(self.values.class_of, (*inputs, result))
                classes = list(dict.fromkeys(rc.name if rc else "none" for rc in found))
                yield Reason("no-select", phi, rule=cycles, classes=classes)
