"""The shape of one body line, finished or not: its label or list, its opcode and its operands' places."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from ....ir.model.operand import REGISTER_FLAGS
from ....ir.target.instrs import InstrDesc
from .lexer import T, Token, lex

INSTRUCTION_FLAGS = tuple(
    """frame-setup frame-destroy nnan ninf nsz arcp contract afn reassoc nuw nsw exact nofpexcept nomerge
    unpredictable noconvergent nneg disjoint nusw samesign inbounds""".split()
)
ATTACHMENTS = frozenset(
    """debug-location debug-instr-number pre-instr-symbol post-instr-symbol heap-alloc-marker pcsections mmra
    cfi-type deactivation-symbol""".split()
)
LISTS = ("successors", "liveins")
_NOT_EXPLICIT = ATTACHMENTS | {"implicit", "implicit-def"}
_FLAG_LIKE = re.compile(r"[a-z][a-z-]*")
_DEPTH = {"(": 1, "!{": 1, ")": -1}
_REGISTERS = (T.PHYSICAL, T.VIRTUAL)


class Slot(NamedTuple):
    """What stands between two commas, with the space around it."""

    start: int
    end: int
    tokens: tuple[Token, ...]

    def has(self, word: str) -> bool:
        return any(token.text == word for token in self.tokens)

    @property
    def register(self) -> Token | None:
        """Not those in the parentheses of a mask."""
        first = next((t for t in self.tokens if t.kind in _REGISTERS or t.text == "CustomRegMask"), None)
        return first if first and first.kind in _REGISTERS else None

    @property
    def is_explicit(self) -> bool:
        return not self.tokens or self.tokens[0].text not in _NOT_EXPLICIT


class Instr(NamedTuple):
    defs: tuple[Slot, ...]
    """Before the `=`."""
    flags: tuple[Token, ...]
    opcode: Token | None
    operands: tuple[Slot, ...]

    @property
    def name(self) -> str:
        return self.opcode.text if self.opcode else ""

    def registers(self) -> Iterator[tuple[Token, Slot, bool]]:
        """Each register operand, and whether it is written."""
        for index, slot in enumerate(self.defs + self.operands):
            if token := slot.register:
                yield token, slot, index < len(self.defs) or slot.has("implicit-def") or slot.has("def")

    def numbered(self, desc: InstrDesc) -> Iterator[tuple[int, Slot]]:
        """The explicit operands with their indices. Results that are not typed yet keep theirs."""
        skipped = 0 if self.defs or any(slot.has("def") for slot in self.operands) else desc.num_defs
        return ((i, slot) for i, slot in enumerate(self.defs + self.operands, skipped) if slot.is_explicit)

    def index_at(self, column: int, desc: InstrDesc) -> int | None:
        return next((i for i, slot in self.numbered(desc) if slot.start <= column <= slot.end), None)


class Shape(NamedTuple):
    tokens: tuple[Token, ...]
    label: Token | None = None
    keyword: str = ""
    """`successors` or `liveins`."""
    entries: tuple[Slot, ...] = ()
    """Of that list."""
    instrs: tuple[Instr, ...] = ()
    """More than one only where a bundle's first member follows its brace."""

    def token_at(self, column: int) -> Token | None:
        return next((token for token in self.tokens if token.start <= column < token.end), None)

    def instr_at(self, column: int) -> Instr | None:
        later = (i for i in self.instrs if not i.operands or column <= i.operands[-1].end)
        return next(later, self.instrs[-1] if self.instrs else None)


@lru_cache(maxsize=16_384)
def shape_of(line: str) -> Shape:
    if line.startswith("-"):  # a diff of two dumps shows it as removed
        return Shape((Token(T.COMMENT, 0, len(line.rstrip()), line.rstrip()),))
    tokens = tuple(lex(line))
    code = [token for token in tokens if token.kind is not T.COMMENT]
    width = tokens[-1].start if tokens and tokens[-1].text[0] in ";#" else len(line)
    label = code[0] if code and code[0].kind is T.LABEL else None
    if label:
        code = code[next((i for i, token in enumerate(code) if token.text == ":"), len(code)) + 1 :]
    if len(code) > 1 and code[0].text in LISTS and code[1].text == ":":
        return Shape(tokens, label, code[0].text, _slots(code[2:], code[1].end, width))
    if not code or code[0].text == "}":
        return Shape(tokens, label)
    brace = next((i for i, token in enumerate(code) if token.text == "{"), None)
    if brace is None:
        return Shape(tokens, label, instrs=(_instr(code, width),))
    parts = (code[:brace], code[brace].start), (code[brace + 1 :], width)
    return Shape(tokens, label, instrs=tuple(_instr(part, end) for part, end in parts if part))


def _instr(code: Sequence[Token], end: int) -> Instr:
    defs: tuple[Slot, ...] = ()
    if code[0].kind in _REGISTERS or code[0].text in REGISTER_FLAGS or code[0].text in ("_", "%"):
        equals = next((i for i, token in enumerate(code) if token.text == "="), len(code))
        defs = _slots(code[:equals], code[0].start, code[equals].start if equals < len(code) else end)
        code = code[equals + 1 :]
    count = 0
    while count < len(code) and _is_flag(code[count], code[count + 1 : count + 2]):
        count += 1
    flags, rest = tuple(code[:count]), code[count:]
    if not rest or rest[0].kind is not T.WORD:
        return Instr(defs, flags, None, ())
    memory = next((i for i, token in enumerate(rest) if token.text == "::"), len(rest))
    end = rest[memory].start if memory < len(rest) else end
    return Instr(defs, flags, rest[0], _slots(rest[1:memory], rest[0].end + 1, end))


def _is_flag(token: Token, following: Sequence[Token]) -> bool:
    """Also a flag of some later LLVM: a lower-case word before an opcode."""
    if token.text in INSTRUCTION_FLAGS:
        return True
    before_opcode = any(after.kind is T.WORD and not after.text.islower() for after in following)
    return before_opcode and bool(_FLAG_LIKE.fullmatch(token.text))


def _slots(code: Sequence[Token], start: int, end: int) -> tuple[Slot, ...]:
    slots, first, depth = [], 0, 0
    for index, token in enumerate(code):
        if token.text == "," and depth <= 0:
            slots.append(Slot(start, token.start, tuple(code[first:index])))
            start, first = token.end, index + 1
        else:
            depth += -1 if token.text == "}" else _DEPTH.get(token.text, 0)
    return (*slots, Slot(start, end, tuple(code[first:])))
