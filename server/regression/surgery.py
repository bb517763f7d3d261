"""Cuts in a function that leave it well formed, though not what it computed. Each works in place."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from itertools import chain, islice

from ...ir.model.function import Block, MachineFunction
from ...ir.model.instr import PHI, MachineInstr, make_instr
from ...ir.model.operand import DEF, IMPLICIT, KILL, UNDEF, Kind, LiveIn, block_ref, register
from ...ir.model.ssa import Values, move_successors, phis
from ...ir.model.virtual_registers import with_class
from ...ir.target.registers import RegClass
from ...passes.analyses import Analyses
from ...passes.analyses.dominators import dominators
from ...passes.analyses.target import target_hooks
from ...passes.edit.live_regs import live_into
from ...passes.hooks.target import Branches, TargetHooks


def distances(start: Block, backwards: bool = False) -> dict[Block, int]:
    found, work = {start: 0}, [start]
    for block in work:
        for other in block.preds if backwards else block.succs:
            if other not in found:
                found[other] = found[block] + 1
                work.append(other)
    return found


def end_at(function: MachineFunction, blocks: Iterable[Block], keep_code: bool) -> None:
    """The blocks return, in the function's simplest way. Where it never returns, they just end."""
    ends = (block.instrs[-1] for block in function if block.instrs and not block.succs)
    returns = (mi for mi in ends if mi.is_return and not mi.is_call)
    ending = [_bare(mi) for mi in sorted(returns, key=lambda mi: len(str(_bare(mi))))[:1]]
    for block in blocks:
        block.instrs = [*block.instrs[: block.first_terminator() * keep_code], *ending]
        block.clear_successors()


def _bare(mi: MachineInstr) -> MachineInstr:
    needed = (*mi.desc.implicit_uses, *mi.desc.implicit_defs)
    return make_instr(mi.desc, tuple(op for op in mi.operands if not op.is_implicit or op.reg in needed))


def enter_at(function: MachineFunction, block: Block, hooks: TargetHooks) -> None:
    entry = function.first
    assert entry
    if block is not entry:
        start = function.create_block(entry)
        function.move_after(start, None)
        start.add_successor(block)
        hooks.insert_branch(start, Branches(block))
        block.instrs = block.instrs[len(phis(block)) :]


def keep_edge(block: Block, succ: Block, hooks: TargetHooks) -> None:
    block.instrs = block.instrs[: block.first_terminator()]
    block.clear_successors()
    block.add_successor(succ)
    if succ is not block.next:
        hooks.insert_branch(block, Branches(succ))


def dissolve(function: MachineFunction, block: Block, hooks: TargetHooks) -> bool:
    """Join a block to its only predecessor, or lead past one that does nothing, if either applies."""
    before, branches = block.prev, hooks.analyze_branch(block)
    if before and block.preds == [before] and before.succs == [block]:
        before.instrs = before.instrs[: before.first_terminator()] + block.instrs[len(phis(block)) :]
        before.clear_successors()
        move_successors(block, before)
    elif before and branches and len(block.succs) == 1 and not block.first_terminator():
        (succ,) = block.succs
        if succ is block or (
            succ is not block.next and before in block.preds and hooks.can_fall_through(before)
        ):
            return False
        for pred in list(dict.fromkeys(block.preds)):
            succ.instrs[: len(phis(succ))] = [_also_from(phi, block, pred) for phi in phis(succ)]
            pred.redirect(block, succ)
    else:
        return False
    function.erase(block)
    return True


def _also_from(phi: MachineInstr, old: Block, new: Block) -> MachineInstr:
    values = {
        source.value: value for value, source in zip(phi.operands[1::2], phi.operands[2::2], strict=False)
    }
    if new.id in values or old.id not in values:
        return phi
    return phi.with_operands((*phi.operands, values[old.id], block_ref(new.id)))


def mend(function: MachineFunction, before: MachineFunction) -> None:
    """After any cut: drop what is out of reach, and define the virtual registers that now lack it."""
    assert function.first and function.subtarget
    reachable = distances(function.first)
    for block in [block for block in function if block not in reachable]:
        function.erase(block)
    function.renumber()
    for block in function:
        block.normalize_probabilities()
        block.instrs[: len(phis(block))] = [_only_from(phi, block.preds) for phi in phis(block)]
    if not function.has_virtual_registers:
        return
    operands = [
        op for block in function for mi in block.instrs for op in mi.bundle_operands() if op.is_virtual
    ]
    defined, old = {op.reg for op in operands if op.is_def}, Values(before)
    read = (op.reg for op in operands if op.reg not in defined and not op.flags & UNDEF)
    for reg in reversed(dict.fromkeys(read)):
        if found := old.class_of(reg):
            _define_at_entry(function, reg, found)
            # Now that it lives from the entry on, its last use may be another.
            for block in function:
                block.instrs = [
                    mi.with_operands(op.with_flag(KILL, False) if op.reg == reg else op for op in mi.operands)
                    for mi in block.instrs
                ]


def _define_at_entry(function: MachineFunction, reg: str, reg_class: RegClass) -> None:
    """As an argument, in a register that no other has. Passes may fold away a value that is undefined."""
    entry, hooks = function.first, Analyses(function).get(target_hooks)
    assert entry and function.subtarget
    backend = function.subtarget.backend
    taken = [op.reg for mi in entry.instrs if is_argument(mi) for op in mi.operands if op.is_physical]
    free = (
        member
        for member in reg_class.members
        if hooks and member not in hooks.reserved
        if not any(backend.registers.overlap(member, other) for other in taken)
    )
    sources = [register(member) for member in islice(free, 1)]
    desc = backend.instr("COPY" if sources else "IMPLICIT_DEF")
    assert desc
    entry.instrs.insert(0, make_instr(desc, (with_class(register(reg, DEF), reg_class.name), *sources)))
    listed = {live.reg for live in entry.live_ins}
    entry.live_ins = [*entry.live_ins, *(LiveIn(op.reg) for op in sources if op.reg not in listed)]


def is_argument(mi: MachineInstr) -> bool:
    """In the entry block: whether it gives a virtual register its value from outside the function."""
    if mi.opcode == "COPY":
        return mi.operands[0].is_virtual and mi.operands[1].is_physical
    return mi.opcode == "IMPLICIT_DEF"


def return_with(function: MachineFunction, block: Block, reg: str) -> bool:
    """Each return that has the value of a register from this block uses it. Says whether there is one."""
    tree, is_used = Analyses(function).get(dominators), False
    for end in distances(block):
        if end.instrs and (mi := end.instrs[-1]).is_return and not mi.is_call:
            is_new = all(op.reg != reg for op in mi.operands)
            if is_new and (not register(reg).is_virtual or tree.dominates(block, end)):
                end.instrs[-1], is_used = mi.with_operands((*mi.operands, register(reg, IMPLICIT))), True
    return is_used


def _only_from(phi: MachineInstr, preds: Collection[Block]) -> MachineInstr:
    ids = {pred.id for pred in preds}
    pairs = zip(phi.operands[1::2], phi.operands[2::2], strict=False)
    kept = (pair for pair in pairs if pair[1].kind is Kind.BLOCK and pair[1].value in ids)
    return phi.with_operands((phi.operands[0], *chain(*kept))) if phi.has(PHI) else phi


def recompute_live_ins(function: MachineFunction, hooks: TargetHooks) -> None:
    numbers = hooks.registers.numbers

    def order(live_in: LiveIn) -> int:
        return numbers.get(live_in.reg, 0)

    for block in function:
        block.live_ins = []
    work = dict.fromkeys(function)
    while work:
        block, _ = work.popitem()
        if (found := sorted(live_into(block, hooks), key=order)) != block.live_ins:
            block.live_ins = found
            work |= dict.fromkeys(block.preds)
