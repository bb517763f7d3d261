"""The form of memory operands, which the grammar takes as any balanced run of tokens."""

import re
from collections.abc import Iterator

from ..model.instr import INLINE_ASM, MachineInstr
from ..problem import Flaw
from ..target import mcid

_NAME = r'(?:[-\w.$]+|"[^"]*")'
_FLAG = r'(?:volatile|non-temporal|dereferenceable|invariant|"[^"]*")'
_ORDER = r"(?: +(?:unordered|monotonic|acquire|release|acq_rel|seq_cst))"
_SCALAR = r"(?:[sifp]|bf)\d+"
_POINTER = (
    rf"(?:%ir\.{_NAME}|@{_NAME}|%(?:fixed-)?stack\.\d+\S*?|`[^`]*`|stack|got|jump-table|constant-pool"
    rf'|unknown-address|call-entry +[@&]{_NAME}|custom +"[^"]*")'
)
_PROPERTY = (
    r"(?:(?:align|basealign|addrspace) +\d+"
    r"|!(?:tbaa|alias\.scope|noalias|noalias\.addrspace|range) +(?:!\d+|<0x\w+>|(?:distinct )?!\{.*?\}))"
)
_PARTS = {
    "'load' or 'store'": rf"\( *(?:{_FLAG} +)*(load +store|load|store)\b",
    "a size, such as '(s32)'": (
        rf'(?: +syncscope\("[^"]*"\))?{_ORDER}{{0,2}} *'
        rf"(?:\( *(?:{_SCALAR}|< *(?:vscale x )?\d+ x {_SCALAR} *>) *\)|\d+|unknown-size)"
    ),
    "a pointer, 'align', metadata or ')'": (
        rf"(?: +(from|into|on) +{_POINTER}(?: *[-+] *\d+)?)?(?: *, *{_PROPERTY})* *\)$"
    ),
}
_PATTERNS = {expected: re.compile(pattern) for expected, pattern in _PARTS.items()}
_PREPOSITIONS = {"load": "from", "store": "into"}


def memory_operand_flaws(mi: MachineInstr) -> Iterator[Flaw]:
    for text in mi.memory:
        if message := _complaint(text, mi):
            yield Flaw(text, "memory-operand", message)


def _complaint(text: str, mi: MachineInstr) -> str | None:
    position, words = 0, list[str]()
    for expected, pattern in _PATTERNS.items():
        if (match := pattern.match(text, position)) is None:
            return f"expected {expected} in this memory operand"
        position = match.end()
        words += match.groups()
    access, preposition = words
    if preposition and preposition != (right := _PREPOSITIONS.get(access, "on")):
        return f"a {access} takes '{right}', not '{preposition}'"
    if any(int(align[:20]).bit_count() != 1 for align in re.findall(r"align +(\d+)", text)):
        return "an alignment must be a power of 2"
    for word, flag in (("load", mcid.MAY_LOAD), ("store", mcid.MAY_STORE)):
        if word in access and not mi.has(flag | INLINE_ASM) and mi.opcode != "BUNDLE":
            return f"{mi.opcode} does not {word}"
    return None
