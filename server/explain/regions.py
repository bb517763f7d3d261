"""Nested conditions: whether all their branches can go at once, or the one thing that is in the way."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from ...ir.caches import forgetful
from ...ir.llvm.attributes import IRFunction
from ...ir.model.function import Block, MachineFunction
from ...ir.model.header import Header
from ...ir.model.instr import MachineInstr
from ...passes.analyses import Analyses
from ...passes.analyses.regions import Region, regions
from ...passes.decisions import Verdict
from ...passes.framework.base import Unsupported
from ...passes.framework.findings import Freezer
from ...passes.hooks.target import TargetHooks
from ..workspace.analysis import FunctionAnalysis
from .explanation import Explanation, speaker_for
from .wording.text import Text, capitalized, plain

# The passes load on demand.
if TYPE_CHECKING:
    from ...passes.transforms.regions.nest import Nest

_log = logging.getLogger(__name__)
_SMALL_GRAPH = 2000


class Flattening(NamedTuple):
    title: str
    """Of the action."""
    result: MachineFunction | None = None
    blocker: Text = ()
    """Where there is no result: a sentence on the one thing that prevents it."""


def _regions_in(edges: tuple[tuple[int, ...], ...]) -> dict[int, Region]:
    """Each block's, by its id. Few edits change the graph, so this is of bare blocks."""
    graph = MachineFunction("", Header((), {}), IRFunction(), None)
    for id_, *_ in edges:
        graph.append(Block(id_, id_))
    for id_, *succs in edges:
        for succ in succs:
            graph.blocks[id_].add_successor(graph.blocks[succ])
    return {block.id: region for block, region in Analyses(graph).get(regions).region_of.items()}


_in_small, _in_large = (forgetful(lru_cache(count)(_regions_in)) for count in (32, 1))


def _regions_of(analysis: FunctionAnalysis) -> dict[int, Region]:
    edges = tuple([(block.id, *[succ.id for succ in block.succs]) for block in analysis.function])
    return _in_small(edges) if len(edges) <= _SMALL_GRAPH else _in_large(edges)


def nested_around(analysis: FunctionAnalysis, block: Block) -> tuple[Block, Nest] | None:
    """The smallest region with the block, several conditions and nothing but conditions, and its entry."""
    from ...passes.transforms.regions.nest import nest_of

    blocks, region = analysis.function.blocks, analysis.derived(_regions_of).get(block.id)
    while region and (nest := nest_of(region, blocks)):
        if len(nest.lines) > 1:
            return blocks[region.entry.id], nest
        region = region.parent
    return None


def nested_regions(analysis: FunctionAnalysis) -> Iterator[tuple[Region, Nest]]:
    """Inner ones first."""
    from ...passes.transforms.regions.nest import nest_of

    for region in analysis.analyses.get(regions).innermost_first:
        if (nest := nest_of(region)) and len(nest.lines) > 1:
            yield region, nest


def flattening(e: Explanation) -> Flattening | None:
    """For the nested conditions that the branch is among. None if several things are in the way."""
    analysis = e.analysis
    if analysis.section.is_dump or analysis.reading.problems or e.verdict is Verdict.UNKNOWN:
        return None
    if not (e.pass_.removes_branches if e.attempt else e.verdict is Verdict.FOLDED):
        return None
    if not (found := nested_around(analysis, e.block)):
        return None
    try:
        return _flattening(e, *found)
    except Unsupported:
        return None
    except Exception:
        _log.debug("flattening the region at line %d failed", e.line + 1, exc_info=True)
        return None


def _flattening(e: Explanation, entry: Block, nest: Nest) -> Flattening | None:
    from ...passes.transforms.regions.flatten import Flattener

    context = e.analysis.context()
    flattener, say = Flattener(context), e.speaker.phrase
    left = flattener.flatten(nest)
    pass_name = "early-ifcvt" if flattener.in_ssa else "if-converter"
    title = plain(say(f"action-region-{pass_name}", count=len(nest.lines), entry=entry))
    if not left:
        return Flattening(title, context.function)
    blockers = flattener.blockers(nest)
    if len(blockers) != 1 or not (len(left) == 1 or _flattens_without(e.analysis, nest, blockers[0].at)):
        return None
    speaker = speaker_for(e.snapshot, e.analysis, pass_name)
    blocker = Freezer().remark(blockers[0])
    why = speaker.render(blocker) if blocker.code == "two-conditions" else speaker.message(blocker)
    sentence = say("region-blocked", count=len(nest.lines), entry=entry, why=capitalized(why))
    return Flattening(title, blocker=sentence)


def _flattens_without(analysis: FunctionAnalysis, nest: Nest, blocker: MachineInstr | Block | None) -> bool:
    """Outer branches show what is wrong with them only once the inner ones are gone."""
    from ...passes.transforms.regions.flatten import Flattener

    if not isinstance(blocker, MachineInstr) or blocker.is_terminator or blocker.line is None:
        return False
    context = analysis.context()
    block = context.function.blocks[analysis.instrs[blocker.line][0].id]
    results = (op for op in blocker.operands if op.is_virtual and op.is_def)
    stand_ins = [context.hooks(TargetHooks).build("IMPLICIT_DEF", [op]) for op in results]
    block.instrs = [new for mi in block.instrs for new in (stand_ins if mi.line == blocker.line else [mi])]
    return not Flattener(context).flatten(nest)
