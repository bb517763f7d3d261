"""Debug locations, from metadata or from the comments in a dump. A chain starts at the inlined code."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property, lru_cache
from typing import NamedTuple

from .. import limits
from .metadata import Metadata

_PLACE = re.compile(r"\s*(.*?):(\d{1,9})(?::(\d{1,9}))?[\s\]]*(?: line no:.*)?")
_DEBUG = re.compile(r"!dbg (!\d+)")
_PLAIN_NODE = re.compile(
    r"!DILocation\(line: (\d+)(?:, column: (\d+))?, scope: (!\d+)(?:, inlinedAt: (!\d+))?"
)


class SourceLocation(NamedTuple):
    file: str
    line: int
    """0 for code that has no one line."""
    column: int


Location = tuple[SourceLocation, ...]
"""With the calls that it is inlined at. Empty for none, and for line 0."""


class Frame(NamedTuple):
    """One `DILocation`."""

    location: SourceLocation
    directory: str
    function: str
    """As the source names it."""
    linkage_name: str


def locations_in(comment: str) -> tuple[SourceLocation, ...]:
    """Read `a.h:1:34 @[ a.c:3:12 ]`, which ends a dumped instruction of IR or MIR."""
    places = [_PLACE.fullmatch(part) for part in comment.split(" @[ ")]
    found = tuple([SourceLocation(m[1], int(m[2]), int(m[3] or 0)) for m in places if m])
    return found if len(found) == len(places) else ()


@lru_cache(maxsize=1 << 16)
def location_in(comment: str) -> Location:
    chain = locations_in(comment)
    return chain if chain and chain[0].line else ()


def commented_location(instruction: str) -> Location:
    """The source location in the comment with which `-print-inst-debug-locs` ends an instruction."""
    _, found, comment = instruction.rpartition("; ")
    return location_in(comment) if found and "!dbg " in instruction else ()


class Locator:
    """Finds instructions' source locations in the metadata, for IR printed without location comments."""

    def __init__(self, metadata: Metadata) -> None:
        self._metadata = metadata
        self._chains: dict[str, Location] = {}
        self._files: dict[str, str] = {}

    def __call__(self, instruction: str) -> Location:
        chain = self._chain(match[1]) if (match := _DEBUG.search(instruction)) else ()
        return chain if chain and chain[0].line else ()

    def all_in(self, text: str) -> Iterator[Location]:
        return filter(None, map(self, {match[0] for match in _DEBUG.finditer(text)}))

    def subprograms_on(self, line: int) -> set[str]:
        """The `DISubprogram`s with a location on this line, of any file, that is not inlined."""
        return {_subprogram(self._metadata, scope) for scope in self._scopes.get(line, ())}

    def subprograms_inlining(self, starts: Collection[SourceLocation]) -> set[str]:
        """The `DISubprogram`s that hold inlined code of one that starts at any of these places."""
        metadata, nodes = self._metadata, _locations(self._metadata)
        inlined = {(node[3], node[4]) for node in nodes.values() if node[4]}
        owners = {scope: frames(metadata, _subprogram(metadata, scope)) for scope in dict(inlined)}
        calls = {call for scope, call in inlined if any(f.location in starts for f in owners[scope])}
        pending = list(calls & nodes.keys())
        for call in pending:
            if (outer := nodes[call][4]) in nodes and outer not in calls:
                calls.add(outer)
                pending.append(outer)
        return {_subprogram(metadata, nodes[call][3]) for call in pending if not nodes[call][4]}

    @cached_property
    def _scopes(self) -> dict[int, set[str]]:
        found = defaultdict(set)
        for node in _locations(self._metadata).values():
            if not node[4]:
                found[int(node[1])].add(node[3])
        return found

    def _chain(self, node: str) -> Location:
        """Past the limit on inlining, it leaves out the calls next to the innermost place."""
        chains, metadata, places = self._chains, self._metadata, []
        while node not in chains:
            chains[node] = ()
            if plain := _PLAIN_NODE.match(metadata.text(node)):
                line, column, scope, caller = plain.groups("")
                if scope not in self._files:
                    file = metadata.fields(scope).get("file", "")
                    self._files[scope] = metadata.fields(file).get("filename", "")
                places.append((node, SourceLocation(self._files[scope], int(line), int(column or 0))))
                node = caller
        chain = chains[node]
        for node, place in reversed(places):
            chain = chains[node] = (place, *chain[-limits.INLINING_DEPTH - 1 :])
        return chain


def _locations(metadata: Metadata) -> dict[str, re.Match[str]]:
    """Each `DILocation`, as its line, column, scope and call."""
    return {node: plain for node in metadata.ids if (plain := _PLAIN_NODE.match(metadata.text(node)))}


def _number(fields: Mapping[str, str], key: str) -> int:
    value = fields.get(key, "")
    return int(value) if value.isdecimal() and len(value) < 10 else 0


def _subprogram(metadata: Metadata, scope: str) -> str:
    seen = set()
    while metadata.text(scope).startswith("!DILexicalBlock") and scope not in seen:
        seen.add(scope)
        scope = metadata.fields(scope).get("scope", "")
    return scope


def frames(metadata: Metadata, node: str) -> tuple[Frame, ...]:
    """A `DILocation` and those that it is inlined at, or the one frame of a `DISubprogram`."""
    found: dict[str, Frame] = {}
    while node not in found and (fields := metadata.fields(node)):
        scope = node if metadata.text(node).startswith("!DISubprogram") else fields.get("scope", "")
        file = metadata.fields(metadata.fields(scope).get("file", ""))
        place = SourceLocation(file.get("filename", ""), _number(fields, "line"), _number(fields, "column"))
        owner = metadata.fields(_subprogram(metadata, scope))
        names = owner.get("name", ""), owner.get("linkageName", "")
        found[node] = Frame(place, file.get("directory", ""), *names)
        node = fields.get("inlinedAt", "")
    return tuple(found.values())
