"""What debug information says of a source's variables: which values they have, and their types' members."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

from .blocks import IRDefinition
from .metadata import Metadata
from .module import Module
from .names import NAME, name_of

# `#dbg_value(i32 %x, !7, !DIExpression(), !9)`, or the call that releases before LLVM 19 have for it.
_RECORD = re.compile(
    r"(?:#dbg_|@llvm\.dbg\.)(value|declare|assign)\((?:metadata )?(.*?), (?:metadata )?(!\d+), "
    r"(?:metadata )?!DIExpression\(([^)]*)\)(.*)(!\d+)\)?$",
    re.MULTILINE,
)
_VALUE = re.compile(rf"(?<= )[%@]{NAME}(?=[,)]|$)")
_LOST = re.compile(r"\b(?:poison|undef)\b|!\{\}")
_FRAGMENT = re.compile(r"(?:, )?DW_OP_LLVM_fragment, (\d+), (\d+)")
# `DW_OP_plus_uconst, 16, DW_OP_stack_value`, which is left of a `getelementptr` that was folded away.
_DISPLACEMENT = re.compile(
    r"(?:DW_OP_plus_uconst, (\d+)|DW_OP_constu, (\d+), DW_OP_minus)?(?:, )?(?:DW_OP_stack_value|DW_OP_deref)?"
)
_SCOPE = re.compile(r"\bscope: (!\d+)(?:, inlinedAt: (!\d+))?")
_LOCATIONS = re.compile(r"(?:!dbg |, (?=!\d+\)$))(!\d+)", re.MULTILINE)
# These instructions do not make a line count as code: a bare declaration or a closing brace has them too.
_NO_CODE = re.compile(r"\n *(?:br label |call void @llvm\.lifetime).*")
_ARGUMENT = re.compile(r"[( ]arg: ")
_LINE = re.compile(r"\bline: (\d{1,9})")
_DECLARATION = re.compile(rf"\s*declare !dbg (!\d+) [^@]*@({NAME})")
_QUALIFIERS = ("typedef", "const_type", "volatile_type", "restrict_type", "atomic_type")


class DebugRecord(NamedTuple):
    variable: str
    """Its `DILocalVariable`."""
    location: str
    values: tuple[str, ...]
    """The IR values that the variable is computed from, with their sigils. A constant has none."""
    is_lost: bool
    is_in_memory: bool
    """Whether the values are the variable's address."""
    fragment: tuple[int, int] | None
    """The first bit and the number of bits, where this is only a part of the variable."""
    offset: int
    """Where the record stands in the definition's text."""
    displacement: int | None
    """What the expression adds to the value. None if it computes anything else."""


def fragment_in(expression: str) -> tuple[int, int] | None:
    return (int(found[1]), int(found[2])) if (found := _FRAGMENT.search(expression)) else None


def _displacement(expression: str) -> int | None:
    found = _DISPLACEMENT.fullmatch(_FRAGMENT.sub("", expression))
    return int(found[1] or 0) - int(found[2] or 0) if found else None


def debug_records(definition: IRDefinition) -> Iterator[DebugRecord]:
    for found in _RECORD.finditer(definition.text):
        kind, value, variable, expression, rest, location = found.groups()
        parts = [
            (value, kind == "declare" or "DW_OP_deref" in expression),
            *[(rest, True)] * (kind == "assign"),
        ]
        for text, is_in_memory in parts:
            values = tuple(word[0] + name_of(word[1:]) for word in _VALUE.findall(text))
            is_lost, fragment = bool(_LOST.search(text)), fragment_in(expression)
            yield DebugRecord(
                variable,
                location,
                values,
                is_lost,
                is_in_memory,
                fragment,
                found.start(),
                _displacement(expression),
            )


def parameters_of(metadata: Metadata) -> dict[str, dict[str, list[str]]]:
    """For each `DISubprogram`, its parameters' `DILocalVariable`s by name. A pack has several."""
    found: dict[str, dict[str, list[str]]] = {}
    for node in metadata.ids:
        if (text := metadata.text(node)).startswith("!DILocalVariable") and _ARGUMENT.search(text):
            fields = metadata.fields(node)
            found.setdefault(fields["scope"], {}).setdefault(fields.get("name", ""), []).append(node)
    return found


def bindings_of(metadata: Metadata, subprogram: str) -> dict[str, list[str]]:
    """The variables that patterns bind in a Rust function's parameters, such as `a` in `(a, b): (u8, u8)`.

    rustc declares them in the function's outermost block, and leaves the parameter unnamed.
    """
    own, found = metadata.fields(subprogram), dict[str, list[str]]()
    for node in metadata.operands(own.get("retainedNodes", "")):
        fields = metadata.fields(node)
        block = metadata.fields(fields.get("scope", ""))
        if "name" in fields and block.get("scope") == subprogram:
            found.setdefault(fields["name"], []).append(node)
    return found


class SourceType(NamedTuple):
    """A `DIType`, seen through typedefs and qualifiers."""

    metadata: Metadata
    fields: Mapping[str, str]

    @classmethod
    def of(cls, metadata: Metadata, node: str) -> SourceType:
        fields = metadata.fields(node)
        while fields.get("tag", "").endswith(_QUALIFIERS):
            fields = metadata.fields(fields.get("baseType", ""))
        return cls(metadata, fields)

    @property
    def is_pointer(self) -> bool:
        return self.fields.get("tag", "").endswith(("pointer_type", "reference_type"))

    @property
    def is_number(self) -> bool:
        return "encoding" in self.fields or self.fields.get("tag", "").endswith("enumeration_type")

    @property
    def is_array(self) -> bool:
        return self.fields.get("tag", "").endswith("array_type")

    @property
    def pointee(self) -> SourceType:
        return SourceType.of(self.metadata, self.fields.get("baseType", ""))

    def members(self) -> dict[str, tuple[range, SourceType]]:
        """For each member's name, the bytes that it takes and its type. A flexible array takes no bytes."""
        found = {}
        for fields in map(self.metadata.fields, self.metadata.operands(self.fields.get("elements", ""))):
            start, size = fields.get("offset", "0"), fields.get("size", "0")
            if fields.get("tag") == "DW_TAG_member" and (start + size).isdecimal():
                span = range(int(start) // 8, -(-(int(start) + int(size)) // 8))
                found[fields.get("name", "")] = span, SourceType.of(self.metadata, fields.get("baseType", ""))
        return found


class Declarations:
    """The source signatures of external functions, which clang emits for those that optimised code calls."""

    def __init__(self, module: Module) -> None:
        self._metadata = module.metadata
        found = filter(None, map(_DECLARATION.match, module.entities()))
        self._subprograms = {name_of(declaration[2]): declaration[1] for declaration in found}

    def constant_parameters(self, function: str, count: int) -> list[int]:
        """The indexes of the pointers to `const`. Empty unless the `count` arguments match the parameters."""
        metadata = self._metadata
        signature = metadata.fields(metadata.fields(self._subprograms.get(function, "")).get("type", ""))
        types = [SourceType.of(metadata, node) for node in metadata.operands(signature.get("types", ""))]
        # The first type is the result's. Give up on a struct passed or returned by value, since the ABI may
        # turn it into any number of arguments.
        if len(types) != count + 1 or not all(t.is_pointer or t.is_number or not t.fields for t in types):
            return []
        tags = (metadata.fields(t.fields.get("baseType", "")).get("tag") for t in types[1:])
        return [index for index, tag in enumerate(tags) if tag == "DW_TAG_const_type"]


class Scopes:
    """Which function each debug location lies in. It reads far less than `Module.frames` does."""

    def __init__(self, metadata: Metadata) -> None:
        self._metadata = metadata
        self.subprogram = cache(self._subprogram)
        self.file = cache(self._file)
        self.chain = cache(self._chain)

    def _subprogram(self, scope: str) -> str:
        while (text := self._metadata.text(scope)).startswith("!DILexicalBlock") and (
            outer := _SCOPE.search(text)
        ):
            scope = outer[1]
        return scope

    def _chain(self, location: str) -> tuple[tuple[str, str], ...]:
        """The `DISubprogram`s around a location, innermost first, each with the call that inlined it."""
        if not (found := _SCOPE.search(self._metadata.text(location))):
            return ()
        return (self.subprogram(found[1]), found[2] or ""), *(self.chain(found[2]) if found[2] else ())

    def inlined_into(self, definition: IRDefinition) -> set[str]:
        """The `DISubprogram`s whose code or variables were inlined into the function."""
        locations = set(_LOCATIONS.findall(definition.text))
        return {subprogram for location in locations for subprogram, call in self.chain(location) if call}

    def _file(self, scope: str) -> str:
        fields = self._metadata.fields
        return fields(fields(scope).get("file", "")).get("filename", "")

    def lines_in(self, definition: IRDefinition) -> set[tuple[str, int]]:
        """The files and lines of the function's header, of its code, and of the calls inlined into it."""
        own = definition.attachments.get("dbg", "")
        found = {(self.file(own), int(self._metadata.fields(own).get("line", "0")))}
        pending = set(_LOCATIONS.findall(_NO_CODE.sub("", definition.text))) - {own}
        while pending:
            text = self._metadata.text(pending.pop())
            if (scope := _SCOPE.search(text)) and (line := _LINE.search(text)):
                found.add((self.file(scope[1]), int(line[1])))
                pending.update(filter(None, [scope[2]]))
        return found
