"""One line of a body as far as it is typed: its tokens, and the places of its operands.

The `_draft` rules of the grammar give every token its role. Any text is a draft, however broken.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from .. import limits
from ..caches import forgetful
from ..target.instrs import InstrDesc
from .keywords import INSTRUCTION_FLAGS
from .parser import LANGUAGE, PARSER


class T(Enum):
    """The kinds of token, each with the grammar's names for it."""

    LABEL = "block_name"
    LIST = "list_name"
    FLAG = "instruction_flag"
    OPCODE = "opcode"
    REGISTER_FLAG = "register_flag"
    ATTACHMENT = "attachment_name"
    WORD = "identifier"
    PHYSICAL = "physical_register"
    VIRTUAL = "virtual_register"
    SUBREGISTER = "subregister subregister_index"
    CLASS = "register_class"
    NUMBER = "integer float"
    BLOCK = "block_ref"
    STACK = "stack_object"
    CONSTANT = "constant_pool_index"
    JUMP_TABLE = "jump_table_index"
    IR_LOCAL = "ir_value ir_block"
    GLOBAL = "global"
    SYMBOL = "external_symbol mc_symbol"
    METADATA = "metadata_ref metadata_name"
    STRING = "string"
    QUOTED_IR = "quoted_ir"
    DUMPED_MASK = "dumped_mask"
    INLINE_COMMENT = "inline_comment"
    COMMENT = "comment yaml_comment open_comment"
    """To the end of the line, as is OPEN_STRING."""
    OPEN_STRING = "open_string"
    SEPARATOR = "separator"
    """A comma outside parentheses."""
    EQUALS = "equals"
    MEMORY = "memory_start"
    BUNDLE_START = "bundle_start"
    BUNDLE_END = "bundle_end"
    OTHER = ""

    # Enum's own is written in Python, and kinds are looked up for every token.
    __hash__ = object.__hash__


COMMENTS = (T.COMMENT, T.INLINE_COMMENT)
_REGISTERS = (T.PHYSICAL, T.VIRTUAL)
BRACES = (T.BUNDLE_START, T.BUNDLE_END)
_BY_NAME = {name: kind for kind in T for name in kind.value.split()}
_BY_ID = [_BY_NAME.get(LANGUAGE.node_kind_for_id(n) or "", T.OTHER) for n in range(LANGUAGE.node_kind_count)]
MARK = b"\x01"
_MASK = bytes.maketrans(b"123456789\0\1\n\v\f", b"000000000??   ")
_MAX_CACHED = 16_384


class Token(NamedTuple):
    kind: T
    start: int
    end: int
    text: str

    @property
    def integer(self) -> int | None:
        try:
            return int(self.text, 16 if self.text[:2] in ("0x", "0X") else 10)
        except ValueError:
            return None


class Slot(NamedTuple):
    """What stands between two commas, with the space around it and without comments."""

    start: int
    end: int
    tokens: Sequence[Token]

    def has(self, flag: str) -> bool:
        return any(token.text == flag and token.kind is T.REGISTER_FLAG for token in self.tokens)

    @property
    def register(self) -> Token | None:
        """Not those in the parentheses of a mask."""
        for token in self.tokens:
            if token.kind in _REGISTERS:
                return token
            if token.text == "CustomRegMask":
                break
        return None

    @property
    def is_explicit(self) -> bool:
        first = self.tokens[0] if self.tokens else None
        return not first or not (first.kind is T.ATTACHMENT or first.text in ("implicit", "implicit-def"))


class Instr(NamedTuple):
    defs: Sequence[Slot]
    """Before the `=`."""
    opcode: Token | None
    operands: Sequence[Slot]

    @property
    def name(self) -> str:
        return self.opcode.text if self.opcode else ""

    def registers(self) -> Iterator[tuple[Token, Slot, bool]]:
        """Each register operand, and whether it is written."""
        for slot in self.defs:
            if token := slot.register:
                yield token, slot, True
        for slot in self.operands:
            if token := slot.register:
                yield token, slot, len(slot.tokens) > 1 and (slot.has("implicit-def") or slot.has("def"))

    def numbered(self, desc: InstrDesc) -> Iterator[tuple[int, Slot]]:
        """The explicit operands with their indices. Results that are not typed yet keep theirs."""
        skipped = 0 if self.defs or any(slot.has("def") for slot in self.operands) else desc.num_defs
        return ((i, slot) for i, slot in enumerate((*self.defs, *self.operands), skipped) if slot.is_explicit)

    def index_at(self, column: int, desc: InstrDesc) -> int | None:
        return next((i for i, slot in self.numbered(desc) if slot.start <= column <= slot.end), None)


class Draft(NamedTuple):
    tokens: Sequence[Token]
    label: Token | None
    keyword: str
    """`successors` or `liveins`."""
    entries: Sequence[Slot]
    """Of that list."""
    instrs: Sequence[Instr]
    """More than one only around a bundle's brace."""

    def token_at(self, column: int) -> Token | None:
        return next((token for token in self.tokens if token.start <= column < token.end), None)

    def instr_at(self, column: int) -> Instr | None:
        later = (i for i in self.instrs if not i.operands or column <= i.operands[-1].end)
        return next(later, self.instrs[-1] if self.instrs else None)


def pattern_of(line: str) -> str:
    """A line with the same tokens in the same columns, which many lines of a function have in common.

    A digit's value gives no token another role. With one byte for each character, its offsets are columns.
    """
    return line.encode("ascii", "replace").translate(_MASK).decode()


@forgetful
@lru_cache(_MAX_CACHED)
def _spans(pattern: str) -> list[tuple[T, int, int]]:
    if len(pattern) > limits.LINE_CHARACTERS:
        return []
    _, *nodes = PARSER.parse(MARK + pattern.rstrip().encode()).root_node.children
    return [(_BY_ID[node.kind_id], node.start_byte - 1, node.end_byte - 1) for node in nodes]


def _tokens(line: str, spans: Iterable[tuple[T, int, int]]) -> list[Token]:
    return [tuple.__new__(Token, (kind, start, end, line[start:end])) for kind, start, end in spans]


def tokens_in(line: str, *kinds: T) -> list[Token]:
    """Quicker than the whole draft, for a search through many lines."""
    return _tokens(line, [span for span in _spans(pattern_of(line)) if span[0] in kinds])


def operand_tokens(text: str) -> list[Token]:
    """Of text that is no statement but may hold operands, as a YAML value or a `CHECK` line does."""
    _, *spans = _spans(f"X {pattern_of(text)}") or [(T.OTHER, 0, 0)]
    return _tokens(text, ((kind, start - 2, end - 2) for kind, start, end in spans))


@forgetful
@lru_cache(_MAX_CACHED)
def draft_of(line: str) -> Draft:
    """A line past the limit has no tokens."""
    tokens = _tokens(line, _spans(pattern_of(line)))
    for index, token in enumerate(tokens):
        # The grammar takes a last lower-case word for the opcode.
        if token.kind is T.OPCODE and token.text in INSTRUCTION_FLAGS:
            tokens[index] = token._replace(kind=T.FLAG)
    code = [token for token in tokens if token.kind not in COMMENTS]
    end = tokens[-1].start if tokens and tokens[-1].kind is T.COMMENT else len(line)
    label = code[0] if code and code[0].kind is T.LABEL else None
    if label:
        code = code[next((i + 1 for i, token in enumerate(code) if token.text == ":"), len(code)) :]
    if len(code) > 1 and code[0].kind is T.LIST and code[1].text == ":":
        return Draft(tokens, label, code[0].text, _slots(code[2:], code[1].end, end), ())
    if not code or code[0].kind is T.LIST:
        return Draft(tokens, label, "", (), ())
    if "{" not in line and "}" not in line:
        return Draft(tokens, label, "", (), (_instr(code, end),))
    instrs, first = [], 0
    for index, token in enumerate([*code, Token(T.BUNDLE_END, end, end, "")]):
        if token.kind in BRACES:
            instrs += [_instr(code[first:index], token.start)] if index > first else []
            first = index + 1
    return Draft(tokens, label, "", (), instrs)


def _instr(code: list[Token], end: int) -> Instr:
    kinds = [token.kind for token in code]
    defs: Sequence[Slot] = ()
    if T.EQUALS in kinds:
        at = kinds.index(T.EQUALS)
        defs = _slots(code[:at], code[0].start, code[at].start)
    elif kinds[0] not in (T.FLAG, T.OPCODE):
        defs = _slots(code, code[0].start, end)
    if T.OPCODE not in kinds:
        return Instr(defs, None, ())
    at = kinds.index(T.OPCODE)
    stop = kinds.index(T.MEMORY) if T.MEMORY in kinds else len(code)
    end = code[stop].start if stop < len(code) else end
    return Instr(defs, code[at], _slots(code[at + 1 : stop], code[at].end + 1, end))


def _slots(code: list[Token], start: int, end: int) -> list[Slot]:
    slots, first = [], 0
    for index, token in enumerate(code):
        if token.kind is T.SEPARATOR:
            slots.append(Slot(start, token.start, code[first:index]))
            start, first = token.end, index + 1
    slots.append(Slot(start, end, code[first:]))
    return slots
