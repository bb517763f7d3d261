"""The quick tier: final forms, from the IR before and after the optimiser and the final machine code."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from ...ir.model.control import decider_of
from .capture.compiles import Compiles
from .causes.shapes import Shapes
from .lineage.conditions import conditions_of
from .lineage.follower import Follower
from .model import UNKNOWN_PASS, Function

_MOST_LISTED = 12


def outline_of(compiles: Compiles, name: str, display_name: str) -> Function:
    module = compiles.optimised.module
    definition = module.definition(name)
    frames = module.frames(definition.attachments.get("dbg", "")) if definition else ()
    file, line, _ = frames[0].location if frames else ("", 0, 0)
    places = compiles.optimised.locate.all_in(definition.text if definition else "")
    last = max((at[-1].line for at in places if at[-1].file == file), default=line)
    return Function(name, display_name, file, line, last, ())


def unclassified(compiles: Compiles) -> list[str]:
    """A note for a back end without tables, where only its name tells what an instruction does."""
    if compiles.tables:
        return []
    instrs = (mi for name in compiles.code.texts for mi in compiles.code.machine(name).instrs)
    opcodes = sorted({mi.opcode for mi in instrs if not decider_of(mi, None)})
    listed = ", ".join(opcodes[:_MOST_LISTED]) + ", ..." * (len(opcodes) > _MOST_LISTED)
    return [
        f"mirls has no tables for {compiles.triple}, so it cannot tell whether these act on a condition: "
        f"{listed}. A condition without a jump or a known select is unknown."
    ]


def quick_functions(compiles: Compiles, outlines: Iterable[Function]) -> Iterator[Function]:
    follower = Follower(compiles.front, compiles.tables, is_detailed=False)
    for function in outlines:
        name = function.name
        if not (state := compiles.optimised.state(name)):
            continue
        follower.advance(name, state, UNKNOWN_PASS)
        follower.tracks[name].mark_optimised()
        track = follower.finish(name, compiles.code.machine(name))
        shapes = Shapes(compiles.optimised.module, name)
        conditions = [
            replace(condition, routine=shapes.routine(trail), clues=shapes.clues(trail))
            for trail, condition in conditions_of(track, compiles.code.listing(name))
        ]
        inlined = tuple(dict.fromkeys(callee for callee, _ in track.inlined))
        yield replace(
            function, conditions=tuple(conditions), assembly=compiles.code.texts[name], inlined=inlined
        )
