"""The type errors within one instruction. Only scalars and vectors are judged: they have one spelling."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

from ...caches import forgetful
from ...problem import Flaw
from ..keywords import FLOAT_OPERATORS, INTEGER_OPERATORS
from ..operations import IROperand, IROperation, OperandKind
from ..types import comparable

_MAX_CACHED = 100_000
_INTEGER = re.compile(r"-?\d+")
_FLOAT = re.compile(r"[-+]?\d+\.\d*(?:[eE][-+]?\d+)?|0x\w+")
# For each opcode, the operand that is an address.
_ADDRESSES = {"load": 0, "store": 1, "getelementptr": 0, "cmpxchg": 0, "atomicrmw": 0}


@forgetful
@lru_cache(_MAX_CACHED)
def expected_types(operation: IROperation) -> tuple[tuple[str, str, str], ...]:
    """Each local value that it reads, with its type as written here and as `comparable` spells it."""
    operands = (*filter(None, [operation.called]), *operation.operands, *operation.bundled)
    return tuple((o.name, o.type, comparable(o.type)) for o in operands if o.is_local)


def _family(type_: str) -> str:
    """The family of a scalar, or of a vector's elements: `integer`, `float`, `pointer`, or else empty."""
    element = comparable(type_).rpartition(" ")[2][:1]
    return {"": "", "{": "", "i": "integer", "p": "pointer"}.get(element, "float")


def _fits(operand: IROperand) -> bool:
    text, plain = operand.text, comparable(operand.type)
    family = "vector" if plain[:1] == "<" else _family(plain)
    if operand.type == "void":
        return False
    if not family or operand.kind not in (OperandKind.CONSTANT, OperandKind.GLOBAL):
        return True
    if operand.kind is OperandKind.GLOBAL or text == "null":
        return family == "pointer"
    if text in ("true", "false"):
        return plain == "i1"
    if _INTEGER.fullmatch(text):
        return family == "integer"
    return family == "float" or not _FLOAT.fullmatch(text)


def _differ(one: str, other: str) -> bool:
    one, other = (type_ if type_ == "void" else comparable(type_) for type_ in (one, other))
    return bool(one and other and one != other)


@forgetful
@lru_cache(_MAX_CACHED)
def operand_flaws(operation: IROperation, return_type: str) -> tuple[Flaw, ...]:
    return tuple(Flaw(token, "type", message) for token, message in _flaws(operation, return_type))[:1]


def _flaws(operation: IROperation, return_type: str) -> Iterator[tuple[str, str]]:
    opcode, type_, operands = operation.opcode, operation.type, operation.operands
    wanted = {
        "integer": opcode in INTEGER_OPERATORS or opcode == "switch",
        "float": opcode in FLOAT_OPERATORS or opcode == "fcmp",
    }
    for family, is_wanted in wanted.items():
        if is_wanted and _family(type_) not in ("", family):
            yield type_, f"{opcode} works on {family} types, not on {type_}"
    if opcode == "icmp" and _family(type_) == "float":
        yield type_, f"icmp compares integers and pointers; for {type_} there is fcmp"
    if opcode in ("br", "select") and operands:
        plain = comparable(operands[0].type)
        if plain and plain != "i1" and not (opcode == "select" and plain.endswith(" i1>")):
            yield operands[0].type, f"the condition has to be an i1, not {operands[0].type}"
    if opcode == "select" and _differ(type_, operands[2].type):
        yield "", f"the two values of a select need one type, not {type_} and {operands[2].type}"
    if opcode == "ret" and _differ(type_, return_type):
        yield type_, f"the function returns {return_type}, not {type_}"
    if opcode in _ADDRESSES and _family(address := operands[_ADDRESSES[opcode]].type) in ("integer", "float"):
        yield "", f"the address of a {opcode} has to be a pointer, not {address}"
    for operand in operands:
        if not _fits(operand):
            yield operand.text, f"{operand.text} is no value of type {operand.type}"
    if opcode == "switch":
        seen = set()
        for case in operands[1:]:
            if _differ(type_, case.type) or case.is_local:
                yield case.text, f"a case has to be a constant of type {type_}"
            elif case.text in seen:
                yield "", f"this switch has the case {case.text} twice"
            seen.add(case.text)
