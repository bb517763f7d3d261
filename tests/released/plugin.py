"""A pass and a target as they were written against dc9b377. They must never change."""

from mirls.api import (
    BlockPass,
    Branches,
    Condition,
    PredicationHooks,
    Profit,
    Reason,
    Statistic,
    flag,
    loops,
)

KEEP_IN_LOOPS = flag("keep-kills-in-loops", "leave the KILL instructions of loops alone")
REMOVED = Statistic("drop-kills", "Number of KILL instructions removed")


class DropKills(BlockPass):
    name = "drop-kills"
    title = "Drop KILL instructions"
    debug_type = "drop-kills"
    options = (KEEP_IN_LOOPS,)
    preserves = (loops,)

    def run_on_block(self, block, context):
        if context.options[KEEP_IN_LOOPS] and block in context.analyses.get(loops).loop_of:
            return False
        kept = [mi for mi in block.instrs if mi.opcode != "KILL"]
        removed, block.instrs = len(block.instrs) - len(kept), kept
        context.statistics[REMOVED] += removed
        context.trace(self.debug_type, f"{block}: {removed} removed")
        return removed > 0


class SparcHooks(PredicationHooks):
    passes = ("if-converter",)

    def analyze_branch(self, block, modify=False):
        ending = block.terminators()
        if not ending:
            return Branches()
        if [mi.opcode for mi in ending] != ["BCOND"]:
            return None
        target, code = ending[0].operands[:2]
        return Branches(
            self.function.blocks[target.value], None, Condition((target, code), line=ending[0].line)
        )

    def remove_branch(self, block):
        before, block.instrs = len(block.instrs), [mi for mi in block.instrs if mi.opcode != "BCOND"]
        return before - len(block.instrs)

    def insert_branch(self, block, branches, location=None):
        target, code = branches.condition.operands
        target = target._replace(value=branches.taken.id, text=f"%{branches.taken}")
        block.instrs.append(self.build("BCOND", (target, code), location, branches.condition.line))

    def reverse(self, condition):
        target, code = condition.operands
        return condition._replace(
            operands=(target, code._replace(value=code.value ^ 8, text=str(code.value ^ 8)))
        )

    def spell(self, condition):
        return {1: "e", 9: "ne"}[condition.operands[1].value]

    def is_predicated(self, mi):
        return mi.opcode == "MOVICCri"

    def why_unpredicable(self, mi):
        return None if mi.opcode == "ORri" else "no-predicated-form"

    def predicate(self, mi, condition):
        result, zero, value = mi.operands[:3]
        return self.rebuild(mi, "MOVICCri", (result, value, zero, condition.operands[1]))

    def clobbers_predicate(self, mi, skip_dead):
        return any(op.is_def and op.reg == "$icc" for op in mi.operands)

    def weigh(self, head, arms, probability):
        (arm,) = arms
        if arm.block.instrs[0].operands[2].value == 1:
            return Profit()
        return Profit(Reason("sparc-not-one", arm.block, cycles=arm.cycles))
