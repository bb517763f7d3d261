"""The types of values, as far as their own instruction tells them. A type is its text."""

from __future__ import annotations

import re
from functools import lru_cache

from .keywords import CASTS, FLOAT_OPERATORS, INTEGER_OPERATORS, TERMINATORS
from .metadata import split_list
from .operations import IROperation

_VECTOR = re.compile(r"(<\s*(?:vscale\s+x\s+)?\d+\s+x\s+)(.*?)\s*>")
_PLAIN = re.compile(
    r"(<(?:vscale x )?\d+ x )?(?:(i[1-9]\d*|half|bfloat|float|double)|ptr(?: addrspace\(\d+\))?)>?"
)
# `i32 (ptr, ...)`, but not `ptr addrspace(1)` or `target("a")`.
_FUNCTION = re.compile(
    r'(.*?)\s*(?<!addrspace)(?<!target)\((?:[^()"]|"[^"]*"|\((?:[^()]|\([^()]*\))*\))*\)', re.S
)
_AS_WRITTEN = (
    INTEGER_OPERATORS
    | FLOAT_OPERATORS
    | {"load", "phi", "select", "freeze", "insertelement", "insertvalue", "atomicrmw", "landingpad"}
)


def result_type(operation: IROperation) -> str:
    """The type of an instruction's result: `void` if it has none, and "" if its text does not tell."""
    opcode, written = operation.opcode, operation.type
    if not operation.is_valid:
        return ""
    if opcode in _AS_WRITTEN:
        return written
    if opcode in CASTS or opcode == "va_arg":
        return operation.to_type
    if operation.called:
        signature = _FUNCTION.fullmatch(written) if written[-1] == ")" else None
        return signature[1] if signature else written
    if opcode in ("catchswitch", "catchpad", "cleanuppad"):
        return "token"
    if opcode in TERMINATORS or opcode in ("store", "fence"):
        return "void"
    vector = _VECTOR.fullmatch(written)
    match opcode:
        case "icmp" | "fcmp":
            return f"{vector[1]}i1>" if vector else "" if written[0] == "%" else "i1"
        case "extractelement":
            return vector[2] if vector else ""
        case "shufflevector" if vector and (mask := _VECTOR.fullmatch(operation.operands[2].type)):
            return f"{mask[1]}{vector[2]}>"
        case "alloca":
            return " ".join(["ptr", *(word for word in operation.options if word.startswith("addrspace"))])
        case "getelementptr" if all(operand.type[0] in "ip" for operand in operation.operands):
            return operation.operands[0].type
        case "cmpxchg":
            return f"{{ {written}, i1 }}"
        case "extractvalue" if written[0] == "{" and len(operation.options) == 1:
            return {str(n): member for n, member in enumerate(split_list(written, 1)[0])}.get(
                operation.options[0], ""
            )
    return ""


@lru_cache(1024)
def comparable(type_: str) -> str:
    """A normal form of the type, or "" if it has none. Types whose normal forms differ are different.

    The form leaves out address spaces and an aggregate's members. Named types, and the typed pointers of
    older releases, have none.
    """
    if type_.startswith(("{", "[", "<{")) and type_.endswith(("}", "]", "}>")):
        return "{}"
    plain = _PLAIN.fullmatch(type_)
    return f"{plain[1] or ''}{plain[2] or 'ptr'}{'>' * bool(plain[1])}" if plain else ""
