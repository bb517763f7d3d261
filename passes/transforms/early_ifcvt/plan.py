"""The plan for a region: both arms run in the head, and selects there pick what the tail's PHIs picked."""

from typing import NamedTuple

from ....ir.model import memory
from ....ir.model.instr import MachineInstr
from ....ir.model.operand import DEF, KILL, block_ref
from ....ir.model.ssa import Values
from ....ir.target import mcid
from ...decisions import Reason
from ...edit.edges import Edges
from ...edit.plan import Plan, Segment, follower, rebranched
from ...hooks.selects import SelectHooks
from ...hooks.target import Branches, TargetHooks
from .region import Merge, SSARegion, body


class Choice(NamedTuple):
    """How the head comes by the value of one PHI."""

    code: list[MachineInstr]
    remaining: MachineInstr | None
    """The PHI that the tail still needs for its other predecessors."""
    fate: Reason


def choose(region: SSARegion, merge: Merge, hooks: SelectHooks, values: Values) -> Choice:
    """It may create virtual registers and narrow their classes, but leaves the function's code alone."""
    phi, select, _ = merge
    same = _same_value(select.true, select.false, values)
    if len(region.tail.preds) == 2:
        code = [hooks.build_copy(select.result, select.true, values)] if same else []
        code = code or hooks.build_select(select, values)
        return Choice(code, None, Reason("phi-selected", phi, opcode=code[-1].opcode))
    chosen = select.true if same else values.create_like(select.result)
    code = [] if same else hooks.build_select(select._replace(result=chosen), values)
    remaining = _fed_by_head(phi, region, chosen)
    # In a loop's header, the next PHI may choose between this one and another.
    values.place([remaining], region.tail)
    fate = Reason("phi-same", phi) if same else Reason("phi-fed", phi, opcode=code[-1].opcode)
    return Choice(code, remaining, fate)


def plan_for(region: SSARegion, choices: list[Choice], hooks: TargetHooks) -> Plan:
    head, tail, arms, start = region.head, region.tail, region.arms, region.insertion_point
    end = head.first_terminator()
    location = head.instrs[end].debug_location
    selects = [mi.with_debug_location(location) for choice in choices for mi in choice.code]
    own = [*head.instrs[start:end], *selects, *rebranched(head, hooks, code=head.instrs[end:])]
    segments = [*_speculated(region), Segment(head, own)]
    rest = [choice.remaining for choice in choices if choice.remaining] + tail.instrs[len(choices) :]
    if len(tail.preds) == 2 and follower(head, arms) is tail:
        segments.append(Segment(tail, rest, opaque=True))
        return Plan(head, segments, (), Edges.of(tail).normalized(), (*arms, tail), kept=start)
    exits, edges = [Branches(tail)], Edges().plus(tail)
    return Plan(head, segments, exits, edges, arms, kept=start, rewritten={tail: rest}, location=location)


def _speculated(region: SSARegion) -> list[Segment]:
    """A register that both arms kill now dies in the second."""
    *others, last = region.arms
    killed = {op.reg for mi in last.instrs for op in mi.operands if op.is_virtual and op.flags & KILL}

    def sparing(mi: MachineInstr) -> MachineInstr:
        return mi.with_operands(op.with_flag(KILL, False) if op.reg in killed else op for op in mi.operands)

    return [*(Segment(arm, [*map(sparing, body(arm))]) for arm in others), Segment(last, body(last))]


def _fed_by_head(phi: MachineInstr, region: SSARegion, reg: str) -> MachineInstr:
    """With one input from the head, in place of those from its two ways."""
    result, *inputs = phi.operands
    operands = [result]
    for value, source in zip(inputs[::2], inputs[1::2], strict=True):
        if source.value == region.true_pred.id:
            operands += value._replace(reg=reg, text=""), block_ref(region.head.id)
        elif source.value != region.false_pred.id:
            operands += value, source
    return phi.with_operands(operands)


def _same_value(true: str, false: str, values: Values) -> bool:
    """Whether both are the same result of the same pure computation."""
    if true == false:
        return True
    first, second = values.definitions.get(true), values.definitions.get(false)
    if not (first and second and first.operand == second.operand and _is_pure(first.instr)):
        return False
    return _without_results(first.instr).is_identical_to(_without_results(second.instr))


def _is_pure(mi: MachineInstr) -> bool:
    """Whether its results follow from its virtual inputs. An implicit definition, too, counts against it."""
    reads_memory = mi.has(mcid.MAY_LOAD) and not (mi.memory and all(map(memory.is_constant_load, mi.memory)))
    physical = any(op.is_physical for op in mi.operands[mi.desc.num_defs :])
    return not (reads_memory or physical or mi.has(mcid.UNMODELED_SIDE_EFFECTS | mcid.MAY_STORE))


def _without_results(mi: MachineInstr) -> MachineInstr:
    return mi.with_operands(
        op._replace(reg="%", subreg="") if op.is_virtual and op.flags & DEF else op for op in mi.operands
    )
