"""Sizes of types and offsets of their members, as LLVM's `DataLayout` gives them. A type is its text."""

from __future__ import annotations

import re
from functools import cache
from typing import NamedTuple

from .metadata import Metadata, split_list
from .module import Module
from .names import NAME, name_of, references
from .operations import IROperation

_LAYOUT = re.compile(r'\s*target datalayout\s*=\s*"([^"]*)"')
# `@tab = internal thread_local(localexec) constant [1 x ptr] [ptr @x]`
_VARIABLE = re.compile(rf"\s*@({NAME})\s*=\s*(?:[\w()]+ )*?(constant|global) (.*)")
_NAMED = re.compile(rf"\s*%({NAME})\s*=\s*type\s+(.*)")
# `i64:32` or `p:32:32`, where the second number is the alignment.
_ALIGNMENT = re.compile(r"([ifv]|p0?:)(\d+):(\d+)")
_SEQUENCE = re.compile(r"([<\[])\s*(\d+) x (.*)[>\]]")
_FLOATS = {"half": 16, "bfloat": 16, "float": 32, "double": 64, "x86_fp80": 80, "fp128": 128}
_INTEGER = re.compile(r"-?\d+")


class TypeLayout(NamedTuple):
    size: int
    """The bytes that a load or a store touches."""
    alignment: int
    members: tuple[tuple[int, str], ...] = ()
    """For a struct, each member's offset and type."""
    element: str = ""
    """For an array or a vector, the type of its elements."""

    @property
    def stride(self) -> int:
        return _aligned(self.size, self.alignment)


def _aligned(offset: int, alignment: int) -> int:
    return -(-offset // alignment) * alignment


def access_type(metadata: Metadata, tag: str) -> str:
    """For a `!tbaa` tag: the most general scalar type below `char`. Empty where it may alias anything."""
    node, names = "".join(metadata.operands(tag)[1:2]), list[str]()
    while len(parts := metadata.operands(node)) > 1 and parts[0] not in names:
        names.append(parts[0])
        node = parts[1]
    return names[-2] if names[-1:] == ["omnipotent char"] and names[1:] else ""


class DataLayout:
    def __init__(self, module: Module) -> None:
        self._named: dict[str, str] = {}
        self._alignments = {"i64": 4}
        self.pointer_size, self.aliasee = 8, module.aliasee
        self.constants: set[str] = set()
        """The global variables that never change."""
        self.variables: list[str] = []
        """The global variables that can be written."""
        self._initial: dict[str, list[str]] = {}
        for entity in module.entities():
            if named := _NAMED.match(entity):
                self._named[name_of(named[1])] = named[2].strip()
            elif variable := _VARIABLE.match(entity):
                name, words = name_of(variable[1]), references(variable[3]) if "@" in variable[3] else ()
                (self.constants.add if variable[2] == "constant" else self.variables.append)(name)
                self._initial[name] = [module.aliasee(word[1:]) for word in words if word[0] == "@"]
            elif layout := _LAYOUT.match(entity):
                for found in filter(None, map(_ALIGNMENT.match, layout[1].split("-"))):
                    is_pointer = found[1][0] == "p"
                    self._alignments["ptr" if is_pointer else found[1] + found[2]] = int(found[3]) // 8 or 1
                    self.pointer_size = int(found[2]) // 8 if is_pointer else self.pointer_size
        self.of = cache(self._of)
        self.initial_targets = cache(self._initial_targets)

    def _initial_targets(self, name: str) -> list[str]:
        """The variables that a global's initialiser points to, except constants that point to nothing."""
        targets = (other for other in self._initial.get(name, ()) if other in self._initial)
        return [other for other in targets if other not in self.constants or self._initial[other]]

    def _scalar(self, kind: str, bits: int) -> TypeLayout:
        size = -(-bits // 8)
        natural = 1 << (size - 1).bit_length()
        if kind == "i" and bits > 64:
            natural = self._alignments.get("i128", self._alignments["i64"])
        return TypeLayout(size, self._alignments.get(f"{kind}{bits}", natural))

    def _of(self, type_: str) -> TypeLayout | None:
        """The layout of a type, or None if it has no fixed size."""
        if type_[:1] == "%":
            return self.of(self._named.get(name_of(type_[1:]), ""))
        if type_.startswith("ptr"):
            return TypeLayout(self.pointer_size, self._alignments.get("ptr", self.pointer_size))
        if type_[:1] == "i" and type_[1:].isdecimal():
            return self._scalar("i", int(type_[1:]))
        if type_ in _FLOATS:
            return self._scalar("f", _FLOATS[type_])
        if type_.startswith(("{", "<{")):
            return self._struct(split_list(type_, type_.index("{") + 1)[0], is_packed=type_[0] == "<")
        if (sequence := _SEQUENCE.fullmatch(type_)) and (inner := self.of(element := sequence[3].strip())):
            count = int(sequence[2])
            if sequence[1] == "[":
                return TypeLayout(count * inner.stride, inner.alignment, (), element)
            return self._scalar("v", count * (1 if element == "i1" else 8 * inner.size))._replace(
                element=element
            )
        return None

    def _struct(self, types: list[str], is_packed: bool) -> TypeLayout | None:
        members, end, alignment = [], 0, 1
        for member in types:
            if (layout := self.of(member)) is None:
                return None
            own = 1 if is_packed else layout.alignment
            members.append((_aligned(end, own), member))
            end, alignment = members[-1][0] + layout.stride, max(alignment, own)
        return TypeLayout(_aligned(end, alignment), alignment, tuple(members))

    def size(self, type_: str) -> int | None:
        return layout.size if (layout := self.of(type_)) else None

    def offset(self, gep: IROperation) -> tuple[int, bool]:
        """The constant bytes that a `getelementptr` adds, and whether all of its indices are constants."""
        total, is_constant = 0, True
        layout: TypeLayout | None = TypeLayout(0, 1, (), gep.type)
        for index in gep.operands[1:]:
            number = int(index.text) if _INTEGER.fullmatch(index.text) else None
            if layout and layout.members and number is not None:
                start, member = layout.members[number]
                total, layout = total + start, self.of(member)
            elif layout and (layout := self.of(layout.element)) and number is not None:
                total += number * layout.stride
            else:
                is_constant = False
        return total, is_constant
