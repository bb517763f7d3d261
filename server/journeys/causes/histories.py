"""How the IR around a condition changes from pass to pass, and where two builds' histories part.

A build often loses a select long before SimplifyCFG declines to make it: another pass has put something
into an arm. So each state of a condition is reduced to a sketch, the opcodes of its test, its branch or
select, and its arms. Names, flags and types are left out, since they differ between compilers and targets
without mattering. Two histories part after the last sketch that both have.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from ....ir.dumps.stream import Dump
from ....ir.llvm.blocks import IRDefinition, IRInstruction
from ....ir.llvm.hammocks import body_of, is_conditional
from ....ir.llvm.locations import Location
from ....ir.llvm.module import Module
from ...toolchain.control import Control
from ..capture.compiles import Compiles
from ..capture.optimiser import watch_optimiser
from ..model import FRONT_END, Function, SourceCondition

_DECIDING = ("icmp", "fcmp", "select", "br", "switch")


class Sketch(NamedTuple):
    pass_name: str
    code: Hashable
    time: int
    """Its pass's place in the history's `passes`."""


class History:
    def __init__(self, function: Function, condition: SourceCondition) -> None:
        self.sketches: list[Sketch] = []
        self.passes: list[str] = []
        """Those after which its function was printed."""
        self._function, self._condition = function, condition
        self._depth = 0
        """How many of the calls that bring the condition into the function have been inlined."""

    def take(
        self, pass_name: str, name: str, deciders: dict[Location, list[IRInstruction]], body: IRDefinition
    ) -> None:
        condition, is_home = self._condition, name == self._function.name
        if not (is_home or name in self._function.inlined):
            return
        own = [at for at in (condition.chain[0], condition.clues.anchor) if at]
        calls = condition.inlined_at
        for depth in [len(calls)] if is_home else range(len(calls) - 1, self._depth - 1, -1):
            found = [i for at in own for i in deciders.get((at, *calls[:depth]), ())]
            if found or (is_home and self._depth == depth and self.sketches):
                self._depth = depth
                self.passes.append(pass_name)
                code = frozenset(part for instruction in found for part in _sketch(body, instruction))
                if not self.sketches or self.sketches[-1].code != code:
                    self.sketches.append(Sketch(pass_name, code, len(self.passes) - 1))
                return


def _sketch(body: IRDefinition, instruction: IRInstruction) -> Iterator[Hashable]:
    block = body.block_at(instruction.offset)
    end = block.terminator if block else None
    if instruction.opcode != "br":
        yield instruction.opcode
    if block and end and (end is instruction or instruction.result in end.operation.uses):
        if is_conditional(end) or end.opcode == "switch":
            arms = (
                body.block_named[to] for to in block.successors if body.predecessors.get(to) == [block.name]
            )
            work = ([i.opcode for i in body_of(arm) if "lifetime" not in i.operation.callee] for arm in arms)
            hints = sorted(end.attachments.keys() & {"prof", "unpredictable"})
            yield *hints, *sorted(tuple(sorted(opcodes)) for opcodes in work)


def histories(
    compiles: Compiles, wanted: Sequence[tuple[Function, SourceCondition]], control: Control
) -> list[History]:
    """The optimiser is watched once for all of them."""
    found = [History(function, condition) for function, condition in wanted]
    roots = dict.fromkeys(function.name for function, _ in wanted)
    names = dict.fromkeys(name for function, _ in wanted for name in (function.name, *function.inlined))
    loop_pass = ""

    def read(pass_name: str, body: IRDefinition, module: Module) -> None:
        deciders: dict[Location, list[IRInstruction]] = {}
        for instruction in body.instructions_with(*_DECIDING):
            # Before LLVM 22, a location is only in the module's metadata.
            at = instruction.locations or tuple(
                f.location for f in module.frames(instruction.attachments.get("dbg", ""))
            )
            deciders.setdefault(at, []).append(instruction)
        for history in found if any(deciders) else ():
            history.take(pass_name, body.name, deciders, body)

    def take(dump: Dump) -> None:
        nonlocal loop_pass
        bodies = [
            IRDefinition(f"{text}}}")
            for name, is_machine, text, _ in dump.functions()
            if name in names and not is_machine
        ]
        module = Module([dump.text])
        for body in bodies if dump.pass_name != FRONT_END else ():
            read(loop_pass or dump.pass_name, body, module)
        # An older LLVM prints just the loop, whose changes then show in the next dump.
        loop_pass = dump.pass_name if "\n; Loop:" in dump.text else ""

    for body in filter(None, map(compiles.front.module.definition, names)):
        read(FRONT_END, body, compiles.front.module)
    if wanted and compiles.driver.optimises and compiles.driver.level != "0":
        watch_optimiser(compiles, roots, names, take, control)
    return found


def parting(one: History, other: History) -> tuple[str, int | None] | None:
    """The pass, and the build in which it acted if only in one. None if they end alike, or are not known."""
    sides = one.sketches, other.sketches
    if not all(sides) or sides[0][-1].code == sides[1][-1].code:
        return None
    places = {sketch.code: index for index, sketch in enumerate(sides[1])}
    common = [(index, places[sketch.code]) for index, sketch in enumerate(sides[0]) if sketch.code in places]
    if not common:
        return FRONT_END, None
    following = [
        (side, own[last + 1])
        for side, (own, last) in enumerate(zip(sides, common[-1], strict=True))
        if own[last + 1 :]
    ]
    # The passes that both builds print serve as a common clock.
    blocks = SequenceMatcher(None, one.passes, other.passes, autojunk=False).get_matching_blocks()
    shared = [[block[side] + n for block in blocks for n in range(block.size)] for side in (0, 1)]
    timed = sorted(
        (
            sum(time < sketch.time for time in shared[side]),
            sketch.time in shared[side],
            side,
            sketch.pass_name,
        )
        for side, sketch in following
    )
    *when, side, name = timed[0]
    return name, None if [(*entry[:2], entry[3]) for entry in timed[1:]] == [(*when, name)] else side
