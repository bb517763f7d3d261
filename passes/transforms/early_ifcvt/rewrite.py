"""Moves the arms into the head, and turns the tail's PHIs into selects."""

from ....ir.model import memory
from ....ir.model.instr import MachineInstr
from ....ir.model.operand import DEF, KILL, block_ref
from ....ir.model.ssa import Definition, Values, all_incoming, move_successors
from ....ir.target import mcid
from ...decisions import Reason
from ...hooks.selects import SelectHooks
from ...hooks.target import Branches
from .region import Merge, Region, body


def absorbs_tail(region: Region) -> bool:
    """Whether nothing else will lead to the tail, and nothing will lie between the head and it."""
    following = region.head.next
    while following in region.arms:
        following = following and following.next
    return len(region.tail.preds) == 2 and following is region.tail


def convert(region: Region, hooks: SelectHooks, values: Values) -> list[Reason]:
    """Says what became of each PHI."""
    head, tail, absorbs = region.head, region.tail, absorbs_tail(region)
    location = head.terminators()[0].debug_location
    hoisted = _hoisted(region)
    if len(tail.preds) == 2:
        made = [_replace_phi(merge, hooks, values) for merge in region.merges]
        del tail.instrs[: len(made)]
    else:
        made = []
        for index, merge in enumerate(region.merges):
            tail.instrs[index], instrs = _narrow_phi(region, merge, hooks, values)
            values.definitions[merge.select.result] = Definition(tail.instrs[index], 0, tail)
            made.append(instrs)
    code = "phi-selected" if len(tail.preds) == 2 else "phi-fed"
    fates = [
        Reason(code, merge.phi, opcode=instrs[-1].opcode) if instrs else Reason("phi-same", merge.phi)
        for merge, instrs in zip(region.merges, made, strict=True)
    ]
    selects = [mi.with_debug_location(location) for instrs in made for mi in instrs]
    end = head.first_terminator()
    head.instrs[end:end] = selects
    head.instrs[region.insertion_point : region.insertion_point] = hoisted
    values.place(hoisted + selects, head)

    head.clear_successors()
    hooks.remove_branch(head)
    for arm in region.arms:
        hooks.function.erase(arm)
    if absorbs:
        head.instrs += tail.instrs
        move_successors(tail, head)
        values.join(tail, head)
        hooks.function.erase(tail)
    else:
        hooks.insert_branch(head, Branches(tail), location)
        head.add_successor(tail)
    return fates


def _hoisted(region: Region) -> list[MachineInstr]:
    """A register that both arms kill now dies in the second."""
    *first, last = region.arms
    killed = {op.reg for mi in last.instrs for op in mi.operands if op.is_virtual and op.flags & KILL}
    return [
        mi.with_operands(op.with_flag(KILL, False) if op.reg in killed else op for op in mi.operands)
        for arm in first
        for mi in body(arm)
    ] + body(last)


def _replace_phi(merge: Merge, hooks: SelectHooks, values: Values) -> list[MachineInstr]:
    select = merge.select
    if _same_value(select.true, select.false, values):
        return [hooks.build_copy(select.result, select.true, values)]
    return hooks.build_select(select, values)


def _narrow_phi(
    region: Region, merge: Merge, hooks: SelectHooks, values: Values
) -> tuple[MachineInstr, list[MachineInstr]]:
    """The PHI that stays for the tail's other predecessors, and the select that feeds it from the head."""
    select, reg, instrs = merge.select, merge.select.true, []
    if not _same_value(select.true, select.false, values):
        reg = values.create_like(select.result)
        instrs = hooks.build_select(select._replace(result=reg), values)
    operands = list(merge.phi.operands)
    for index in all_incoming(merge.phi, region.true_pred):
        operands[index : index + 2] = operands[index]._replace(reg=reg, text=""), block_ref(region.head.id)
    for index in reversed(all_incoming(merge.phi, region.false_pred)):
        del operands[index : index + 2]
    return merge.phi.with_operands(operands), instrs


def _same_value(true: str, false: str, values: Values) -> bool:
    """Whether both come from the same pure computation."""
    if true == false:
        return True
    first, second = values.definitions.get(true), values.definitions.get(false)
    if not (first and second and first.operand == second.operand):
        return False
    mi = first.instr
    if mi.has(mcid.UNMODELED_SIDE_EFFECTS | mcid.MAY_STORE):
        return False
    if mi.has(mcid.MAY_LOAD) and not (mi.memory and all(map(memory.is_constant_load, mi.memory))):
        return False
    # LLVM counts every operand after the results, implicit definitions too.
    if any(op.is_physical for op in mi.operands[mi.desc.num_defs :]):
        return False
    return _without_results(mi).is_identical_to(_without_results(second.instr))


def _without_results(mi: MachineInstr) -> MachineInstr:
    return mi.with_operands(
        op._replace(reg="%", subreg="") if op.is_virtual and op.flags & DEF else op for op in mi.operands
    )
