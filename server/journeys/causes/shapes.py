"""What the optimised IR of one function shows around a condition, without any experiment."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import cached_property

from ....ir.llvm.blocks import BasicBlock, IRDefinition, IRInstruction
from ....ir.llvm.hammocks import HindranceKind, hazard_of
from ....ir.llvm.locations import SourceLocation
from ....ir.llvm.loops import IRLoop, IRLoops
from ....ir.llvm.module import Module
from ....ir.llvm.profile import likelier_side
from ..lineage.trail import Trail
from ..model import Cause, Clues, Form
from .wording import phrase, reason

# The functions of Rust's `core` that its own checks call when they fail, as they stand in a symbol.
_RUST_CHECKS = {
    "bounds-check": re.compile(
        r"4core.*(?:panic_bounds_check|slice_(?:\w+_)?index_(?:\w+_)?fail|slice_error_fail)"
    ),
    "overflow-check": re.compile(r"4core.*panic_const_\w+_overflow"),
    "division-check": re.compile(r"4core.*panic_const_(?:div|rem)_by_zero"),
}


class Shapes:
    def __init__(self, module: Module, name: str, spell: Callable[[str], str] = str) -> None:
        """`spell` demangles a callee."""
        self.module, self._spell = module, spell
        self.definition = module.definition(name) or IRDefinition("")
        self._chains: dict[str, tuple[SourceLocation, ...]] = {}
        self.is_optimised = not module.function(name).has("optnone")

    @cached_property
    def loops(self) -> IRLoops:
        return IRLoops(self.definition)

    def chain(self, instruction: IRInstruction | None) -> tuple[SourceLocation, ...]:
        """Its place in the source, and the calls that it is inlined at. Empty where it has no line."""
        node = instruction.attachments.get("dbg", "") if instruction else ""
        if node not in self._chains:
            chain = tuple(frame.location for frame in self.module.frames(node))
            self._chains[node] = chain if chain and chain[0].line else ()
        return self._chains[node]

    def where(self, instruction: IRInstruction | None, label: str) -> str:
        """Such as " (line 7)", if it has a line in the file of the branch that ends this block."""
        own = self.chain(self.terminator(label))[:1]
        lines = (place.line for place in self.chain(instruction) if own and place.file == own[0].file)
        return next((f" (line {line})" for line in lines), "")

    def callee(self, call: IRInstruction) -> str:
        name = call.operation.callee
        spelled = name.split(".")[1] if name.startswith("llvm.") else name and self._spell(name)
        return f"`{spelled}`" if spelled else "through a pointer"

    def terminator(self, label: str) -> IRInstruction:
        found = self.definition.block_named[label].terminator
        assert found
        return found

    def branches(self, trail: Trail) -> list[str]:
        """The blocks that end in a copy of the condition's branch or switch."""
        sites = trail.optimised.sites if trail.optimised else []
        blocks = (self.definition.block_named.get(site.label) for site in sites if site.form is Form.BRANCH)
        return list(dict.fromkeys(block.name for block in blocks if block and len(block.successors) > 1))

    def loop_start(self, loop: IRLoop) -> tuple[SourceLocation, ...]:
        """From `!llvm.loop`, which rustc does not write."""
        nodes = (self.terminator(latch).attachments.get("llvm.loop", "") for latch in sorted(loop.latches))
        operands = (operand for node in nodes for operand in self.module.metadata.operands(node))
        places = (node for node in operands if self.module.metadata.text(node).startswith("!DILocation"))
        return tuple(frame.location for frame in self.module.frames(next(places, "")))

    def loop_name(self, loop: IRLoop, label: str) -> str:
        own = self.chain(self.terminator(label))[:1]
        lines = (at.line for at in self.loop_start(loop) if at.line and own and at.file == own[0].file)
        return next((f"the loop at line {line}" for line in lines), "its loop")

    def _arms(self, label: str) -> list[BasicBlock]:
        """The successors that nothing else leads to."""
        named, predecessors = self.definition.block_named, self.definition.predecessors
        return [
            named[to] for to in dict.fromkeys(named[label].successors) if set(predecessors[to]) == {label}
        ]

    def _first_call(self, blocks: Iterable[BasicBlock]) -> IRInstruction | None:
        calls = (i for block in blocks for i in block.instructions if i.opcode in ("call", "invoke"))
        return next((call for call in calls if hazard_of(call.operation) is HindranceKind.CALL), None)

    def _guarded_call(self, label: str) -> IRInstruction | None:
        """For an early return, only the returning side counts as an arm."""
        arms = self._arms(label)
        leaving = [arm for arm in arms if len(arm.successors) < 2 or arm.instructions[-1].opcode == "invoke"]
        return self._first_call(leaving or arms)

    def _fatal_call(self, label: str) -> IRInstruction | None:
        """The last call of a side that never returns."""
        named = self.definition.block_named
        for block in map(named.__getitem__, named[label].successors):
            last = block.instructions[-1]
            if last.opcode == "invoke" and named[block.successors[0]].instructions[0].opcode == "unreachable":
                return last
            if last.opcode == "unreachable":
                calls = (i for i in reversed(block.instructions) if i.opcode == "call")
                return next((call for call in calls if hazard_of(call.operation) is HindranceKind.CALL), None)
        return None

    def rust_check(self, label: str) -> str:
        """The code of the check that rustc put here, if it is one."""
        if self.terminator(label).opcode != "br" or not (call := self._fatal_call(label)):
            return ""
        # Jump threading can lead the user's own test straight into another line's panic.
        own, failing = self.chain(self.terminator(label)), self.chain(call)
        if own and failing and own[-1].line != failing[-1].line:
            return ""
        return next((code for code, name in _RUST_CHECKS.items() if name.search(call.operation.callee)), "")

    def structure(self, label: str, pass_name: str) -> Cause:
        """Why a `br` that heads no triangle or diamond cannot be a select."""
        if (
            (loop := self.loops.around(label))
            and self.loops.leaves(label, loop)
            and not self._fatal_call(label)
        ):
            return reason(pass_name, "loop-exit", loop=self.loop_name(loop, label))
        if call := self._fatal_call(label):
            return reason(
                pass_name, "arm-never-returns", callee=self.callee(call), where=self.where(call, label)
            )
        call = self._guarded_call(label)
        also = (
            phrase("source-also-calls", callee=self.callee(call), where=self.where(call, label))
            if call
            else ""
        )
        if loop := self.loops.entered_from(label):
            name = self.loop_name(loop, label).replace("its loop", "a loop")
            return reason(pass_name, "arm-has-loop", loop=name, also=also)
        ends = [arm.instructions[-1] for arm in self._arms(label) if len(arm.successors) > 1]
        if inner := next((end for end in ends if end.opcode != "invoke"), None):
            return reason(pass_name, "arm-branches", where=self.where(inner, label), also=also)
        return reason(pass_name, "arms-apart", also=also)

    def routine(self, trail: Trail) -> str:
        labels = self.branches(trail) if trail.form is Form.BRANCH and self.is_optimised else []
        if labels and all(map(self.rust_check, labels)):
            return "check"
        if any(map(self.loops.is_test, labels)):
            return "loop"
        if not labels or self.terminator(label := labels[0]).opcode != "br":
            return ""
        is_exit = (loop := self.loops.around(label)) and self.loops.leaves(label, loop)
        return "call" if not is_exit and self._guarded_call(label) else ""

    def clues(self, trail: Trail) -> Clues:
        if not trail.optimised:
            return trail.clues
        found = list(filter(None, (self.definition.instruction_at(s.offset) for s in trail.optimised.sites)))
        hints = found[0].attachments if found else {}
        return trail.clues._replace(
            selected_type=next((i.operation.type for i in found if i.opcode == "select"), ""),
            odds=likelier_side(self.module.metadata, hints.get("prof", "")),
            is_unpredictable="unpredictable" in hints,
        )
