"""What LLVM IR says about whether two accesses overlap: their type tags, and the objects that they lie in."""

from __future__ import annotations

import re
from functools import cache, cached_property
from itertools import chain

from .blocks import IRDefinition, IRInstruction
from .metadata import Metadata, split_list
from .module import Module
from .operations import IROperation, OperandKind

_TAG = re.compile(r"!tbaa (!\d+)")
_NOALIAS = re.compile(r"\bnoalias\b")
_DEEPEST_TYPE = 64
_DERIVING = ("getelementptr", "phi", "select")
# With these, a callee may look at the address, but keeps no pointer that can be followed.
_NOT_KEPT = frozenset(["nocapture", "captures(none)", "captures(address)", "captures(address_is_null)"])


def tags_in(text: str) -> set[str]:
    """The `!tbaa` access tags that the text's instructions or memory operands name."""
    return set(_TAG.findall(text))


class TypeTags:
    """Struct-path TBAA. It says "apart" only where TypeBasedAliasAnalysis does, and not in all such cases."""

    def __init__(self, metadata: Metadata) -> None:
        self._operands = cache(metadata.operands)

    def are_apart(self, first: str, second: str) -> bool:
        ours, theirs = self._path(first), self._path(second)
        if not (ours and theirs) or ours[-1][0] != theirs[-1][0]:
            return False
        return not (self._contains(first, second) or self._contains(second, first))

    def _contains(self, outer: str, inner: str) -> bool:
        """Whether `inner` accesses a part of what `outer` does: its base type lies on `outer`'s type path."""
        (base, offset), scalar = self._path(inner)[0], self._operands(inner)[1]
        is_whole = False
        for node, within in self._path(outer):
            is_whole |= node == self._operands(outer)[1]
            if node == base and (within == offset or is_whole or base == scalar):
                return True
        return False

    def _path(self, tag: str) -> list[tuple[str, int]]:
        """The types from the tag's base type to the root, each with the access's offset.

        Empty if malformed.
        """
        operands = self._operands(tag)
        if len(operands) < 3 or not operands[2].isdecimal():
            return []
        path = [(operands[0], int(operands[2]))]
        while len(path) < _DEEPEST_TYPE:
            node, offset = path[-1]
            name, *members = self._operands(node) or ["!"]
            if name.startswith("!") or not all(map(str.isdecimal, members[1::2])):
                return []
            if not members:
                return path
            fields = zip(members[::2], map(int, [*members[1::2], "0"]), strict=False)
            if not (earlier := [(member, offset - start) for member, start in fields if start <= offset]):
                return []
            path.append(earlier[-1])
        return []


class Objects:
    """The objects that a function's pointers are based on, as getUnderlyingObjects finds them."""

    def __init__(self, definition: IRDefinition, module: Module | None) -> None:
        """`module` tells which parameters of the callees capture a pointer."""
        self._definition = definition
        self._signatures = cache(module.parameters) if module else lambda _: ()
        self._roots, self._is_captured = cache(self._find_roots), cache(self._find_capture)

    def are_apart(self, first: str, second: str) -> bool:
        """Whether two pointers, such as `%p` and `@g`, are known to point into different objects."""
        ours, theirs = self._roots(first), self._roots(second)
        return bool(ours and theirs) and all(self._are_distinct(a, b) for a in ours for b in theirs)

    @cached_property
    def _results(self) -> dict[str, IRInstruction]:
        return {
            f"%{i.result}": i for block in self._definition.blocks for i in block.instructions if i.result
        }

    @cached_property
    def _parameters(self) -> dict[str, bool]:
        """For each parameter's name, whether it is `noalias`."""
        texts = split_list(self._definition.text, self._definition.parameters_start)[0]
        named = zip(self._definition.parameters, texts, strict=False)
        return {f"%{name}": bool(_NOALIAS.search(text)) for name, text in named}

    def _find_roots(self, value: str) -> frozenset[str]:
        seen, work, roots = {value}, [value], set()
        while work:
            found = self._results.get(name := work.pop())
            if not found or found.opcode not in _DERIVING:
                roots.add(name)
                continue
            operands = found.operation.operands
            for operand in {"phi": operands, "select": operands[1:]}.get(found.opcode, operands[:1]):
                sigil = {OperandKind.LOCAL: "%", OperandKind.GLOBAL: "@"}.get(operand.kind, "?")
                if (source := sigil + operand.name) not in seen:
                    seen.add(source)
                    work.append(source)
            if not operands:
                roots.add("?")
        return frozenset(roots)

    def _is_fresh(self, value: str) -> bool:
        """Whether the object is out of reach of the caller's other pointers and of all globals."""
        if not (found := self._results.get(value)):
            return self._parameters.get(value, False)
        return found.opcode == "alloca" or (found.opcode == "call" and "noalias" in found.operation.flags)

    @cached_property
    def _users(self) -> dict[str, list[IROperation]] | None:
        """The instructions that use each value. None if one cannot be parsed, since it might use anything."""
        users: dict[str, list[IROperation]] = {}
        for operation in (i.operation for block in self._definition.blocks for i in block.instructions):
            if not operation.is_valid:
                return None
            for name in operation.uses:
                users.setdefault(name, []).append(operation)
        return users

    def _find_capture(self, value: str) -> bool:
        """Whether a pointer into the object may be stored, or kept by a callee (PointerMayBeCaptured)."""
        if self._users is None:
            return True
        seen, work = {value[1:]}, [value[1:]]
        while work:
            for user in self._users.get(name := work.pop(), ()):
                if user.opcode not in _DERIVING:
                    if self._captures(user, name):
                        return True
                elif user.result not in seen:
                    seen.add(user.result)
                    work.append(user.result)
        return False

    def _captures(self, user: IROperation, name: str) -> bool:
        places = [index for index, op in enumerate(user.operands) if op.is_local and op.name == name]
        if len(places) < user.uses.count(name):
            return True
        if user.opcode not in ("call", "invoke"):
            return not (user.opcode in ("load", "icmp") or (user.opcode == "store" and places == [1]))
        declared = [parameter.attributes for parameter in self._signatures(user.callee)]
        return any(
            _NOT_KEPT.isdisjoint(chain(user.operands[index].attributes, *declared[index : index + 1]))
            for index in places
        )

    def _are_distinct(self, first: str, second: str) -> bool:
        return first != second and (self._excludes(first, second) or self._excludes(second, first))

    def _excludes(self, value: str, other: str) -> bool:
        if not self._is_fresh(value):
            return False
        if self._is_fresh(other) or other in self._parameters or other[0] == "@":
            return True
        source = self._results.get(other)
        return bool(source and source.opcode in ("load", "call")) and not self._is_captured(value)
