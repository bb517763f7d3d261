"""The kind of each word of a line, for colouring. A half-typed line keeps its colours."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .keywords import CONSTANTS, OPCODES, PREDICATES, TAIL_MARKERS, TYPES
from .names import NAME

_TOKEN = re.compile(
    rf"(?P<comment>;.*)|(?P<label>(?<=label )%{NAME}|^\s*{NAME}:)|(?P<local>%{NAME})|(?P<global>[@$]{NAME})"
    r'|(?P<string>[c!]?"[^"\n]*"?)|(?P<metadata>![-\w.$\\]+|#\d+)|(?P<keyword>#dbg_\w+)|(?P<type>i\d+\b)'
    r"|(?P<number>(?:[us]?0x\w+|[-+]?\d[\d.]*(?:[eE][-+]?\d+)?))|(?P<field>\w+(?=:))|(?P<word>\w+)"
)
_WORDS = {
    **dict.fromkeys((PREDICATES["icmp"] | PREDICATES["fcmp"] | CONSTANTS | {"none"}), "constant"),
    **dict.fromkeys(TYPES | {"label", "metadata", "token", "x86_amx", "x", "vscale"}, "type"),
    **dict.fromkeys(OPCODES | TAIL_MARKERS, "keyword"),
    **dict.fromkeys(
        "define declare global constant alias ifunc type attributes target source_filename to unwind".split(),
        "keyword",
    ),
}


def tokens_in(line: str) -> Iterator[tuple[int, int, str]]:
    """The columns and kind of each token. A word of no other kind counts as an `attribute`."""
    for match in _TOKEN.finditer(line.rstrip("\r\n")):
        kind, (start, end) = match.lastgroup or "", match.span()
        if kind == "label":
            start = end - len(match[0].lstrip())
        yield start, end, _WORDS.get(match[0], "attribute") if kind == "word" else kind
