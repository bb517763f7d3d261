"""Whether the loop vectoriser made a mask of a condition, and if not, whether it blames the condition.

A mask is read from the IR. A refusal is the pass's own remark. Remarks name a loop only by its place in the
source, so they are used only where all that have that place agree.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence
from pathlib import PurePath
from typing import NamedTuple

from ....ir.llvm.blocks import IRInstruction
from ....ir.llvm.hammocks import Hammock, hammock_at
from ....ir.llvm.locations import SourceLocation
from ....ir.llvm.loops import IRLoop
from ...toolchain.drivers import Output
from ..model import Basis, Cause
from .replay import BranchPlace
from .shapes import Shapes
from .wording import SIMPLIFY_CFG, reason

VECTORISER = "loop-vectorize"
_NO_SINKING = "-sink-common-insts=false"
# a.c:6:3: remark: loop not vectorized [-Rpass-missed=loop-vectorize]
# note: a.rs:9:17 loop-vectorize (missed): loop not vectorized
_REMARK = re.compile(
    r"^(?:remark: |note: )?(\S.*?):(\d+):(\d+):? (?:remark: |loop-vectorize \(\w+\): )?"
    r"(loop not vectorized|vectorized (?:outer )?loop|the cost-model indicates that vect)"
    r"(.*)",
    re.MULTILINE,
)
_NOT_BENEFICIAL = "the cost-model indicates that vectorization is not beneficial"
_END_OF_CAUSE = re.compile(r"\. |;| \[-R| \(Force")
_OF_CONTROL_FLOW = re.compile(r"control flow|conditionally executed|switch statement", re.IGNORECASE)
_OF_EXITS = re.compile(r"early exit|uncountable|potentially faulting")
_VECTOR_BLOCK = re.compile(r"(?:vec\.epilog\.)?vector\.body|pred\.\w+\.continue")
_LANES = re.compile(r"<((?:vscale x )?\d+) x ")

_Place = tuple[str, int, int]
_Loop = tuple[Shapes, IRLoop]


class LoopRemarks(NamedTuple):
    is_vectorised: bool
    causes: tuple[tuple[_Place, str], ...] = ()
    """Each with the place that it points to."""


def _place(at: SourceLocation) -> _Place:
    """A remark may spell the folder in another way than the IR does, and clang has no column 0."""
    return PurePath(at.file).name, at.line, max(at.column, 1)


class VectoriserRemarks:
    """The pass gives each cause, at an instruction or at the loop's start, and then mostly a verdict."""

    def __init__(self, errors: str) -> None:
        self._verdicts: dict[_Place, list[LoopRemarks]] = {}
        self._causes: dict[_Place, dict[str, None]] = {}
        pending: list[tuple[_Place, str]] = []
        for file, line, column, start, rest in _REMARK.findall(errors):
            place = _place(SourceLocation(file, int(line), int(column)))
            if start.startswith("the cost-model"):
                self._causes.setdefault(place, {})[_NOT_BENEFICIAL] = None
            elif not rest.startswith(": "):
                self._verdicts.setdefault(place, []).append(
                    LoopRemarks(start.startswith("vec"), tuple(pending))
                )
                pending = []
            elif "explicitly disabled" not in rest:
                pending.append((place, said := _END_OF_CAUSE.split(rest[2:])[0].strip()))
                self._causes.setdefault(place, {})[said] = None

    def on(self, shapes: Shapes, loop: IRLoop) -> LoopRemarks | None:
        """Without `!llvm.loop`, Loop::getStartLoc takes the end of the preheader, or else of the header."""
        definition = shapes.definition
        entries = [label for label in definition.predecessors[loop.header] if label not in loop.blocks]
        ends = (shapes.terminator(label) for label in (*entries, loop.header))
        starts = set(
            map(_place, shapes.loop_start(loop)[:1] or [at for end in ends for at in shapes.chain(end)[:1]])
        )
        if not (verdicts := [found for start in starts for found in self._verdicts.get(start, ())]):
            causes = tuple((start, said) for start in sorted(starts) for said in self._causes.get(start, ()))
            # Where the start is a guess, only a remark that is always at a loop's start can be this loop's.
            causes = tuple(
                cause for cause in causes if shapes.loop_start(loop) or cause[1] == _NOT_BENEFICIAL
            )
            return LoopRemarks(False, causes) if causes else None
        code = (i for label in loop.blocks for i in definition.block_named[label].instructions)
        own = starts | {_place(at) for instruction in code for at in shapes.chain(instruction)[:1]}
        # An earlier loop may have left its causes. A cause that has no line is put on the function.
        head = {
            _place(frame.location)[:2]
            for frame in shapes.module.frames(definition.attachments.get("dbg", ""))
        }
        agreed = {
            found._replace(
                causes=tuple(dict.fromkeys(c for c in found.causes if c[0] in own or c[0][:2] in head))
            )
            for found in verdicts
        }
        found = agreed.pop()
        return found if not agreed and (found.is_vectorised or found.causes) else None


def inner_branches(shapes: Shapes, loop: IRLoop) -> list[str]:
    """The blocks that choose within an innermost loop, other than by its own test."""
    ends = ((label, shapes.terminator(label)) for label in sorted(loop.blocks))
    choosing = (label for label, end in ends if end.opcode != "invoke" and len(end.operation.successors) > 1)
    return [label for label in choosing if not shapes.loops.is_test(label)] * shapes.loops.is_innermost(loop)


def masks(shapes: Shapes) -> dict[tuple[SourceLocation, ...], Cause]:
    """For the place of each test that the vectoriser widened."""
    definition, found = shapes.definition, {}
    blocks = [block for block in definition.blocks if _VECTOR_BLOCK.match(block.name)]
    by_lane = {
        made.operation.operands[0].name
        for block in blocks
        for test in (block.instructions[-1].operation.uses if block.instructions[-1].opcode == "br" else ())
        if (made := definition.values.get(test)) and made.opcode == "extractelement"
    }
    for test in (i for block in blocks for i in block.instructions if i.opcode in ("icmp", "fcmp")):
        if (lanes := _LANES.match(test.operation.type)) and (at := shapes.chain(test)) and at not in found:
            code = "vectorised-by-lane" if test.result in by_lane else "vectorised"
            found[at] = reason(VECTORISER, code, lanes=lanes[1].replace("vscale x", "a multiple of"))
    return found


def _has_sunk_stores(shapes: Shapes, label: str) -> bool:
    """Whether the tail stores through a pointer that the branch chooses."""
    if not (hammock := hammock_at(shapes.definition, label)):
        return False
    chosen = {phi.result for phi in hammock.choices if phi.operation.type.startswith("ptr")}
    for instruction in hammock.tail.instructions if chosen else ():
        operation = instruction.operation
        if instruction.opcode == "getelementptr" and chosen.intersection(operation.uses):
            chosen.add(instruction.result)
        elif instruction.opcode == "store" and operation.operands[1].name in chosen:
            return True
    return False


def refusals(
    functions: Sequence[Shapes], optimised: Callable[[Collection[str], Sequence[str]], Output | None]
) -> dict[BranchPlace, Cause]:
    """For the branches in loops that stay scalar. `optimised` compiles functions with remarks and options."""

    def remarks(loops: Sequence[_Loop], options: Sequence[str]) -> dict[_Loop, LoopRemarks]:
        output = optimised({shapes.definition.name for shapes, _ in loops}, options) if loops else None
        said = VectoriserRemarks(output.errors if output else "")
        return {loop: found for loop in loops if (found := said.on(*loop))}

    labels = {(s, loop): own for s in functions for loop in s.loops.loops if (own := inner_branches(s, loop))}
    refused = {loop: said for loop, said in remarks(list(labels), ()).items() if not said.is_vectorised}
    sunk = {loop: [label for label in labels[loop] if _has_sunk_stores(loop[0], label)] for loop in refused}
    unsunk = remarks([loop for loop in refused if sunk[loop]], [_NO_SINKING])
    found = {}
    for (shapes, loop), said in refused.items():
        is_freed = (shapes, loop) in unsunk and unsunk[shapes, loop].is_vectorised
        for label in labels[shapes, loop]:
            word = _sunk_stores if is_freed and label in sunk[shapes, loop] else _refusal
            found[BranchPlace(shapes.definition.name, label)] = word(shapes, label, loop, said)
    return found


def _sunk_stores(shapes: Shapes, label: str, loop: IRLoop, remarks: LoopRemarks) -> Cause:
    name, said = shapes.loop_name(loop, label), remarks.causes[0][1]
    return reason(SIMPLIFY_CFG, "stores-sunk", Basis.EXPERIMENT, loop=name, remark=said, option=_NO_SINKING)


def _refusal(shapes: Shapes, label: str, loop: IRLoop, remarks: LoopRemarks) -> Cause:
    is_alone = inner_branches(shapes, loop) == [label]
    hammock = hammock_at(shapes.definition, label)
    own = {_place(at) for i in _region(shapes, label, hammock) for at in shapes.chain(i)[:1]}
    is_exit = shapes.loops.leaves(label, loop)
    for place, said in remarks.causes:
        if (
            _OF_EXITS.search(said)
            if is_exit
            else _OF_CONTROL_FLOW.search(said) and (is_alone or place in own)
        ):
            return reason(VECTORISER, "stops-vectoriser", loop=shapes.loop_name(loop, label), remark=said)
    said = "; ".join(dict.fromkeys(said for _, said in remarks.causes[:2]))
    return reason(VECTORISER, "loop-not-vectorised", loop=shapes.loop_name(loop, label), remark=said)


def _region(shapes: Shapes, label: str, hammock: Hammock | None) -> list[IRInstruction]:
    return [
        shapes.terminator(label),
        *(i for arm in (hammock.arms if hammock else ()) for i in arm.instructions),
    ]
