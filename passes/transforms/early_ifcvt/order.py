"""Orders that LLVM's results depend on, and that the text does not spell out."""

from ....ir.graphs import post_order
from ....ir.model.function import Block
from ....ir.model.ssa import phis
from ...analyses import Analyses
from ...analyses.dominators import dominators, reverse_post_order
from ...options import KNOWN_PREDECESSORS, REVERSED_PREDECESSORS


def heads_in_order(analyses: Analyses, top_down: bool = False) -> list[Block]:
    """The dominator tree in post-order, or else pre-order.

    Children stand as a depth-first search of the function meets them.
    """
    entry, children = analyses.function.first, analyses.get(dominators).children
    if entry is None:
        return []
    met: dict[Block, int] = {}

    def meet(block: Block) -> list[Block]:
        met[block] = len(met)
        return block.succs

    post_order(entry, meet)
    order = post_order(entry, lambda block: sorted(children[block], key=met.__getitem__, reverse=top_down))
    return order[::-1] if top_down else order


def restore_predecessor_order(analyses: Analyses) -> None:
    """Of equally short traces the first predecessor's wins, and reading MIR puts them in layout order.

    In the pipeline they stand as instruction selection met them, in reverse post-order. A block's PHIs
    were filled in at the same time, and later passes change both alike.
    """
    function, backwards = analyses.function, analyses.options[REVERSED_PREDECESSORS]
    compiled = function.is_compiled
    if analyses.options[KNOWN_PREDECESSORS] or not (compiled or backwards):
        return
    met = analyses.get(reverse_post_order) if compiled else function
    selected = {block.id: place for place, block in enumerate(met)}
    for block in function:
        if len(block.preds) > 1:
            listed = [block_id for phi in phis(block)[:1] if compiled for block_id in phi.block_ids()]
            places = {block_id: place for place, block_id in enumerate(listed)} or selected
            block.preds.sort(key=lambda pred: places.get(pred.id, len(places)), reverse=backwards)
