"""An index of an IR module: one that a MIR file embeds, a `.ll` file, or the functions of a dump."""

from __future__ import annotations

import re
from array import array
from bisect import bisect_right
from collections.abc import Iterator, KeysView, Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

from .attributes import IRFunction, attributes_in
from .blocks import IRDefinition
from .locations import Frame, SourceLocation, frames
from .metadata import Metadata
from .names import GLOBAL_HEAD, NAME, name_of, split_comment
from .profile import ProfileSummary, entry_count, profile_summary
from .signatures import IRParameter

__all__ = ["AttributeSite", "Global", "IRFunction", "Module", "SourceLocation"]

# A leading line end is found far faster than a leading `^`.
_TRIPLE = re.compile(r'\n[ \t]*+target triple *= *"([^"\n]*)"')
_GLOBAL = re.compile(rf"\n{GLOBAL_HEAD}")
_GROUP = re.compile(r'attributes +(#\d+) *= *\{((?:"[^"]*"|[^}"])*+)\}')
_TYPE = re.compile(rf"\n[ \t]*+%({NAME})\s*=\s*type\b")
_TOP_LEVEL = re.compile(
    r"\n[ \t]*+(?:(?:define|declare|attributes|target|source_filename|module asm)\b(?![-.$:])"
    rf"|[@!$]{NAME}\s*=|%{NAME} = type\b)"
)
# `@_ZN1KC1Ei = unnamed_addr alias void (ptr, i32), ptr @_ZN1KC2Ei`
_ALIAS = re.compile(rf"\n[ \t]*+@({NAME}) *= *(?:\w+ )*?alias [^@\n]*, ptr(?: addrspace\(\d+\))? @({NAME})")
_PRODUCER = re.compile(r'= !\{!"[^"\n]*(?:clang|LLVM) version (\d+)')
_LONE_CR = re.compile(r"\r(?!\n)")
_BEFORE_ATTRIBUTES = re.compile(r"(?: +(?:(?:local_)?unnamed_addr|addrspace\(\d+\)))*")
_UNDEFINED = IRFunction()


class Global(NamedTuple):
    name: str
    row: int
    keyword: str
    """`define`, `declare`, or empty for a variable."""


class AttributeSite(NamedTuple):
    """Where a function's attributes are written."""

    line: int
    column: int
    """Just after the parameter list and any `unnamed_addr`, where an attribute may be added."""
    group_lines: tuple[int, ...]
    excerpt: tuple[int, ...]
    """All the lines that it takes to tell the function's attributes."""


class Module:
    """Takes lines with their ends, or one string. Rows count from 0. Text that is not IR is ignored."""

    def __init__(self, lines: Sequence[str] = ()) -> None:
        text = "\n" + (lines if isinstance(lines, str) else "".join(lines))
        self._text = _LONE_CR.sub("\n", text) if "\r" in text else text
        self.metadata = Metadata(self._text)
        self._definitions: dict[str, IRDefinition] = {}
        self._functions: dict[str, IRFunction] = {}
        self._sites: dict[str, AttributeSite | None] = {}

    @property
    def is_present(self) -> bool:
        return len(self._text) > 1

    @cached_property
    def triple(self) -> str:
        match = _TRIPLE.search(self._text)
        return match[1] if match else ""

    @cached_property
    def llvm_release(self) -> int | None:
        """Of the compiler that wrote the module, where it says."""
        match = _PRODUCER.search(self._text)
        return int(match[1][:4]) if match else None

    @cached_property
    def _heads(self) -> list[tuple[Global, int]]:
        """Each with the offset of its line."""
        heads, row, counted = [], -1, 0
        for match in _GLOBAL.finditer(self._text):
            start = match.start() + 1
            row, counted = row + self._text.count("\n", counted, start), start
            heads.append((Global(name_of(match[2] or match[3]), row, match[1] or ""), start))
        return heads

    @cached_property
    def globals(self) -> list[Global]:
        return [head for head, _ in self._heads]

    @cached_property
    def global_names(self) -> frozenset[str]:
        return frozenset(head.name for head in self.globals)

    @cached_property
    def type_names(self) -> frozenset[str]:
        return frozenset(map(name_of, _TYPE.findall(self._text)))

    @cached_property
    def _defined(self) -> dict[str, tuple[Global, int]]:
        defined: dict[str, tuple[Global, int]] = {}
        for head, start in self._heads:
            if head.keyword == "define":
                defined.setdefault(head.name, (head, start))
        return defined

    @property
    def defined_names(self) -> KeysView[str]:
        """Of the functions that have a body, in order."""
        return self._defined.keys()

    @cached_property
    def _aliases(self) -> dict[str, str]:
        return {name_of(alias): name_of(target) for alias, target in _ALIAS.findall(self._text)}

    def aliasee(self, name: str) -> str:
        """The global that an alias finally refers to. Any other name is returned as it is."""
        seen = set[str]()
        while name in self._aliases and name not in seen:
            seen.add(name)
            name = self._aliases[name]
        return name

    def defines(self, name: str) -> bool:
        return name in self._defined

    def definition(self, name: str) -> IRDefinition | None:
        if name not in self._definitions and name in self._defined:
            self._definitions[name] = self._read_definition(*self._defined[name])
        return self._definitions.get(name)

    def parameters(self, name: str) -> tuple[IRParameter, ...]:
        """The parameters of a function that is defined or declared. Empty for any other name."""
        if (start := self._function_starts.get(name)) is None:
            return ()
        return IRDefinition(self._text[start : self._text.find("\n", start)]).typed_parameters

    @cached_property
    def _function_starts(self) -> dict[str, int]:
        return {head.name: start for head, start in self._heads if head.keyword}

    def definitions(self) -> Iterator[IRDefinition]:
        return filter(None, map(self.definition, self._defined))

    def definition_at(self, row: int) -> IRDefinition | None:
        index = bisect_right(self.globals, row, key=lambda head: head.row) - 1
        found = self.definition(self.globals[index].name) if index >= 0 else None
        return found if found and row in found.rows else None

    def _read_definition(self, head: Global, start: int) -> IRDefinition:
        """Up to the last closing brace before whatever comes next, so that a broken body ends too."""
        text = self._text
        following = _TOP_LEVEL.search(text, start)
        stop = end = following.start() if following else len(text) - text.endswith("\n")
        while (brace := text.rfind("}", start, end)) >= 0:
            end = text.rfind("\n", 0, brace)
            line = text[end + 1 : stop].partition("\n")[0]
            if split_comment(line)[0].rstrip().endswith("}"):
                return IRDefinition(text[start : end + 1 + len(line)], head.row)
        return IRDefinition(text[start:stop], head.row)

    def entities(self) -> Iterator[str]:
        """The text of each top-level entity, with the comments and blank lines that follow it."""
        starts = [match.start() + 1 for match in _TOP_LEVEL.finditer(self._text)]
        return (self._text[start:stop] for start, stop in pairwise([*starts, len(self._text)]))

    @cached_property
    def _groups(self) -> dict[str, re.Match[str]]:
        text = self._text
        found = _GROUP.finditer(text)
        return {m[1]: m for m in found if ";" not in text[text.rfind("\n", 0, m.start()) : m.start()]}

    @property
    def attribute_groups(self) -> KeysView[str]:
        return self._groups.keys()

    def attribute_group(self, number: str) -> str:
        """What stands between the braces of `attributes #0`."""
        return self._groups[number][2] if number in self._groups else ""

    @cached_property
    def profile_summary(self) -> ProfileSummary | None:
        return profile_summary(self.metadata)

    def function(self, name: str) -> IRFunction:
        """The function's attributes; none where the module does not define it."""
        if name not in self._functions:
            if (definition := self.definition(name)) is None:
                return _UNDEFINED
            text = definition.text
            head = text[: definition.parameters_start].partition("@")[0]
            conventions = re.findall(r"\b\w+cc\b", head)
            written = " ".join([*conventions, text[slice(*definition.attribute_span)]])
            profiled = definition.attachments.get("prof")
            count = entry_count(self.metadata, profiled) if profiled else None
            attributes = tuple(attributes_in(written, self.attribute_group))
            self._functions[name] = IRFunction(attributes, count, self.profile_summary, self._is_exact(head))
        return self._functions[name]

    def _is_exact(self, head: str) -> bool:
        if re.search(r" (?:weak|linkonce|available_externally)", head):
            return False
        return (
            bool(re.search(r" (?:dso_local|internal|private|hidden|protected) ", head))
            or not self._interposes
        )

    @cached_property
    def _interposes(self) -> bool:
        return self.metadata.flag("SemanticInterposition") not in (None, "0")

    def attribute_site(self, name: str) -> AttributeSite | None:
        if name not in self._sites:
            self._sites[name] = self._find_site(name)
        return self._sites[name]

    def _find_site(self, name: str) -> AttributeSite | None:
        if (definition := self.definition(name)) is None:
            return None
        base, (start, end) = self._defined[name][1], definition.attribute_span
        numbers = re.findall(r"#\d+", definition.text[start:end])
        prefix = _BEFORE_ATTRIBUTES.match(definition.text, start, end)
        start = base + (prefix.end() if prefix else start)
        spans = [(base, base + end), *(self._groups[n].span() for n in numbers if n in self._groups)]
        lines = [range(self._row_at(first), self._row_at(last) + 1) for first, last in spans]
        excerpt = tuple(sorted({line for span in lines for line in span}))
        column = start - self._text.rfind("\n", 0, start) - 1
        return AttributeSite(self._row_at(start), column, tuple(span[0] for span in lines[1:]), excerpt)

    @cached_property
    def _line_ends(self) -> Sequence[int]:
        return array("Q", accumulate([len(line) + 1 for line in self._text.split("\n")]))

    def _row_at(self, offset: int) -> int:
        return bisect_right(self._line_ends, offset) - 1

    def frames(self, debug_location: str) -> tuple[Frame, ...]:
        """Resolve `!12` or an inline `!DILocation(...)`, and what it is inlined at."""
        return frames(self.metadata, debug_location)

    def source_location(self, debug_location: str) -> SourceLocation | None:
        """None for code that has no one line."""
        places = (frame.location for frame in self.frames(debug_location)[:1])
        return next((place for place in places if place.file and place.line), None)
