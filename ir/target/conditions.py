"""Each target's condition codes, and which operands hold one. LLVM's tables have neither."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from .backend import Backend
from .instrs import OPERAND_FIRST_TARGET, InstrDesc


class Code(NamedTuple):
    value: int
    name: str
    meaning: str
    test: str
    """What it asks of the flags."""
    spelling: str
    """As llc prints it."""
    opposite: str


def _codes(rows: Mapping[int, str], flip: int = 1, comment: str = "") -> dict[int, Code]:
    """A row is `name|meaning|test`. Flipping one bit of a code gives its opposite."""
    fields = {value: row.split("|") for value, row in rows.items()}
    return {
        value: Code(
            value,
            name,
            meaning,
            test,
            f"{value} /* {comment}{name} */" if comment else str(value),
            fields[value ^ flip][0] if test else "",
        )
        for value, (name, meaning, test) in fields.items()
    }


_NZCV = (
    "eq|equal|Z = 1",
    "ne|not equal|Z = 0",
    "hs|unsigned higher or same|C = 1",
    "lo|unsigned lower|C = 0",
    "mi|negative|N = 1",
    "pl|positive or zero|N = 0",
    "vs|overflow|V = 1",
    "vc|no overflow|V = 0",
    "hi|unsigned higher|C = 1 and Z = 0",
    "ls|unsigned lower or same|C = 0 or Z = 1",
    "ge|signed greater or equal|N = V",
    "lt|signed less|N ≠ V",
    "gt|signed greater|Z = 0 and N = V",
    "le|signed less or equal|Z = 1 or N ≠ V",
    "al|always|",
)
_EFLAGS = (
    "o|overflow|OF = 1",
    "no|no overflow|OF = 0",
    "b|unsigned below|CF = 1",
    "ae|unsigned above or equal|CF = 0",
    "e|equal|ZF = 1",
    "ne|not equal|ZF = 0",
    "be|unsigned below or equal|CF = 1 or ZF = 1",
    "a|unsigned above|CF = 0 and ZF = 0",
    "s|negative|SF = 1",
    "ns|not negative|SF = 0",
    "p|even parity, or unordered|PF = 1",
    "np|odd parity, or ordered|PF = 0",
    "l|signed less|SF ≠ OF",
    "ge|signed greater or equal|SF = OF",
    "le|signed less or equal|ZF = 1 or SF ≠ OF",
    "g|signed greater|ZF = 0 and SF = OF",
)
_CR_FIELD = {
    12: "lt|less|LT = 1",
    4: "ge|not less|LT = 0",
    44: "gt|greater|GT = 1",
    36: "le|not greater|GT = 0",
    76: "eq|equal|EQ = 1",
    68: "ne|not equal|EQ = 0",
    108: "un|unordered|UN = 1",
    100: "nu|not unordered|UN = 0",
}
_CODES = {
    "ARM": _codes(dict(enumerate(_NZCV)), comment="CC::"),
    "AArch64": _codes(dict(enumerate((*_NZCV, "nv|always, despite its name|")))),
    "X86": _codes(dict(enumerate(_EFLAGS))),
    "PowerPC": _codes(_CR_FIELD, flip=8),
}
# The opcodes whose condition the tables do not mark, and its index.
_UNMARKED = {
    "ARM": {"t2IT": 0, r"t2CS(EL|INC|INV|NEG)|MVE_VCMP\w+": 3},
    "AArch64": {
        "BC?cc": 0,
        r"(CS(EL|INC|INV|NEG)[WX]r|F?CCM[PN]E?[WXHSD](i|r|rr)|FCSEL[HSD]rrr|F128CSEL)": 3,
    },
    "X86": {r"CMOV_\w+": 3, r"TCRETURNdi(64)?cc": 2},
    "PowerPC": {r"BCC(A|L|LA|LR|LRL|CTRL?8?)?": 0},
}
_X86_CONDITION = OPERAND_FIRST_TARGET + 1

_ORDERS = {"gt": "greater", "ge": "greater or equal", "lt": "less", "le": "less or equal"}
_RELATIONS = {"eq": "equal", "ne": "not equal", **_ORDERS}
# The predicates of GlobalISel's comparisons, on every target.
PREDICATES = {
    "intpred": {
        "eq": "equal",
        "ne": "not equal",
        **{f"u{name}": f"unsigned {meaning}" for name, meaning in _ORDERS.items()},
        **{f"s{name}": f"signed {meaning}" for name, meaning in _ORDERS.items()},
    },
    "floatpred": {
        **{f"o{name}": f"ordered and {meaning}" for name, meaning in _RELATIONS.items()},
        **{f"u{name}": f"unordered or {meaning}" for name, meaning in _RELATIONS.items()},
        "ord": "neither is a NaN",
        "uno": "either is a NaN",
        "true": "always",
        "false": "never",
    },
}


def codes_of(backend: Backend) -> Mapping[int, Code]:
    return _CODES.get(backend.name, {})


def code_names(backend_name: str) -> dict[int, str]:
    return {value: code.name for value, code in _CODES[backend_name].items()}


@lru_cache(maxsize=4096)
def condition_index(backend: Backend, desc: InstrDesc) -> int | None:
    """The operand that holds one of `codes_of(backend)`."""
    for pattern, index in _UNMARKED.get(backend.name, {}).items():
        if re.fullmatch(pattern, desc.name):
            return index
    if backend.name == "X86":
        return next((i for i, operand in enumerate(desc.operands) if operand.type == _X86_CONDITION), None)
    return desc.predicate_index if backend.name == "ARM" else None
