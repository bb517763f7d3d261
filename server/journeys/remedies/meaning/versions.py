"""A module before or after some edits, and which of its instructions lie in an edited span."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from .....ir.llvm.blocks import IRDefinition, IRInstruction
from .....ir.llvm.locations import SourceLocation
from .....ir.llvm.module import Module
from .....ir.llvm.names import GLOBAL_NAME, name_of
from .....ir.llvm.operations import IROperation
from .....ir.llvm.variables import Variables
from ..rewrite import Rewrite

# Rust's `core::panic::Location`: a file's name, its length, a line and a column.
_PANIC_LOCATION = re.compile(r"<\{ ptr, \[1[26] x i8\] \}> <\{ ptr .*\.rs(?:\\00)?\".*")
_MARKERS = ("llvm.lifetime.", "llvm.dbg.", "llvm.experimental.noalias.")
Locate = Callable[[SourceLocation], tuple[SourceLocation, Rewrite | None]]


class NotShown(Exception):
    """The two versions differ in meaning, or may. The message is worded to follow "because"."""


class Point(NamedTuple):
    """The place just before an instruction."""

    block: str
    index: int  # type: ignore[assignment]
    came_from: str = ""
    """The block whose values the PHIs take."""


def is_marker(operation: IROperation) -> bool:
    return operation.callee.startswith(_MARKERS)


class ModuleVersion:
    def __init__(self, module: Module, locate: Locate) -> None:
        """`locate` maps a location to that in the unedited text, and to the rewrite that it lies in."""
        self.module, self.variables, self._locate = module, Variables(module), locate
        self._places: dict[str, tuple[SourceLocation | None, Rewrite | None]] = {}

    def place(self, instruction: IRInstruction) -> tuple[SourceLocation | None, Rewrite | None]:
        """The instruction's location and rewrite.

        In inlined code, a frame that lies in a rewrite is preferred.
        """
        node = instruction.attachments.get("dbg", "")
        if node not in self._places:
            found = [self._locate(f.location) for f in self.module.frames(node) if f.location.line]
            self._places[node] = next(
                (pair for pair in found if pair[1]), found[-1] if found else (None, None)
            )
        return self._places[node]

    def identity(self, name: str, depth: int = 0) -> str:
        """What identifies a global in both versions: its name, or for a literal its value.

        An edit renumbers literals, and changes the line in a panic's location, so all of those count as
        equal.
        """
        if depth > 8 or not self.variables.is_anonymous(name):
            return name
        value = self.constant(self.variables.values[name], depth + 1)
        return "a panic's location" if _PANIC_LOCATION.fullmatch(value) else value

    def constant(self, text: str, depth: int = 0) -> str:
        return (
            GLOBAL_NAME.sub(lambda m: f"@({self.identity(name_of(m[1]), depth)})", text)
            if "@" in text
            else text
        )


class FunctionVersion:
    """One version of a function, with its stack slots classified.

    A *temporary* is used only within edited spans. A *variable* is only ever loaded and stored whole. Any
    other slot is memory like the heap's. `keys` names the slots so that the two versions' can be paired.
    """

    def __init__(self, owner: ModuleVersion, definition: IRDefinition) -> None:
        self.owner, self.definition = owner, definition
        self.slots = {
            i.result: i.operation for i in definition.blocks[0].instructions if i.opcode == "alloca"
        }
        self.keys: dict[str, str] = {}
        self.variables = set(self.slots)
        self.results: set[str] = set()
        """The slots that carry a span's value, where the other version has that value in a register."""
        self.stored_in: dict[str, set[Rewrite | None]] = defaultdict(set)
        self.rewrites: set[Rewrite] = set()
        self._sort_slots()

    def _sort_slots(self) -> None:
        ordinals: Counter[str] = Counter()
        types: dict[str, str] = {}
        for instruction in self.definition.instructions():
            operation = instruction.operation
            if not operation.is_valid:
                raise NotShown("the function has an instruction that mirls cannot read")
            if is_marker(operation):
                continue
            at, rewrite = self.owner.place(instruction)
            if rewrite:
                self.rewrites.add(rewrite)
            uses = operation.uses
            for name in (name for name in uses if name in self.slots):
                is_whole = operation.opcode in ("load", "store") and operation.operands[-1].name == name
                is_whole = is_whole and not operation.flags and uses.count(name) == 1
                if not is_whole or types.setdefault(name, operation.type) != operation.type:
                    self.variables.discard(name)
                if operation.opcode == "store":
                    self.stored_in[name].add(rewrite)
                if not rewrite and name not in self.keys:
                    key = f"{self.slots[name].type} {operation.opcode} at {at and at[1:]}"
                    self.keys[name] = f"{key} #{ordinals[key]}"
                    ordinals[key] += 1

    @cached_property
    def _blocks(self) -> dict[str, list[IRInstruction]]:
        return {block.name: block.instructions for block in self.definition.blocks}

    def at(self, point: Point) -> IRInstruction:
        return self._blocks[point.block][point.index]

    def may_be_unset(self, slot: str, point: Point) -> bool:
        """Whether some path reaches the point without a store to the variable."""

        def stores(instructions: list[IRInstruction]) -> bool:
            return any(i.opcode == "store" and i.operation.operands[1].name == slot for i in instructions)

        if stores(self._blocks[point.block][: point.index]):
            return False
        seen, pending = {point.block}, [point.block]
        while pending:
            if (block := pending.pop()) == self.definition.blocks[0].name:
                return True
            earlier = [b for b in self.definition.predecessors[block] if b not in seen]
            seen.update(earlier)
            pending += (b for b in earlier if not stores(self._blocks[b]))
        return False


def pair_slots(old: FunctionVersion, new: FunctionVersion) -> None:
    """Reduces `keys` to the slots that both versions have, and `variables` to what is a variable in both."""
    by_key = [{key: name for name, key in version.keys.items()} for version in (old, new)]
    for key in by_key[0].keys() & by_key[1].keys():
        if by_key[0][key] not in old.variables or by_key[1][key] not in new.variables:
            old.variables.discard(by_key[0][key])
            new.variables.discard(by_key[1][key])
    for version, own, other in ((old, by_key[0], by_key[1]), (new, by_key[1], by_key[0])):
        for key in own.keys() - other.keys():
            name = own[key]
            if name not in version.variables or None in version.stored_in[name]:
                raise NotShown("it changes the function's variables")
            del version.keys[name]
            version.results.add(name)
        version.variables &= version.keys.keys()
