"""The edits that folding makes. Each keeps the edges, the record and the statistics in step."""

from collections.abc import Sequence

from ....ir.model.function import Block
from ....ir.model.instr import DEBUG, MachineInstr
from ....ir.target import mcid
from ...decisions import Change, Reason
from ...edit.quirks import QUIRKS
from ...framework.base import Context, Statistic
from ...hooks.target import Branches, TargetHooks

DEBUG_TYPE = "branch-folder"
DEAD_BLOCKS = Statistic(DEBUG_TYPE, "Number of dead blocks removed")
BRANCH_OPTS = Statistic(DEBUG_TYPE, "Number of branches optimized")


def branch_location(block: Block) -> str | None:
    """The debug location of the block's branches, where they agree."""
    locations = set()
    for mi in reversed(block.instrs):
        if not mi.properties & (mcid.TERMINATOR | DEBUG):
            break
        if mi.properties & mcid.BRANCH:
            locations.add(mi.debug_location if mi.attachments else None)
    return locations.pop() if len(locations) == 1 else None


def replace_branches(hooks: TargetHooks, block: Block, branches: Branches) -> None:
    location = branch_location(block)
    hooks.remove_branch(block)
    if branches.taken:
        hooks.insert_branch(block, branches, location)


def combined(mi: MachineInstr, twin: MachineInstr, claims: int) -> MachineInstr:
    """One instruction for two identical ones. An operand keeps the flags in `claims` that both have."""
    if mi.has(mcid.MAY_LOAD | mcid.MAY_STORE) and mi.memory != twin.memory:
        mi = mi.with_memory(mi.memory + twin.memory if mi.memory and twin.memory else ())
    pairs = zip(mi.operands, twin.operands, strict=True)
    mi = mi.with_operands(op.with_flag(claims & ~other.flags, False) for op, other in pairs)
    return mi if mi.debug_location == twin.debug_location else mi.with_debug_location(None)


class BlockEditor:
    """Its edits return True, so that a rule can end with one."""

    def __init__(self, context: Context) -> None:
        self.context, self.function = context, context.function
        self.hooks, self.quirks = context.hooks(TargetHooks), context.options[QUIRKS]

    def note(self, what: Reason, *blocks: Block) -> None:
        self.context.record.changes.append(Change(what, blocks))

    def count_branch(self) -> bool:
        self.context.statistics[BRANCH_OPTS] += 1
        return True

    def rebranch(self, block: Block, branches: Branches) -> bool:
        """Spell the same edges in another way."""
        replace_branches(self.hooks, block, branches)
        return self.count_branch()

    def drop_test(self, block: Block, old: Branches, jump_to: Block | None) -> bool:
        """All ways out of the block lead to one place."""
        if old.condition:
            self.context.record.removed[old.condition.line] = Reason("branch-redundant", target=old.taken)
        return self.rebranch(block, Branches(jump_to))

    def move(self, block: Block, after: Block | None) -> bool:
        self.function.move_after(block, after)
        return True

    def join(self, upper: Block, lower: Block, code: Sequence[MachineInstr]) -> bool:
        """The upper block goes on with `code`, and then wherever the lower one did."""
        upper.instrs += code
        lower.instrs = []
        upper.clear_successors()
        upper.take_successors(lower)
        self.note(Reason("blocks-joined", lower, target=upper), upper)
        return True

    def bypass(self, block: Block, target: Block, preds: Sequence[Block]) -> bool:
        """`target` takes over these predecessors, its place in jump tables, and its edges to landing pads."""
        moving = set(preds)
        self.note(Reason("block-bypassed", block, target=target), *filter(moving.__contains__, block.preds))
        for pred in preds:
            pred.redirect(block, target)
        for succ in block.succs:
            if succ is not target and succ not in target.succs:
                target.add_successor(succ, block.probability(succ))
        for table in self.function.jump_tables.values():
            table[:] = [target.id if entry == block.id else entry for entry in table]
        return True

    def delete(self, block: Block) -> bool:
        for branch in block.conditional_branches():
            self.context.record.removed[branch.line] = Reason("block-unreachable", block)
        self.function.erase(block)
        self.context.statistics[DEAD_BLOCKS] += 1
        return True
