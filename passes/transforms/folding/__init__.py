"""Branch folding: tail merging, branch clean-up and, outside the if-converter, hoisting."""

from ....ir.model.operand import Kind
from ...analyses import profile
from ...framework.base import Context
from ...options import integer, optional_flag
from .edit import BlockEditor
from .frequencies import Frequencies
from .hoisting import hoist_common_code
from .sweep import Unsettled, sweep
from .tail_merge import TailMerger

ENABLE_TAIL_MERGE = optional_flag("enable-tail-merge", "merge common tails (default: before converting only)")
TAIL_MERGE_SIZE = integer("tail-merge-size", 3, "common instructions needed to merge tails")
TAIL_MERGE_THRESHOLD = integer("tail-merge-threshold", 150, "most blocks to compare when merging tails")
OPTIONS = (ENABLE_TAIL_MERGE, TAIL_MERGE_SIZE, TAIL_MERGE_THRESHOLD, *profile.OPTIONS)


def fold_branches(context: Context, frequencies: Frequencies, tail_merge: bool, hoist: bool = False) -> bool:
    """Fold to a fixed point. `tail_merge` holds unless the options say otherwise."""
    options, edit = context.options, BlockEditor(context)
    if (forced := options[ENABLE_TAIL_MERGE]) is not None:
        tail_merge = forced
    size = options.get(TAIL_MERGE_SIZE, edit.hooks.tail_merge_size)
    merger = TailMerger(edit, frequencies, size, options[TAIL_MERGE_THRESHOLD])
    changed = False
    for _ in range(100 + 2 * len(context.function.blocks)):
        merged = tail_merge and merger.run()
        swept = sweep(edit)
        hoisted = hoist and sum(hoist_common_code(block, edit.hooks) for block in context.function)
        if not (merged or swept or hoisted):
            break
        changed = True
    else:
        raise Unsettled

    tables = context.function.jump_tables
    if tables:
        instrs = (mi for block in context.function for mi in block.instrs)
        operands = (op for mi in instrs if not mi.text or "%jump-table" in mi.text for op in mi.operands)
        for unused in tables.keys() - {op.value for op in operands if op.kind is Kind.JUMP_TABLE_INDEX}:
            changed |= bool(tables[unused])
            tables[unused] = []
    return changed
