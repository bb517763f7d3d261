"""What llc's parser refuses in an instruction of any target, and the grammar lets pass."""

import re
from collections.abc import Iterator
from functools import lru_cache

from ..model.instr import MachineInstr
from ..model.operand import Kind, Operand
from ..problem import Flaw
from .generic import parse_type
from .memory_operands import form_flaws

_SUFFIX = re.compile(r"(?::([^(]+))?(?:\(tied-def.*?\))?(?:\((.*?)\))?")
_HEXADECIMAL = re.compile(r"(?:[isp]\d+ +)?(0[xX][0-9a-fA-F]+)\b")
_TARGET_FLAGS = re.compile(r"target-flags\( *[^\s,()][^,()]*(?:, *[^\s,()][^,()]*)*\)")
_NUMBERS = (Kind.IMMEDIATE, Kind.C_IMMEDIATE)


@lru_cache(maxsize=1024)
def class_and_type(suffix: str) -> tuple[str | None, str | None]:
    """From what follows a register's name."""
    match = _SUFFIX.match(suffix)
    assert match
    return match[1], match[2] and re.sub(r"(?<=<) | (?=>)", "", " ".join(match[2].split()))


def spelling_flaws(mi: MachineInstr) -> Iterator[Flaw]:
    for operand in mi.operands:
        if operand.text and (flaw := _operand_flaw(operand)):
            yield flaw
    if mi.memory:
        yield from form_flaws(mi)


@lru_cache(maxsize=4096)
def _operand_flaw(operand: Operand) -> Flaw | None:
    if operand.target_flags and not _TARGET_FLAGS.fullmatch(operand.target_flags):
        return Flaw(operand.target_flags, "syntax", "expected the names of target flags, with commas between")
    if operand.is_virtual:
        type_ = class_and_type(operand.text)[1]
        if type_ and not parse_type(type_):
            return Flaw(type_, "register-type", f"'{type_}' is no type; expected sN, pN or <M x sN>")
    elif operand.kind in _NUMBERS and (digits := _HEXADECIMAL.match(operand.text)):
        decimal = str(int(digits[1][:200], 16))
        return Flaw(digits[1], "syntax", "llc reads an immediate only in decimal", replacement=decimal)
    elif operand.kind is Kind.IMMEDIATE and not -(2**63) <= operand.value < 2**64:
        return Flaw(operand.text.partition(" ")[0], "syntax", "an immediate must fit in 64 bits")
    return None
