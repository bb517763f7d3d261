"""Assembly for a narrow view beside the source. The compiler pads it for a wide terminal."""

import re

_PADDING = re.compile(r'("(?:[^"\\]|\\.)*")|[ \t]{2,}|\t')
_MNEMONIC_WIDTH = 7


def unpadded(line: str) -> str:
    """Instructions are indented by two, with their operands in one column and comments just after them."""
    text = _PADDING.sub(lambda found: found[1] or " ", line.strip())
    if not line[:1].isspace():
        return text
    mnemonic, _, operands = text.partition(" ")
    return f"  {mnemonic.ljust(_MNEMONIC_WIDTH * mnemonic[:1].isalpha())} {operands}".rstrip()
