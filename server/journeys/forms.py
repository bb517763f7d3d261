"""The quick tier: final forms, from the IR before and after the optimiser and the final machine code."""

from __future__ import annotations

from dataclasses import replace

from ...ir import limits
from ...ir.model.control import decider_of
from .capture.compiles import Compiles
from .capture.final_code import FinalCode
from .causes.shapes import Shapes
from .lineage.conditions import conditions_of
from .lineage.follower import DumpSource, Follower
from .model import UNKNOWN_PASS, Function

_MOST_LISTED = 12


def outline_of(compiles: Compiles, name: str, display_name: str) -> Function | None:
    """None past the limit on inlining."""
    module = compiles.optimised.module
    definition = module.definition(name)
    frames = module.frames(definition.attachments.get("dbg", "")) if definition else ()
    file, line, _ = frames[0].location if frames else ("", 0, 0)
    places = list(compiles.optimised.locate.all_in(definition.text if definition else ""))
    if any(len(at) - 1 > limits.INLINING_DEPTH for at in places):
        return None
    last = max((at[-1].line for at in places if at[-1].file == file), default=line)
    return Function(name, display_name, file, line, last, ())


def too_deep(display_name: str) -> str:
    return f"'{display_name}' is not followed: its calls are inlined more than {limits.INLINING_DEPTH} deep"


def unclassified(compiles: Compiles) -> list[str]:
    """A note for a back end without tables, where only its name tells what an instruction does."""
    if compiles.tables:
        return []
    compiles.code.require(compiles.code.texts)
    instrs = (mi for name in compiles.code.texts for mi in compiles.code.machine(name).instrs)
    opcodes = sorted({mi.opcode for mi in instrs if not decider_of(mi, None)})
    listed = ", ".join(opcodes[:_MOST_LISTED]) + ", ..." * (len(opcodes) > _MOST_LISTED)
    return [
        f"mirls has no tables for {compiles.triple}, so it cannot tell whether these act on a condition: "
        f"{listed}. A condition without a jump or a known select is unknown."
    ]


class QuickTier:
    def __init__(self, front: DumpSource, optimised: DumpSource) -> None:
        self._optimised, self._follower = optimised, Follower(front, None, is_detailed=False)

    def follow_optimiser(self, name: str) -> None:
        """The half of the work that needs no machine code."""
        if name not in self._follower.tracks and (state := self._optimised.state(name)):
            self._follower.advance(name, state, UNKNOWN_PASS)
            self._follower.tracks[name].mark_optimised()

    def function(self, outline: Function, code: FinalCode) -> Function:
        self.follow_optimiser(name := outline.name)
        track, shapes = self._follower.finish(name, code.machine(name)), Shapes(self._optimised.module, name)
        conditions = [
            replace(condition, routine=shapes.routine(trail), clues=shapes.clues(trail))
            for trail, condition in conditions_of(track, code.listing(name))
        ]
        inlined = tuple(dict.fromkeys(callee for callee, _ in track.inlined))
        return replace(outline, conditions=tuple(conditions), assembly=code.texts[name], inlined=inlined)
