"""A module's text as statements, each with the names that it mentions and what is wrong with its syntax.

LLVM's syntax ignores line ends, but people and tools start each statement on a new line. So the lines are
grouped by how they start, and the grammar reads each group alone. A mistake stays in its group, and a group
that was read before comes from a cache.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from enum import Enum, IntEnum, auto
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from .. import limits
from ..caches import forgetful, forgettable
from ..problem import Problem
from .keywords import OPCODES, TAIL_MARKERS
from .names import NAME, name_of, names_in, references, split_comment
from .operations import IROperation, operation_of, split_instruction
from .parser import parse, text_of
from .signatures import IRSignature, signature_in
from .spelling import misspelled, misspelled_in, syntax_error
from .types import result_type

if TYPE_CHECKING:
    from tree_sitter import Node

_MAX_CACHED = 200_000
# A broken group is parsed again without its last lines, in this many lengths, to find where the mistake
# starts.
_MOST_TRIES = 4
_TOP_LEVEL = re.compile(
    rf"(?:declare|attributes|target|source_filename|module)\s(?!\s*\()|[@!$^]{NAME}\s*=|%{NAME}\s*=\s*type\b"
)
_DEFINE = re.compile(r"define\s")
_LABEL = re.compile(rf"{NAME}:")
# Before a parenthesis, an opcode starts a constant expression.
_INSTRUCTION = re.compile(
    rf"%{NAME}\s*=|#dbg_|(?:call|invoke|tail|uselistorder(?:_bb)?)\s"
    rf"|(?:{'|'.join(sorted(OPCODES | TAIL_MARKERS))})(?![-\w.$]|(?:\s+(?:inbounds|nu[sw]+|nsw))*\s*\()"
)
_NUMBERED_ATTACHMENTS = re.compile(r"(?:, ![A-Za-z_][-\w.]* !\d+)*\s*", re.ASCII)
_NODE_OR_RECORD = re.compile(r"\s*(?:(!\d+) = |#dbg_)", re.ASCII)
# The strings, numbers and names in a metadata node or a debug record. They have no bearing on its syntax, so
# the cache ignores them.
_PARTICULAR = re.compile(r'(")[^"\n]*"|(?<=[ !])\d+(?![-\w.$:])|(?<=%)[-\w.$]+(?=[,)])', re.ASCII)
_BLOCK_ADDRESS = re.compile(rf"(blockaddress\s*\(\s*@{NAME})\s*,\s*%{NAME}")
_BLOCK_COMMENT = re.compile(r'"[^"\n]*"|;.*|(/\*[\s\S]*?(?:(\*/)|\Z))')


class StatementKind(Enum):
    INSTRUCTION = auto()
    LABEL = auto()
    DEBUG_RECORD = auto()
    DEFINE = auto()
    END = auto()
    """A function's closing brace."""
    TOP_LEVEL = auto()
    """A declaration, a variable, a type, an attribute group, metadata or a directive."""
    OTHER = auto()
    """A `uselistorder`, which may stand anywhere, or text that does not even start like a statement."""


class IRStatement(NamedTuple):
    kind: StatementKind
    name: str = ""
    """What it defines. Only a label and a result come without their sigil."""
    mentions: tuple[str, ...] = ()
    """The names that it uses, with sigils. An instruction's local values and blocks are in `operation`."""
    problems: tuple[Problem, ...] = ()
    """Their lines count from the first line of the statement's group."""
    operation: IROperation | None = None
    type: str = ""
    """The type of an instruction's result, where that is known."""
    signature: IRSignature | None = None
    is_valid: bool = True


class PlacedStatement(NamedTuple):
    row: int
    text: str
    """The group of lines that was parsed for it. Rarely, a group holds several statements."""
    statement: IRStatement


class _Start(IntEnum):
    """What a line starts with."""

    NOTHING = 0
    CONTINUATION = auto()
    LABEL_OR_BRACE = auto()
    """At the top level, `line: 3` may be a field of metadata, and `}` the end of a constant."""
    INSTRUCTION = auto()
    DEFINE = auto()
    TOP_LEVEL = auto()


_read: dict[str, tuple[IRStatement, ...]] = forgettable({})
_sound_shapes: dict[str, None] = forgettable({})


def without_block_comments(text: str) -> str:
    """The text with blanks in place of `/* */` comments, so that all positions stay the same."""
    if "/*" not in text:
        return text
    return _BLOCK_COMMENT.sub(lambda match: re.sub(".", " ", match[1]) if match[2] else match[0], text)


@forgetful
@lru_cache(_MAX_CACHED)
def _start_of(line: str) -> _Start:
    code = line.lstrip()
    if code[:1] in ("", ";"):
        return _Start.NOTHING
    if _TOP_LEVEL.match(code):
        return _Start.TOP_LEVEL
    if code[0] == "}" or _LABEL.match(code):
        return _Start.LABEL_OR_BRACE
    if _INSTRUCTION.match(code):
        return _Start.INSTRUCTION
    return _Start.DEFINE if _DEFINE.match(code) else _Start.CONTINUATION


def _goes_on(lines: Sequence[str], rows: list[int], line: str) -> bool:
    """Whether a line that starts with a label or a brace belongs to the statement in these rows."""
    if _start_of(lines[rows[0]]) is not _Start.TOP_LEVEL:
        return False
    if line.lstrip()[0] == "}":
        return not split_comment(lines[rows[-1]])[0].rstrip().endswith(")") or len(rows) > 1
    return split_comment(lines[rows[-1]])[0].rstrip().endswith((",", "("))


def statements_in(lines: Sequence[str]) -> Iterator[PlacedStatement]:
    """The statements of a text, given as lines without their line ends."""
    rows: list[int] = []
    for row, start in enumerate(map(_start_of, lines)):
        if not start:
            continue
        if rows and start > _Start.CONTINUATION:
            if start > _Start.LABEL_OR_BRACE or not _goes_on(lines, rows, lines[row]):
                if len(rows) == 1 and len(known := read(lines[rows[0]])) == 1:
                    yield PlacedStatement(rows[0], lines[rows[0]], known[0])
                else:
                    yield from _in_group(lines, rows)
                rows = []
        rows.append(row)
    yield from _in_group(lines, rows)


def _in_group(lines: Sequence[str], rows: list[int]) -> Iterator[PlacedStatement]:
    """The statements of one group of lines.

    A line with a misspelled opcode looks like a continuation of the statement above. So a group that does not
    parse is tried again without its last lines.
    """
    while rows:
        counts = dict.fromkeys([*range(len(rows), max(len(rows) - _MOST_TRIES, 0), -1), 1])
        texts = {count: "\n".join(lines[rows[0] : rows[count - 1] + 1]) for count in counts}
        count = next((count for count, text in texts.items() if read(text)[0].is_valid), len(rows))
        yield from (PlacedStatement(rows[0], texts[count], found) for found in read(texts[count]))
        rows = rows[count:]


def read(text: str) -> tuple[IRStatement, ...]:
    """The statements in the text: at least one.

    Text with a syntax error is one statement that is not valid.
    """
    if text not in _read:
        if len(_read) > _MAX_CACHED:
            _read.clear()
            _sound_shapes.clear()
        _read[text] = (found,) if (found := _plainly(text)) else _by_grammar(text)
    return _read[text]


def _shape(text: str) -> str:
    return _PARTICULAR.sub("\\1\n", text)


def _plainly(text: str) -> IRStatement | None:
    """Reads a line without the grammar, if an earlier line differed only in names and numbers. Else None."""
    if start := _NODE_OR_RECORD.match(text):
        if _shape(text) not in _sound_shapes:
            return None
        if start[1]:
            name, *mentions = references(text)
            return IRStatement(StatementKind.TOP_LEVEL, name, tuple(mentions))
        return IRStatement(StatementKind.DEBUG_RECORD, "", _mentions(text))
    if _start_of(text.partition("\n")[0]) is _Start.INSTRUCTION:
        operation = operation_of(text)
        if operation.is_valid and _NUMBERED_ATTACHMENTS.fullmatch(split_instruction(text)[1]):
            return _instruction(operation, text, text)
    return None


def _mentions(text: str) -> tuple[str, ...]:
    return tuple(references(_BLOCK_ADDRESS.sub(r"\1", text) if "blockaddress" in text else text))


def _instruction(operation: IROperation, text: str, group: str) -> IRStatement:
    mentions = list(_mentions(text))
    for name in (operation.result, *operation.uses, *operation.labels):
        if (own := f"%{name}") in mentions:
            mentions.remove(own)
    problems = misspelled_in(operation, group)
    kind = StatementKind.INSTRUCTION
    return IRStatement(kind, operation.result, tuple(mentions), problems, operation, result_type(operation))


def _by_grammar(text: str) -> tuple[IRStatement, ...]:
    if len(text) > limits.LINE_CHARACTERS:
        return (_broken(text[:1000], Problem(0, 0, 1, "limit", limits.LINE_TOO_LONG)),)
    root = parse(text)
    if root.has_error:
        return (_broken(text, syntax_error(text, root)),)
    found = tuple(_statement(node, text) for node in root.named_children if not node.is_extra)
    if len(found) == 1 and not found[0].problems and _NODE_OR_RECORD.match(text):
        _sound_shapes[_shape(text)] = None
    return found or (IRStatement(StatementKind.OTHER),)


def _statement(node: Node, group: str) -> IRStatement:
    text = text_of(node)
    match node.type:
        case "instruction":
            return _instruction(operation_of(text), text, group)
        case "label":
            return IRStatement(StatementKind.LABEL, name_of(text[:-1]))
        case "function_end":
            return IRStatement(StatementKind.END)
        case "debug_record":
            return IRStatement(StatementKind.DEBUG_RECORD, "", _mentions(text), misspelled(node, group))
        case "directive":
            return IRStatement(StatementKind.OTHER if text[:3] == "use" else StatementKind.TOP_LEVEL)
    mentions, problems = list(_mentions(text)), misspelled(node, group)
    if node.type != "function_header":
        written = text_of(node.named_children[0]).removesuffix("=").rstrip()
        name = written[0] + name_of(written[1:])
        return IRStatement(StatementKind.TOP_LEVEL, name, tuple(mentions), problems)
    signature = signature_in(node)
    for own in (f"%{parameter.name}" for parameter in signature.parameters if parameter.name):
        mentions.remove(own)
    kind = StatementKind.DEFINE if text.startswith("define") else StatementKind.TOP_LEVEL
    return IRStatement(kind, f"@{signature.name}", tuple(mentions), problems, signature=signature)


def _broken(text: str, problem: Problem) -> IRStatement:
    """The statement for text that does not parse.

    It still defines the name that it seems to, so that the uses of that name are not errors too.
    """
    line = text.partition("\n")[0]
    start, code = _start_of(line), split_comment(line)[0].strip()
    names = [name.sigil + name.name for name in names_in(code)]
    function = next((name for name in names if name[0] == "@"), "")
    if start is _Start.DEFINE or (start is _Start.CONTINUATION and function and code.endswith("{")):
        kind, name = StatementKind.DEFINE, function
    elif start is _Start.TOP_LEVEL or code[:1] in "@!$":
        kind, name = StatementKind.TOP_LEVEL, names[0] if names and code[0] in "%@!$" else function
    elif code[:1] == "%" or start is _Start.LABEL_OR_BRACE:
        kind, name = StatementKind.INSTRUCTION, names[0][1:] if names else ""
    else:
        kind, name = StatementKind.OTHER, ""
    return IRStatement(kind, name, tuple(references(text)), (problem,), is_valid=False)


def is_local_at(line: str, column: int) -> bool:
    """Whether the `%name` there is a value or a block, which may have the name of a type."""
    offset = len(line[:column].encode(errors="surrogatepass"))
    node = parse(line).named_descendant_for_byte_range(offset, offset + 1)
    return node is not None and node.type not in ("type_name", "attribute")
