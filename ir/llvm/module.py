"""An index of the embedded IR module: its triple, function attributes and debug locations."""

from __future__ import annotations

import re
from array import array
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

_TRIPLE = re.compile(r'^[ \t]*target triple *= *"([^"\n]*)"', re.MULTILINE)
_DEFINE = re.compile(r'define\b([^@;]*)@(?:"([^"\n]*)"|([-\w.$]+))\s*\(', re.MULTILINE)
_GROUP = re.compile(r"attributes +(#\d+) *= *\{((?:\"[^\"]*\"|[^}\"])*)\}", re.MULTILINE)
_ATTRIBUTE = re.compile(r'"([^"]*)"(?: *= *"([^"]*)")?|(#\d+)|([a-z_]\w*)(?:\([^)]*\))?')
_SIGNATURE_TOKEN = re.compile(r'"[^"]*"|;.*|[(){]')
_METADATA = re.compile(r"^[ \t]*(!\d+) = (?:distinct )?(!DI(?:Loc|Subprogram|Lex|File).*)", re.MULTILINE)
_FIELD = re.compile(r'(\w+): (?:"([^"]*)"|(!?\w+))')
_NAME = r'(?:"([^"\n]*)"|([-\w.$]+))'
# A leading line end is found far faster than a leading `^`. The first line is the section's marker.
_GLOBAL = re.compile(rf"\n[ \t]*+(?:de(?:fine|clare)\b[^@]*)?@{_NAME}")
_VALUE = re.compile(rf"%{_NAME}")
_LABEL = re.compile(rf"(?<![^\s{{]){_NAME}:")
_METADATA_ID = re.compile(r"\n[ \t]*+(!\d+) *=")
_PRODUCER = re.compile(r'= !\{!"[^"\n]*(?:clang|LLVM) version (\d+)')
_ESCAPE = re.compile(rb"\\([0-9A-Fa-f]{2}|\\)")


@dataclass(frozen=True)
class IRFunction:
    attributes: tuple[tuple[str, str], ...] = ()
    """Keyword attributes, such as `optsize`, and the calling convention have an empty value."""

    def has(self, name: str) -> bool:
        return self.get(name) is not None

    def get(self, name: str) -> str | None:
        return next((value for key, value in reversed(self.attributes) if key == name), None)

    def with_attribute(self, name: str, value: str | None) -> IRFunction:
        """A copy with the attribute set or, given None, removed."""
        others = tuple(pair for pair in self.attributes if pair[0] != name)
        return replace(self, attributes=others if value is None else (*others, (name, value)))

    @cached_property
    def has_minsize(self) -> bool:
        return self.has("minsize")

    @cached_property
    def has_optsize(self) -> bool:
        return self.has("optsize") or self.has_minsize


class SourceLocation(NamedTuple):
    file: str
    line: int
    column: int


class AttributeSite(NamedTuple):
    """Where a function's attributes are written. Lines count from the start of the module's section."""

    line: int
    column: int
    """Just after the parameter list and any `unnamed_addr`, where an attribute may be added."""
    group_lines: tuple[int, ...]
    excerpt: tuple[int, ...]
    """All the lines that it takes to tell the function's attributes."""


def unescape(name: str) -> str:
    raw = name.encode(errors="surrogateescape")
    raw = _ESCAPE.sub(lambda m: b"\\" if m[1] == b"\\" else bytes([int(m[1], 16)]), raw)
    return raw.decode(errors="surrogateescape")


class Module:
    def __init__(self, lines: Sequence[str] = ()) -> None:
        self._lines, self._text = lines, "".join(lines)
        self._functions: dict[str, IRFunction] = {}

    def _line_starts(self, pattern: re.Pattern[str], start: int = 0) -> Iterator[re.Match[str]]:
        """The matches that start a line. A leading word is found far faster than a leading `^`."""
        while match := pattern.search(self._text, start):
            first = not self._text[self._text.rfind("\n", 0, match.start()) + 1 : match.start()].strip()
            start = match.end() if first else match.start() + 1
            if first:
                yield match

    @cached_property
    def triple(self) -> str:
        match = _TRIPLE.search(self._text)
        return match[1] if match else ""

    @cached_property
    def _definitions(self) -> dict[str, re.Match[str]]:
        return {m[3] or unescape(m[2]): m for m in self._line_starts(_DEFINE)}

    @cached_property
    def _groups(self) -> dict[str, re.Match[str]]:
        return {match[1]: match for match in self._line_starts(_GROUP)}

    @property
    def is_present(self) -> bool:
        return bool(self._text)

    @cached_property
    def llvm_release(self) -> int | None:
        """Of the compiler that wrote the module, where it says."""
        match = _PRODUCER.search(self._text)
        return int(match[1][:4]) if match else None

    @cached_property
    def global_names(self) -> frozenset[str]:
        return frozenset(plain or unescape(quoted) for quoted, plain in _GLOBAL.findall(self._text))

    @cached_property
    def metadata_ids(self) -> frozenset[str]:
        return frozenset(_METADATA_ID.findall(self._text))

    def _source_of(self, name: str) -> str:
        """From a function's `define` up to the next one."""
        if (definition := self._definitions.get(name)) is None:
            return ""
        following = next(self._line_starts(_DEFINE, definition.end()), None)
        return self._text[definition.start() : following.start() if following else None]

    def local_names(self, function: str) -> set[str]:
        """Its values and blocks, and any type that it mentions."""
        source = self._source_of(function)
        labelled = "\n".join([line for line in source.split("\n") if ":" in line])
        found = {*_VALUE.findall(source), *_LABEL.findall(labelled)}
        return {plain or unescape(quoted) for quoted, plain in found}

    def last_number(self, function: str) -> int:
        """A bound on the numbers of its unnamed values and blocks, which the text need not spell out."""
        source = self._source_of(function)
        written = max((int(name[:9]) for name in self.local_names(function) if name.isdecimal()), default=0)
        return written + source.partition("{")[0].count(",") + source.count("\n")

    def defines(self, name: str) -> bool:
        return name in self._definitions

    def function(self, name: str) -> IRFunction:
        """The function's attributes; none where the module does not define it."""
        if name not in self._definitions:
            return IRFunction()
        if name not in self._functions:
            definition = self._definitions[name]
            start, end = self._attribute_span(definition)
            conventions = re.findall(r"\b\w+cc\b", definition[1])
            text = " ".join([*conventions, self._text[start:end]])
            text = re.sub(
                r'"[^"]*"|#\d+', lambda m: self._groups[m[0]][2] if m[0] in self._groups else m[0], text
            )
            pairs = [(m[1] or m[4], m[2] or "") for m in _ATTRIBUTE.finditer(text) if m[1] or m[4]]
            self._functions[name] = IRFunction(tuple(pairs))
        return self._functions[name]

    def attribute_site(self, name: str) -> AttributeSite | None:
        if name not in self._definitions:
            return None
        start, end = self._attribute_span(self._definitions[name])
        if prefix := re.match(r"(?: +(?:(?:local_)?unnamed_addr|addrspace\(\d+\)))+", self._text[start:end]):
            start += prefix.end()
        column = start - self._text.rfind("\n", 0, start) - 1
        groups = [self._groups[g] for g in re.findall(r"#\d+", self._text[start:end]) if g in self._groups]
        spans = [(self._definitions[name].start(), end), *(group.span() for group in groups)]
        lines = [range(self._line_at(first), self._line_at(last) + 1) for first, last in spans]
        excerpt = tuple(sorted({line for span in lines for line in span}))
        return AttributeSite(self._line_at(start), column, tuple(span[0] for span in lines[1:]), excerpt)

    @cached_property
    def _line_ends(self) -> Sequence[int]:
        return array("Q", accumulate(map(len, self._lines)))

    def _line_at(self, offset: int) -> int:
        return bisect_right(self._line_ends, offset)

    def _attribute_span(self, definition: re.Match[str]) -> tuple[int, int]:
        """From the end of the parameter list to the opening brace."""
        depth, start = 1, None
        for token in _SIGNATURE_TOKEN.finditer(self._text, definition.end()):
            depth += {"(": 1, ")": -1}.get(token[0], 0)
            if depth == 0 and start is None:
                start = token.end()
            if token[0] == "{" and start is not None:
                return start, token.start()
        return definition.end(), definition.end()

    @cached_property
    def _debug_nodes(self) -> dict[str, str]:
        return dict(_METADATA.findall(self._text))

    def _fields(self, node: str) -> dict[str, str]:
        return {m[1]: m[2] or m[3] or "" for m in _FIELD.finditer(self._debug_nodes.get(node, node))}

    def source_location(self, debug_location: str) -> SourceLocation | None:
        """Resolve `!12` or an inline `!DILocation(...)`. Line 0 marks code that has no one line."""
        location = self._fields(debug_location)
        file = self._fields(self._fields(location.get("scope", "")).get("file", "")).get("filename")
        line, column = location.get("line", "0"), location.get("column", "0")
        if not (file and line.isdecimal() and column.isdecimal() and int(line)):
            return None
        return SourceLocation(unescape(file), int(line), int(column))
