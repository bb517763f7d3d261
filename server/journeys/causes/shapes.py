"""What the optimised IR shows to stand in the way of a select."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from ....ir.llvm.blocks import BasicBlock, IRDefinition, IRInstruction
from ....ir.llvm.operations import IROperand
from ....ir.llvm.profile import branch_weights
from ..dumps.state import Site
from ..lineage.follower import DumpSource
from ..lineage.trail import Trail
from ..model import Clues, Form

# SimplifyCFG and CodeGenPrepare call a branch predictable from here on.
PREDICTABLE = 0.99
_DIVISIONS = ("udiv", "sdiv", "urem", "srem")
_FREE = re.compile(r"llvm\.(?:lifetime|dbg|assume|experimental\.noalias)")
_WITH_EFFECTS = re.compile(r"llvm\.(?:mem(?:cpy|move|set)|(?:ubsan|debug)?trap|prefetch|va_|masked\.)")
# The most telling first.
_OBSTACLES = ("asm", "call", "volatile", "store", "division", "load")


class Obstacle(NamedTuple):
    code: str
    facts: dict[str, object]


class Shapes:
    def __init__(self, source: DumpSource, name: str, spell: Callable[[str], str] = str) -> None:
        """`spell` demangles a callee."""
        self._source, self._spell = source, spell
        self._definition = source.module.definition(name) or IRDefinition("")

    @cached_property
    def _blocks(self) -> dict[str, BasicBlock]:
        return {block.name: block for block in self._definition.blocks if block.terminator}

    @cached_property
    def _successors(self) -> dict[str, list[str]]:
        return {
            name: [s for s in block.successors if s in self._blocks] for name, block in self._blocks.items()
        }

    @cached_property
    def _predecessors(self) -> dict[str, set[str]]:
        found = defaultdict(set)
        for name, successors in self._successors.items():
            for successor in successors:
                found[successor].add(name)
        return found

    @cached_property
    def _back_edges(self) -> list[tuple[str, str]]:
        stack = [(name, iter(self._successors[name])) for name in list(self._blocks)[:1]]
        is_open, edges = {name: True for name, _ in stack}, []
        while stack:
            name, successors = stack[-1]
            if (successor := next(successors, None)) is None:
                is_open[stack.pop()[0]] = False
            elif successor not in is_open:
                is_open[successor] = True
                stack.append((successor, iter(self._successors[successor])))
            elif is_open[successor]:
                edges.append((name, successor))
        return edges

    @cached_property
    def _loop_exits(self) -> dict[str, bool]:
        """For each block that leaves a loop, whether it is that loop's own test."""
        bodies: dict[str, set[str]] = {}
        for latch, header in self._back_edges:
            body, pending = bodies.setdefault(header, {header}), [latch]
            while pending:
                if (name := pending.pop()) not in body:
                    body.add(name)
                    pending += self._predecessors[name]
        exits = {
            name for body in bodies.values() for name in body if not body.issuperset(self._successors[name])
        }
        latches = {latch for latch, _ in self._back_edges}
        # A loop that was not rotated has its test on top.
        tests = latches | {h for h, body in bodies.items() if not latches & body & exits}
        return {name: name in tests for name in exits}

    def _branches(self, trail: Trail) -> list[Site]:
        sites = trail.optimised.sites if trail.optimised else []
        return [site for site in sites if site.form is Form.BRANCH and site.label in self._blocks]

    def obstacle(self, trail: Trail) -> Obstacle | None:
        """Why the optimiser left a branch."""
        if not (sites := self._branches(trail)):
            return None
        if self._source.module.function(self._definition.name).has("optnone"):
            return Obstacle("not-optimised", {})
        if any(self._loop_exits.get(site.label) for site in sites):
            return Obstacle("loop-test", {})
        site = sites[0]
        if site.opcode == "switch":
            return Obstacle("switch", {"count": len(set(site.targets))})
        if site.label in self._loop_exits:
            return Obstacle("loop-exit", {})
        return self._in_arms(site, self.clues(trail).odds)

    def _in_arms(self, site: Site, odds: float | None) -> Obstacle:
        successors = list(dict.fromkeys(self._successors[site.label]))
        arms = [self._blocks[name] for name in successors if self._predecessors[name] == {site.label}]
        ends = {tuple(self._successors[n]) if self._blocks[n] in arms else (n,) for n in successors}
        does_join = len(ends) == 1 and len(next(iter(ends))) == 1
        # Of a guard, the side that goes on with the function is no arm.
        leaving = [arm for arm in arms if len(arm.successors) < 2 or arm.instructions[-1].opcode == "invoke"]
        found = [pair for arm in leaving or arms for pair in self._blockers(arm)]
        if found:
            kind, instruction = min(found, key=lambda pair: _OBSTACLES.index(pair[0]))
            at = self._source.locate(instruction.text)
            own = next((place for place in at if site.at and place.file == site.at[0].file), None)
            where = f" (line {own.line})" if own else ""
            callee = instruction.operation.callee
            callee = callee.split(".")[1] if callee.startswith("llvm.") else callee and self._spell(callee)
            return Obstacle(
                f"arm-{kind}", {"where": where, "callee": f"`{callee}`" if callee else "through a pointer"}
            )
        if not does_join:
            is_nested = any(len(arm.successors) > 1 for arm in arms)
            return Obstacle("arm-branches" if is_nested else "arms-apart", {})
        if odds is not None and odds >= PREDICTABLE:
            return Obstacle("predictable-branch", {"odds": percent(odds)})
        work = [i for arm in arms for i in arm.instructions[:-1] if not _FREE.match(i.operation.callee)]
        values = sum(i.opcode == "phi" for i in self._blocks[ends.pop()[0]].instructions)
        return Obstacle(
            "arms-too-costly", {"work": _count(len(work), "instruction"), "values": _count(values, "value")}
        )

    def _blockers(self, arm: BasicBlock) -> Iterator[tuple[str, IRInstruction]]:
        for instruction in arm.instructions:
            opcode = instruction.opcode
            if opcode in ("call", "invoke", "callbr"):
                if " asm " in instruction.text:
                    yield "asm", instruction
                elif not (callee := instruction.operation.callee).startswith("llvm.") or _WITH_EFFECTS.match(
                    callee
                ):
                    yield "call", instruction
            elif opcode in ("atomicrmw", "cmpxchg", "fence") or (
                opcode in ("load", "store") and instruction.operation.flags
            ):
                yield "volatile", instruction
            elif opcode == "store":
                yield "store", instruction
            elif opcode in _DIVISIONS and any(o.is_local for o in instruction.operation.operands[1:]):
                yield "division", instruction
            elif opcode == "load" and not all(map(self._is_safe, instruction.operation.operands)):
                yield "load", instruction

    def _is_safe(self, pointer: IROperand) -> bool:
        """Whether it points into a variable, or into what a reference promises."""
        if not pointer.is_local:
            return "@" in pointer.text
        made = self._definition.values.get(pointer.name)
        if made is None:
            head = self._definition.text.partition("\n")[0]
            return bool(re.search(rf"dereferenceable\(\d+\)[^,%]*{re.escape(pointer.text)}[,)]", head))
        operands = made.operation.operands
        if made.opcode == "getelementptr" and not any(index.is_local for index in operands[1:]):
            return any(map(self._is_safe, operands[:1]))
        return made.opcode == "alloca"

    def routine(self, trail: Trail) -> str:
        obstacle = self.obstacle(trail) if trail.form is Form.BRANCH else None
        return {"loop-test": "loop", "arm-call": "call"}.get(obstacle.code, "") if obstacle else ""

    def clues(self, trail: Trail) -> Clues:
        if not trail.optimised:
            return trail.clues
        state, sites = trail.optimised
        line = state.line_at(sites[0].offset)
        node = re.search(r"!prof (!\d+)", line)
        weights = branch_weights(self._source.module.metadata, node[1]) if node else None
        selects = (state.line_at(site.offset) for site in sites if site.opcode == "select")
        selected = re.search(r"select [^,]*, (<[^>]*>|\S+) ", next(selects, ""))
        return trail.clues._replace(
            selected_type=selected[1] if selected else "",
            odds=max(weights) / sum(weights) if weights and sum(weights) else None,
            is_unpredictable="!unpredictable" in line,
        )


def percent(odds: float) -> str:
    return f"{100 * odds:.4g}%"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
