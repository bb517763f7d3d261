"""A dump spells some operands in ways that a MIR file may not. This respells them for the one grammar."""

import re

_SLOT_INDEX = re.compile(r"^\d+B(?=\t)")
_MASK = re.compile(r"<regmask([^>]*?)(?: and (\d+) more\.\.\.)?>")
_ASM_WORDS = re.compile(r"(?: \[[a-z]+\])+")
_ASM_BITS = {
    "sideeffect": 1,
    "alignstack": 2,
    "inteldialect": 4,
    "mayload": 8,
    "maystore": 16,
    "isconvergent": 32,
}
_UNWRITABLE = {
    re.compile(r"\$\d+:\[[^\]]*\]"): "0",
    re.compile(r'!"[^"]*"|(?<=DBG_LABEL )"[^"]*"'): "!0",
    re.compile(r"<unserializable cfi directive>"): "escape 0x0",
}


def as_statement(line: str, is_diff: bool = False) -> str:
    """The line as MIR would have it. Columns hold up to the first operand that MIR spells otherwise."""
    if is_diff:
        line = "\n" if line.startswith("-") else f" {line[1:]}"
    if line[0].isdecimal():
        line = _SLOT_INDEX.sub(lambda match: " " * len(match[0]), line)
    if "<regmask" in line:
        line = _MASK.sub(lambda m: f"CustomRegMask({','.join([*m[1].split(), m[2] or '0'])})", line)
    if "INLINEASM" in line:
        line = _ASM_WORDS.sub(
            lambda m: f", {sum(bit for word, bit in _ASM_BITS.items() if word in m[0])}", line, count=1
        )
    for pattern, replacement in _UNWRITABLE.items() if '"' in line or ":[" in line or "<uns" in line else ():
        line = pattern.sub(replacement, line)
    return line if line[:1].isspace() else f" {line}"
