"""As the manual of 49e06c8 prints it. It must never change."""

from mirls.api import BlockPass, Statistic, flag, loops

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
