"""One function's text as blocks and instructions. Nothing is read before it is asked for.

A trace opens thousands of bodies to look at a few lines of each. So one scan finds the labels and
terminators, another the results, and only an instruction that is asked for its `operation` is parsed. Both
scans expect a line to start at most one instruction, as everything that LLVM prints does.
"""

from __future__ import annotations

import re
import sys
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from functools import cached_property

from .keywords import OPCODES, TERMINATORS
from .locations import SourceLocation, locations_in
from .metadata import attachments_in, split_list
from .names import GLOBAL_HEAD, NAME, name_of, split_comment
from .operations import IROperation, operation_of, split_instruction
from .signatures import IRParameter, parameters_in

_HEAD = re.compile(GLOBAL_HEAD + r"\s*\(?")
_BRACE = re.compile(r'"[^"]*"|;.*|(\{)')
_LABELLED = rf"(?:{NAME}:[ \t]*+)?"
# `  %r = tail call ...`, perhaps after a label.
_START = re.compile(rf"[ \t]*+{_LABELLED}(?:%({NAME})[ \t]*=\s*)?(?:(?:must|no)?tail\s+)?([a-z_]*)")
_RESULT = re.compile(rf"\n[ \t]*+{_LABELLED}%({NAME})[ \t]*=")
_TERMINATOR = rf"(?:%{NAME}[ \t]*=[ \t]*)?(?:{'|'.join(sorted(TERMINATORS))})\b"
# `then:`, the `; <label>:7` of older releases, or the start of a terminator.
_BOUNDARY = re.compile(rf"\n[ \t]*+(?:({NAME}):[ \t]*+({_TERMINATOR})?|; <label>:(\d+)|({_TERMINATOR}))")
_STORE = re.compile(rf"\n[ \t]*+store [^;\n]*?, [^,;\n]*%({NAME})(?=[\s,;])")
_CODE = re.compile(r"\n[ \t]*+[%a-z]")
_NEXT_LINE = re.compile(rf"\n[ \t]*+(?:({NAME}:|%{NAME}[ \t]*=|#dbg_)|([a-z_]+)|([,(\[\]]))?.*")
_NEXT_RESULT = re.compile(r"\n  %[-\w.]++ = ", re.ASCII)
_CONTINUATIONS = frozenset(["to", "unwind", "cleanup", "catch", "filter"])
_OPENERS = OPCODES | {"tail", "musttail", "notail"}
_LOCAL = re.compile(rf'%({NAME})|"[^"]*"')
_LABEL = re.compile(rf"(?<![^\s{{])({NAME}):")
_DEBUG_RECORD = re.compile(r"#dbg_.*")
_INTRINSIC_CALL = r"call(?= [^@\n]*+@llvm\.(?!assume|lifetime|dbg|experimental\.noalias))"
_ON_BOOLEANS = r"(?:and|or|xor|[sz]ext|[su]itofp)(?=(?: [a-z]++(?= ))* (?:<[^>\n]* )?i1[> ])"
_ON_CONDITIONS = rf"br i1|switch|indirectbr|select|{_ON_BOOLEANS}|{_INTRINSIC_CALL}"


def _end_of_instruction(text: str, start: int) -> int:
    """The offset at which the instruction ends.

    A `switch`, an `invoke` or a wrapped list has several lines.
    """
    end = text.index("\n", start)
    if _NEXT_RESULT.match(text, end):
        return end
    code, depth, scanned = "", 0, start
    while (line := _NEXT_LINE.match(text, max(end, scanned))) and not line[1] and line[2] not in _OPENERS:
        if not code:
            code = split_comment(text[start:end])[0].rstrip()
            depth = code.count("[") - code.count("]")
        more, scanned = split_comment(line[0])[0].strip(), line.end()
        if more:
            is_open = code.endswith((",", "(", "=")) or depth > 0
            if not (is_open or line[3] or line[2] in _CONTINUATIONS):
                break
            code, depth, end = more, depth + more.count("[") - more.count("]"), line.end()
    return end


class IRInstruction:
    """An instruction and its place in a function. Names come without their sigil and quotes."""

    __slots__ = ("_definition", "_operation", "offset", "opcode", "result", "text")

    def __init__(self, definition: IRDefinition, start: int) -> None:
        """`start` is where its line starts in the definition's body."""
        body = definition._body
        first = _START.match(body, start)
        assert first
        self._definition = definition
        self._operation: IROperation | None = None
        self.offset = definition._body_offset + start
        """Where its line starts in the definition's text."""
        self.text = body[start : _end_of_instruction(body, start)]
        """As written, with its comment. A `switch` or an `invoke` has several lines."""
        self.result = name_of(first[1]) if first[1] else ""
        self.opcode: str = first[2]
        """`call` for a tail call too."""

    def __repr__(self) -> str:
        return f"<Instruction {self.text.strip()}>"

    @property
    def row(self) -> int:
        return self._definition.row_at(self.offset)

    @property
    def operation(self) -> IROperation:
        if self._operation is None:
            label = _LABEL.match(text := self.text.lstrip())
            self._operation = operation_of(text[label.end() :] if label else text)
        return self._operation

    @property
    def attachments(self) -> dict[str, str]:
        """Such as `{"dbg": "!12", "prof": "!7"}`."""
        return attachments_in(split_instruction(self.text)[1])

    @property
    def comment(self) -> str:
        return split_comment(self.text.rpartition("\n")[2])[1].strip()

    @property
    def locations(self) -> tuple[SourceLocation, ...]:
        """From the comment that `-print-inst-debug-locs` adds."""
        return locations_in(self.comment)


class BasicBlock:
    def __init__(self, definition: IRDefinition, name: str, start: int) -> None:
        self._definition, self._start, self._end = definition, start, len(definition._body) - 1
        self._terminator: int | None = None
        self.name = name
        """An entry block without a label is named by its implicit number. Other unlabelled blocks get ""."""

    def __repr__(self) -> str:
        return f"<Block {self.name}>"

    @property
    def span(self) -> tuple[int, int]:
        """The block's offsets in the definition's text, from its label up to the next block."""
        base = self._definition._body_offset
        return base + self._start, base + self._end

    @property
    def row(self) -> int:
        return self._definition.row_at(self.span[0])

    @cached_property
    def instructions(self) -> list[IRInstruction]:
        """Debug records are none."""
        definition, start, found = self._definition, self._start, []
        while start < self._end:
            first = _START.match(definition._body, start)
            if first and (first[1] or first[2]):
                found.append(definition._instruction(start))
                start += len(found[-1].text) + 1
            else:
                start = definition._body.index("\n", start) + 1
        return found

    @property
    def terminator(self) -> IRInstruction | None:
        return None if self._terminator is None else self._definition._instruction(self._terminator)

    @property
    def successors(self) -> list[str]:
        """In LLVM's order: true before false, and a switch's default first."""
        return list(last.operation.labels) if (last := self.terminator) else []


class _Values(Mapping[str, IRInstruction]):
    def __init__(self, definition: IRDefinition) -> None:
        self._definition = definition
        self._starts = {name_of(m[1]): m.start() + 1 for m in _RESULT.finditer(definition._body)}

    def __getitem__(self, name: str) -> IRInstruction:
        return self._definition._instruction(self._starts[name])

    def get(self, name: str, default: None = None) -> IRInstruction | None:  # type: ignore[override]
        """The inherited one goes by way of an exception."""
        start = self._starts.get(name)
        return None if start is None else self._definition._instruction(start)

    def __contains__(self, name: object) -> bool:
        return name in self._starts

    def __iter__(self) -> Iterator[str]:
        return iter(self._starts)

    def __len__(self) -> int:
        return len(self._starts)


class IRDefinition:
    """A function, from its `define` line to its closing brace. Broken text is read as far as it goes."""

    def __init__(self, text: str, row: int = 0) -> None:
        self.text, self.row = text, row
        head = _HEAD.match(text)
        self.name = name_of(head[2] or "") if head else ""
        self.parameters_start = head.end() if head else 0
        self._instructions: dict[int, IRInstruction] = {}

    @property
    def rows(self) -> range:
        return range(self.row, self.row + self.text.count("\n") + 1)

    @cached_property
    def typed_parameters(self) -> tuple[IRParameter, ...]:
        """The parameters with their types. Empty if their list has a syntax error."""
        return parameters_in(self.text[max(self.parameters_start - 1, 0) : self.attribute_span[0]])

    @cached_property
    def parameters(self) -> list[str]:
        """Their names; empty for one that has none."""
        return [parameter.name for parameter in self.typed_parameters]

    @property
    def entry_number(self) -> str:
        """The number of an entry block without a label: the first that the parameters leave."""
        return str(sum(not name or name.isdecimal() for name in self.parameters))

    @cached_property
    def attribute_span(self) -> tuple[int, int]:
        """From the end of the parameter list to the opening brace."""
        start = min(split_list(self.text, self.parameters_start)[1] + 1, len(self.text))
        return start, next((m.start() for m in _BRACE.finditer(self.text, start) if m[1]), start)

    @property
    def attachments(self) -> dict[str, str]:
        return attachments_in(self.text[slice(*self.attribute_span)])

    @cached_property
    def local_names(self) -> frozenset[str]:
        """Its values and blocks, and any type that it mentions."""
        labelled = "\n".join([line for line in self.text.split("\n") if ":" in line])
        written = {*_LOCAL.findall(self.text), *_LABEL.findall(labelled)} - {""}
        # Most functions use the same names.
        return frozenset(map(sys.intern, map(name_of, written)))

    @property
    def last_number(self) -> int:
        """A bound on the numbers of its unnamed values and blocks, which the text need not spell out."""
        written = max((int(name[:9]) for name in self.local_names if name.isdecimal()), default=0)
        return written + len(self.parameters) + len(self.rows)

    @cached_property
    def _body_offset(self) -> int:
        return self.attribute_span[1]

    @cached_property
    def _body(self) -> str:
        """The text between the function's braces. Each brace is replaced by a line end."""
        body, line_end, last = self.text[self._body_offset + 1 :].rpartition("\n")
        code = split_comment(last)[0].rstrip()
        return f"\n{body}{line_end}{code[:-1] if code.endswith('}') else last}\n"

    @cached_property
    def _line_starts(self) -> list[int]:
        return [match.end() for match in re.finditer("\n", self.text)]

    def row_at(self, offset: int) -> int:
        return self.row + bisect_right(self._line_starts, offset)

    def _instruction(self, start: int) -> IRInstruction:
        if start not in self._instructions:
            self._instructions[start] = IRInstruction(self, start)
        return self._instructions[start]

    @cached_property
    def blocks(self) -> list[BasicBlock]:
        body, blocks = self._body, list[BasicBlock]()
        is_open, searched = False, 0

        def begin(name: str, start: int) -> None:
            if blocks:
                blocks[-1]._end = start
            blocks.append(BasicBlock(self, name, start))

        def begin_unlabelled(before: int) -> None:
            # Start after the last terminator's final line, or a `switch`'s cases would count as a new block.
            start = searched and _end_of_instruction(body, searched)
            if code := _CODE.search(body, start, before):
                begin("" if blocks else self.entry_number, code.start() + 1)

        for match in _BOUNDARY.finditer(body):
            label, start = match[1] or match[3], match.start() + 1
            if not is_open and (not label or _CODE.search(body, searched, start)):
                begin_unlabelled(start if label else match.end())
            if label:
                begin(name_of(label), start)
            is_open = not (match[2] or match[4])
            if not is_open:
                blocks[-1]._terminator = searched = start
        if not is_open:
            begin_unlabelled(len(body))
        return blocks

    @cached_property
    def block_named(self) -> dict[str, BasicBlock]:
        return {block.name: block for block in self.blocks}

    @cached_property
    def predecessors(self) -> dict[str, list[str]]:
        """The predecessors' names, by block name. A predecessor with two edges is listed twice."""
        found: dict[str, list[str]] = {block.name: [] for block in self.blocks}
        for block in self.blocks:
            for successor in block.successors:
                found.get(successor, []).append(block.name)
        return found

    def block_at(self, offset: int) -> BasicBlock | None:
        index = bisect_right(self.blocks, offset - self._body_offset, key=lambda block: block._start)
        return self.blocks[index - 1] if index else None

    def instruction_at(self, offset: int) -> IRInstruction | None:
        """The instruction whose first line holds this offset of the definition's text."""
        start = self._body.rfind("\n", 0, max(offset - self._body_offset, 0)) + 1
        first = _START.match(self._body, start) if start else None
        return self._instruction(start) if first and first[2] in OPCODES else None

    def instructions(self) -> Iterator[IRInstruction]:
        return (instruction for block in self.blocks for instruction in block.instructions)

    def instructions_with(self, *opcodes: str) -> Iterator[IRInstruction]:
        """The instructions with one of these opcodes. A scan finds them without parsing the others."""
        start = rf"\n[ \t]*+{_LABELLED}(?:%{NAME}[ \t]*=[ \t]*)?(?:(?:must|no)?tail )?"
        found = re.finditer(rf"{start}(?:{'|'.join(opcodes)})(?![-\w.$:])", self._body)
        return (self._instruction(match.start() + 1) for match in found)

    def stores_to(self, pointer: str) -> list[IRInstruction]:
        """Those whose address is this very value."""
        return list(map(self._instruction, self._stores.get(pointer, ())))

    @cached_property
    def _stores(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for store in _STORE.finditer(self._body):
            found.setdefault(name_of(store[1]), []).append(store.start() + 1)
        return found

    def acting_on_conditions(self) -> Iterator[IRInstruction]:
        """The conditional terminators and selects, the casts and logic on booleans, and the intrinsics."""
        return self.instructions_with(_ON_CONDITIONS)

    def intrinsic_calls(self) -> Iterator[IRInstruction]:
        """The calls of intrinsics, except those that only give the optimiser a fact."""
        return self.instructions_with(_INTRINSIC_CALL)

    @cached_property
    def used_parameters(self) -> list[str]:
        code = _DEBUG_RECORD.sub("", self._body) if "#dbg_" in self._body else self._body
        spelled = (rf'%"?{re.escape(name)}(?![-\w.$])' for name in self.parameters)
        return [name for name, use in zip(self.parameters, spelled, strict=True) if re.search(use, code)]

    @cached_property
    def values(self) -> Mapping[str, IRInstruction]:
        """The instruction that gives each result."""
        return _Values(self)
