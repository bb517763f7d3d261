"""Which physical registers are live into each block, whatever its `liveins:` claim."""

from ...ir.model.function import Block
from ..edit.live_regs import LiveRegs, saved_registers
from . import Analyses
from .target import target_hooks


def live_in_registers(analyses: Analyses) -> dict[Block, frozenset[str]]:
    """Sub-registers are included. Needs the target's hooks."""
    function, hooks = analyses.function, analyses.get(target_hooks)
    assert hooks
    restored = [reg for reg, is_restored in saved_registers(function).items() if is_restored]
    live_in = dict.fromkeys(function, frozenset[str]())
    work = dict.fromkeys(function)
    while work:
        block, _ = work.popitem()
        live = LiveRegs(hooks)
        for reg in frozenset(restored if block.is_return_block else ()).union(
            *map(live_in.__getitem__, block.succs)
        ):
            live.add(reg)
        live.step_backward(block.instrs)
        if (found := frozenset(live)) != live_in[block]:
            live_in[block] = found
            work |= dict.fromkeys(block.preds)
    return live_in
