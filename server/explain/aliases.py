"""What a file's LLVM IR and a dump's earlier states tell the validator about memory operands.

A scheduler swaps accesses because alias analysis says that they are apart, and a memory operand only points
at the evidence: an IR value, a type tag, or a stack slot. Without it, they count as overlapping.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, cached_property, partial

from ...ir.llvm.aliasing import Objects, TypeTags, tags_in
from ...ir.llvm.module import Module
from ...ir.llvm.names import name_of
from ...ir.model.pointee import Pointee, pointee
from ...ir.text.document import Document
from ...ir.text.dump_reader import DumpSection, ModuleDump
from ...ir.text.section import Section
from ...passes.validation import AliasFacts
from ..workspace.snapshot import Snapshot


def _value(place: Pointee) -> str:
    if place.base.startswith("%ir."):
        return f"%{name_of(place.base[4:])}"
    return place.base if place.base.startswith("@") else ""


def _are_apart(tags: TypeTags | None, objects: Objects | None, first: Pointee, second: Pointee) -> bool:
    if tags and first.tbaa and second.tbaa and tags.are_apart(first.tbaa, second.tbaa):
        return True
    return bool(
        objects and _value(first) and _value(second) and objects.are_apart(_value(first), _value(second))
    )


def file_aliases(document: Document, name: str) -> AliasFacts:
    """The alias facts that the file's IR module gives. Spill slots are known from the MIR itself."""

    @cache
    def evidence() -> tuple[TypeTags, Objects | None]:
        definition = document.module.definition(name)
        return TypeTags(document.module.metadata), Objects(
            definition, document.module
        ) if definition else None

    def are_apart(first: Pointee, second: Pointee) -> bool:
        return _are_apart(*evidence(), first, second)

    return AliasFacts(are_apart=None if document.is_dump else are_apart)


class DumpAliases:
    """The alias facts for one function of a dump. There are none unless the dump starts with its isel."""

    def __init__(self, snapshot: Snapshot, states: Sequence[Section]) -> None:
        self._snapshot, self._document, self._first = snapshot, snapshot.document, states[0]
        self._is_whole = self._first.banner.startswith("After") and self._first.banner.endswith("-isel)")

    def at(self, state: Section) -> AliasFacts:
        if not (self._is_whole and isinstance(state, DumpSection) and isinstance(self._first, DumpSection)):
            return AliasFacts()
        # The program's own stack objects exist from isel on, so later ones are spill slots. Once
        # stack-coloring has merged two objects, it has rewritten the IR, and values have other numbers.
        are_apart = partial(self._are_apart, state.has_dead_slots)
        return AliasFacts(state.stack_slots - self._first.stack_slots, are_apart)

    def _are_apart(self, is_rewritten: bool, first: Pointee, second: Pointee) -> bool:
        if {first.base.partition(".")[0], second.base.partition(".")[0]} == {"%fixed-stack", "%ir"}:
            return self._hides_arguments
        objects = self._final_objects if is_rewritten else self._objects
        return _are_apart(self._tags, objects, first, second)

    @cached_property
    def _hides_arguments(self) -> bool:
        """Whether no IR pointer reaches an argument on the stack, as one can by `byval` or `va_start`."""
        instrs = (mi for block in self._snapshot.function(self._first).function for mi in block.instrs)
        return all(
            mi.memory and all(pointee(place).base.startswith("%fixed-stack.") for place in mi.memory)
            for mi in instrs
            if any(op.text.startswith("%fixed-stack.") for op in mi.operands)
        )

    @cached_property
    def _index(self) -> int:
        return next(i for i, section in enumerate(self._document.sections) if section is self._first)

    @cached_property
    def _objects(self) -> Objects | None:
        """The underlying objects in the function's last dump of IR, whose values the memory operands name."""
        last = self._document.sections[max(self._index - 1, 0)]
        definition = isinstance(last, ModuleDump) and Module(last.text).definition(self._first.name)
        return Objects(definition, self._module) if definition else None

    @cached_property
    def _final_objects(self) -> Objects | None:
        module = next((s.module for s in self._document.sections[self._index :] if s.is_module), None)
        definition = module and module.definition(self._first.name)
        return Objects(definition, module) if definition else None

    @cached_property
    def _module(self) -> Module | None:
        """The next dump of the whole module, or else the previous one. Most dumps hold only a function."""
        sections = self._document.sections
        modules = (s for s in (*sections[self._index :], *sections[self._index :: -1]) if s.is_module)
        return next((section.module for section in modules), None)

    @cached_property
    def _tags(self) -> TypeTags | None:
        """The module's TBAA tags, unless they are numbered differently from the function's.

        A later dump of the module has the same numbers. In an earlier one they may have shifted, so that the
        function's tags would name other nodes.
        """
        module = self._module
        definition = module and module.definition(self._first.name)
        is_current = definition and tags_in(self._first.text) <= tags_in(definition.text)
        return TypeTags(module.metadata) if module and is_current else None
