"""One function's text as blocks and instructions. Nothing is read before it is asked for."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from .locations import SourceLocation, locations_in
from .metadata import attachments_in, split_list
from .names import GLOBAL_HEAD, NAME, name_of, split_comment

TERMINATORS = frozenset(
    "ret br switch indirectbr invoke callbr resume unreachable catchswitch catchret cleanupret".split()
)

_HEAD = re.compile(GLOBAL_HEAD + r"\s*\(?")
_BRACE = re.compile(r'"[^"]*"|;.*|(\{)')
_LINE = re.compile(rf"\s*+(?:({NAME}):\s*+)?(?:%({NAME}) *= *)?(?:(?:must|no)?tail )?([a-z_]*)")
_CONTINUATIONS = frozenset(["to", "unwind", "cleanup", "catch", "filter"])
_OLD_LABEL = re.compile(r"\s*; <label>:(\d+)")
_LOCAL = re.compile(rf'%({NAME})|"[^"]*"')
_GLOBAL = re.compile(rf'@({NAME})|"[^"]*"')
_SUCCESSOR = re.compile(rf'\blabel %({NAME})|"[^"]*"')
_CALLEE = re.compile(rf'([@%])({NAME})\(|"[^"]*"')
_ATTACHED = re.compile(r'"[^"]*"|(,\s*![A-Za-z_][-\w.]* [!<])')
_PARAMETER = re.compile(rf"\s%({NAME})$")
_INCOMING = re.compile(r"\[\s*((?:[^\[\]]|\[[^\]]*\])*?),\s*%(" + NAME + r")\s*\]")
_LABEL = re.compile(rf"(?<![^\s{{])({NAME}):")


def _names(pattern: re.Pattern[str], text: str) -> list[str]:
    return [name_of(name) for name in pattern.findall(text) if name]


class IRInstruction:
    """Names come without their sigil and quotes."""

    __slots__ = ("_start", "opcode", "result", "row", "text")

    def __init__(self, row: int, text: str, result: str, opcode: str, start: int) -> None:
        self.row = row
        self.text = text
        """As written, with its comment. A `switch` or an `invoke` has several lines."""
        self.result = result
        self.opcode = opcode
        """`call` for a tail call too."""
        self._start = start

    def __repr__(self) -> str:
        return f"<Instruction {self.text.strip()}>"

    @property
    def _code(self) -> str:
        text = self.text[self._start :]
        if "\n" in text:
            return " ".join([split_comment(line)[0].strip() for line in text.split("\n")])
        return split_comment(text)[0]

    @property
    def body(self) -> str:
        """What follows the opcode, on one line, without attachments or comment."""
        code = self._code
        end = next((m.start() for m in _ATTACHED.finditer(code) if m[1]), None) if "!" in code else None
        return code[:end].strip()

    @property
    def arguments(self) -> list[str]:
        """The body, split at its outer commas: `["i1 %c", "i32 %a", "i32 3"]`."""
        return split_list(self.body)[0]

    @property
    def operands(self) -> list[str]:
        """Every `%name` that it uses, in order: values, and also blocks and named types."""
        return _names(_LOCAL, self._code)

    @property
    def globals(self) -> list[str]:
        return _names(_GLOBAL, self._code)

    @property
    def successors(self) -> list[str]:
        """In LLVM's order: true before false, and a switch's default first."""
        return _names(_SUCCESSOR, self._code) if self.opcode in TERMINATORS else []

    @property
    def incoming(self) -> list[tuple[str, str]]:
        """Of a `phi`: each value as written, and its block."""
        return [(value, name_of(block)) for value, block in _INCOMING.findall(self.body)]

    @property
    def callee(self) -> str:
        """Empty unless it calls a function by name."""
        calls = _CALLEE.findall(self._code) if self.opcode in ("call", "invoke", "callbr") else ()
        return next((name_of(name) if sigil == "@" else "" for sigil, name in calls if sigil), "")

    @property
    def attachments(self) -> dict[str, str]:
        return attachments_in(self._code)

    @property
    def comment(self) -> str:
        return split_comment(self.text.rpartition("\n")[2])[1].strip()

    @property
    def locations(self) -> tuple[SourceLocation, ...]:
        """From the comment that `-print-inst-debug-locs` adds."""
        return locations_in(self.comment)


class BasicBlock(NamedTuple):
    name: str
    row: int
    instructions: list[IRInstruction]
    """Debug records are none."""

    @property
    def terminator(self) -> IRInstruction | None:
        last = self.instructions[-1] if self.instructions else None
        return last if last and last.opcode in TERMINATORS else None

    @property
    def successors(self) -> list[str]:
        return self.instructions[-1].successors if self.instructions else []


class IRDefinition:
    """A function, from its `define` line to its closing brace. Broken text is read as far as it goes."""

    def __init__(self, text: str, row: int = 0) -> None:
        self.text, self.row = text, row
        head = _HEAD.match(text)
        self.name = name_of(head[2] or "") if head else ""
        self.parameters_start = head.end() if head else 0

    @property
    def rows(self) -> range:
        return range(self.row, self.row + self.text.count("\n") + 1)

    @cached_property
    def _parameters(self) -> tuple[list[str], int]:
        return split_list(self.text, self.parameters_start)

    @cached_property
    def parameters(self) -> list[str]:
        """Their names; empty for one that has none."""
        items = (" ".join(split_comment(line)[0] for line in p.split("\n")) for p in self._parameters[0])
        named = (_PARAMETER.search(code) for item in items if (code := item.strip()) not in ("", "..."))
        return [name_of(match[1]) if match else "" for match in named]

    @property
    def entry_number(self) -> str:
        """The number of an entry block without a label: the first that the parameters leave."""
        return str(sum(not name or name.isdecimal() for name in self.parameters))

    @cached_property
    def attribute_span(self) -> tuple[int, int]:
        """From the end of the parameter list to the opening brace."""
        start = min(self._parameters[1] + 1, len(self.text))
        return start, next((m.start() for m in _BRACE.finditer(self.text, start) if m[1]), start)

    @property
    def attachments(self) -> dict[str, str]:
        return attachments_in(self.text[slice(*self.attribute_span)])

    @cached_property
    def local_names(self) -> frozenset[str]:
        """Its values and blocks, and any type that it mentions."""
        labelled = "\n".join([line for line in self.text.split("\n") if ":" in line])
        return frozenset(map(name_of, {*_LOCAL.findall(self.text), *_LABEL.findall(labelled)} - {""}))

    @property
    def last_number(self) -> int:
        """A bound on the numbers of its unnamed values and blocks, which the text need not spell out."""
        written = max((int(name[:9]) for name in self.local_names if name.isdecimal()), default=0)
        return written + len(self.parameters) + len(self.rows)

    @cached_property
    def blocks(self) -> list[BasicBlock]:
        start = self.attribute_span[1] + 1
        lines = self.text[start:].split("\n")
        code, _ = split_comment(lines[-1])
        lines[-1] = code.rstrip().removesuffix("}") if code.rstrip().endswith("}") else lines[-1]
        blocks: list[BasicBlock] = []
        current: list[IRInstruction] = []
        last, in_cases = None, False
        for row, line in enumerate(lines, self.row + self.text.count("\n", 0, start)):
            match = _LINE.match(line)
            assert match
            label, result, opcode = match.groups()
            if last and (in_cases or opcode in _CONTINUATIONS):
                last.text += "\n" + line
                in_cases = in_cases and "]" not in line
                continue
            if not (label or opcode) and (old := _OLD_LABEL.match(line)):
                label = old[1]
            if label or (opcode and (not blocks or (last and last.opcode in TERMINATORS))):
                current, last = [], None
                name = name_of(label) if label else "" if blocks else self.entry_number
                blocks.append(BasicBlock(name, row, current))
            if opcode:
                last = IRInstruction(row, line, name_of(result) if result else "", opcode, match.end())
                current.append(last)
                in_cases = opcode == "switch" and "]" not in split_comment(line)[0]
        return blocks

    def instructions(self) -> Iterator[IRInstruction]:
        return (instruction for block in self.blocks for instruction in block.instructions)

    @cached_property
    def values(self) -> dict[str, IRInstruction]:
        """The instruction that gives each result."""
        return {instruction.result: instruction for instruction in self.instructions() if instruction.result}
