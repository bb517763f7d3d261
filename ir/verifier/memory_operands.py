"""The form of memory operands, which the grammar takes as any balanced run of tokens."""

import re
from collections.abc import Iterator
from functools import lru_cache

from ..llvm.names import NAME
from ..model.instr import INLINE_ASM, MachineInstr
from ..problem import Flaw
from ..target import mcid

_FLAG = r'(?:volatile|non-temporal|dereferenceable|invariant|"[^"]*")'
_ORDER = r"(?: +(?:unordered|monotonic|acquire|release|acq_rel|seq_cst))"
_SCALAR = r"[sp]\d+"
_POINTER = (
    rf"(?:%ir\.{NAME}|@{NAME}|%(?:fixed-)?stack\.\d+\S*?|`[^`]*`|stack|got|jump-table|constant-pool"
    rf'|unknown-address|call-entry +[@&]{NAME}|custom +"[^"]*")'
)
_PROPERTY = (
    r"(?:(?:align|basealign|addrspace) +\d+"
    r"|!(?:tbaa|alias\.scope|noalias|noalias\.addrspace|range) +(?:!\d+|<0x\w+>|(?:distinct )?!\{.*?\}))"
)
_PARTS = {
    "'load' or 'store'": rf"\( *((?:{_FLAG} +)*)(load +store|load|store)\b",
    "a size, such as '(s32)'": (
        rf'(?: +syncscope\("[^"]*"\))?{_ORDER}{{0,2}} *'
        rf"(?:\( *(?:{_SCALAR}|< *(?:vscale x )?\d+ x {_SCALAR} *>) *\)|(\d+)|unknown-size)"
    ),
    "a pointer, 'align', metadata or ')'": (
        rf"(?: +(from|into|on) +{_POINTER}(?: *[-+] *(\d+))?)?(?: *, *{_PROPERTY})* *\)$"
    ),
}
_PATTERNS = {expected: re.compile(pattern) for expected, pattern in _PARTS.items()}
_PREPOSITIONS = {"load": "from", "store": "into"}


def form_flaws(mi: MachineInstr) -> Iterator[Flaw]:
    for text in mi.memory:
        if message := _read(text)[1]:
            yield Flaw(text, "memory-operand", message)


def access_flaws(mi: MachineInstr) -> Iterator[Flaw]:
    for text in mi.memory if not mi.has(INLINE_ASM) and mi.opcode != "BUNDLE" else ():
        for word, flag in (("load", mcid.MAY_LOAD), ("store", mcid.MAY_STORE)):
            if word in _read(text)[0] and not mi.has(flag):
                yield Flaw(text, "memory-operand", f"{mi.opcode} does not {word}")
                break


@lru_cache(maxsize=64)
def _read(text: str) -> tuple[str, str]:
    """The kind of access, or else what is wrong."""
    position, words = 0, list[str]()
    for expected, pattern in _PATTERNS.items():
        if (match := pattern.match(text, position)) is None:
            return "", f"expected {expected} in this memory operand"
        position = match.end()
        words += match.groups()
    flags, access, size, preposition, offset = words
    if len(listed := re.findall(_FLAG, flags)) > len(set(listed)):
        return "", f"'{max(listed, key=listed.count)}' is given twice"
    if size and int(size[:30]) >= 2**64:
        return "", "a size must fit in 64 bits"
    if preposition and preposition != (right := _PREPOSITIONS.get(access, "on")):
        return "", f"a {access} takes '{right}', not '{preposition}'"
    for base, align in re.findall(r", *(base)?align +(\d{1,20})", text):
        if int(align).bit_count() != 1:
            return "", "an alignment must be a power of 2"
        if offset and not base and int(offset[:30]) % int(align):
            return (
                "",
                f"the offset {offset} is not aligned to {align}; 'basealign' is for the pointer before it",
            )
    return access, ""
