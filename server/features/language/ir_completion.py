"""Completion in LLVM IR. It goes by the words before the cursor, since the line is not finished."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from ....ir.llvm import keywords
from ....ir.llvm.blocks import IRDefinition
from ....ir.llvm.module import Module
from ....ir.llvm.names import NAME, spelled, split_comment
from ....ir.llvm.statements import read
from ....ir.llvm.types import result_type
from .suggestions import MOST_ITEMS, Item

_SIGILS = "%@#"
_TOP_LEVEL = ("define", "declare", "attributes", "target", "source_filename")
_WORD_PART = re.compile(r"[-\w.$]*")
_START = re.compile(rf"\s*(?:{NAME}:\s*)?(%{NAME}\s*=\s*)?(?:(?:must|no)?tail\s+)?(\w*)(.*)", re.DOTALL)
_BEFORE_BLOCK = re.compile(r"(?:\blabel|\bphi\b.*\[[^\][]*,)\s*$")
_BEFORE_VALUE = re.compile(r"(?:\b(?:i\d+|ptr|half|b?float|double)|[>\]}])\s+$")


class IRCursor:
    def __init__(self, module: Module, row: int, line: str, column: int) -> None:
        self._module, self._row, self._line = module, row, line
        column = min(column, len(line))
        before, after = _WORD_PART.match(line[:column][::-1]), _WORD_PART.match(line, column)
        assert before and after
        self.start, self.end = column - before.end(), after.end()
        self.start -= bool(self.start and line[self.start - 1] in f"{_SIGILS}!")
        self.typed, self._before = line[self.start : column], line[: self.start]

    def items(self) -> list[Item]:
        """The completions, up to one more than a list may hold, so that the caller can tell it was cut."""
        is_code = split_comment(self._before)[0] == self._before and self._before.count('"') % 2 == 0
        found: dict[str, Item] = {}
        for item in self._candidates() if is_code else ():
            found.setdefault(item.label, item)
            if len(found) > MOST_ITEMS:
                break
        # Offer nothing at the end of a complete line, or Enter would accept an item instead of starting a new
        # line.
        is_at_end = not split_comment(self._line[self.start + len(self.typed) :])[0].strip()
        is_whole = not self.typed or self.typed in found
        is_finished = is_at_end and is_whole and self._line.strip() and read(self._line)[0].is_valid
        return [] if is_finished else list(found.values())

    def _words(self, words: Iterable[str], kind: str = "keyword") -> Iterator[Item]:
        return (Item(word, kind) for word in sorted(words) if word.startswith(self.typed))

    def _names(self, sigil: str, names: Iterable[str]) -> Iterator[tuple[str, str]]:
        """The names that start with what was typed, each with its spelling in the text."""
        typed = self.typed.removeprefix(sigil).lower()
        return ((name, sigil + spelled(name)) for name in names if name and name.lower().startswith(typed))

    def _candidates(self) -> Iterable[Item]:
        module, function = self._module, self._module.definition_at(self._row)
        parts = _START.match(self._before)
        assert parts
        has_result, opcode, rest = parts.groups()
        match self.typed[:1]:
            case "@":
                names = self._names(
                    "@", (head.name for head in module.globals if head.row != self._row or function)
                )
                return (Item(text, "global") for _, text in names)
            case "#":
                groups = self._names("#", (name[1:] for name in module.attribute_groups))
                return (Item(text, "object", module.attribute_group(text).strip()[:80]) for _, text in groups)
            case "!":
                return ()
            case "%" if function and _BEFORE_BLOCK.search(self._before):
                return self._blocks(function, opcode == "phi")
            case "%":
                types = (Item(text, "class") for _, text in self._names("%", sorted(module.type_names)))
                is_use = function and self._row > function.row and opcode
                return chain(
                    self._values(function) if function and is_use else (), types if opcode or rest else ()
                )
        if not (opcode or rest.strip()):
            if not function or self._row == function.row:
                return () if has_result else self._words(_TOP_LEVEL)
            opcodes = sorted(word for word in keywords.OPCODES if word.startswith(self.typed))
            return (Item(word, "opcode", keywords.FORMS[word]) for word in opcodes)
        return self._keywords(opcode, rest)

    def _keywords(self, opcode: str, rest: str) -> Iterable[Item]:
        flags, types = keywords.FLAGS.get(opcode, frozenset()), self._words(keywords.TYPES, "class")
        if opcode in keywords.OPCODES - {"call", "invoke"} and flags.issuperset(rest.split()):
            if opcode in keywords.PREDICATES:
                return chain(self._words(keywords.PREDICATES[opcode], "condition"), self._words(flags))
            return self._words(["i1", "label"]) if opcode == "br" else chain(types, self._words(flags))
        if not self.typed:
            return ()
        takes_attributes = opcode in ("call", "invoke", "define", "declare", "attributes")
        attributes = keywords.ATTRIBUTES | keywords.CONVENTIONS | keywords.LINKAGE if takes_attributes else ()
        others = ["label"] * (opcode in keywords.TERMINATORS) + ["align"] * (
            opcode in ("load", "store", "alloca")
        )
        first = self._words(keywords.CONSTANTS) if _BEFORE_VALUE.search(self._before) else types
        return chain(first if opcode != "attributes" else (), self._words(others), self._words(attributes))

    def _blocks(self, function: IRDefinition, is_phi: bool) -> Iterator[Item]:
        """The blocks to offer: a PHI's predecessors, or else all that a branch may go to."""
        home = next((block for block in reversed(function.blocks) if block.row <= self._row), None)
        names = [block.name for block in function.blocks[1:]]
        if is_phi:
            names = (home and function.predecessors[home.name]) or [block.name for block in function.blocks]
        return (Item(text, "block") for _, text in self._names("%", names))

    def _values(self, function: IRDefinition) -> Iterator[Item]:
        """The values above the cursor, nearest first, then the parameters, then the values below."""
        fitting = [(function.values[name], text) for name, text in self._names("%", function.values)]
        for made, text in reversed(fitting):
            if made.row < self._row:
                yield Item(text, "register", result_type(made.operation))
        types = {p.name: p.type for p in function.typed_parameters}
        yield from (Item(text, "register", types[name]) for name, text in self._names("%", types))
        for made, text in fitting:
            if made.row > self._row or (made.row == self._row and made.opcode == "phi"):
                yield Item(text, "register", result_type(made.operation))
