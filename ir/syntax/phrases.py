"""Reads a line in llc's usual spelling from phrases that the grammar has parsed before.

A large file has tens of thousands of different lines, but few different operands. Whatever is not plainly a
row of such phrases is left to the grammar, and a test holds the two to the same results.
"""

import re
import sys
from functools import lru_cache

from ..model.operand import Kind, LiveIn, Operand
from .parser import parse_line
from .statements import Instruction, Label, LiveIns, Statement, Successors

_MAX_CACHED = 30_000
_LABEL = re.compile(r"bb\.(\d{1,9})(?:\.([-\w.$]+))?(?: \((%ir-block\.[-\w.$]+)\))?:")
_EDGE = re.compile(r"%bb\.(\d{1,9})\((0x[0-9a-f]{8})\)")
_SUCCESSORS = re.compile(rf"successors: {_EDGE.pattern}(?:, {_EDGE.pattern})*")
_LIVE_INS = re.compile(r"liveins: (\$\w+(?:, \$\w+)*)")
_OPCODE = re.compile(r"(?:[a-z][a-z-]* )*[a-z\d]*[A-Z]\w*(?: |$)")
_LOCATION = re.compile(r"debug-location !\d+")
# A function has as many of these as it has lines, and they differ only in their number.
_VIRTUAL = re.compile(r"((?:[a-z-]+ )*%)([1-9]\d{0,8})((?:[.:(][\w.:()<> -]*)?)")
_IMMEDIATE = re.compile(r"-?\d{1,20}")
_METADATA = re.compile(r"!\d+")
_BLOCK = re.compile(r"%bb\.(\d{1,9})")
# The grammar tells no digit but 0 from another.
_LIKE_DIGITS = str.maketrans("23456789", "11111111")


def assemble(text: str) -> Statement | None:
    """The one statement of a stripped line, or None to ask the grammar."""
    if not text.isascii():
        return None
    if text[-1] == ":":
        label = _LABEL.fullmatch(text)
        return Label(int(label[1]), label[2] or "", (label[3],) if label[3] else ()) if label else None
    if _SUCCESSORS.fullmatch(text):
        return Successors(tuple([(int(block), int(weight, 16)) for block, weight in _EDGE.findall(text)]))
    if live_ins := _LIVE_INS.fullmatch(text):
        return LiveIns(tuple(map(_live_in, live_ins[1].split(", "))))
    return _instruction(text)


def _instruction(text: str) -> Instruction | None:
    code, has_memory, memory = text.partition(" :: ")
    memory_operands = tuple(_split(memory)) if "), (" in memory else (memory,) * bool(has_memory)
    for access in memory_operands:
        if not _is_memory_operand(access.translate(_LIKE_DIGITS)):
            return None
    defined, has_results, code = code.rpartition(" = ")
    results, start = _results(defined) if has_results else (), _OPCODE.match(code)
    # A comment at the end belongs to the line, not to the last operand.
    if results is None or not start or "/*" in code[code.rfind(",") + 1 :] or code.endswith("*/"):
        return None
    phrases = _split(code[start.end() :]) if start.end() < len(code) else []
    is_located = "debug-location" in code and phrases and _LOCATION.fullmatch(phrases[-1])
    attachments = (phrases.pop(),) if is_located else ()
    head, operands = _head(start[0]), tuple(filter(None, map(_operand, phrases)))
    if not head or len(operands) < len(phrases):
        return None
    return Instruction(head.opcode, results + operands, head.flags, memory_operands, attachments, text)


def _split(text: str) -> list[str]:
    """At the commas outside parentheses. A wrong guess gives a phrase that the grammar refuses."""
    pieces = text.split(", ")
    if "(" not in text:
        return pieces
    phrases, first, depth = [], 0, 0
    for index, piece in enumerate(pieces, 1):
        depth += piece.count("(") - piece.count(")")
        if depth <= 0 or index == len(pieces):
            phrases.append(", ".join(pieces[first:index]))
            first = index
    return phrases


def _parsed(text: str) -> Instruction | None:
    match parse_line(text).statements:
        case [Instruction() as found] if found.text == text:
            return found
    return None


@lru_cache(_MAX_CACHED)
def _live_in(reg: str) -> LiveIn:
    return LiveIn(sys.intern(reg))


@lru_cache(_MAX_CACHED)
def _head(phrase: str) -> Instruction | None:
    """Flags and opcode. The arguments of a CFI directive are no operands."""
    found = _parsed(phrase.rstrip())
    return found if found and not found.operands and found.opcode != "CFI_INSTRUCTION" else None


def _renumbered(register: Operand, number: str) -> Operand:
    return register._replace(reg=f"%{number}") if register.reg == "%1" else register


@lru_cache(_MAX_CACHED)
def _results(phrase: str) -> tuple[Operand, ...] | None:
    if (virtual := _VIRTUAL.fullmatch(phrase)) and virtual[2] != "1":
        like = _results(f"{virtual[1]}1{virtual[3]}")
        return like and (_renumbered(like[0], virtual[2]),)
    found = None if "=" in phrase else _parsed(f"{phrase} = OP")
    return found.operands if found and found.opcode == "OP" else None


@lru_cache(_MAX_CACHED)
def _operand(phrase: str) -> Operand | None:
    if (virtual := _VIRTUAL.fullmatch(phrase)) and virtual[2] != "1":
        like = _operand(f"{virtual[1]}1{virtual[3]}")
        return like and _renumbered(like, virtual[2])
    if _IMMEDIATE.fullmatch(phrase):
        return Operand(Kind.IMMEDIATE, phrase, value=int(phrase))
    if _METADATA.fullmatch(phrase):
        return Operand(Kind.METADATA, phrase)
    if block := _BLOCK.fullmatch(phrase):
        return Operand(Kind.BLOCK, phrase, value=int(block[1]))
    found = None if phrase.lstrip().startswith("/*") else _parsed(f"OP {phrase}, 0")
    return found.operands[0] if found and len(found.operands) == 2 else None


@lru_cache(_MAX_CACHED)
def _is_memory_operand(phrase: str) -> bool:
    found = _parsed(f"OP :: {phrase}")
    return found is not None and found.memory == (phrase,)
