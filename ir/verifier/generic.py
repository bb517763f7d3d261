"""The type rules of GlobalISel's generic opcodes, beyond operands that must have equal types."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from ..model import memory
from ..model.instr import MachineInstr
from ..model.operand import Kind

_TYPE = re.compile(r"(?:<(vscale x )?(\d{1,5}) x )?([sp])(\d{1,10})(?(2)>)")
_FLOAT_BITS = {
    "half": 16,
    "bfloat": 16,
    "float": 32,
    "double": 64,
    "x86_fp80": 80,
    "fp128": 128,
    "ppc_fp128": 128,
}


class LowLevelType(NamedTuple):
    lanes: int
    """0 for a scalar."""
    is_pointer: bool
    element_bits: int
    """For a pointer, its address space."""
    scalable: bool = False

    @property
    def bits(self) -> int | None:
        """None where the text does not tell."""
        return None if self.is_pointer or self.scalable else self.element_bits * max(self.lanes, 1)

    @property
    def element(self) -> LowLevelType:
        return self._replace(lanes=0, scalable=False)


@lru_cache(maxsize=256)
def parse_type(text: str) -> LowLevelType | None:
    match = _TYPE.fullmatch(text)
    if not match or match[2] == "0":
        return None
    parsed = LowLevelType(int(match[2] or 0), match[3] == "p", int(match[4]), bool(match[1]))
    limit = 1 << (24 if parsed.is_pointer else 16)
    return (
        parsed
        if parsed.element_bits < limit and (parsed.element_bits or parsed.is_pointer or not parsed.lanes)
        else None
    )


Types = Sequence[LowLevelType]


def _differ(a: int | None, b: int | None) -> bool:
    return None not in (a, b) and a != b


def _constant(mi: MachineInstr, types: Types) -> str | None:
    value = mi.operands[1]
    if value.kind is not (Kind.C_IMMEDIATE if mi.opcode == "G_CONSTANT" else Kind.FP_IMMEDIATE):
        return "takes a typed constant, such as 'i32 1' or 'float 1.0'"
    word = value.text.split()[0]
    bits = _FLOAT_BITS.get(word) or int(word[1:9])
    return (
        "needs a scalar result as wide as its constant"
        if types[0].lanes or _differ(types[0].bits, bits)
        else None
    )


def _access(mi: MachineInstr, types: Types) -> str | None:
    if not types[1].is_pointer:
        return "needs a pointer as its address"
    if len(mi.memory) != 1:
        return "needs exactly one memory operand"
    size, bits = memory.size_in_bytes(mi.memory[0]), types[0].bits
    if size and bits and size > (bits + 7) // 8:
        return "accesses more memory than its value holds"
    return (
        "must load less than its result holds" if "EXT" in mi.opcode and size and size * 8 == bits else None
    )


def _resize(mi: MachineInstr, types: Types) -> str | None:
    result, source = types[:2]
    if result.is_pointer or source.is_pointer or result.lanes != source.lanes:
        return "takes no pointers, and keeps the number of lanes"
    if "TRUNC" in mi.opcode:
        return (
            None if result.element_bits < source.element_bits else "needs a result narrower than its source"
        )
    return None if result.element_bits > source.element_bits else "needs a result wider than its source"


def _bitcast(_: MachineInstr, types: Types) -> str | None:
    result, source = types[:2]
    pointers = [t.is_pointer and not t.lanes for t in (result, source)]
    fits = result != source and pointers[0] == pointers[1] and not _differ(result.bits, source.bits)
    return None if fits else "needs two different types of one size"


def _pointers(*expected: bool) -> Callable[[MachineInstr, Types], str | None]:
    wanted = ", ".join("a pointer" if is_pointer else "an integer" for is_pointer in expected)
    return lambda _, types: (
        None if tuple(t.is_pointer for t in types) == expected else f"takes, in order, {wanted}"
    )


def _pieces(mi: MachineInstr, types: Types) -> str | None:
    whole, pieces = (types[-1], types[:-1]) if mi.opcode == "G_UNMERGE_VALUES" else (types[0], types[1:])
    if len(set(pieces)) > 1:
        return "needs pieces of one type"
    if mi.opcode == "G_BUILD_VECTOR" and (whole.element != pieces[0] or whole.lanes != len(pieces)):
        return "needs one element for each lane"
    if mi.opcode == "G_MERGE_VALUES" and (whole.lanes or pieces[0].lanes):
        return "takes no vectors"
    bits = pieces[0].bits
    return (
        "needs pieces that add up to the whole" if _differ(whole.bits, bits and bits * len(pieces)) else None
    )


def _same_lanes(_: MachineInstr, types: Types) -> str | None:
    return None if types[0].lanes == types[1].lanes else "keeps the number of lanes"


def _phi(_: MachineInstr, types: Types) -> str | None:
    return None if len(set(types)) == 1 else "needs values of its result's type"


_RULES: Mapping[str, Callable[[MachineInstr, Types], str | None]] = {
    **dict.fromkeys(["G_CONSTANT", "G_FCONSTANT"], _constant),
    **dict.fromkeys(["G_LOAD", "G_STORE", "G_ZEXTLOAD", "G_SEXTLOAD"], _access),
    **dict.fromkeys(["G_SEXT", "G_ZEXT", "G_ANYEXT", "G_FPEXT", "G_TRUNC", "G_FPTRUNC"], _resize),
    **dict.fromkeys(["G_MERGE_VALUES", "G_UNMERGE_VALUES", "G_BUILD_VECTOR", "G_CONCAT_VECTORS"], _pieces),
    **dict.fromkeys(["G_ICMP", "G_FCMP"], _same_lanes),
    "G_BITCAST": _bitcast,
    "G_INTTOPTR": _pointers(True, False),
    "G_PTRTOINT": _pointers(False, True),
    "G_PTR_ADD": _pointers(True, True, False),
    "G_PHI": _phi,
}


def type_complaint(mi: MachineInstr, types: Mapping[str, str]) -> str | None:
    """Given the type of each virtual register. It says nothing where one is missing, or not a type."""
    parsed = [parse_type(types.get(op.reg, "")) for op in mi.operands if op.reg and not op.is_implicit]
    known = [type_ for type_ in parsed if type_]
    needed = 1 if "CONSTANT" in mi.opcode or mi.opcode == "G_PHI" else 2
    if mi.opcode not in _RULES or len(known) < max(len(parsed), needed):
        return None
    complaint = _RULES[mi.opcode](mi, known)
    return complaint and f"{mi.opcode} {complaint}"
